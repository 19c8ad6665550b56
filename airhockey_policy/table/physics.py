"""How a table treats the puck, and the path that follows from it."""

from __future__ import annotations

import math
from dataclasses import dataclass, field

import numpy as np

from airhockey_policy.common.arrays import Floats
from airhockey_policy.common.settings import describe, setting
from airhockey_policy.table.geometry import CHALLENGE_TABLE

RIM_Y = CHALLENGE_TABLE.rim_y
RIM_GLIDE = 0.844
_MAX_BANKS = 3


@dataclass(frozen=True)
class Physics:
    """The defaults are the challenge's simulator. Restitutions are means over head-on bounces."""

    drag: float = setting(0.5, "Deceleration per unit of speed", unit="1/s", high=1.2)
    dry_drag: float = setting(0.0, "Constant deceleration on each axis", unit="m/s²", high=0.1)
    rim_restitution: float = setting(0.756, "Speed kept across a rim", low=0.7, high=0.98)
    mallet_restitution: float = setting(0.434, "Speed kept off the mallet", low=0.28, high=0.9)
    rim_glide: float = setting(RIM_GLIDE, "Speed kept along a rim", low=0.6, high=0.98)
    # In the Challenge's simulator a livelier rim also keeps more speed along itself. The studies
    # vary restitution in that way. A `Setup` clears this, so that its glide is what it says.
    coupled: bool = field(default=True, repr=False)

    @property
    def bank_factor(self) -> float:
        """What a bounce off a side rim does to the steepness of the path."""
        return self.rim_restitution / self.rim_glide

    def around(self, centre: Physics) -> Physics:
        """Return physics that differ from `centre` as these do from the defaults, within range."""
        values = {}
        for name, bounds in describe(self).items():
            value = getattr(self, name) + (getattr(centre, name) - bounds.default)
            values[name] = min(max(value, bounds.low), bounds.high)
        return Physics(**values, coupled=centre.coupled)


# A livelier table: the puck model in the tracking filter of the air_hockey_stack project. Despite
# the name it is no measurement. Motion capture of a real table shows a third of this drag, and
# rims that keep about 0.8.
REAL_TABLE = Physics(drag=0.35, dry_drag=0.018, rim_restitution=0.92, mallet_restitution=0.8)


def y_after(
    distance: Floats, y: Floats, slope: Floats, bank_factor: Floats | float, rim_y: float = RIM_Y
) -> Floats:
    """Return the puck's y after `distance` along the table, given its y gained per metre.

    Drag slows both axes alike, so between bounces the path is straight.
    """
    end = y + slope * distance
    for _ in range(_MAX_BANKS):
        rim = end.clip(-rim_y, rim_y)
        end = rim - bank_factor * (end - rim)
    return np.clip(end, -rim_y, rim_y)


def fold(position: float, speed: float, rim: float, restitution: float) -> tuple[float, float]:
    """Return a position and speed along one axis, after any bounces off the rims at ±`rim`."""
    while abs(position) > rim + 1e-9:
        side = math.copysign(rim, position)
        position, speed = side - restitution * (position - side), -restitution * speed
    return position, speed
