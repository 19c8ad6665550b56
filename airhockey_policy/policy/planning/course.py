"""Where the puck is going, as exactly as its samples allow. Places and velocities are x + iy."""

from __future__ import annotations

import math
from functools import cached_property

import numpy as np

from airhockey_policy.common.arrays import Bools, Complexes, Floats
from airhockey_policy.table.flight import glide
from airhockey_policy.table.geometry import PERIOD
from airhockey_policy.tracking.trail import Trail
from airhockey_policy.world import Setup

_STRIDE = 2 * PERIOD
# The seconds from now for which the path is worked out.
TIMES: Floats = _STRIDE * np.arange(61)
# A sample that is further off the line of the later ones, in deviations of the noise, is from
# before a bounce or a touch.
_ASTRAY = 4.0
_LEAST_SAMPLES = 3
# The largest standard error of a velocity that is sure: in m/s, plus a share of itself.
_SURE = 0.03
_SURE_SHARE = 0.05


class Course:
    """The puck's `place` and `velocity` now, from its samples since it was last deflected.

    `samples` is their number, and `is_seen` whether this tick gave one. The trail must hold one.
    """

    def __init__(self, trail: Trail, noise: float, setup: Setup) -> None:
        self._world, self._noise = (setup.physics, setup.table), noise
        self.is_seen = not trail.age
        self.place, self.velocity, self.samples = _fit(trail, noise, setup.physics.drag)
        self.place, self.velocity = self.after(PERIOD * trail.age + setup.sensor.delay_ms / 1000)

    @property
    def is_sure(self) -> bool:
        """Whether the velocity is known well enough to plan on."""
        if (count := self.samples) < _LEAST_SAMPLES:
            return False
        error = self._noise / PERIOD * math.sqrt(12 / (count**3 - count))
        return error < _SURE + _SURE_SHARE * abs(self.velocity)

    def after(self, seconds: float) -> tuple[complex, complex]:
        place, velocity = self.place, self.velocity
        puck, steps = (place.real, place.imag, velocity.real, velocity.imag), seconds / _STRIDE
        for _ in range(steps := math.ceil(steps)):
            puck = glide(puck, seconds / steps, *self._world)
        return complex(*puck[:2]), complex(*puck[2:])

    @cached_property
    def path(self) -> tuple[Complexes, Complexes]:
        """The places and the velocities at `TIMES`."""
        pucks = [(self.place.real, self.place.imag, self.velocity.real, self.velocity.imag)]
        for _ in TIMES[1:]:
            pucks.append(glide(pucks[-1], _STRIDE, *self._world))
        places, velocities = np.array(pucks).view(complex).T
        return places, velocities

    @property
    def is_ours(self) -> Bools:
        """At which of `TIMES` it has not gone back to the other player, nor into a goal."""
        places, velocities = self.path
        away = (places.real > 0) & (velocities.real > 0)
        return ~np.logical_or.accumulate(away | (abs(places.real) > self._world[1].half_length))


def _fit(trail: Trail, noise: float, drag: float) -> tuple[complex, complex, int]:
    """Least squares, from the latest sample backwards for as long as the samples agree."""
    latest, count = trail.seen[-1].tick, 0
    place = velocity = total = moment = 0j
    sum_t = sum_tt = spread = 0.0
    for tick, x, y in reversed(trail.seen):
        t, sample = PERIOD * (tick - latest), complex(x, y)
        t *= 1 - drag * t / 2  # In this time a puck that drag slows moves evenly.
        if count > 1:
            doubt = noise * math.sqrt(1 + 1 / count + (t - sum_t / count) ** 2 / spread)
            if abs(sample - place - velocity * t) > _ASTRAY * doubt:
                break
        count, sum_t, sum_tt = count + 1, sum_t + t, sum_tt + t * t
        total, moment, spread = total + sample, moment + t * sample, sum_tt - sum_t**2 / count
        velocity = (moment - sum_t * total / count) / spread if count > 1 else 0j
        place = (total - velocity * sum_t) / count
    return place, velocity, count
