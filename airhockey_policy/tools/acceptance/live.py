"""A case on the real nodes, in `sim` or `hil`."""

from __future__ import annotations

import json
import math
import os
import subprocess
import time
from collections.abc import Callable
from pathlib import Path

from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import PoseArray
from std_msgs.msg import String

from airhockey_policy import topics
from airhockey_policy.arm.state import ArmStatus, State
from airhockey_policy.bringup import processes, wiring
from airhockey_policy.bringup.arguments import MODES
from airhockey_policy.bringup.instruments import INSTRUMENTS, instrumented
from airhockey_policy.bringup.plans import Plan
from airhockey_policy.common.errors import AirHockeyError
from airhockey_policy.common.suggestions import airhockey
from airhockey_policy.ros import wire
from airhockey_policy.ros.client import Client, connect
from airhockey_policy.tools.acceptance.actions import Action, Script, Situation
from airhockey_policy.tools.acceptance.results import Result

# For the nodes to start, for a person to arm, and for a shot at the lowest speed.
_STARTING_S = 90.0
_PERSON_S = 600.0
_PER_SHOT_S = 45.0


def run_live(result: Result, folder: Path, signals: list[int], tell: Callable[[str], None]) -> None:
    case, score = result.case, folder / "results.json"
    given = {k: v for k, v in case.arguments.items() if k in MODES[case.mode]}
    parameters = [(k, v) for k, v in case.arguments.items() if k not in given]
    instruments = {k: v for k, v in parameters if k in INSTRUMENTS}
    given |= {"record": str(folder / "bag"), "results": str(score)}
    if case.mode == "sim":  # It must not meet a system that is running.
        given.setdefault("namespace", f"airhockey_test_{os.getpid()}")
    plan = wiring.plan(case.mode, given, parameters)
    if instruments or any(a.change and a.change[1] in INSTRUMENTS for a in case.actions):
        plan = instrumented(plan, instruments)
    try:
        with (
            connect(plan.namespace) as client,
            (folder / "nodes.log").open("w") as log,
            processes.started(plan, log) as running,
        ):
            _Run(client, plan, result, tell).follow(running, signals, folder / "nodes.log")
    finally:
        if score.exists():
            result.take_score(json.loads(score.read_text()))


class _Run:
    def __init__(
        self, client: Client, plan: Plan, result: Result, tell: Callable[[str], None]
    ) -> None:
        self._client, self._plan, self._result, self._tell = client, plan, result, tell
        nodes = {node.name: node.parameters for node in plan.nodes}
        self._real_arm, self._count = (
            not nodes["mallet"]["simulated_arm"],
            int(nodes["simulator"]["count"]),
        )
        self._now, self._script = Situation(), Script(result.case.actions, self._perform)
        self._deadline, self._awaited = time.monotonic() + _STARTING_S, "the nodes to start"
        self._begun = self._asked = False
        self._changed = math.inf
        subscribe = client.node.create_subscription
        subscribe(String, topics.MALLET_STATE, self._on_state, wire.LATCHED_HISTORY)
        subscribe(String, topics.MODEL, self._on_model, wire.LATCHED)
        subscribe(String, topics.REFEREE, self._on_call, wire.CALLS)
        subscribe(PoseArray, topics.PUCK, self._on_puck, wire.SENSOR)
        subscribe(DiagnosticArray, topics.DIAGNOSTICS, self._on_diagnostics, wire.RECENT)

    def follow(
        self, running: dict[str, subprocess.Popen[bytes]], signals: list[int], log: Path
    ) -> None:
        script, result = self._script, self._result
        needed = {
            node.name: running[node.name] for node in self._plan.processes() if not node.optional
        }
        try:
            while self._count or script.left or not self._begun:
                self._client.spin(0.005)
                ended = {name: p.returncode for name, p in needed.items() if p.poll() is not None}
                if signals:
                    raise AirHockeyError("interrupted")
                if ended == {self._plan.finisher: 0}:
                    break
                for name, code in ended.items():
                    said = [
                        line for line in log.read_text().splitlines() if line.startswith(f"{name}:")
                    ]
                    raise AirHockeyError(". ".join([processes.ending(name, code), *said[-1:]]))
                if not self._goes_on():
                    break
            if script.left:
                raise AirHockeyError(f"the run ended with {len(script.left)} of its actions left")
        finally:
            result.failures += script.failures
            result.notes += script.timings

    def _goes_on(self) -> bool:
        now, arm, script = time.monotonic(), self._now.arm, self._script
        if now > self._deadline:
            raise AirHockeyError(
                f"timed out waiting for {self._awaited}; the arm was {arm or 'not heard'}"
            )
        if not self._begun and arm.state is State.ACTIVE:
            waits = sum(a.after_s + a.within_ms / 1000 for a in script.left)
            shots = max([self._count, 1, *(action.at_shot for action in script.left)])
            self._deadline = now + (self._result.case.timeout_s or waits + _PER_SHOT_S * shots)
            self._begun, self._awaited = True, "its shots and actions"
        if self._real_arm and not self._begun and not self._asked and arm.state is State.DISARMED:
            self._ask_a_person()
        if self._begun:
            script.advance(self._now, now)
        if arm.state is State.STOPPED and not script.resumes and not self._asked:
            if self._result.stops or script.left:
                raise AirHockeyError(f"it could not go on: the arm was {arm}")
            return False
        return True

    def _perform(self, action: Action) -> float:
        if action.change:
            self._client.set_parameter(*action.change)
        elif action.do == "stop":
            self._client.trigger(topics.STOP)
        elif action.do == "arm" and self._real_arm:
            self._ask_a_person()
            return time.monotonic() + _PERSON_S
        elif action.do == "arm":
            self._client.trigger(topics.ARM)
            self._asked = True
        return time.monotonic()

    def _ask_a_person(self) -> None:
        """Nothing here ever arms a real arm."""
        self._asked, self._deadline = True, self._deadline + _PERSON_S
        self._awaited = self._awaited if self._begun else "a person to arm it"
        self._tell(
            "The real arm will move. When that is safe, run "
            f"{airhockey('arm', self._plan.namespace)} in another terminal."
        )

    def _on_state(self, message: String) -> None:
        was, self._now.arm = self._now.arm, ArmStatus(message.data)
        self._changed = time.monotonic()
        self._asked &= self._now.arm.state not in (State.HOMING, State.ACTIVE)
        if self._now.arm.is_fault and not was.is_fault and not self._script.expects_a_stop:
            self._result.stops += 1

    def _on_model(self, message: String) -> None:
        self._now.model = topics.decode(message.data)["source"]

    def _on_call(self, message: String) -> None:
        if (call := topics.decode(message.data))["event"] == "launch":
            self._now.launches[call["shot"]] = time.monotonic()

    def _on_puck(self, message: PoseArray) -> None:
        self._now.puck = "visible" if message.poses else "hidden"

    def _on_diagnostics(self, message: DiagnosticArray) -> None:
        # Each figure covers the last second, and planning the way home is no tick.
        if self._now.arm.state is not State.ACTIVE or time.monotonic() - self._changed < 1:
            return
        for status in message.status:
            values = {pair.key: pair.value for pair in status.values}
            ours = status.hardware_id == f"{self._plan.namespace.rstrip('/')}/mallet"
            if ours and "latency_max_ms" in values:
                worst = float(values["latency_max_ms"])
                self._result.latency_ms = max(self._result.latency_ms or worst, worst)
