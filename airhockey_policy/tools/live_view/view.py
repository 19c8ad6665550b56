"""How things stand on a running system, for whatever displays it."""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from airhockey_policy.arm.pose import Pose
from airhockey_policy.arm.robot import GANTRY
from airhockey_policy.arm.state import ArmStatus
from airhockey_policy.common.arrays import Floats
from airhockey_policy.policy.activity import Activity
from airhockey_policy.recording.shots import RecordedShot
from airhockey_policy.recording.tally import Tally
from airhockey_policy.recording.timeline import Tick
from airhockey_policy.rules.game import GameScore
from airhockey_policy.table.geometry import Point
from airhockey_policy.world import Setup

_FLANGE_SHARE = 0.1


@dataclass
class View:
    """`truth` is the sample before injected faults. `arm` runs from the base to the rod's tip.

    `tally` counts all shots, and `by_model` each model's.
    `far_mallet` is there while a person holds it.
    """

    setup: Setup
    live: bool = False
    seen: Point | None = None
    truth: Point | None = None
    target: Point | None = None
    blackout: bool = False
    arm: Floats | None = None
    memory: list[float] = field(default_factory=list)
    crossing: list[float] = field(default_factory=list)
    latency_ms: tuple[float, float] | None = None
    tally: Tally = field(default_factory=Tally)
    by_model: dict[str, Tally] = field(default_factory=dict)
    last_outcome: str = ""
    state: ArmStatus = field(default_factory=ArmStatus)
    model: str = ""
    settings: dict[str, dict[str, Any]] = field(default_factory=dict)
    activity: Activity | None = None
    game: GameScore | None = None
    far_mallet: Point | None = None
    ended: bool = False

    @property
    def tracking(self) -> str:
        if not self.live:
            return "NO DATA from the tracker"
        return "BLACKOUT" if self.blackout else "Puck seen" if self.seen else "No puck"

    @property
    def score(self) -> str:
        last = f" (last: {self.last_outcome})" if self.last_outcome else ""
        return self.tally.summary() + last

    def show_tick(self, tick: Tick, finished: RecordedShot | None) -> None:
        self.seen, self.truth = tick.seen, tick.clean
        self.blackout = tick.seen is None and (tick.clean is not None or tick.step is not None)
        if not self.blackout:
            self.crossing = []
        if tick.target and math.isfinite(sum(tick.target)):
            self.target = tick.target
        self.latency_ms = tick.command_latency_ms or self.latency_ms
        self.activity = tick.activity
        if tick.game:
            self.game = self.game or GameScore()
        if self.game and tick.rally:
            self.game.rallies.append(tick.rally)
        if finished and finished.finished:
            self.tally.add(finished)
            self.by_model.setdefault(finished.model, Tally()).add(finished)
            self.last_outcome = finished.text

    def show_far_mallet(self, place: Point | None) -> None:
        """A person who takes it begins a new game."""
        if place and self.far_mallet is None:
            self.game = GameScore()
        self.far_mallet = place

    @property
    def simulated(self) -> bool:
        simulator = self.settings.get("simulator", {})
        return simulator.get("arm") == simulator.get("puck") == "sim"

    def show_arm(self, pose: Pose) -> None:
        origins, base = pose.links[:, :3, 3], self.setup.robot.base
        if self.setup.robot.kind == GANTRY:  # Its rails are solids, and only the carriage is left.
            origins, base = origins[[-1, -1]], tuple(origins[-1])
        flange = origins[-1] + _FLANGE_SHARE * (pose.tip - origins[-1])
        self.arm = np.array([base, *origins, flange, pose.tip])
