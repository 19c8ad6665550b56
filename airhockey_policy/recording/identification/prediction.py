"""How well a setup foresees recorded paths of a free puck."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from airhockey_policy.common.arrays import Floats
from airhockey_policy.recording.identification.glides import (
    Glide,
    bounce_between,
    find_glides,
)
from airhockey_policy.recording.kinks import sensor_noise
from airhockey_policy.table import flight
from airhockey_policy.world import Setup

HORIZON = 0.4
_LOOK_BACK = 0.1
_STEPS = 200
_SLOWEST = 0.3
_AT_THE_RIM = 0.025
_SMOOTH_JOIN = 0.08
_LONGEST_JOIN = 0.09


class Flight(NamedTuple):
    """The `state` (x, y, vx, vy) that the samples until then gave, and the `path` that followed."""

    state: Floats
    path: Floats
    bounced: bool


def free_flights(tracks: Sequence[Floats], setup: Setup) -> list[Flight]:
    """Return stretches of `HORIZON` in which nothing but a rim of this table touches the puck."""
    noise, flights = sensor_noise(tracks), []
    for rows in tracks:
        for glides, bounces in _unbroken(list(find_glides(rows, noise)), setup):
            time = glides[0].start + _LOOK_BACK
            while time + HORIZON <= glides[-1].end:
                glide = next(glide for glide in glides if glide.end >= time)
                time = max(time, glide.start + _LOOK_BACK)
                if time <= min(glide.end, glides[-1].end - HORIZON):
                    bounced = any(time < moment < time + HORIZON for moment in bounces)
                    flights += _flight(rows, glide, time, bounced)
                time += HORIZON / 2
    return flights


def predict(states: Floats, setup: Setup) -> Floats:
    """Return the paths (n, steps, 2) over `HORIZON` from states (n, 4)."""
    x, y, vx, vy = states.T
    # The velocity is the mean over the samples before, so it has slowed since.
    _, _, vx, vy = flight.bank((x, 0 * y, vx, vy), _LOOK_BACK / 2, setup.physics, setup.table)
    path = [(x, y, vx, vy)]
    for _ in range(_STEPS):
        path.append(flight.glide(path[-1], HORIZON / _STEPS, setup.physics, setup.table))
    return np.array(path)[:, :2].transpose(2, 0, 1)


def errors_mm(flights: Sequence[Flight], setup: Setup) -> Floats:
    """Return how far each flight ends from where the setup has it."""
    ends = predict(np.array([free.state for free in flights]), setup)[:, -1]
    errors: Floats = 1000 * np.linalg.norm(ends - [free.path[-1] for free in flights], axis=1)
    return errors


def _unbroken(glides: Sequence[Glide], setup: Setup) -> Iterator[tuple[list[Glide], list[float]]]:
    """Yield runs of glides that follow on from each other, with the times of their bounces."""
    run, bounces, rims = list[Glide](), list[float](), (setup.table.rim_x, setup.table.rim_y)
    for glide in glides:
        if run:
            join, bounce = (run[-1].end + glide.start) / 2, bounce_between(run[-1], glide)
            kink = np.linalg.norm(run[-1].at(join)[1] - glide.at(join)[1])
            if bounce and abs(abs(bounce.point[bounce.axis]) - rims[bounce.axis]) < _AT_THE_RIM:
                bounces.append(join)
            elif kink > _SMOOTH_JOIN or not 0 < glide.start - run[-1].end < _LONGEST_JOIN:
                yield run, bounces
                run, bounces = [], []
        run.append(glide)
    if run:
        yield run, bounces


def _flight(rows: Floats, glide: Glide, time: float, bounced: bool) -> list[Flight]:
    past = glide.rows[(glide.rows[:, 0] <= time) & (glide.rows[:, 0] >= time - _LOOK_BACK - 1e-6)]
    if len(past) < 3:
        return []
    velocity, position = np.polyfit(past[:, 0] - time, past[:, 1:], 1)
    times = time + np.linspace(0, HORIZON, 49)
    path = np.stack([np.interp(times, rows[:, 0], rows[:, axis]) for axis in (1, 2)], axis=1)
    fast = np.linalg.norm(velocity) > _SLOWEST
    return [Flight(np.r_[position, velocity], path, bounced)] * bool(fast)
