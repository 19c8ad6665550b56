"""The system's topics joined into one record for each tick, from a bag or from a live system."""

from __future__ import annotations

import posixpath
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from airhockey_policy import topics
from airhockey_policy.arm.joint_states import JointReader, JointReading
from airhockey_policy.arm.state import ArmStatus, State
from airhockey_policy.common.arrays import Floats
from airhockey_policy.common.errors import AirHockeyError
from airhockey_policy.common.settings import known_values, updated
from airhockey_policy.policy.activity import GAME, Activity
from airhockey_policy.recording.holes import Hole, listed_holes
from airhockey_policy.rules.calls import Call
from airhockey_policy.table.geometry import PERIOD_NS, Point
from airhockey_policy.topics import puck_position, stamp_of
from airhockey_policy.tracking.faults import FaultSettings
from airhockey_policy.tracking.shot_detector import ShotSettings
from airhockey_policy.world import Setup

JOINTS = "joint_states"
SETTINGS_TOPICS = [topics.settings_topic(n) for n in ("tracker", "policy", "mallet", "simulator")]
# Each node reports once a second.
_SILENT_REPORTS = 10


class Event(NamedTuple):
    """What is no sample. `kind` is problem, hole, state, model, attacker or parameter."""

    time: int
    kind: str
    text: str


@dataclass
class Tick:
    """What happened from one `puck` message to the next. Times are in ns.

    `time` is when it arrived, and `sent` when it left the tracker. `clean` is the sample before
    injected faults, or `seen` if that is not known. `faults` are those that the tracker was set to
    inject, if that is known. `state` is the arm's as the tick began. `game` says that the policy
    was set to play one, and `person` that somebody held the simulator's far mallet.

    A `Recording` adds the referee's `calls`, and what follows from them: `shot` counts from 1 and
    stays until the next launch, and `step` is None between shots.
    """

    time: int
    stamp: int
    seen: Point | None
    clean: Point | None
    joints: JointReading | None
    target: Point | None = None
    target_delay: int | None = None
    rows: list[Floats] = field(default_factory=list)
    events: list[Event] = field(default_factory=list)
    command_latency_ms: tuple[float, float] | None = None
    shot: int = 0
    step: int | None = None
    calls: list[Call] = field(default_factory=list)
    sent: int = 0
    model: str = ""
    state: ArmStatus = field(default_factory=ArmStatus)
    faults: FaultSettings | None = None
    rules: ShotSettings = field(default_factory=ShotSettings)
    game: bool = False
    person: bool = False
    activity: Activity | None = None
    attack_rows: list[Floats] = field(default_factory=list)

    def follows(self, earlier: Tick) -> bool:
        """Whether no tick was lost between the two."""
        return self.stamp - earlier.stamp < 1.75 * PERIOD_NS

    @property
    def latency_ms(self) -> float | None:
        """From the sample to the target, unless the stamps are on another clock."""
        plausible = self.target_delay is not None and 0 <= self.target_delay < 5e9
        return (self.target_delay or 0) / 1e6 if plausible else None


