"""Loose pucks: resting or drifting on our half, where they would stay if nobody played them."""

from __future__ import annotations

import math

import numpy as np

from airhockey_policy.rules.game import LOOSE_SPEED
from airhockey_policy.rules.shot import Shot
from airhockey_policy.table.flight import place_after
from airhockey_policy.table.geometry import Point
from airhockey_policy.table.physics import Physics
from airhockey_policy.table.reach import Reach

RESTING = "resting"
AT_A_RIM = "at a rim"
IN_A_CORNER = "in a corner"
DRIFTING = "drifting"
KINDS = (RESTING, DRIFTING, AT_A_RIM, DRIFTING, RESTING) * 2 + (IN_A_CORNER,)
_RIM_GAPS = 0.002, 0.04
# Seconds after which a drifting puck has all but come to rest.
_DRIFT = 8.0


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
        end = place_after(place, velocity, _DRIFT, physics, table) if any(velocity) else place
        clear = math.dist(place, table.home) > table.reach + _RIM_GAPS[0]
        if clear and reach.holds(place) and end and reach.holds(end):
            pucks.append(Shot(*place, *velocity, 0.0, kind))
    return pucks
