"""The flight of a puck that nothing but the table touches, for all that must foresee it.

Each function takes plain numbers, or arrays for many pucks. The simulators have spin and goal
posts as well, and a test holds them near to this.
"""

from __future__ import annotations

import math

import numpy as np

from airhockey_policy.common.arrays import Floats, Real
from airhockey_policy.table.geometry import PERIOD, Point, Table
from airhockey_policy.table.physics import Physics

_MAX_BANKS = 3
# Seconds in each step of a long glide.
_STRIDE = 2 * PERIOD

# x, y, vx and vy.
PuckState = tuple[Real, Real, Real, Real]


def rebound(position: Real, speed: Real, rim: Real, restitution: Real) -> tuple[Real, Real, Real]:
    """Fold one axis back between the rims at ±`rim`. Returns position, speed and the bounces."""
    bounces = 0
    for _ in range(_MAX_BANKS):
        hit = (abs(position) > rim) & (position * speed > 0)
        if not (hit if isinstance(hit, bool) else hit.any()):
            break
        turn = hit * (1 + restitution)
        position = position - turn * (position - _sign(position) * rim)
        speed, bounces = speed - turn * speed, bounces + hit
    return position, speed, bounces


def bank(
    puck: PuckState, seconds: float, physics: Physics, table: Table, restitution: Real = None
) -> PuckState:
    """Move a puck on between the side rims alone. `restitution` replaces that of `physics`."""
    x, y, vx, vy = puck
    (x, vx), (y, vy) = _slide(x, vx, seconds, physics), _slide(y, vy, seconds, physics)
    kept = physics.rim_restitution if restitution is None else restitution
    y, vy, bounces = rebound(y, vy, table.rim_y, kept)
    return x, y, vx * physics.rim_glide**bounces, vy


def glide(puck: PuckState, seconds: float, physics: Physics, table: Table) -> PuckState:
    """As `bank`, with the end rims too. Between the posts the puck goes in."""
    x, y, vx, vy = bank(puck, seconds, physics, table)
    end = table.rim_x + table.between_posts(y) * table.length
    x, vx, bounces = rebound(x, vx, end, physics.rim_restitution)
    return x, y, vx, vy * physics.rim_glide**bounces


def place_after(
    place: Point, velocity: Point, seconds: float, physics: Physics, table: Table
) -> Point | None:
    """Return where one puck is after a long glide, or None if it has gone into either goal."""
    puck = *place, *velocity
    for _ in range(int(seconds / _STRIDE + 1e-9)):
        puck = glide(puck, _STRIDE, physics, table)
        if abs(puck[0]) > table.half_length:
            return None
    return puck[:2]


def y_after(distance: Floats, y: Floats, slope: Floats, bank_factor: Real, rim_y: float) -> Floats:
    """Return the puck's y after `distance` along the table, given its y gained per metre.

    Drag slows both axes alike, so between bounces the path is straight, however long it takes.
    """
    end = y + slope * distance
    folded: Floats = np.clip(rebound(end, end, rim_y, bank_factor)[0], -rim_y, rim_y)
    return folded


def _slide(position: Real, speed: Real, seconds: float, physics: Physics) -> tuple[Real, Real]:
    after = speed * math.exp(-physics.drag * seconds)
    if lost := physics.dry_drag * seconds:
        after = (abs(after) > lost) * (after - _sign(after) * lost)
    return position + seconds * (speed + after) / 2, after


def _sign(value: Real) -> Real:
    return 2 * (value > 0) - 1
