"""What a keeper meets in training: shots as people play them, noticed as the robot notices them."""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np

from airhockey_policy.rules.shot import Shot
from airhockey_policy.simulation.shots.paper import generate_split
from airhockey_policy.simulation.shots.wild import BANK_PATTERN, draw_shot
from airhockey_policy.simulation.task import Episode
from airhockey_policy.table.geometry import HOME_XY, PERIOD
from airhockey_policy.table.physics import Physics
from airhockey_policy.tracking.faults import FaultSettings
from airhockey_policy.tracking.shot_detector import WARNING
from airhockey_policy.training.curriculum import draw_faults
from airhockey_policy.world import Setup

_PHYSICS = "drag", "dry_drag", "rim_restitution", "mallet_restitution", "rim_glide"
ANY_TABLE = (0.08, 0.0, 0.73, 0.35, 0.72), (0.65, 0.03, 0.9, 0.8, 0.9)
_DOUBT = np.array([0.05, 0.005, 0.02, 0.15, 0.03])
_OTHER_TABLE_SHARE = 0.5
_MISS_SHARE = 0.1
_ANY_SPEED_SHARE = 0.25
_PAPER_SHARE = 0.08
_AWAY_SHARE = 0.15
_EARLY_SHARE = 0.06
_LONG_SHARE = 0.4
_SPEEDS = 1.0, 5.2


def draw_episodes(
    setup: Setup, count: int, any_table: bool, rng: np.random.Generator
) -> list[Episode]:
    episodes, papers = [], generate_split("train", setup.table)
    for number in range(count):
        physics = draw_physics(setup, any_table, rng)
        banks = BANK_PATTERN[number % len(BANK_PATTERN)]
        shot = draw_shot(rng, banks, physics, rng.random() > _MISS_SHARE, setup.table)
        if rng.random() < _PAPER_SHARE:
            shot = papers[rng.integers(len(papers))]
        elif rng.random() < _ANY_SPEED_SHARE:
            factor = rng.uniform(*_SPEEDS) / math.hypot(shot.vx, shot.vy)
            shot = replace(shot, vx=factor * shot.vx, vy=factor * shot.vy)
        start = HOME_XY
        if rng.random() < _AWAY_SHARE:  # After a rebound, the guard has the mallet.
            start = rng.uniform(-0.91, -0.75), rng.uniform(-0.12, 0.12)
        faults = _faults(rng)
        episodes.append(Episode(shot, faults, 0, physics, start, _late(shot, faults, setup), setup))
    return episodes


def draw_physics(setup: Setup, any_table: bool, rng: np.random.Generator) -> Physics:
    """Half are the setup's own. The rest are near them or, for `any_table`, anywhere."""
    if rng.random() >= _OTHER_TABLE_SHARE:
        return setup.physics
    own = np.array([getattr(setup.physics, name) for name in _PHYSICS])
    low, high = ANY_TABLE if any_table else (np.maximum(own - _DOUBT, 0), own + _DOUBT)
    return Physics(*rng.uniform(low, high).tolist())


def _faults(rng: np.random.Generator) -> FaultSettings:
    faults, kind = draw_faults(rng), rng.random()
    if kind < _EARLY_SHARE:  # Before the third sample, as a real tracker's own gaps come.
        return replace(faults, blackout_ms=rng.uniform(40, 400), blackout_onset_ms=40.0)
    if kind < _EARLY_SHARE + _LONG_SHARE:  # Nearly all goals fall in long blackouts.
        onset = 100 + rng.uniform(0, 300) * (rng.random() < 0.6)
        return replace(faults, blackout_ms=rng.uniform(380, 500), blackout_onset_ms=onset)
    return faults


def _late(shot: Shot, faults: FaultSettings, setup: Setup) -> int:
    """The mallet waits for the third sample, and until the puck needs an answer."""
    distance = min(shot.x, shot.x + shot.vx * WARNING - setup.table.home[0])
    return round(max(distance / -shot.vx / PERIOD, 2) + faults.latency_ms / (1000 * PERIOD))
