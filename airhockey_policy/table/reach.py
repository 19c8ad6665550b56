"""Where on the table a mallet can play a puck."""

from __future__ import annotations

import math
from dataclasses import dataclass

from airhockey_policy.table.geometry import Point, Table

# The mallet must get this far past the point of touching, to move the puck at all.
_FOLLOW_THROUGH = 0.03  # m


@dataclass(frozen=True)
class Reach:
    """Where a puck can be played by a mallet whose centre stays between `low` and `high`."""

    table: Table
    low: Point
    high: Point

    @property
    def front(self) -> float:
        """The largest x of such a puck."""
        return self.high[0] + self.table.reach - _FOLLOW_THROUGH

    def holds(self, puck: Point) -> bool:
        """Not so in the goal's mouth behind the mallet, where any touch sends the puck in."""
        (x, y), table = puck, self.table
        if x < self.low[0] and table.between_posts(y):
            return False
        nearest = min(max(x, self.low[0]), self.high[0]), min(max(y, self.low[1]), self.high[1])
        return math.dist(puck, nearest) <= table.reach - _FOLLOW_THROUGH + 1e-9