class Timeline:
    """Takes messages in order of arrival, as rclpy or as `rosbags` decodes them."""

    def __init__(self, namespace: str, joint_names: Sequence[str] | None, setup: Setup) -> None:
        self.settings: dict[str, dict[str, Any]] = {}
        self.model: dict[str, Any] = {}
        self.heard: dict[str, int] = {}
        self.state = ArmStatus()
        self.joints: JointReading | None = None
        self._namespace = namespace
        self._reader = JointReader(joint_names, setup.robot.chain) if joint_names else None
        self._rules, self._kinematics = ShotSettings(), setup.kinematics
        self.activity: Activity | None = None
        self.far_mallet: tuple[Point, int] | None = None
        self._open = Tick(0, 0, None, None, None)
        self._early: dict[str, tuple[Any, int]] = {}
        self._reports_without_referee = 0
        self._was_active = self._skipped = False
        self._faults: FaultSettings | None = None
        self._problems: dict[str, str] = {}
        self._holes: set[Hole] = set()

    def add(self, role: str, message: Any, arrived: int, sent: int) -> Tick | None:
        """Return the tick before, when a `puck` message opens a new one."""
        if role == topics.PUCK:
            return self.open_tick(puck_position(message), stamp_of(message), arrived, sent)
        if role in (topics.CLEAN_PUCK, topics.TARGET):
            self._match(role, message, sent)
        elif role == JOINTS and self._reader:
            values = list(message.name), message.position, message.velocity
            self.joints = (
                self._reader.read(*values, (stamp_of(message) or arrived) / 1e9) or self.joints
            )
        elif role in (topics.STEPS, topics.ATTACK_STEPS):
            rows = self._open.rows if role == topics.STEPS else self._open.attack_rows
            rows.extend(_rows(message, len(self._kinematics.robot.chain)))
        elif role == topics.OPPONENT:
            self._open.person, self.far_mallet = True, ((message.point.x, message.point.y), arrived)
        elif role == topics.DIAGNOSTICS:
            self._diagnostics(message, arrived)
        elif role != JOINTS:
            self._text(role, message.data, arrived)
        return None

    def open_tick(self, puck: Point | None, stamp: int, arrived: int, sent: int) -> Tick | None:
        """Take the tracker's next sample, and return the tick before."""
        done = self.finish()
        events = [] if done else self._open.events
        self._open = Tick(
            arrived, stamp, puck, puck, self.joints, events=events, sent=sent, state=self.state
        )
        for early in list(self._early):
            self._match(early, *self._early.pop(early))
        return done

    def finish(self) -> Tick | None:
        """Close the open tick."""
        tick = self._open
        if not tick.time:
            return None
        tick.game = self.settings.get("policy", {}).get("play") == GAME
        tick.model, tick.rules = str(self.model.get("source", "")), self._rules
        tick.faults, tick.activity = self._faults, self.activity
        return tick

    def _match(self, role: str, message: Any, sent: int) -> None:
        tick = self._open
        if stamp_of(message) != tick.stamp:
            self._early[role] = message, sent  # Two topics keep no order between them.
        elif role == topics.CLEAN_PUCK:
            tick.clean = puck_position(message)
        else:
            tick.target = message.point.x, message.point.y
            tick.target_delay = sent - tick.stamp

    def _text(self, role: str, text: str, time: int) -> None:
        events = self._open.events
        if role == topics.MALLET_STATE:
            self.state = ArmStatus(text)
            self._was_active |= self.state.state is State.ACTIVE
            kind = "problem" if self.state.is_fault else "state"
            events.append(Event(time, kind, f"mallet {text}"))
        elif role in (topics.MODEL, topics.ATTACKER):
            model, kind = topics.decode(text), posixpath.basename(role)
            self.model = model if role == topics.MODEL else self.model
            digest = f" (SHA-256 {model['sha256']})" if model["sha256"] else ""
            events.append(Event(time, kind, f"{model['source']}{digest}"))
        elif role == topics.ACTIVITY:
            self.activity = Activity(topics.decode(text)["activity"])
            if self.activity is Activity.OUT_OF_REACH:
                events.append(Event(time, "state", self.activity.text))
        else:
            node, new = posixpath.dirname(role), topics.decode(text)
            old, self.settings[node] = self.settings.get(node, new), new
            if node in ("tracker", "policy"):  # They agree on what they share.
                self._rules = updated(self._rules, known_values(self._rules, new))
            if node == "tracker":
                self._faults = updated(FaultSettings(), known_values(FaultSettings, new))
            changes = [f"{node} {k} = {v}" for k, v in new.items() if v != old.get(k)]
            events.extend(Event(time, "parameter", change) for change in changes)

    def _miss_the_referee(self, node: str) -> None:
        if node == "referee":
            self._reports_without_referee = 0
        elif node == "tracker" and "referee" in self.heard:
            self._reports_without_referee += 1
            if self._reports_without_referee == _SILENT_REPORTS:
                text = "the referee fell silent, and what it did not call is not counted"
                self._open.events.append(Event(self.heard["referee"], "problem", text))

    def _diagnostics(self, message: Any, time: int) -> None:
        for status in message.status:
            namespace, node = posixpath.split(status.hardware_id)
            if namespace != self._namespace:
                continue
            values = {pair.key: pair.value for pair in status.values}
            level = status.level[0] if isinstance(status.level, bytes) else status.level
            self.heard[node] = time
            self._miss_the_referee(node)
            if node == "mallet" and "latency_median_ms" in values:
                median, worst = values["latency_median_ms"], values["latency_max_ms"]
                self._open.command_latency_ms = float(median), float(worst)
            elif node == "recorder":
                holes = [hole for hole in listed_holes(values) if hole not in self._holes]
                self._holes.update(holes)
                self._open.events += [Event(start, "hole", text) for start, text in holes]
            elif node == "simulator" and level <= 1:
                if int(values.get("skips", 0)) and not self._skipped:
                    self._skipped, text = True, "the simulator began to fall behind real time"
                    self._open.events.append(Event(time, "problem", text))
            elif node in ("tracker", "policy", "simulator"):
                # A puck out of reach is a warning for the operator, and no fault.
                harmless = int(values.get("activity") == Activity.OUT_OF_REACH.value)
                problem = f"{node}: {status.message}" if level > harmless else ""
                # Messages that differ only in a figure tell of the same fault.
                kind = problem.translate(dict.fromkeys(b"0123456789"))
                if problem and kind != self._problems.get(node):
                    starting = level == 1 and not self._was_active
                    self._open.events.append(
                        Event(time, "state" if starting else "problem", problem)
                    )
                self._problems[node] = kind


def _rows(message: Any, joints: int) -> Floats:
    label = message.layout.dim[0].label
    if label != topics.STEPS_LABEL:
        raise AirHockeyError(f"it holds {label!r}, and this release reads {topics.STEPS_LABEL!r}")
    if (width := message.layout.dim[1].size) != topics.step_size(joints):
        raise AirHockeyError(f"its steps have {width} values, which is not for {joints} joints")
    rows = np.array(message.data, float).reshape(-1, width)
    if not np.isfinite(rows[:, :-4]).all():
        raise AirHockeyError("a step's number or joint state is not finite")
    return rows
