"""Finding shots in a puck's samples, where no referee has called them."""

from __future__ import annotations

from airhockey_policy.rules.game import GONE_TICKS
from airhockey_policy.rules.referee import Referee
from airhockey_policy.table.geometry import PERIOD, Point, Table, ticks
from airhockey_policy.tracking.shot_detector import ShotDetector, ShotSettings

# So much of the way of a goal that began as no shot is kept.
_BEFORE_A_GOAL = ticks(2000)
# A puck must have been this far up the table before it can be shot again.
_OPPONENTS_REACH = -0.2


class ShotFollower:
    """Begins a shot as the policy does, and ends it as the simulator's referee does.

    Every goal ends exactly one shot. A puck that rebounds within our half stays the same shot.

    Attributes:
        number: of the latest shot, from 1.
        step: within it, or None between shots.
    """

    def __init__(self, rules: ShotSettings, table: Table) -> None:
        self._table, self._away = table, _OPPONENTS_REACH * table.scale
        self.number, self._free, self._unseen = 0, 0, 0
        self.step: int | None = None
        self._referee: Referee | None = None
        self._was_away = True
        self.configure(rules)

    def configure(self, rules: ShotSettings) -> None:
        self._detector = ShotDetector(rules, self._table)
        # The umpire, who tells a goal, must have had the time to.
        self._patience_ms = max(rules.lost_timeout_ms, 1000 * PERIOD * (GONE_TICKS + 2))

    def update(self, puck: Point | None, mallet: Point | None, goal: bool, game: bool) -> None:
        since_launch = self._detector.update(puck)
        self._unseen = 0 if puck else self._unseen + 1
        if self._referee is None:
            self.step = None
            self._was_away |= puck[0] > self._away if puck else self._unseen > GONE_TICKS
            if goal or (self._detector.confirmed and self._was_away):
                back = _BEFORE_A_GOAL if goal else since_launch or 0
                self.number += 1
                self.step, self._was_away = min(back, self._free), False
                self._referee = Referee(self._patience_ms, self._table, game)
        elif self.step is not None:
            self.step += 1
        self._free += 1
        if self._referee and (goal or self._referee.is_over(puck, mallet)):
            self._referee, self._free = None, 0
            self._was_away = goal or puck is None or puck[0] > self._away
            self._detector.reset()

    @property
    def in_play(self) -> bool:
        return self._referee is not None
