"""A game of two robots in MuJoCo."""

from __future__ import annotations

from collections import Counter
from typing import Any, NamedTuple

import numpy as np

from airhockey_policy.policy.activity import Activity
from airhockey_policy.simulation.robot import SimulatedRobot, run
from airhockey_policy.simulation.two_players import OURS, THEIRS, TwoPlayers
from airhockey_policy.table.geometry import PERIOD, Point


class Moment(NamedTuple):
    """A game as it stands on one tick, in our frame."""

    puck: Point | None
    seen: bool
    ours: Point
    theirs: Point
    activity: Activity
    points: tuple[int, int]


class Game:
    """`broken` counts the ticks on which our arm broke each constraint."""

    def __init__(self, ours: SimulatedRobot, theirs: SimulatedRobot, seed: int = 0) -> None:
        rng = np.random.default_rng(seed)
        self.ours, self.theirs = ours, theirs
        self.players = TwoPlayers(ours.drive, theirs.drive, rng, int(rng.choice((OURS, THEIRS))))
        self.broken: Counter[str] = Counter()
        self._loop = run(self.players, ours, theirs)
        next(self._loop)

    def tick(self) -> None:
        next(self._loop)
        self.broken.update(self.ours.world.broken()[0])

    def moment(self) -> Moment:
        (x, y), (far_x, far_y) = (p.world.pose.tip[0, :2] for p in (self.ours, self.theirs))
        score, ours = self.players.score.to_dict(), self.ours
        points, mallets = (score["points_for"], score["points_against"]), ((x, y), (-far_x, -far_y))
        return Moment(
            self.players.puck, bool(ours.seen), *mallets, ours.controller.activity, points
        )

    def to_dict(self) -> dict[str, Any]:
        seconds = round(PERIOD * self.ours.ticks, 2)
        result = self.players.score.to_dict()
        return result | {"seconds": seconds, "broken_constraints": dict(self.broken)}
