"""The rules of a game, as in the Robot Air Hockey Challenge's tournament, from puck samples."""

from __future__ import annotations

import math
from collections import Counter, deque
from dataclasses import dataclass, field
from enum import Enum
from typing import Any, NamedTuple

import numpy as np

from airhockey_policy.rules.goals import UNSEEN_TICKS, has_vanished_into_goal, is_goal
from airhockey_policy.rules.shot import Shot
from airhockey_policy.rules.threat import is_reachable
from airhockey_policy.table.geometry import PERIOD, Point, Table, ticks

FORMAT_VERSION = 1
FAULT_TICKS = ticks(15_000)
FAULTS_PER_POINT = 3
# A slower puck is loose, in m/s. It is to be over the centre line within `CLEARING_TICKS`.
LOOSE_SPEED = 1.0
CLEARING_TICKS = ticks(7000)
# No arm reaches this strip about the centre line, so a puck that stops there is nobody's fault.
_MIDDLE = 0.15  # m
_DEAD_SPEED = 0.025  # m/s
_DEAD_TICKS = ticks(500)
# A puck that stays hidden for longer has left the table; in the mouth of a goal, sooner.
GONE_TICKS = ticks(600)
_SWALLOWED_TICKS = ticks(200)
_CROSSING_MARGIN = 0.02  # m
_NEAREST_SERVE = 0.2  # m from the centre line
_FURTHEST_SERVE = 0.72  # of the half


class End(str, Enum):
    GOAL_FOR = "goal for"
    GOAL_AGAINST = "goal against"
    FAULT = "fault"
    OPPONENT_FAULT = "opponent's fault"
    DEAD = "dead puck"
    TAKEN_OFF = "puck taken off"


class Rally(NamedTuple):
    end: End
    seconds: float
    crossings: int


@dataclass
class GameScore:
    rallies: list[Rally] = field(default_factory=list)

    def to_dict(self) -> dict[str, Any]:
        """Points are goals, and one for every third fault of the other side."""
        ends = Counter(rally.end for rally in self.rallies)
        return {
            "format_version": FORMAT_VERSION,
            "goals_for": ends[End.GOAL_FOR],
            "goals_against": ends[End.GOAL_AGAINST],
            "faults": ends[End.FAULT],
            "opponent_faults": ends[End.OPPONENT_FAULT],
            "points_for": ends[End.GOAL_FOR] + ends[End.OPPONENT_FAULT] // FAULTS_PER_POINT,
            "points_against": ends[End.GOAL_AGAINST] + ends[End.FAULT] // FAULTS_PER_POINT,
            "rallies": len(self.rallies),
            "longest_rally": max((rally.crossings for rally in self.rallies), default=0),
        }

    @property
    def points(self) -> str:
        return "robot {points_for} : {points_against} opponent".format(**self.to_dict())

    def summary(self) -> str:
        return f"Points: {self.points}. " + (
            "Goals: {goals_for} for, {goals_against} against. Faults: {faults}, the opponent "
            "{opponent_faults}. Rallies: {rallies}, with up to {longest_rally} crossings"
        ).format(**self.to_dict())


class Umpire:
    """Fed one sample per tick, None while the puck is hidden. Our goal is at -x."""

    def __init__(self, table: Table) -> None:
        self._table, self._middle = table, _MIDDLE * table.scale
        self._seen: deque[tuple[int, Point]] = deque(maxlen=_DEAD_TICKS + 1)
        self._tick = self._begun = self._side = self._crossed_at = self._crossings = 0
        self._in_play = False
        self._dead_at: Point | None = None
        self._mallet: Point | None = None

    def update(self, sample: Point | None, mallet: Point | None = None) -> Rally | None:
        """Return a rally once it has ended. A puck that vanishes before our `mallet` is no goal."""
        self._tick += 1
        seen = self._seen
        if self._in_play and self._tick - seen[-1][0] == _SWALLOWED_TICKS:
            in_the_mouth = abs(seen[-1][1][0]) > -self._table.home[0]
            if in_the_mouth and (goal := self._unseen_goal()):
                return self._close(goal)
        if seen and self._tick - seen[-1][0] > GONE_TICKS:
            rally = self.finish()
            seen.clear()
            self._dead_at = None
            if rally or sample is None:
                return rally
        if sample is None:
            return None
        # A lone false detection must decide nothing, so a sample counts only near the one before.
        believed = bool(seen) and is_reachable(seen[-1][1], sample, self._tick - seen[-1][0])
        seen.append((self._tick, sample))
        self._mallet = mallet
        if not believed or not (self._in_play or self._begin(sample)):
            return None
        if self._side * sample[0] < -_CROSSING_MARGIN:
            self._side, self._crossed_at = -self._side, self._tick
            self._crossings += 1
        scored = is_goal(sample, self._table, seen[-2][1])
        end = _scored_at(sample) if scored else self._stalemate(sample)
        return self._close(end) if end else None

    def finish(self) -> Rally | None:
        """End the rally in play."""
        return self._close(self._unseen_goal() or End.TAKEN_OFF) if self._in_play else None

    def _unseen_goal(self) -> End | None:
        (earlier, before), (latest, last) = list(self._seen)[-2:]
        gap = latest - earlier
        if self._tick - latest <= UNSEEN_TICKS or not is_reachable(before, last, gap):
            return None
        step = (last[0] - before[0]) / gap, (last[1] - before[1]) / gap
        gone = has_vanished_into_goal(last, step, self._mallet, self._table)
        return _scored_at(last) if gone else None

    def _begin(self, sample: Point) -> bool:
        """Not while it lies in a goal, or dead where it lay."""
        moved = self._dead_at is None or math.dist(sample, self._dead_at) > self._middle
        if moved and abs(sample[0]) < self._table.rim_x:
            self._in_play, self._dead_at, self._crossings = True, None, 0
            self._begun = self._crossed_at = self._tick
            self._side = 1 if sample[0] > 0 else -1
        return self._in_play

    def _stalemate(self, sample: Point) -> End | None:
        if abs(sample[0]) >= self._middle:
            late = self._tick - self._crossed_at > FAULT_TICKS
            return (End.FAULT if self._side < 0 else End.OPPONENT_FAULT) if late else None
        if self._tick - self._begun < _DEAD_TICKS:
            return None
        places = [place[0] for _, place in self._seen]
        return End.DEAD if max(places) - min(places) < _DEAD_SPEED * PERIOD * _DEAD_TICKS else None

    def _close(self, end: End) -> Rally:
        latest, place = self._seen[-1]
        self._in_play = False
        self._dead_at = None if end in (End.GOAL_FOR, End.GOAL_AGAINST) else place
        return Rally(end, PERIOD * (latest - self._begun), self._crossings)


def _scored_at(puck: Point) -> End:
    return End.GOAL_FOR if puck[0] > 0 else End.GOAL_AGAINST


def serve(rng: np.random.Generator, table: Table) -> Shot:
    """Return a puck at rest on the half at -x, clear of the rims."""
    x = rng.uniform(_NEAREST_SERVE * table.scale, _FURTHEST_SERVE * table.half_length)
    y = table.rim_y - 2 * table.mallet_radius
    return Shot(-x, rng.uniform(-y, y), 0.0, 0.0)


def next_side(end: End, side: int) -> int:
    """The puck goes to whoever conceded, and after a fault to the other player."""
    return {End.GOAL_AGAINST: -1, End.OPPONENT_FAULT: -1, End.GOAL_FOR: 1, End.FAULT: 1}.get(
        end, side
    )
