"""A joint trajectory, as we write it and as ros2_control's controller reads it."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Sequence
from typing import NamedTuple

from airhockey_policy.common.arrays import Floats


class Trajectory(NamedTuple):
    """`points`, each (..., n), are reached `times` seconds after `stamp`. Zero is "on receipt"."""

    stamp: float
    times: Sequence[float]
    points: Sequence[Floats]


class Receipt(NamedTuple):
    """At `stamp`, the controller was running the trajectory that began at `started`.

    Both are seconds on its clock. Speed scaling has held it `behind` that trajectory's times.
    """

    stamp: float
    started: float
    behind: float = 0.0


def interpolate(times: Sequence[float], points: Sequence[Floats], time: float) -> Floats:
    """Return the position at `time` on straight lines through the points, or the nearer end."""
    after = bisect_right(times, time)
    if after == 0:
        return points[0]
    if after == len(times):
        return points[-1]
    share = (time - times[after - 1]) / (times[after] - times[after - 1])
    return points[after - 1] + share * (points[after] - points[after - 1])
