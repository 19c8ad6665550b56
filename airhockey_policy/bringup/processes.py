"""`airhockey up`: start a plan's nodes, forward signals, and stop them all together."""

from __future__ import annotations

import os
import signal
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO

from airhockey_policy.bringup.plans import COMPOSED, Plan, ProcessPlan
from airhockey_policy.bringup.signals import catching_signals

_GRACE_S = 5.0
_POLL_S = 0.05


def command_line(plan: Plan, node: ProcessPlan) -> list[str]:
    """Run the module behind the node's executable, wherever the install put the script."""
    instrumented = plan.instrumented and node.name in ("tracker", "mallet", COMPOSED)
    name = f"instrumented.{node.name}" if instrumented else node.name
    module = [sys.executable, "-m", "airhockey_policy.cli.node", name]
    return [*module, "--ros-args", "-r", f"__ns:={plan.namespace}", *node.arguments]


@contextmanager
def started(plan: Plan, log: IO[str] | None = None) -> Iterator[dict[str, subprocess.Popen[bytes]]]:
    """Yield the processes by name. They write to `log`, or else where we do."""
    processes: dict[str, subprocess.Popen[bytes]] = {}
    for note in plan.notes:
        print(f"airhockey: {note}", file=log or sys.stderr, flush=True)
    try:
        for node in plan.processes():
            processes[node.name] = subprocess.Popen(
                command_line(plan, node),
                env=os.environ | plan.environment,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )
        yield processes
    finally:
        # The mallet goes first, so that it brakes while the others are still there.
        stop([processes[name] for name in processes if name in ("mallet", COMPOSED)])
        stop(list(processes.values()))


def ending(name: str, code: int) -> str:
    return f"the {name} node " + (
        f"was killed by signal {-code}" if code < 0 else f"exited with {code}"
    )


def run(plan: Plan) -> int:
    """Return 0 after the last shot or a signal, and 1 if a needed node ended otherwise."""
    optional = {node.name for node in plan.processes() if node.optional}
    with catching_signals() as signals, started(plan) as processes:
        while True:
            ended = {n: p.returncode for n, p in processes.items() if p.poll() is not None}
            if signals or ended == {plan.finisher: 0}:
                return 0
            for name, code in ended.items():
                if name == plan.finisher and not code:
                    continue
                then = "going on without it" if name in optional else "stopping the others"
                print(f"airhockey: {ending(name, code)}; {then}", file=sys.stderr)
                if name not in optional:
                    return 1
                del processes[name]
            time.sleep(_POLL_S)


def stop(processes: list[subprocess.Popen[bytes]]) -> None:
    for process in processes:
        process.send_signal(signal.SIGINT)
    for process in processes:
        try:
            process.wait(_GRACE_S)
        except subprocess.TimeoutExpired:
            process.kill()
            process.wait()
