"""Where on the table a mallet can play a puck."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from airhockey_policy.table.geometry import Point, Table

# The mallet must get this far past the point of touching, to move the puck at all.
_FOLLOW_THROUGH = 0.03  # m
# No arm plays the strip by the centre line, so even the best has a share of only 0.7 to 0.9.
_ENOUGH = 0.6
_CELLS = 40


@dataclass(frozen=True)
class Reach:
    """Where a puck can be played by a mallet whose centre stays between `low` and `high`."""

    table: Table
    low: Point
    high: Point

    @property
    def _follow_through(self) -> float:
        return _FOLLOW_THROUGH * self.table.scale

    @property
    def front(self) -> float:
        """The largest x of such a puck."""
        return self.high[0] + self.table.reach - self._follow_through

    def holds(self, puck: Point) -> bool:
        """Not so in the goal's mouth behind the mallet, where any touch sends the puck in."""
        (x, y), table = puck, self.table
        if x < self.low[0] and table.between_posts(y):
            return False
        nearest = min(max(x, self.low[0]), self.high[0]), min(max(y, self.low[1]), self.high[1])
        return math.dist(puck, nearest) <= table.reach - self._follow_through + 1e-9

    @property
    def share(self) -> float:
        """Of the places on our half where a puck can lie, those where it can be played."""
        table, cells = self.table, ((np.arange(_CELLS) + 0.5) / _CELLS).tolist()
        places = [(-u * table.rim_x, (2 * v - 1) * table.rim_y) for u in cells for v in cells]
        return sum(map(self.holds, places)) / len(places)

    @property
    def warning(self) -> str:
        """What to tell the user before a game. Empty unless much of our half is out of reach."""
        if (share := self.share) >= _ENOUGH:
            return ""
        return (
            f"{1 - share:.0%} of our half is out of the arm's reach, and a puck that stops there "
            "stays there. `airhockey place --setup S --output SETUP.yaml` looks for a better mount."
        )
