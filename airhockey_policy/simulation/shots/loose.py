"""Loose pucks: resting or drifting on our half, where they would stay if nobody played them."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import TypeVar

import numpy as np

from airhockey_policy.common.errors import AirHockeyError
from airhockey_policy.rules.game import LOOSE_SPEED
from airhockey_policy.rules.shot import Shot
from airhockey_policy.table.flight import place_after
from airhockey_policy.table.geometry import Point
from airhockey_policy.table.physics import Physics
from airhockey_policy.table.reach import Reach

T = TypeVar("T")
RESTING = "resting"
AT_A_RIM = "at a rim"
IN_A_CORNER = "in a corner"
DRIFTING = "drifting"
KINDS = (RESTING, DRIFTING, AT_A_RIM, DRIFTING, RESTING) * 2 + (IN_A_CORNER,)
_RIM_GAPS = 0.002, 0.04
# Seconds after which a drifting puck has all but come to rest.
_DRIFT = 8.0
_PATIENCE = 2000  # draws


def draw_each(kinds: Sequence[str], count: int, attempt: Callable[[str], T | None]) -> list[T]:
    """Draw `count` of the `kinds` in turn. `attempt` returns None for a draw that will not do.

    A kind that is never found, such as a corner beyond the arm, gives way to resting pucks.
    """
    drawn, hopeless = list[T](), set[str]()
    while len(drawn) < count:
        kind = kinds[len(drawn) % len(kinds)]
        kind = RESTING if kind in hopeless else kind
        if found := next(filter(None, (attempt(kind) for _ in range(_PATIENCE))), None):
            drawn.append(found)
        elif kind == RESTING:
            raise AirHockeyError(
                f"none of {_PATIENCE} resting pucks lies within reach and clear of the mallet: "
                "check the base's pose"
            )
        else:
            hopeless.add(kind)
    return drawn


def draw_place(rng: np.random.Generator, kind: str, reach: Reach) -> Point:
    table = reach.table
    x, y = rng.uniform(-table.rim_x, reach.front), rng.uniform(-table.rim_y, table.rim_y)
    end = -table.rim_x + table.scale * rng.uniform(*_RIM_GAPS)
    side = math.copysign(table.rim_y - table.scale * rng.uniform(*_RIM_GAPS), y)
    if kind == AT_A_RIM:
        return (x, side) if rng.random() < 0.6 else (end, y)
    return (end, side) if kind == IN_A_CORNER else (x, y)


def draw_velocity(rng: np.random.Generator, fastest: float) -> Point:
    speed, heading = rng.uniform(0, fastest), rng.uniform(0, math.tau)
    return speed * math.cos(heading), speed * math.sin(heading)


def loose_pucks(count: int, seed: int, reach: Reach, physics: Physics) -> list[Shot]:
    """Each begins within reach and clear of the mallet. Left alone, it ends within reach too."""
    rng, table = np.random.default_rng(seed), reach.table
    fastest = LOOSE_SPEED * table.scale

    def attempt(kind: str) -> Shot | None:
        place = draw_place(rng, kind, reach)
        velocity = draw_velocity(rng, fastest) if kind == DRIFTING else (0.0, 0.0)
        end = place_after(place, velocity, _DRIFT, physics, table) if any(velocity) else place
        clear = math.dist(place, table.home) > table.reach + _RIM_GAPS[0]
        playable = clear and reach.holds(place) and end and reach.holds(end)
        return Shot(*place, *velocity, 0.0, kind) if playable else None

    return draw_each(KINDS, count, attempt)
