"""Entry points of the node executables."""

from __future__ import annotations

import functools
import gc
import importlib
import os
import sys

from airhockey_policy.bringup.signals import catching_signals
from airhockey_policy.common.errors import AirHockeyError, explain_missing_extras
from airhockey_policy.ros.transport import choose_transport


def run(module: str) -> int:
    """Run the node of a module in nodes/ until it has finished, or a signal asks it to."""
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    gc.disable()  # Imports make no garbage worth the time. `spin` turns it on again.
    name, parent = module.rpartition(".")[2], os.getppid()
    # Ours, and in place before the slow imports: rclpy's handlers would end the context before
    # the mallet could brake.
    with catching_signals(until_exit=True) as signals:
        try:
            with explain_missing_extras():
                choose_transport()
                nodes = importlib.import_module(f"airhockey_policy.nodes.{module}")
                from airhockey_policy.ros.process import spin

                return spin(getattr(nodes, f"{name.title()}Node"), signals, parent)
        except AirHockeyError as error:
            print(f"{name}: {error}", file=sys.stderr)
            return 2


simulator = functools.partial(run, "simulator")
tracker = functools.partial(run, "tracker")
policy = functools.partial(run, "policy")
mallet = functools.partial(run, "mallet")
composed = functools.partial(run, "composed")
recorder = functools.partial(run, "recorder")
player = functools.partial(run, "player")
referee = functools.partial(run, "referee")
viewer = functools.partial(run, "viewer")
markers = functools.partial(run, "markers")

if __name__ == "__main__":
    sys.exit(run(sys.argv.pop(1)))
