"""The Robot Air Hockey Challenge's safety constraints, as distances from each bound."""

from __future__ import annotations

import numpy as np

from airhockey_policy.arm import iiwa
from airhockey_policy.arm.kinematics import Pose
from airhockey_policy.arrays import Floats
from airhockey_policy.table.geometry import TIP_HEIGHT

MAX_JOINT_POSITION = 0.95 * iiwa.POSITION_LIMITS
MAX_JOINT_SPEED = 0.95 * iiwa.SPEED_LIMITS
MIN_LINK_HEIGHT = 0.15
HEIGHT_TOLERANCE = 0.02
# Reported beside the constraints when the simulated driver's guard trips.
DRIVER_GUARD = "driver guard"

# What `clearances` measures: seven angles in radians, then five coordinates in metres.
NAMES = (
    *(f"joint {number} position" for number in range(1, iiwa.JOINTS + 1)),
    *("tip x", "tip y", "tip height", "elbow height", "wrist height"),
)
_LOWEST, _HIGHEST = TIP_HEIGHT - HEIGHT_TOLERANCE, TIP_HEIGHT + HEIGHT_TOLERANCE
_LOW = np.array([*-MAX_JOINT_POSITION, -0.92585, -0.47085, _LOWEST, *[MIN_LINK_HEIGHT] * 2])
_HIGH = np.array([*MAX_JOINT_POSITION, np.inf, 0.47085, _HIGHEST, np.inf, np.inf])


def clearances(joints: Floats, pose: Pose) -> Floats:
    """Return how far inside each of `NAMES` a pose is, (..., 12). Negative is outside."""
    values = np.concatenate([joints, pose.tip, pose.links[..., 3::3, 2, 3]], axis=-1)
    result: Floats = np.minimum(values - _LOW, _HIGH - values)
    return result


def broken(joints: Floats, velocities: Floats, pose: Pose) -> list[set[str]]:
    """Return the names of the constraints that each of a batch of measured states breaks."""
    names: list[set[str]] = [set() for _ in joints]
    for row, column in zip(*np.nonzero(clearances(joints, pose) < 0), strict=True):
        names[row].add(NAMES[column])
    for row, joint in zip(*np.nonzero(np.abs(velocities) > MAX_JOINT_SPEED), strict=True):
        names[row].add(f"joint {joint + 1} speed")
    return names
