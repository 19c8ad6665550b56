"""What a sensor that is faster than the ticks shows between them."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

from airhockey_policy.table.geometry import PERIOD, Point

# Slower shots leave time to be sure of them, and no hand dribbles this fast.
_LAUNCH_SPEED = 3.0  # m/s, towards our goal
_SHORTEST_BASELINE = 0.007  # s
_LONGEST_BASELINE = 0.015  # s
_LEAST_FIRST_STEP = 0.005  # m
_LINE_TOLERANCE = 0.005  # m
# A step is as long as the next, or shorter if the blow fell into it. Stamps jitter, too.
_LONGEST_STEP_RATIO = 1.6
_AVERAGED = 1.25 * PERIOD


class Sample(NamedTuple):
    """`stamp` is in ns, and `arrival` in seconds on the node's clock."""

    point: Point
    stamp: int
    arrival: float


def launch_origin(samples: Sequence[Sample]) -> Point | None:
    """If the latest samples show a fast shot, return where its path was a tick before the last.

    That takes three samples in a line, so one false detection starts nothing. The first may still
    be of the resting puck.
    """
    last = samples[-1]
    if last.point[0] < 0 or not (middle := _a_step_before(samples, last)):
        return None
    step = complex(*last.point) - complex(*middle.point)
    velocity = step / _seconds(middle, last)
    if velocity.real > -_LAUNCH_SPEED or not (first := _a_step_before(samples, middle)):
        return None
    earlier = (complex(*middle.point) - complex(*first.point)) / (step / abs(step))
    longest = _LONGEST_STEP_RATIO * abs(velocity) * _seconds(first, middle)
    in_line = abs(earlier.imag) < _LINE_TOLERANCE + 0.1 * earlier.real
    if not (in_line and _LEAST_FIRST_STEP < earlier.real < longest):
        return None
    origin = complex(*last.point) - PERIOD * velocity
    return origin.real, origin.imag


def averaged(samples: Sequence[Sample]) -> Point:
    """Return the end of a line through the last tick's samples, which has less noise than one.

    After a bounce they are in no line, and the last sample stands.
    """
    last = samples[-1]
    count = t1 = t2 = 0.0
    p0 = p1 = 0j
    for sample in reversed(samples):
        if (t := _seconds(sample, last)) > _AVERAGED:
            break
        place = complex(*sample.point)
        count, t1, t2, p0, p1 = count + 1, t1 + t, t2 + t * t, p0 + place, p1 + t * place
    spread = count * t2 - t1 * t1
    if count < 3 or spread < _SHORTEST_BASELINE**2:
        return last.point
    end = (t2 * p0 - t1 * p1) / spread
    return (
        (end.real, end.imag)
        if math.dist((end.real, end.imag), last.point) < _LINE_TOLERANCE
        else last.point
    )


def _a_step_before(samples: Sequence[Sample], later: Sample) -> Sample | None:
    for sample in reversed(samples):
        if (seconds := _seconds(sample, later)) >= _SHORTEST_BASELINE:
            return sample if seconds <= _LONGEST_BASELINE else None
    return None


def _seconds(earlier: Sample, later: Sample) -> float:
    return (later.stamp - earlier.stamp) / 1e9
