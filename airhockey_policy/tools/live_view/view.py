"""How things stand on a running system, for whatever displays it."""

from __future__ import annotations

import math
from collections import Counter
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from airhockey_policy.arm.pose import Pose
from airhockey_policy.arm.state import ArmStatus
from airhockey_policy.common.arrays import Floats
from airhockey_policy.policy.activity import Activity
from airhockey_policy.recording.shots import RecordedShot
from airhockey_policy.recording.timeline import Tick
from airhockey_policy.rules.game import GameScore
from airhockey_policy.table.geometry import Point
from airhockey_policy.world import CHALLENGE, Setup

_FLANGE_SHARE = 0.1


@dataclass
class View:
    """`truth` is the sample before injected faults. `arm` runs from the base to the rod's tip.

    `played` and `saved` count shots by model. `far_mallet` is there while a person holds it.
    """

    live: bool = False
    seen: Point | None = None
    truth: Point | None = None
    target: Point | None = None
    blackout: bool = False
    arm: Floats | None = None
    memory: list[float] = field(default_factory=list)
    crossing: list[float] = field(default_factory=list)
    latency_ms: tuple[float, float] | None = None
    shots: int = 0
    saves: int = 0
    last_outcome: str = ""
    state: ArmStatus = field(default_factory=ArmStatus)
    model: str = ""
    settings: dict[str, dict[str, Any]] = field(default_factory=dict)
    setup: Setup = CHALLENGE
    played: Counter[str] = field(default_factory=Counter)
    saved: Counter[str] = field(default_factory=Counter)
    activity: Activity | None = None
    game: GameScore | None = None
    far_mallet: Point | None = None
    ended: bool = False

    def __post_init__(self) -> None:
        self.state = ArmStatus(self.state)

    @property
    def tracking(self) -> str:
        if not self.live:
            return "NO DATA from the tracker"
        return "BLACKOUT" if self.blackout else "Puck seen" if self.seen else "No puck"

    @property
    def score(self) -> str:
        last = f" (last: {self.last_outcome})" if self.shots else ""
        return f"Saved {self.saves} of {self.shots}{last}"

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
            self.played[finished.model] += 1
            self.saved[finished.model] += finished.saved
            self.shots, self.saves = self.shots + 1, self.saves + finished.saved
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
        flange = origins[-1] + _FLANGE_SHARE * (pose.tip - origins[-1])
        self.arm = np.array([base, *origins, flange, pose.tip])
