"""A table's dimensions and all that follows from them, in metres and seconds.

The table frame has its origin at the centre of the surface, z up and +x away from the defender.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from airhockey_policy.common.arrays import Real
from airhockey_policy.common.errors import AirHockeyError
from airhockey_policy.common.settings import setting

PERIOD = 0.02  # s
PERIOD_NS = 20_000_000
TABLE_FRAME = "table"
# The rules' distances and speeds are written for a table that is at least this long.
FULL_SIZE = 1.2  # m
# A shorter half has no room for a puck before the mallet's home.
_LEAST_LENGTH_IN_REACHES = 9

Point = tuple[float, float]


def _length(default: float, help: str, low: float, high: float) -> float:
    return setting(default, help, unit="m", low=low, high=high)


@dataclass(frozen=True)
class Table:
    """The playing surface, between the rims. The defaults are the Robot Air Hockey Challenge's."""

    length: float = _length(1.948, "From end rim to end rim", 0.8, 3)
    width: float = _length(1.038, "From side rim to side rim", 0.4, 1.6)
    goal_width: float = _length(0.25, "Between the posts", 0.08, 0.5)
    puck_radius: float = _length(0.03165, "Half the puck's diameter", 0.015, 0.045)
    mallet_radius: float = _length(0.04815, "Half the mallet's diameter", 0.02, 0.07)

    def __post_init__(self) -> None:
        least, most = 3 * self.puck_radius, self.width - 3 * self.mallet_radius
        if not least <= self.goal_width <= most:
            raise AirHockeyError(
                f"goal_width is {self.goal_width:g} m, expected {least:.3g} to {most:.3g} m with "
                "this width, puck and mallet"
            )
        if self.reach > (most := self.length / _LEAST_LENGTH_IN_REACHES):
            raise AirHockeyError(
                f"puck_radius and mallet_radius add up to {self.reach:.3g} m, expected at most "
                f"{most:.3g} m on a table of this length"
            )

    def __str__(self) -> str:
        return f"{self.length:g} x {self.width:g} m table with a {self.goal_width:g} m goal"

    @cached_property
    def scale(self) -> float:
        """A table under `FULL_SIZE` is played as one of that length in miniature. Otherwise 1.

        Multiply the distances and speeds of play by it. Times stay, and so does whatever is
        there for a sensor's noise, a servo's error or a hand's safety.
        """
        return min(self.length / FULL_SIZE, 1.0)

    @cached_property
    def half_length(self) -> float:
        return self.length / 2

    @cached_property
    def half_width(self) -> float:
        return self.width / 2

    @cached_property
    def goal_half_width(self) -> float:
        return self.goal_width / 2

    @cached_property
    def rim_x(self) -> float:
        """How far the puck's centre can go towards either end."""
        return self.half_length - self.puck_radius

    @cached_property
    def rim_y(self) -> float:
        """How far the puck's centre can go to either side."""
        return self.half_width - self.puck_radius

    @cached_property
    def reach(self) -> float:
        """Between the centres of puck and mallet as they touch."""
        return self.puck_radius + self.mallet_radius

    def between_posts(self, y: Real) -> Any:
        """Whether `y` is in a goal's mouth: a bool, or an array of them."""
        return abs(y) <= self.goal_half_width

    def ahead(self, gap: float) -> float:
        """Return the x of a mallet that is `gap` clear of our end rim."""
        return round(self.mallet_radius + gap - self.half_length, 9)

    @cached_property
    def home(self) -> Point:
        return self.ahead(0.06585 * self.scale), 0.0

    @cached_property
    def return_line(self) -> float:
        """A puck that has gone back beyond this x is cleared."""
        return self.ahead(0.37585 * self.scale)

    @cached_property
    def workspace(self) -> tuple[Point, Point]:
        """The lowest and the highest target for the mallet, if the arm reaches that far."""
        side = round(self.half_width - self.mallet_radius - 0.005, 9)
        return (self.ahead(0.0125), -side), (-0.2 * self.scale, side)

    def resembles(self, other: Table) -> bool:
        """Whether the two could be one table, measured twice."""
        return all(abs(factor - 1) < 0.02 for factor in self.stretch(other))

    def stretch(self, other: Table) -> Point:
        """Return the factors on x and y that take this table's rims to those of `other`.

        They keep a path straight, and a bounce at the rim.
        """
        return other.rim_x / self.rim_x, other.rim_y / self.rim_y


CHALLENGE_TABLE = Table()


def ticks(milliseconds: float) -> int:
    """Return the nearest whole number of control periods."""
    return int(milliseconds / (1000 * PERIOD) + 0.5)
