"""Moving the mallet past a puck without pushing it towards the goal."""

from __future__ import annotations

import math
from collections.abc import Sequence

from airhockey_policy.arm.placement import PlacedArm
from airhockey_policy.table.geometry import Point

# It covers the sensor's error, and the corner that a mallet cuts behind its target.
_MARGIN = 0.025  # m
_ARC_POINTS = 12
# Of the clearance: from a circle this wide, the next few points on it can be reached directly.
_WIDE = 1.4


class Detour:
    def __init__(self, arm: PlacedArm) -> None:
        self._table, self._clearance = arm.table, arm.table.reach + _MARGIN
        self._low, self._high = (corner.tolist() for corner in arm.workspace)

    def is_clear(self, start: Point, end: Point, puck: Point) -> bool:
        """Whether a straight move keeps away from the puck, or at least never nears it."""
        dx, dy = end[0] - start[0], end[1] - start[1]
        along = (puck[0] - start[0]) * dx + (puck[1] - start[1]) * dy
        if along <= 0 or math.dist(start, end) < self._table.puck_radius / 4:
            return True
        share = min(along / (dx * dx + dy * dy), 1.0)
        return math.dist((start[0] + share * dx, start[1] + share * dy), puck) >= self._clearance

    def waypoint(self, start: Point, goal: Point, pucks: Sequence[Point]) -> Point:
        """Return the goal if the way is clear of all those places, and else a point beside them."""

        def clear(here: Point, there: Point) -> bool:
            return all(self.is_clear(here, there, puck) for puck in pucks)

        if clear(start, goal):
            return goal
        angles = (math.tau * n / _ARC_POINTS for n in range(_ARC_POINTS))
        ring = (self._clamped(_on_circle(pucks[0], _WIDE * self._clearance, a)) for a in angles)
        points = [p for p in ring if math.dist(p, pucks[0]) > self._clearance and clear(start, p)]

        def rank(point: Point) -> tuple[bool, float]:
            onward, last = math.dist(point, goal), clear(point, goal)
            return not last, onward + last * math.dist(start, point)

        return min(points, key=rank, default=start)

    def step_towards(
        self, start: Point, goal: Point, length: float, puck: Point, may_touch: bool
    ) -> Point:
        """Return a point up to `length` nearer to `goal`, going round a puck that is in the way.

        With `may_touch`, the puck may be met from a side that sends it away from the goal.
        """
        nearest = min(math.dist(start, puck), self._clearance) - 1e-9

        def allowed(point: Point) -> bool:
            clear = math.dist(point, puck) >= nearest
            return clear or (may_touch and self._sends_away(point, puck))

        share = min(length / (math.dist(start, goal) + 1e-12), 1.0)
        straight = start[0] + share * (goal[0] - start[0]), start[1] + share * (goal[1] - start[1])
        if allowed(straight):
            return straight
        radius, here = max(math.dist(start, puck), 1e-3), _bearing(puck, start)
        turn = self._way_round(puck, here, _bearing(puck, goal))
        turn = math.copysign(min(abs(turn), length / radius), turn)
        outwards = min(radius + length / 2, self._clearance)
        aside = self._clamped(_on_circle(puck, outwards, here + turn))
        return aside if allowed(aside) else start

    def _sends_away(self, mallet: Point, puck: Point) -> bool:
        direction = _bearing(mallet, puck)
        outwards = math.sin(direction) * math.copysign(1, puck[1])
        beside_the_goal = abs(puck[1]) > self._table.goal_half_width
        return math.cos(direction) > 0.3 or (beside_the_goal and outwards > 0.6)

    def _way_round(self, puck: Point, here: float, there: float) -> float:
        """Return the angle to turn through: the shorter way, unless a rim blocks more of it."""
        short = math.remainder(there - here, math.tau)

        def blocked(turn: float) -> float:
            angles = (here + turn * (n + 0.5) / _ARC_POINTS for n in range(_ARC_POINTS))
            points = [_on_circle(puck, self._clearance, angle) for angle in angles]
            return abs(turn) * sum(self._clamped(point) != point for point in points)

        return min(short, short - math.copysign(math.tau, short), key=blocked)

    def _clamped(self, point: Point) -> Point:
        x, y = map(min, map(max, point, self._low), self._high)
        return x, y


def _bearing(start: Point, end: Point) -> float:
    return math.atan2(end[1] - start[1], end[0] - start[0])


def _on_circle(centre: Point, radius: float, angle: float) -> Point:
    return centre[0] + radius * math.cos(angle), centre[1] + radius * math.sin(angle)
