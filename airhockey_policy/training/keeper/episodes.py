"""What a keeper meets in training: shots as people play them, noticed as the robot notices them."""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np

from airhockey_policy.rules.shot import Shot
from airhockey_policy.simulation.shots.sources import load_shots
from airhockey_policy.simulation.shots.wild import BANK_PATTERN, draw_shot
from airhockey_policy.simulation.task import Episode
from airhockey_policy.table.geometry import PERIOD
from airhockey_policy.tracking.faults import FaultSettings
from airhockey_policy.tracking.shot_detector import WARNING
from airhockey_policy.training.faults import draw_faults
from airhockey_policy.training.planar_world import draw_physics
from airhockey_policy.world import Setup

_MISS_SHARE = 0.1
_ANY_SPEED_SHARE = 0.25
_PAPER_SHARE = 0.08
_AWAY_SHARE = 0.15
_EARLY_SHARE = 0.06
_LONG_SHARE = 0.4
_SPEED_RANGE = 1.0, 5.2  # m/s


def draw_episodes(
    setup: Setup, count: int, any_table: bool, rng: np.random.Generator
) -> list[Episode]:
    episodes, papers = [], load_shots("train", setup)
    for number in range(count):
        physics = draw_physics(setup, any_table, rng)
        banks = BANK_PATTERN[number % len(BANK_PATTERN)]
        shot = draw_shot(rng, banks, physics, rng.random() > _MISS_SHARE, setup.table)
        if rng.random() < _PAPER_SHARE:
            shot = papers[rng.integers(len(papers))]
        elif rng.random() < _ANY_SPEED_SHARE:
            factor = rng.uniform(*_SPEED_RANGE) / math.hypot(shot.vx, shot.vy)
            shot = replace(shot, vx=factor * shot.vx, vy=factor * shot.vy)
        offset = 0.0, 0.0
        if rng.random() < _AWAY_SHARE:  # After a rebound, the guard has the mallet.
            offset = rng.uniform(-0.05, 0.11), rng.uniform(-0.12, 0.12)
        faults = _faults(rng)
        episodes.append(
            Episode(shot, setup, faults, 0, physics, offset, _late(shot, faults, setup))
        )
    return episodes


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
