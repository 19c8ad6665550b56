"""How well the robot plays. A level takes from its sight and its pace, and touches no limit."""

from __future__ import annotations

import math
from dataclasses import dataclass

from airhockey_policy.table.geometry import Point

HARD = "hard"
# In radians. Its multiples never repeat, and spread evenly over a turn.
_GOLDEN_ANGLE = math.pi * (3 - math.sqrt(5))


@dataclass(frozen=True)
class Level:
    """The guard, the attacker and the rules about hands always see the true puck. Metres.

    Attributes:
        blur: the most by which the keeper sees a shot to one side of where it is.
        keeping: how far from the mallet the keeper's target may be, which sets its pace.
        striking: the same for that of an attacker's model.
        pace: the share of its full speed at which a planned stroke is played.
    """

    blur: float = 0.0
    keeping: float = math.inf
    striking: float = math.inf
    pace: float = 1.0

    @property
    def cushions(self) -> bool:
        """A shot that is misjudged is left to the keeper."""
        return not self.blur

    def misjudgement(self, shot: int) -> float:
        """Return that of the shot with this number. It is not random, so a run can be repeated."""
        return self.blur * math.sin(_GOLDEN_ANGLE * shot)


LEVELS = {
    "easy": Level(0.083, 0.08, 0.09, 0.4),
    "medium": Level(0.065, 0.15, 0.15, 0.65),
    HARD: Level(),
}


def leashed(target: Point, mallet: Point, length: float) -> Point:
    """Return the target, drawn to within that length of the mallet."""
    if not math.dist(target, mallet) > length:
        return target
    share, (x, y) = length / math.dist(target, mallet), mallet
    return x + share * (target[0] - x), y + share * (target[1] - y)
