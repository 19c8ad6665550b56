"""Entry points of the node executables."""

from __future__ import annotations

import functools
import gc
import importlib
import os
import signal
import sys

from airhockey_policy.common.errors import AirHockeyError, explain_missing_extras
from airhockey_policy.ros.transport import choose_transport


def run(name: str) -> int:
    """Run a node until it has finished, or a signal asks it to."""
    # Ours, and in place before the slow imports: rclpy's handlers would end the context before
    # the mallet could brake.
    signals: list[int] = []
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, lambda received, _: signals.append(received))
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    gc.disable()  # Imports make no garbage worth the time. `spin` turns it on again.
    parent = os.getppid()
    try:
        with explain_missing_extras():
            choose_transport()
            module = importlib.import_module(f"airhockey_policy.nodes.{name}")
            from airhockey_policy.ros.process import spin

            return spin(getattr(module, f"{name.title()}Node"), signals, parent)
    except AirHockeyError as error:
        print(f"{name}: {error}", file=sys.stderr)
        return 2
    finally:
        # Python restores the default handlers as it exits, and a second signal would then kill us.
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, signal.SIG_IGN)


simulator = functools.partial(run, "simulator")
tracker = functools.partial(run, "tracker")
policy = functools.partial(run, "policy")
mallet = functools.partial(run, "mallet")
composed = functools.partial(run, "composed")
recorder = functools.partial(run, "recorder")
player = functools.partial(run, "player")
viewer = functools.partial(run, "viewer")
markers = functools.partial(run, "markers")

if __name__ == "__main__":
    sys.exit(run(sys.argv.pop(1)))
