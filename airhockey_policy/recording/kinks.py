"""The moments at which something turned a recorded puck: a rim, a mallet or a hand."""

from __future__ import annotations

import math
from bisect import bisect
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from airhockey_policy.common.arrays import Floats

# A velocity is taken over about so long.
_SPAN = 0.025  # s
# A kink changes the velocity by more than each of these.
_LEAST_CHANGE = 0.3  # m/s
_LEAST_SHARE = 0.25
_SIGMAS = 5.0
_LEAST_TURN = 0.1  # rad
_LEAST_SIDEWAYS = 0.1  # m/s
# A puck has been stopped if it stays so near for so long.
_AT_REST = 0.03  # m
_RESTING = 0.25  # s
_FITTED = 0.06  # s
_SPIKE = 0.015  # m
# A normal's median size, and the variance of white noise's third difference.
_MEDIAN_SIZE = 0.6745
_THIRD_DIFFERENCE = 20


class Kink(NamedTuple):
    """`row` is the last sample before it. `time` and `point` are where the two paths meet.

    `miss` is by how far they fail to, in metres. `before` and `after` are velocities.
    """

    row: int
    time: float
    point: Floats
    miss: float
    before: Floats
    after: Floats


def sensor_noise(tracks: Sequence[Floats]) -> float:
    """Return the deviation of white noise in metres. A smooth path has no third difference."""
    parts = [np.diff(rows[:, 1:], 3, axis=0).ravel() for rows in tracks]
    differences = np.abs(np.concatenate([[], *parts]))
    if not len(differences):
        return 0.0
    return float(np.median(differences) / _MEDIAN_SIZE / _THIRD_DIFFERENCE**0.5)


def without_spikes(rows: Floats) -> Floats:
    """Leave out each lone sample that lies off a path which goes on as before."""
    if len(rows) < 5:
        return rows
    early, before, middle, after, late = (rows[n : len(rows) - 4 + n] for n in range(5))

    def off(first: Floats, sample: Floats, last: Floats) -> Floats:
        share = (sample - first)[:, :1] / (last - first)[:, :1]
        distances: Floats = np.linalg.norm(first + share * (last - first) - sample, axis=1)
        return distances

    bend = np.maximum(off(early, before, late), off(early, after, late))
    spikes = off(before, middle, after) > _SPIKE + 3 * bend
    return np.delete(rows, 2 + np.flatnonzero(spikes), axis=0)


def find_kinks(rows: Floats, noise: float) -> list[Kink]:
    """`rows` are (time, x, y), with times that go up. `noise` is the sensor's, in metres."""
    if len(rows) < 4:
        return []
    interval = float(np.median(np.diff(rows[:, 0])))
    steps, gaps = max(round(_SPAN / interval), 1), np.arange(1, len(rows) - 2)
    early = rows[gaps] - rows[np.maximum(gaps - steps, 0)]
    late = rows[np.minimum(gaps + 1 + steps, len(rows) - 1)] - rows[gaps + 1]
    before, after = (move[:, 1:] / move[:, :1] for move in (early, late))
    change, speed = np.linalg.norm(after - before, axis=1), np.linalg.norm(before, axis=1)
    blur = _SIGMAS * 2 * noise / np.minimum(early[:, 0], late[:, 0])
    change *= change > np.maximum(np.maximum(_LEAST_SHARE * speed, blur), _LEAST_CHANGE)
    near = np.lib.stride_tricks.sliding_window_view(np.pad(change, steps), 2 * steps + 1)
    found = gaps[(change > 0) & (near.argmax(1) == steps)].tolist()
    bounds = [-1, *found, len(rows) - 1]
    kinks = (
        _kink(rows[previous + 1 : row + 1], rows[row + 1 : following + 1], row)
        for previous, row, following in zip(bounds, found, bounds[2:], strict=False)
    )
    # Stale frames and uneven stamps fake a change of speed, but neither a turn nor a lasting stop.
    return [kink for kink in kinks if _turns(kink) or _stops(kink, rows[kink.row + 1 :])]


def _turns(kink: Kink) -> bool:
    (vx, vy), (next_vx, next_vy) = kink.before, kink.after
    along, across = vx * next_vx + vy * next_vy, abs(vx * next_vy - vy * next_vx)
    least = _LEAST_SIDEWAYS * math.hypot(vx, vy)
    return bool(across > _LEAST_TURN * max(along, 0) + least or along < -least)


def _stops(kink: Kink, later: Floats) -> bool:
    last = bisect(later[:, 0], kink.time + _RESTING)
    distances = np.linalg.norm(later[: last + 1, 1:] - kink.point, axis=1)
    return last < len(later) and bool(distances.max() < _AT_REST)


def _kink(earlier: Floats, later: Floats, row: int) -> Kink:
    start, end = earlier[-1, 0], later[0, 0]
    (early, before), (late, after) = _line(earlier[::-1], start), _line(later, start)
    change = before - after
    wait = float((late - early) @ change / (change @ change + 1e-12))
    wait = min(max(wait, -_SPAN / 2), end - start + _SPAN / 2)
    miss = float(np.linalg.norm(early - late + wait * change))
    return Kink(row, float(start + wait), early + wait * before, miss, before, after)


def _line(rows: Floats, time: float) -> tuple[Floats, Floats]:
    """Return the position at `time` and the velocity. The first row may be of the touch itself."""
    rows = rows[1:] if len(rows) > 2 else rows
    rows = rows[: max(int((np.abs(rows[:, 0] - rows[0, 0]) < _FITTED).sum()), 2)]
    mean = rows.mean(0)
    times = rows[:, 0] - mean[0]
    velocity = times @ rows[:, 1:] / (times @ times)
    return mean[1:] + (time - mean[0]) * velocity, velocity
