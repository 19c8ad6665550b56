"""How a shot is judged on the robot's path, from the simulator's truth or a tracker's samples."""

from __future__ import annotations

import math
from collections.abc import Iterable

import numpy as np

from airhockey_policy.common.arrays import Floats
from airhockey_policy.rules.goals import UNSEEN_TICKS, has_vanished_into_goal, is_goal
from airhockey_policy.rules.outcomes import Outcome
from airhockey_policy.rules.threat import (
    LONGEST_SHOT,
    REST_RADIUS,
    Ending,
    Threat,
    is_off_the_table,
)
from airhockey_policy.table.geometry import Point, Table, ticks

# Samples are 20 ms apart, so the moment of a contact is rarely among them.
CONTACT_SLACK = 0.03  # m
_PARKED_TICKS = ticks(1000)
_PARKED_RADIUS = 0.01  # m
_REST_SAMPLES = 10
_LEFT_TICKS = ticks(2000)
_UNKNOWN = (math.nan, math.nan)


class Referee:
    """Follows one shot until the puck is no threat and the mallet cannot make it one again.

    So a puck that the mallet pushes in on its way home is a goal. While `clearing`, as in a game,
    the shot lasts until the puck is over the centre line, or the arm has left it lying.
    """

    def __init__(self, lost_timeout_ms: float, table: Table, clearing: bool = False) -> None:
        self._clearing = clearing
        self._table, self._threat = table, Threat(lost_timeout_ms, table)
        self._puck: list[Point | None] = []
        self._mallet: list[Point | None] = []

    def is_over(self, puck: Point | None, mallet: Point | None) -> bool:
        """Take one tick's positions, each None if it is not known."""
        self._puck.append(puck)
        self._mallet.append(mallet)
        ending = self._threat.update(puck)
        if self._clearing and puck and ending in (Ending.GONE_BACK, Ending.AT_REST):
            return puck[0] > 0 or self._is_left_lying(puck, mallet)
        if puck and mallet and ending is Ending.GONE_BACK:
            return puck[0] > mallet[0]
        if mallet and ending is Ending.AT_REST:
            return _is_near(mallet, [self._table.home]) or _is_near(
                mallet, self._mallet[-_PARKED_TICKS:]
            )
        return ending is not None

    def _is_left_lying(self, puck: Point, mallet: Point | None) -> bool:
        if len(self._puck) < _LEFT_TICKS or not _is_near(
            puck, self._puck[-_LEFT_TICKS:], REST_RADIUS
        ):
            return False
        return mallet is None or _is_near(mallet, self._mallet[-_LEFT_TICKS:])

    def verdict(self, touched: bool | None = None) -> Outcome | None:
        return judge_paths(as_path(self._puck), as_path(self._mallet), self._table, touched)


def judge_paths(
    puck: Floats, mallet: Floats, table: Table, touched: bool | None = None
) -> Outcome | None:
    """Return how a finished shot ended, or None if its paths leave doubt.

    Both are (ticks, 2), NaN where unknown. Without `touched`, contact is read from them.
    """
    known = np.flatnonzero(~np.isnan(puck[:, 0]))
    if len(known) < 2:
        return None
    path, vanished = puck[known], known[-1] < len(puck) - UNSEEN_TICKS
    last, step = path[-1], (path[-1] - path[-2]) / (known[-1] - known[-2])
    watched = touched is not None or not np.isnan(puck + mallet)[: known[-1]].any()
    if touched is None:
        touched = is_touched(puck, mallet, table)
    if is_off_the_table(last, table):
        on_table = [index for index, point in enumerate(path) if not is_off_the_table(point, table)]
        first = max(on_table, default=-1) + 1
        if is_goal(path[first].tolist(), table, path[max(first - 1, 0)].tolist()):
            return Outcome.CONCEDED
        return Outcome.DEFLECTED if touched else Outcome.MISSED
    if vanished and last[0] < 0:
        ends = tuple(last), tuple(step), tuple(mallet[known[-1]])
        if has_vanished_into_goal(*ends, table):
            return Outcome.CONCEDED
    if last[0] >= table.return_line and last[0] > path[:, 0].min() + table.reach / 2:
        return Outcome.RETURNED if touched else Outcome.MISSED if watched else None
    if vanished:
        return None
    if np.linalg.norm(path[-_REST_SAMPLES:] - last, axis=1).max() < REST_RADIUS:
        return Outcome.ARRESTED if touched else Outcome.STOPPED
    if len(puck) >= LONGEST_SHOT:
        return Outcome.TIMEOUT_AFTER_CONTACT if touched else Outcome.TIMEOUT
    return None


def is_touched(puck: Floats, mallet: Floats, table: Table) -> bool:
    return nearest_approach(puck, mallet) < table.reach + CONTACT_SLACK * table.scale


def nearest_approach(puck: Floats, mallet: Floats) -> float:
    """Between the centres of puck and mallet, along straight lines from tick to tick."""
    gaps = puck - mallet
    start, move = gaps[:-1], np.diff(gaps, axis=0)
    share = (-(start * move).sum(1) / ((move**2).sum(1) + 1e-12)).clip(0, 1)
    distances = np.linalg.norm(start + share[:, None] * move, axis=1)
    return float(distances[~np.isnan(distances)].min(initial=math.inf))


def as_path(points: Iterable[Point | None]) -> Floats:
    return np.array([point or _UNKNOWN for point in points])


def _is_near(place: Point, others: Iterable[Point | None], radius: float = _PARKED_RADIUS) -> bool:
    return all(math.dist(place, other) < radius for other in others if other)
