"""The one rule that ends a shot: it lasts for as long as the puck is a threat."""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Sequence
from enum import Enum, auto
from itertools import islice

from airhockey_policy.rules.shot import MAX_SPEED
from airhockey_policy.table.geometry import PERIOD, Point, Table, ticks

# Only a puck that never slows, or a sensor too noisy to show a rest, gets this far.
LONGEST_SHOT = ticks(30_000)
RETREAT = 0.06  # m
REST_RADIUS = 0.02  # m
# Near the goal a creeping puck can still score, so it must lie still for longer.
_REST_TICKS = ticks(400)
_NEAR_REST_TICKS = ticks(1200)
_NEAR_GOAL = 0.35  # m


class Ending(Enum):
    OFF_THE_TABLE = auto()
    GONE_BACK = auto()
    AT_REST = auto()
    LOST = auto()
    TOO_LONG = auto()


def is_near_goal(puck: Point, table: Table) -> bool:
    return math.hypot(puck[0] + table.half_length, puck[1]) < _NEAR_GOAL * table.scale


def is_off_the_table(puck: Sequence[float], table: Table) -> bool:
    """Behind our goal line, or over a side rim."""
    return puck[0] < -table.half_length or abs(puck[1]) > table.half_width


def is_reachable(earlier: Sequence[float], later: Sequence[float], ticks_between: int) -> bool:
    """Whether one puck could be behind both samples."""
    return math.dist(earlier, later) <= 1.2 * MAX_SPEED * PERIOD * ticks_between


class Threat:
    """Fed one sample per tick from the start of a shot, None while the puck is hidden."""

    def __init__(self, lost_timeout_ms: float, table: Table) -> None:
        self._table, self._patience = table, ticks(lost_timeout_ms)
        self._step = self._age = -1
        self._seen: deque[Point] = deque(maxlen=_NEAR_REST_TICKS + 1)
        self._deepest = math.inf

    def update(self, sample: Point | None) -> Ending | None:
        """Return why the puck is no threat now, or None while it is one."""
        self._step, self._age = self._step + 1, self._age + 1
        if self._step >= LONGEST_SHOT:
            return Ending.TOO_LONG
        if sample is None:
            return Ending.LOST if self._age > self._patience else None
        age, self._age = self._age, 0
        self._seen.appendleft(sample)
        # A lone false detection must not end a shot, so a sample counts only near the one before.
        if len(self._seen) < 2 or not is_reachable(previous := self._seen[1], sample, age):
            return None
        nearer, further = sorted((sample[0], previous[0]))
        self._deepest = min(self._deepest, further)
        table = self._table
        if is_off_the_table(sample, table) and is_off_the_table(previous, table):
            return Ending.OFF_THE_TABLE
        if nearer >= table.return_line and nearer - self._deepest >= RETREAT * table.scale:
            return Ending.GONE_BACK
        needed = 1 + (_NEAR_REST_TICKS if is_near_goal(sample, table) else _REST_TICKS)
        still = all(math.dist(sample, old) < REST_RADIUS for old in islice(self._seen, needed))
        return Ending.AT_REST if still and len(self._seen) >= needed else None
