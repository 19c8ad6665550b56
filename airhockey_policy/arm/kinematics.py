"""Forward and differential kinematics in the table frame, for one pose or a batch."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from airhockey_policy.arm import iiwa
from airhockey_policy.arrays import Floats
from airhockey_policy.table.geometry import HOME_XY, TIP_HEIGHT

HOME_TIP = np.array([*HOME_XY, TIP_HEIGHT])
_DAMPING = 0.05**2 * np.eye(3)
_NEXT, _AFTER_NEXT = np.array([1, 2, 0]), np.array([2, 0, 1])


class Pose(NamedTuple):
    """Where the arm is: `links` (..., 7, 4, 4) are homogeneous frames, `tip` is (..., 3)."""

    links: Floats
    tip: Floats

    def jacobian(self) -> Floats:
        """Return the tip's position Jacobian, (..., 3, 7)."""
        axes = self.links[..., :3, 2]
        levers = self.tip[..., None, :] - self.links[..., :3, 3]
        # The cross product, spelt out because np.cross costs three times as much at this size.
        columns = axes.take(_NEXT, -1) * levers.take(_AFTER_NEXT, -1)
        columns -= axes.take(_AFTER_NEXT, -1) * levers.take(_NEXT, -1)
        return columns.swapaxes(-1, -2)


class Kinematics:
    """An iiwa 14 whose base is at `base` in the table frame, with its axes along the table's."""

    def __init__(
        self,
        base: Sequence[float] = iiwa.BASE_POSITION,
        striker_length: float = iiwa.STRIKER_LENGTH,
    ) -> None:
        mounts = np.stack(list(map(homogeneous, iiwa.LINK_OFFSETS, iiwa.LINK_ORIENTATIONS)))
        mounts[0, :3, 3] += base
        # A turn about z is linear in its cosine and sine, so all joints are set in one expression.
        quarter_turn = np.zeros((4, 4))
        quarter_turn[1, 0], quarter_turn[0, 1] = 1.0, -1.0
        self._with_cosine = mounts @ np.diag([1.0, 1.0, 0.0, 0.0])
        self._with_sine = mounts @ quarter_turn
        self._fixed = mounts @ np.diag([0.0, 0.0, 1.0, 1.0])
        self._striker = np.array([0.0, 0.0, striker_length, 1.0])
        self._striker_length, self._inward_mounts = striker_length, mounts[::-1, :3].tolist()
        self.home = self.reach(HOME_TIP, iiwa.HOME_POSE)

    def pose(self, joints: Floats) -> Pose:
        """Return the pose at joint angles (..., 7)."""
        angles = joints[..., None, None]
        links = np.cos(angles) * self._with_cosine + np.sin(angles) * self._with_sine + self._fixed
        # Three doubling passes chain seven frames, in half the calls of one pass per link.
        for span in (1, 2, 4):
            links[..., span:, :, :] = links[..., :-span, :, :] @ links[..., span:, :, :]
        return Pose(links, links[..., -1, :3, :] @ self._striker)

    def tip(self, joints: Floats) -> tuple[float, float, float]:
        """Return `pose(joints).tip` for one arm. With cold caches, plain floats beat NumPy."""
        x, y, z = 0.0, 0.0, self._striker_length
        for angle, rows in zip(joints.tolist()[::-1], self._inward_mounts, strict=True):
            cosine, sine = math.cos(angle), math.sin(angle)
            u, v = cosine * x - sine * y, sine * x + cosine * y
            x, y, z = [a * u + b * v + c * z + d for a, b, c, d in rows]
        return x, y, z

    def reach(self, tips: Floats, joints: Floats) -> Floats:
        """Return angles near `joints` that put the tip at `tips` (..., 3)."""
        for _ in range(100):
            pose = self.pose(joints)
            error = tips - pose.tip
            if np.abs(error).max() < 1e-7:
                break
            joints = joints + joint_velocity(pose.jacobian(), error)
        return joints


def tip_velocity(jacobian: Floats, velocity: Floats) -> Floats:
    """Return the tip's velocity (..., 3) at a joint velocity (..., 7)."""
    result: Floats = (jacobian @ velocity[..., None])[..., 0]
    return result


def joint_velocity(jacobian: Floats, velocity: Floats) -> Floats:
    """Return the joint velocity (..., 7) for a tip velocity (..., 3), by damped least squares."""
    transposed = jacobian.swapaxes(-1, -2)
    multipliers = np.linalg.solve(jacobian @ transposed + _DAMPING, velocity[..., None])
    result: Floats = (transposed @ multipliers)[..., 0]
    return result


def homogeneous(offset: Sequence[float], quaternion: Sequence[float]) -> Floats:
    """Return the 4x4 matrix of an offset and a unit (w, x, y, z) quaternion."""
    w, x, y, z = quaternion
    skew = np.array([[0.0, -z, y], [z, 0.0, -x], [-y, x, 0.0]])
    frame = np.eye(4)
    frame[:3, :3] += 2 * w * skew + 2 * skew @ skew
    frame[:3, 3] = offset
    return frame
