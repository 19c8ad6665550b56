"""A recorded puck's path, cut into free glides and the bounces off a rim between them."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from airhockey_policy.common.arrays import Floats

_LONGEST_GLIDE = 1.0
_LONGEST_GAP = 0.06
_LONGEST_BOUNCE = 0.09
# Each glide is trimmed by a sample at least, which at a camera's 30 Hz is longer than that.
_BOUNCE_INTERVALS = 3.5
_LEAST_SAMPLES = 5
_TRIMMED = 0.012
# A sample belongs to a glide within so many metres, seconds of its stamp, and times the noise.
_SLACK = 0.001
_STAMP_SLACK = 0.002
_SIGMAS = 4.0
_LEAST_IMPACT = 0.25
_MEETING = 0.02


class Glide(NamedTuple):
    """`rows` are (time, x, y). The parabola through them is about their middle."""

    rows: Floats
    position: Floats
    velocity: Floats
    acceleration: Floats

    @classmethod
    def through(cls, rows: Floats) -> Glide:
        times = rows[:, :1] - (rows[0, 0] + rows[-1, 0]) / 2
        powers = np.hstack([times**0, times, times**2 / 2])
        return cls(rows, *np.linalg.lstsq(powers, rows[:, 1:], rcond=None)[0])

    @property
    def start(self) -> float:
        return float(self.rows[0, 0])

    @property
    def end(self) -> float:
        return float(self.rows[-1, 0])

    def at(self, time: float | Floats) -> tuple[Floats, Floats]:
        """Return position and velocity."""
        since = np.asarray(time - (self.start + self.end) / 2)[..., None]
        velocity = self.velocity + since * self.acceleration
        return self.position + since * (self.velocity + velocity) / 2, velocity


class Bounce(NamedTuple):
    """The puck turned back on `axis`, 0 for x, at `point`, between two glides."""

    axis: int
    point: Floats
    before: Floats
    after: Floats


def find_glides(rows: Floats, noise: float) -> Iterator[Glide]:
    """Yield the longest stretches of one recording that a parabola explains, in order."""
    steps = np.diff(rows[:, 0])
    for piece in np.split(rows, np.flatnonzero((steps <= 0) | (steps > _LONGEST_GAP)) + 1):
        first = 0
        while first + _LEAST_SAMPLES <= len(piece):
            last = _end_of_glide(piece, first, noise)
            times = piece[first:last, 0]
            # A sample at either end may be from within the bounce.
            inner = piece[first:last][
                (times > times[0] + _TRIMMED) & (times < times[-1] - _TRIMMED)
            ]
            if len(inner) >= _LEAST_SAMPLES:
                yield Glide.through(inner)
            first = last if last - first >= _LEAST_SAMPLES else first + 1


def bounce_between(first: Glide, second: Glide) -> Bounce | None:
    """Return the bounce if the puck turns back on one axis only, where the two glides meet."""
    interval = (first.end - first.start) / (len(first.rows) - 1)
    if not 0 < second.start - first.end < max(_LONGEST_BOUNCE, _BOUNCE_INTERVALS * interval):
        return None
    time = (first.end + second.start) / 2
    (early, before), (late, after) = first.at(time), second.at(time)
    axis = int(np.abs(after - before).argmax())
    if before[axis] * after[axis] >= 0 or abs(before[axis]) < _LEAST_IMPACT:
        return None
    time += (late - early)[axis] / (before - after)[axis]
    (early, before), (late, after) = first.at(time), second.at(time)
    meets = first.end - _TRIMMED < time < second.start + _TRIMMED
    outwards = before[axis] * early[axis] > 0
    if meets and outwards and np.linalg.norm(late - early) < _MEETING:
        return Bounce(axis, early, before, after)
    return None


def find_bounces(glides: Sequence[Glide]) -> list[Bounce]:
    return [bounce for pair in pairwise(glides) if (bounce := bounce_between(*pair))]


def _end_of_glide(rows: Floats, first: int, noise: float) -> int:
    def explained(last: int) -> bool:
        glide = Glide.through(rows[first:last])
        errors = np.linalg.norm(glide.at(glide.rows[:, 0])[0] - glide.rows[:, 1:], axis=1)
        late = _STAMP_SLACK * np.linalg.norm(glide.velocity)
        return bool(errors.max() < _SLACK + late + _SIGMAS * noise)

    low, high = first + 3, int(rows[:, 0].searchsorted(rows[first, 0] + _LONGEST_GLIDE)) + 1
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (middle, high) if explained(middle) else (low, middle)
    return low
