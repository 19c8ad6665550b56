"""What a keeper meets in training: shots as people play them, noticed as the robot notices them."""

from __future__ import annotations

from dataclasses import replace
from functools import partial

import numpy as np

from airhockey_policy.rules.shot import Shot
from airhockey_policy.simulation.shots.sources import load_shots
from airhockey_policy.simulation.shots.wild import BANK_PATTERN, WILD_PLACES, WILD_SPEEDS, draw_shot
from airhockey_policy.simulation.task import Episode
from airhockey_policy.table.geometry import PERIOD, Point, Table
from airhockey_policy.tracking.faults import FaultSettings
from airhockey_policy.tracking.shot_detector import WARNING
from airhockey_policy.training.faults import draw_faults
from airhockey_policy.training.keeper.players import Players
from airhockey_policy.training.planar_world import draw_physics
from airhockey_policy.world import Setup

_MISS_SHARE = 0.1
_PLAYERS_SHARE = 0.5
_FAST_SHARE = 0.45
_ANY_SPEED_SHARE = 0.25
_PAPER_SHARE = 0.08
_AWAY_SHARE = 0.15
_EARLY_SHARE = 0.06
_LONG_SHARE = 0.4
_FAST_SENSOR_SHARE = 0.4
_ANYWHERE_SHARE = 0.4
_MID_TICK_SHARE = 0.25
_DRIFT_SHARE = 0.15
_SPEED_RANGE = 1.0, 5.2  # m/s
FAST_RANGE = 4.5, 12.5  # m/s
_ANYWHERE = 0.0, 0.94  # m
# A fast sensor knows a launch of this speed from a dribble before the second tick.
_UNMISTAKABLE = 3.0  # m/s
_LONGEST_DRIFT = 0.8  # s


def draw_episodes(
    setup: Setup,
    count: int,
    any_table: bool,
    rng: np.random.Generator,
    players: Players | None = None,
) -> list[Episode]:
    episodes, papers = [], load_shots("train", setup)
    for number in range(count):
        physics = draw_physics(setup, any_table, rng)
        banks, on_target = BANK_PATTERN[number % len(BANK_PATTERN)], rng.random() > _MISS_SHARE
        draw = partial(draw_shot, rng, banks, physics, on_target, setup.table)
        places = _ANYWHERE if rng.random() < _ANYWHERE_SHARE else WILD_PLACES
        if players and rng.random() < _PLAYERS_SHARE:
            shot = players.draw(rng, physics, setup.table)
        elif rng.random() < _FAST_SHARE:
            shot = draw(FAST_RANGE, places)
        elif rng.random() < _PAPER_SHARE:
            shot = papers[rng.integers(len(papers))]
        else:
            shot = draw(_SPEED_RANGE if rng.random() < _ANY_SPEED_SHARE else WILD_SPEEDS, places)
        offset = 0.0, 0.0
        if rng.random() < _AWAY_SHARE:  # After a rebound, the guard has the mallet.
            offset = rng.uniform(-0.05, 0.11), rng.uniform(-0.12, 0.12)
        faults = _faults(rng)
        late = late_steps(shot, faults, setup, fast_sensor=rng.random() < _FAST_SENSOR_SHARE)
        seconds, drift = _drift(shot, setup.table, rng)
        late += int(seconds / PERIOD)
        episodes.append(Episode(shot, setup, faults, 0, physics, offset, late, seconds, drift))
    return episodes


def late_steps(shot: Shot, faults: FaultSettings, setup: Setup, *, fast_sensor: bool) -> int:
    """The mallet waits for the third sample, and until the puck needs an answer."""
    distance = min(shot.x, shot.x + shot.vx * WARNING - setup.table.home[0])
    least = 1 if fast_sensor and -shot.vx > _UNMISTAKABLE else 2
    age_ms = faults.latency_ms + setup.sensor.delay_ms
    return round(max(distance / -shot.vx / PERIOD, least) + age_ms / (1000 * PERIOD))


def _drift(shot: Shot, table: Table, rng: np.random.Generator) -> tuple[float, Point]:
    """People strike between two samples, and often at a puck that is already coming slowly."""
    kind, vx, vy = rng.random(), -rng.uniform(0.35, 1.4), rng.normal(0, 1.2)
    if kind < _MID_TICK_SHARE:
        return PERIOD * rng.uniform(0, 0.7), (vx, vy)
    if kind < _MID_TICK_SHARE + _DRIFT_SHARE:
        room = (table.rim_x - shot.x) / -vx, (table.rim_y + np.sign(vy) * shot.y) / abs(vy)
        return max(min(rng.uniform(0, _LONGEST_DRIFT), *room), 0.0), (vx, vy)
    return 0.0, (0.0, 0.0)


def _faults(rng: np.random.Generator) -> FaultSettings:
    faults, kind = draw_faults(rng), rng.random()
    if kind < _EARLY_SHARE:  # Before the third sample, as a real tracker's own gaps come.
        return replace(faults, blackout_ms=rng.uniform(40, 400), blackout_onset_ms=40.0)
    if kind < _EARLY_SHARE + _LONG_SHARE:  # Nearly all goals fall in long blackouts.
        onset = 100 + rng.uniform(0, 300) * (rng.random() < 0.6)
        return replace(faults, blackout_ms=rng.uniform(380, 500), blackout_onset_ms=onset)
    return faults
