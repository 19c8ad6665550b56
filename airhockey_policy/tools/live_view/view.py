"""How things stand on a running system, for whatever displays it."""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from typing import Any

from airhockey_policy.arm.pose import Pose
from airhockey_policy.arm.state import ArmStatus
from airhockey_policy.policy.activity import Activity
from airhockey_policy.recording.timeline import Tick
from airhockey_policy.rules.game import GameScore
from airhockey_policy.rules.scoreboard import Decision, Scoreboard, Tally
from airhockey_policy.table.geometry import Point
from airhockey_policy.world import Setup


@dataclass
class View:
    """`truth` is the sample before injected faults.

    The score is the referee's. `tally` counts all shots, and `by_model` each model's. `game` is
    the latest game, which is over unless `in_game`. `latest` ended a shot or a rally.
    `far_mallet` is there while a person holds it.
    """

    setup: Setup
    live: bool = False
    seen: Point | None = None
    truth: Point | None = None
    target: Point | None = None
    blackout: bool = False
    pose: Pose | None = None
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
    in_game: bool = False
    in_shot: bool = False
    latest: Decision | None = None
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

    def show_tick(self, tick: Tick) -> None:
        self.seen, self.truth = tick.seen, tick.clean
        self.blackout = tick.seen is None and (tick.clean is not None or self.in_shot)
        if not self.blackout:
            self.crossing = []
        if tick.target and math.isfinite(sum(tick.target)):
            self.target = tick.target
        self.latency_ms = tick.command_latency_ms or self.latency_ms
        self.activity = tick.activity

    def show_calls(self, board: Scoreboard) -> None:
        self.tally, self.by_model, self.latest = board.tally, board.by_model, board.latest
        self.game = board.games[-1] if board.games else None
        self.in_game, self.in_shot = board.in_game, board.in_shot
        self.last_outcome = board.verdict.text if board.verdict else ""

    @property
    def simulated(self) -> bool:
        simulator = self.settings.get("simulator", {})
        return simulator.get("arm") == simulator.get("puck") == "sim"
