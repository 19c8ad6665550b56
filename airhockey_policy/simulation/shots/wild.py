"""Wild shots: from anywhere, at any speed, with spin, direct or off the rims."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from airhockey_policy.rules.shot import Shot
from airhockey_policy.table.geometry import CHALLENGE_TABLE, Point, Table
from airhockey_policy.table.physics import Physics

GROUPS = ("direct", "one_rim", "two_rims")
# The number of rims in each ten shots.
BANK_PATTERN = (0, 1, 0, 1, 0, 2, 0, 1, 0, 1)
# Of the launch, in m/s, on a table of full size.
WILD_SPEEDS = 1.5, 4.0
FAST_SPEEDS = 5.0, 12.0
WILD_PLACES = 0.2, 0.85  # m, along the Challenge's table
_SPIN_PER_SPEED = 5.0  # rad/m, at the top speed


class WildSplit(NamedTuple):
    seed: int
    size: int
    on_target: bool = True
    speeds: tuple[float, float] = WILD_SPEEDS


WILD_SPLITS = {
    "wild_train": WildSplit(61303, 5000),
    "wild_validation": WildSplit(62303, 500),
    "wild_test": WildSplit(63303, 1000),
    "wild_miss": WildSplit(64303, 500, on_target=False),
    "fast_validation": WildSplit(66303, 500, speeds=FAST_SPEEDS),
    "fast_test": WildSplit(67303, 1000, speeds=FAST_SPEEDS),
}


def draw_shot(
    rng: np.random.Generator,
    banks: int,
    physics: Physics,
    on_target: bool,
    table: Table,
    speeds: tuple[float, float] = WILD_SPEEDS,
    places: tuple[float, float] = WILD_PLACES,
) -> Shot:
    """Draw a shot that is aimed, off `banks` rims, into the goal's mouth or beside it."""
    (slowest, fastest), most_spin = speeds, _SPIN_PER_SPEED * speeds[1]
    low, high = (places[0], -0.42, slowest, -most_spin), (places[1], 0.42, fastest, most_spin)
    x, y, speed, spin = rng.uniform(low, high).tolist()
    along, across = CHALLENGE_TABLE.stretch(table)
    x, y, speed = along * x, across * y, table.scale * speed
    aim_side, side = np.where(rng.random(2) < 0.5, -1, 1).tolist()
    reach = (0, table.goal_half_width) if on_target else (table.goal_half_width, table.rim_y)
    heading = heading_for((x, y), aim_side * rng.uniform(*reach), side * banks, physics, table)
    return Shot(x, y, speed * math.cos(heading), speed * math.sin(heading), spin, GROUPS[banks])


def heading_for(place: Point, aim: float, rims: int, physics: Physics, table: Table) -> float:
    """Return the angle that takes a puck to y = `aim` on our goal line, off so many side rims.

    The sign of `rims` is that of y at the first of them.
    """
    (x, y), rim_y, banks, side = place, table.rim_y, abs(rims), 1 if rims > 0 else -1
    across = aim - y
    if banks:
        # Each leg after a bounce is flatter, so it counts for more of the first leg's slope.
        factor, last_side = physics.bank_factor, side * (-1) ** (banks - 1)
        legs = [rim_y - side * y, *[2 * rim_y] * (banks - 1), rim_y - last_side * aim]
        across = side * sum(leg / factor**number for number, leg in enumerate(legs))
    return math.atan2(across, -(x + table.half_length))
