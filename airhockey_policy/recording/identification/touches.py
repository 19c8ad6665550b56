"""What a tracked mallet's touches show: its restitution, and how late the puck is sensed.

The puck turns when the mallet is one `reach` away. A sensor that is late shows the turn when a
moving mallet has gone on, so the delay is that at which the distances come out right.
"""

from __future__ import annotations

from bisect import bisect
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from airhockey_policy.common.arrays import Floats
from airhockey_policy.recording.identification.estimates import (
    SIGMA_PER_MEDIAN,
    Estimate,
    typical,
)
from airhockey_policy.recording.kinks import find_kinks, sensor_noise, without_spikes

_LEAST_TOUCHES = 5
_MOST_TOUCHES = 500
_DELAYS = np.arange(-50, 301) / 1000  # s
# A soft contact lasts a while, so the puck's two paths meet this much of its closing speed deeper.
_SOFTNESSES = np.arange(0, 10.1, 0.25) / 1000  # s
_LONGEST_GAP = 0.1  # s
_HALF_SPAN = 0.01  # s
_MEETING = 0.02  # m
# A touch is off by no more than the first, and is not taken to be known better than the second.
_ROUGHEST = 0.025  # m
_FINEST = 0.001  # m
_LEAST_CLOSING = 0.5  # m/s
# The cosine between the puck's change of velocity and the line through both centres.
_ALONG_THE_CENTRES = 0.9
# Delays whose cost is within this of the least fit as well.
_AS_GOOD = 1.0
_LOOSEST_DELAY = 0.01  # s


class Touch(NamedTuple):
    """The puck's `point` and, for each of the delays that are tried, what that would mean.

    `gap` is between the two rims, or infinite where the mallet cannot have turned the puck.
    `closing` and `parting` are speeds along the line through their centres.
    """

    point: Floats
    gap: Floats
    closing: Floats
    parting: Floats


def find_touches(puck: Floats, mallet: Floats, reach: float) -> Iterator[Touch]:
    """Both are rows (time, x, y) of one recording."""
    if len(mallet) < 2:
        return
    puck = without_spikes(puck[np.diff(np.maximum.accumulate(puck[:, 0]), prepend=-np.inf) > 0])
    for kink in find_kinks(puck, sensor_noise([puck])):
        times = kink.time - _DELAYS
        first, last = (bisect(mallet[:, 0], time) for time in (times[-1], times[0]))
        near = mallet[max(first - 2, 0) : last + 2]
        if kink.miss > _MEETING or len(near) < 2 or np.diff(near[:, 0]).max() > _LONGEST_GAP:
            continue
        before, place, after = (_at(near, times + step) for step in (-_HALF_SPAN, 0, _HALF_SPAN))
        velocity, change = (after - before) / (2 * _HALF_SPAN), kink.after - kink.before
        distance = np.linalg.norm(kink.point - place, axis=1)
        normal = (kink.point - place) / (distance[:, None] + 1e-9)
        closing = ((velocity - kink.before) * normal).sum(1)
        pushed = normal @ change > _ALONG_THE_CENTRES * np.linalg.norm(change)
        gap = np.where(pushed & (closing > _LEAST_CLOSING), distance - reach, np.inf)
        if gap.min() < _ROUGHEST:
            yield Touch(kink.point, gap, closing, ((kink.after - velocity) * normal).sum(1))


def measure_touches(touches: Sequence[Touch]) -> tuple[Estimate | str, Estimate | str]:
    """Return the mallet's restitution and the puck's delay in ms, or why either is not known."""
    if len(touches) < _LEAST_TOUCHES:
        return (_too_few(len(touches)),) * 2
    some = touches[:: -(-len(touches) // _MOST_TOUCHES)]
    gap, closing, parting = np.array([touch[1:] for touch in some]).swapaxes(0, 1)
    scale = _ROUGHEST / 3
    for _ in range(3):
        costs = np.array([_cost(gap + soft * closing, scale) for soft in _SOFTNESSES])
        softness, best = np.unravel_index(costs.argmin(), costs.shape)
        errors = np.abs(gap[:, best] + _SOFTNESSES[softness] * closing[:, best])
        if (count := int((real := errors < _ROUGHEST).sum())) < _LEAST_TOUCHES:
            return (_too_few(count),) * 2
        scale = max(2 * SIGMA_PER_MEDIAN * float(np.median(errors[real])), _FINEST)
    restitution = typical(parting[real, best] / closing[real, best], "touches", closing[real, best])
    spread = float(np.abs(_DELAYS[costs.min(0) < costs.min() + _AS_GOOD] - _DELAYS[best]).max())
    if spread > _LOOSEST_DELAY:
        return restitution, (
            f"{count} touches leave it uncertain by {1000 * spread:.0f} ms: record more, in which "
            "the mallet moves towards the puck"
        )
    return restitution, Estimate(1000 * float(_DELAYS[best]), 1000 * spread, count, "touches")


def _too_few(count: int) -> str:
    return f"{count} touches by a tracked mallet, expected {_LEAST_TOUCHES}"


def _at(rows: Floats, times: Floats) -> Floats:
    return np.stack([np.interp(times, rows[:, 0], rows[:, axis]) for axis in (1, 2)], axis=1)


def _cost(errors: Floats, scale: float) -> Floats:
    """Cauchy's, and no more for a kink that was none of the mallet's than for the worst touch."""
    costs: Floats = np.log1p((np.minimum(np.abs(errors), _ROUGHEST) / scale) ** 2).sum(0)
    return costs
