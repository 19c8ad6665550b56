"""The processes under test: our nodes as `robot` mode starts them, and three bare relays."""

from __future__ import annotations

import os
import signal
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import yaml

from airhockey_policy.bringup import processes, wiring
from airhockey_policy.bringup.instruments import instrumented
from airhockey_policy.common.errors import AirHockeyError
from airhockey_policy.world import Setup

RELAY_HOPS = ("tracker", "policy", "mallet")
# Both topics lie in the benchmark's own namespace, where no driver listens. The watchdogs run,
# with limits that leave a stall of the machine to be counted as late ticks.
_PARAMETERS = {
    "joint_states_topic": "joint_states",
    "command_topic": "joint_trajectory",
    "joint_timeout_ms": 2000,
    "target_timeout_ms": 2000,
    "max_clock_jump_ms": 5000,
    "max_following_error": 1,
    "max_mallet_error_mm": 2000,
}


@dataclass(frozen=True)
class Variant:
    """`loaded` records, serves the live view to a client, and swaps models."""

    relay: bool = False
    compose: bool = False
    loaded: bool = False
    joint_rate: int = 100
    priority: int = 0
    model: str = "k0"
    blackout_ms: int = 400


class Pipeline:
    def __init__(self, name: str, variant: Variant, folder: Path, setup: Setup) -> None:
        self.name, self.variant, self.setup = name, variant, setup
        self.namespace = f"/bench_{os.getpid()}/{name}"
        self.log = folder / f"{name}.log"
        self.started = 0.0
        self._folder = folder
        self._processes: dict[str, subprocess.Popen[bytes]] = {}

    @contextmanager
    def running(self) -> Iterator[None]:
        commands, environment = self._commands()
        self.started = time.monotonic()
        try:
            with self.log.open("ab") as log:
                for name, command in commands.items():
                    self._processes[name] = subprocess.Popen(
                        command, env=environment, stdin=subprocess.DEVNULL, stdout=log, stderr=log
                    )
            yield
        finally:
            for process in self._processes.values():
                process.send_signal(signal.SIGINT)
            processes.stop(list(self._processes.values()))

    def check(self) -> None:
        for name, process in self._processes.items():
            if process.poll() is not None:
                ending = self.log.read_text(errors="replace")[-300:]
                raise AirHockeyError(f"the benchmark's {name} node has ended: {ending}")

    def usage(self) -> tuple[float, float, float]:
        """CPU seconds so far, resident MB, and MB with shared pages counted once."""
        seconds = resident = proportional = 0.0
        for name, process in self._processes.items():
            if name in (*RELAY_HOPS, "composed"):
                proc = Path(f"/proc/{process.pid}")
                tasks = proc.glob("task/*/schedstat")
                seconds += sum(int(task.read_text().split()[0]) for task in tasks) / 1e9
                words = (proc / "smaps_rollup").read_text().split()
                resident += 1024e-6 * int(words[words.index("Rss:") + 1])
                proportional += 1024e-6 * int(words[words.index("Pss:") + 1])
        return seconds, resident, proportional

    def _commands(self) -> tuple[dict[str, list[str]], dict[str, str]]:
        file = self._folder / "parameters.yaml"
        parameters = _PARAMETERS | {"joint_names": self.setup.robot.chain.names}
        file.write_text(yaml.safe_dump({"/**": {"ros__parameters": parameters}}))
        loaded = self.variant.loaded
        arguments = {
            "namespace": self.namespace,
            "params_file": str(file),
            "setup": self.setup.to_text(),
            "calibration": "identity",
            "model": self.variant.model,
            "blackout_ms": self.variant.blackout_ms,
            "compose": self.variant.compose,
            "realtime_priority": self.variant.priority,
            "viewer": loaded,
            "record": str(self._folder / self.name) if loaded else "false",
        }
        plan = instrumented(wiring.plan("robot", arguments), {"stamp_commands": True})
        commands = {node.name: processes.command_line(plan, node) for node in plan.processes()}
        if self.variant.relay:
            relay = [sys.executable, "-m", "airhockey_policy.tools.bench.relay", self.namespace]
            commands = {hop: [*relay, hop, str(self.variant.priority)] for hop in RELAY_HOPS}
        return commands, os.environ | plan.environment
