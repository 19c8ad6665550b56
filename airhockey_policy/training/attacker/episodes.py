"""What an attacker meets in training: loose pucks, rebounds and slow shots, under faults."""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np

from airhockey_policy.policy.attack import WATCHED_TICKS
from airhockey_policy.rules.game import LOOSE_SPEED
from airhockey_policy.rules.shot import Shot
from airhockey_policy.simulation.shots import loose
from airhockey_policy.simulation.task import Episode, starting_place
from airhockey_policy.table.flight import place_after
from airhockey_policy.table.geometry import Point
from airhockey_policy.tracking.faults import FaultSettings
from airhockey_policy.training.faults import draw_faults
from airhockey_policy.training.planar_world import draw_physics
from airhockey_policy.world import Setup

_NEAR_GOAL = "near the goal"
_KINDS = (
    *loose.KINDS,
    loose.DRIFTING,
    loose.AT_A_RIM,
    *[loose.IN_A_CORNER] * 2,
    _NEAR_GOAL,
    _NEAR_GOAL,
)
_AWAY_SHARE = 0.5
_CLEAN_SHARE = 0.4
_BLACKOUT_SHARE = 0.35
_SPIN = 8.0  # rad/m
# A puck that is in the goal by then is the keeper's.
_TOO_LATE_S = 0.6


def draw_episodes(
    setup: Setup, count: int, any_table: bool, rng: np.random.Generator
) -> list[Episode]:
    table, reach = setup.table, setup.kinematics.playable

    def attempt(kind: str) -> Episode | None:
        physics = draw_physics(setup, any_table, rng)
        place, offset = loose.draw_place(rng, kind, reach), _start_offset(rng)
        start = starting_place(setup.kinematics, offset)
        fastest = 1.2 * LOOSE_SPEED if kind == loose.DRIFTING else 0.15 * (rng.random() < 0.4)
        if kind == _NEAR_GOAL:
            depth, side = 0.2 * table.scale, min(0.25 * table.scale, table.rim_y)
            place, fastest = (rng.uniform(0, depth) - table.rim_x, rng.uniform(-side, side)), 0.5
        fastest *= table.scale
        velocity = loose.draw_velocity(rng, fastest * rng.random() ** (kind == _NEAR_GOAL))
        if math.dist(place, start) < table.reach + 0.005 or not reach.holds(place):
            return None
        if fastest and not place_after(place, velocity, _TOO_LATE_S, physics, table):
            return None
        shot = Shot(*place, *velocity, fastest * rng.uniform(-_SPIN, _SPIN))
        return Episode(shot, setup, _faults(rng), 0, physics, offset, WATCHED_TICKS)

    return loose.draw_each(_KINDS, count, attempt)


def _start_offset(rng: np.random.Generator) -> Point:
    if rng.random() > _AWAY_SHARE:
        return 0.0, 0.0
    return rng.uniform(-0.05, 0.12), rng.uniform(-0.2, 0.2)


def _faults(rng: np.random.Generator) -> FaultSettings:
    faults = FaultSettings() if rng.random() < _CLEAN_SHARE else draw_faults(rng)
    return replace(
        faults,
        false_detections=0.0,  # The attacker is not shown them.
        blackout_ms=rng.uniform(60, 240) * (rng.random() < _BLACKOUT_SHARE),
        blackout_onset_ms=rng.uniform(160, 1200),
        blackout_gap_ms=rng.uniform(500, 1500),
    )
