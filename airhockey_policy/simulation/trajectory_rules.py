"""What ros2_control's joint trajectory controller accepts, at its strictest over all releases."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from airhockey_policy.arm.trajectory import Trajectory
from airhockey_policy.common.arrays import Floats
from airhockey_policy.common.errors import AirHockeyError

_FLOAT_EPSILON = 1.2e-7


def _seconds(time: Any) -> float:
    return float(time.sec + time.nanosec / 1e9)


def read_trajectory(
    message: Any, names: Sequence[str], now: float | None, allow_velocity: bool
) -> tuple[Trajectory, Floats]:
    """Return the trajectory and its last point's velocity, or raise the refusal.

    With `now`, in seconds, a stamped trajectory that has already ended is refused.
    """
    points, count = message.points, len(names)
    if sorted(message.joint_names) != sorted(names):
        raise AirHockeyError(f"its joints are {list(message.joint_names)}, expected {list(names)}")
    if not points:
        raise AirHockeyError("it has no points")
    if any(len(p.positions) != count or len(p.velocities) not in (0, count) for p in points):
        raise AirHockeyError(f"a point does not have {count} values")
    if any(len(point.effort) for point in points):
        raise AirHockeyError("it has efforts, and the interface takes positions")
    times = [_seconds(point.time_from_start) for point in points]
    if sorted(set(times)) != times:
        raise AirHockeyError("its times do not increase")
    start = _seconds(message.header.stamp)
    if now is not None and start and start + times[-1] < now:
        raise AirHockeyError("it ends in the past")
    order = [message.joint_names.index(name) for name in names]
    positions = np.array([point.positions for point in points])[:, order]
    velocity = np.array(points[-1].velocities or [0.0] * count)[order]
    if not allow_velocity and np.abs(velocity).max() > _FLOAT_EPSILON:
        raise AirHockeyError("its last point has a velocity")
    # The real controller has no such check, but its driver then holds still, as we do.
    if not (np.isfinite(positions).all() and np.isfinite(velocity).all()):
        raise AirHockeyError("it has NaN or infinity")
    return Trajectory(start, times, list(positions)), velocity
