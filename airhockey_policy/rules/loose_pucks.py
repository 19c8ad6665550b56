"""Loose pucks: resting or drifting on our half, where they would stay if nobody played them."""

from __future__ import annotations

import math

import numpy as np

from airhockey_policy.rules.shot import Shot
from airhockey_policy.table.geometry import PERIOD, Point, Table, ticks
from airhockey_policy.table.physics import Physics, fold
from airhockey_policy.table.reach import Reach

# A slower puck is loose. It is to be over the centre line within `CLEARING_TICKS`.
LOOSE_SPEED = 1.0
CLEARING_TICKS = ticks(7000)
RESTING, AT_A_RIM, IN_A_CORNER, DRIFTING = "resting", "at a rim", "in a corner", "drifting"
KINDS = (RESTING, DRIFTING, AT_A_RIM, DRIFTING, RESTING) * 2 + (IN_A_CORNER,)
_RIM_GAPS = 0.002, 0.04
_GLIDE_TICKS, _GLIDE_STRIDE = ticks(8000), 2


def glide(
    puck: Point, velocity: Point, table: Table, physics: Physics, steps: int = _GLIDE_TICKS
) -> Point | None:
    """Return where an untouched puck is after `steps` ticks, or None if it goes into our goal."""
    (x, y), (vx, vy), seconds = puck, velocity, PERIOD * _GLIDE_STRIDE
    kept = math.exp(-physics.drag * seconds)
    for _ in range(steps // _GLIDE_STRIDE):
        y, vy = fold(y + seconds * vy, kept * vy, table.rim_y, physics.rim_restitution)
        x, vx = x + seconds * vx, kept * vx
        if x > 0 or abs(y) > table.goal_half_width:
            x, vx = fold(x, vx, table.rim_x, physics.rim_restitution)
        elif x < -table.half_length:
            return None
    return x, y


def draw_place(rng: np.random.Generator, kind: str, reach: Reach) -> Point:
    table = reach.table
    x, y = rng.uniform(-table.rim_x, reach.front), rng.uniform(-table.rim_y, table.rim_y)
    end = -table.rim_x + rng.uniform(*_RIM_GAPS)
    side = math.copysign(table.rim_y - rng.uniform(*_RIM_GAPS), y)
    if kind == AT_A_RIM:
        return (x, side) if rng.random() < 0.6 else (end, y)
    return (end, side) if kind == IN_A_CORNER else (x, y)


def draw_velocity(rng: np.random.Generator, fastest: float) -> Point:
    speed, heading = rng.uniform(0, fastest), rng.uniform(0, math.tau)
    return speed * math.cos(heading), speed * math.sin(heading)


def loose_pucks(count: int, seed: int, reach: Reach, physics: Physics) -> list[Shot]:
    """Each begins within reach and clear of the mallet. Left alone, it ends within reach too."""
    rng, table, pucks = np.random.default_rng(seed), reach.table, list[Shot]()
    while len(pucks) < count:
        kind = KINDS[len(pucks) % len(KINDS)]
        place = draw_place(rng, kind, reach)
        velocity = draw_velocity(rng, LOOSE_SPEED) if kind == DRIFTING else (0.0, 0.0)
        end = glide(place, velocity, table, physics) if any(velocity) else place
        clear = math.dist(place, table.home) > table.reach + _RIM_GAPS[0]
        if clear and reach.holds(place) and end and reach.holds(end):
            pucks.append(Shot(*place, *velocity, 0.0, kind))
    return pucks
