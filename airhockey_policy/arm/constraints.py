"""The Robot Air Hockey Challenge's safety constraints for any arm, as distances from each bound."""

from __future__ import annotations

import numpy as np

from airhockey_policy.arm.chain import Joint, homogeneous
from airhockey_policy.arm.pose import Pose
from airhockey_policy.arm.robot import Robot
from airhockey_policy.common.arrays import Floats
from airhockey_policy.table.geometry import Table

MIN_LINK_HEIGHT = 0.15  # m
HEIGHT_TOLERANCE = 0.02  # m
# In radians. It lifts one edge of a rigid mallet by about 5 mm against the other.
TILT_TOLERANCE = 0.05
# Reported beside the constraints when the simulated driver's guard trips.
DRIVER_GUARD = "driver guard"
TIP_X = "tip x"
TIP_Y = "tip y"
TIP_Z = "tip height"
TILT = "tip tilt"
_SHARE = 0.95
# A gantry's travel is often no more than the table needs, so a share of it cannot be spared.
_SLIDE_GAP = 0.005  # m


class Constraints:
    """`names` says what `clearances` measures, in radians or metres.

    Commands keep `margins` inside them, which leaves room for the servo's error.
    """

    def __init__(self, robot: Robot, table: Table) -> None:
        chain, height = robot.chain, robot.tip_height
        self.speeds = _SHARE * chain.speeds
        side, end = round(table.half_width - table.mallet_radius, 9), table.ahead(0.0)
        # Behind a short striker the wrist cannot be as high as the Challenge's.
        lowest_link = min(MIN_LINK_HEIGHT, height + robot.striker_length / 2 - 0.03)
        rows = [
            (f"joint {number} position", *_range(joint), _SLIDE_GAP if joint.sliding else 0.02)
            for number, joint in enumerate(chain.driven, 1)
        ]
        rows += [(TIP_X, end, np.inf, 0.008), (TIP_Y, -side, side, 0.004)]
        rows.append((TIP_Z, height - HEIGHT_TOLERANCE, height + HEIGHT_TOLERANCE, 0.008))
        rows += [(f"{name} height", lowest_link, np.inf, 0.01) for name, _ in chain.watched]
        rows += [(TILT, -np.inf, TILT_TOLERANCE, 0.015)] * robot.upright
        self.names = tuple(row[0] for row in rows)
        self.low, self.high, self.margins = np.array([row[1:] for row in rows]).T.copy()
        self._watched = np.array([index for _, index in chain.watched], int)
        self._axis = homogeneous(chain.tip_offset, chain.tip_orientation)[:3, 2:3]
        self._upright = robot.upright

    def clearances(self, joints: Floats, pose: Pose) -> Floats:
        """Return how far inside each bound a pose is, (..., len(names)). Negative is outside."""
        parts = [joints, pose.tip, pose.links[..., 2, 3].take(self._watched, -1)]
        if self._upright:
            parts.append(np.arccos(self.downness(pose).clip(-1, 1)))
        values = np.concatenate(parts, axis=-1)
        result: Floats = np.minimum(values - self.low, self.high - values)
        return result

    def downness(self, pose: Pose) -> Floats:
        """Return the cosine of the striker's angle from straight down, (..., 1)."""
        cosine: Floats = -pose.links[..., -1, 2, :3] @ self._axis
        return cosine

    def broken(self, joints: Floats, velocities: Floats, pose: Pose) -> list[set[str]]:
        """Return the names of the constraints that each of a batch of measured states breaks."""
        names: list[set[str]] = [set() for _ in joints]
        for row, column in zip(*np.nonzero(self.clearances(joints, pose) < 0), strict=True):
            names[row].add(self.names[column])
        for row, joint in zip(*np.nonzero(np.abs(velocities) > self.speeds), strict=True):
            names[row].add(f"joint {joint + 1} speed")
        return names


def _range(joint: Joint) -> tuple[float, float]:
    if joint.endless:
        return -np.inf, np.inf
    middle, half = (joint.high + joint.low) / 2, _SHARE * (joint.high - joint.low) / 2
    if joint.sliding:
        half = max(half, (joint.high - joint.low) / 2 - _SLIDE_GAP)
    return middle - half, middle + half
