"""What a case does to a running system, when, and what must follow. Time is an argument."""

from __future__ import annotations

import math
import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from airhockey_policy.arm.state import ArmStatus, State
from airhockey_policy.bringup.instruments import INSTRUMENTED_NODES
from airhockey_policy.bringup.node_settings import CONTROL_NODES
from airhockey_policy.common.errors import AirHockeyError
from airhockey_policy.common.settings import Setting, Value, convert_all, describe
from airhockey_policy.tools.acceptance.fields import fields

Change = tuple[str, str, Value]
_CUTS: dict[str, Change] = {
    f"{verb}_{what}": (node, f"cut_{what}", verb == "cut")
    for node, what in (("tracker", "sensor"), ("mallet", "joint_states"))
    for verb in ("cut", "restore")
}
_ACTION = {
    "do": Setting("wait", "", choices=("set", "swap", *_CUTS, "stop", "arm", "wait")),
    "at_shot": Setting(0, ""),
    "after_s": Setting(0.0, "", "s"),
    "node": Setting("", "", choices=(*CONTROL_NODES, "simulator")),
    **dict.fromkeys(("name", "value", "model"), Setting("", "")),
}
_NEEDS = {"set": {"node", "name", "value"}, "swap": {"model"}}
_EXPECT = {
    "state": Setting("", "", choices=tuple(state.value for state in State)),
    "reason": Setting("", ""),
    "puck": Setting("", "", choices=("visible", "hidden")),
    "model": Setting("", ""),
    "within_ms": Setting(1000.0, "", "ms", low=1),
}


@dataclass(frozen=True)
class Action:
    """It is due `after_s` after the launch of `at_shot` or, for 0, after the action before it."""

    do: str
    at_shot: int = 0
    after_s: float = 0.0
    change: Change | None = None
    expect: dict[str, Value] = field(default_factory=dict)
    within_ms: float = 1000.0


@dataclass
class Situation:
    """What is known of the running system. `launches` holds the time of each shot's."""

    arm: ArmStatus = field(default_factory=ArmStatus)
    puck: str = ""
    model: str = ""
    launches: dict[int, float] = field(default_factory=dict)

    def unlike(self, expect: dict[str, Value]) -> str:
        """Return the first thing that is not as expected, or nothing."""
        state, model = self.arm.state and self.arm.state.value, str(expect.get("model", ""))
        if expect.get("state", state) != state or str(expect.get("reason", "")) not in self.arm:
            return f"the arm was {self.arm or 'not heard'}"
        if expect.get("puck", self.puck) != self.puck:
            return f"the puck was {self.puck or 'not heard of'}"
        return (
            f"the model was {self.model}"
            if model and Path(model).name != Path(self.model).name
            else ""
        )


def read_action(tree: Any, folder: Path) -> Action:
    given = fields(tree, (*_ACTION, "expect"))
    expect = convert_all(_EXPECT, fields(given.pop("expect", None), _EXPECT, "expectation"))
    values, within = convert_all(_ACTION, given), expect.pop("within_ms", None)
    do = str(values.get("do", "wait"))
    needed, change = _NEEDS.get(do, set()), _CUTS.get(do)
    if values.keys() - {"do", "at_shot", "after_s"} != needed:
        raise AirHockeyError(f"do: {do} takes {', '.join(sorted(needed)) or 'only its time'}")
    if within and not expect:
        raise AirHockeyError("within_ms is given, but nothing to expect within it")
    if do == "swap":
        values |= {"node": "policy", "name": "model", "value": values["model"]}
    if needed:
        node, name = str(values["node"]), str(values["name"])
        live = {
            key: setting
            for key, setting in describe(INSTRUMENTED_NODES[node]).items()
            if setting.live
        }
        value = convert_all(live, {name: values["value"]}, f"live parameter of {node}")[name]
        if name == "model" and Path(str(value)).suffix:
            beside = folder / str(value)
            value = os.path.abspath(
                beside if os.path.exists(beside) else os.path.expanduser(str(value))
            )
        change = node, name, value
    when = int(values.get("at_shot", 0)), float(values.get("after_s", 0))
    return Action(do, *when, change, expect, float(within or Action.within_ms))


class Script:
    """Runs actions in order. `perform` does one, and returns when the node has acknowledged it.

    What was so before an action must still be so at the deadline. All else must come about by then.
    """

    def __init__(self, actions: Sequence[Action], perform: Callable[[Action], float]) -> None:
        self.left, self.failures, self.timings = list(actions), list[str](), list[str]()
        self._total, self._perform = len(actions), perform
        self._ready: float | None = None
        self._done_at: float | None = None
        self._held = False

    @property
    def resumes(self) -> bool:
        """Whether an action is under way or due that does not wait for a shot."""
        return bool(self.left) and (self._done_at is not None or not self.left[0].at_shot)

    @property
    def expects_a_stop(self) -> bool:
        expected = self.left and self.left[0].expect.get("state") == State.STOPPED
        return self._done_at is not None and bool(expected or self.left[0].do == "stop")

    def advance(self, situation: Situation, now: float) -> None:
        self._ready = now if self._ready is None else self._ready
        if not self.left:
            return
        action = self.left[0]
        if self._done_at is None:
            start = (
                situation.launches.get(action.at_shot, math.inf) if action.at_shot else self._ready
            )
            if now >= start + action.after_s:
                checks = bool(action.expect) and action.do != "wait"
                self._held = checks and not situation.unlike(action.expect)
                self._done_at = now  # Its effect may be heard of before its acknowledgement.
                self._done_at = self._perform(action)
            return
        unlike, taken = situation.unlike(action.expect), 1000 * max(now - self._done_at, 0)
        # A request to stop is over only once the arm has said so.
        waits = (action.do == "stop" and situation.arm.state is not State.STOPPED) or self._held
        late, name = (
            taken > action.within_ms,
            f"action {self._total - len(self.left) + 1} ({action.do})",
        )
        if not late and (unlike or waits):
            return
        if unlike or (late and not waits and action.expect):
            found = unlike or f"it took {taken:.0f} ms"
            wanted = ", ".join(f"{key} {value}" for key, value in action.expect.items())
            self.failures.append(
                f"{name}: expected {wanted} within {action.within_ms:g} ms; {found}"
            )
        elif action.expect and now >= self._done_at:  # The time that a person takes is not ours.
            self.timings.append(f"{name}: " + ("held" if self._held else f"{taken:.0f} ms"))
        self.left.pop(0)
        self._ready, self._done_at = now, None
