"""Forward and differential kinematics in the table frame, for one pose or a batch.

Shapes are for an arm of n joints.
"""

from __future__ import annotations

import math

import numpy as np

from airhockey_policy.arm.chain import homogeneous, yawed
from airhockey_policy.arm.constraints import Constraints
from airhockey_policy.arm.pose import Pose, cross
from airhockey_policy.arm.robot import Robot
from airhockey_policy.common.arrays import Floats
from airhockey_policy.table.geometry import Table

DAMPING = 0.05**2
_DAMPING = {rows: DAMPING * np.eye(rows) for rows in (3, 5)}
# The striker's tilt counts as the sideways offset of a point this far up it.
TILT_LEVER = 0.4  # m


class Kinematics:
    """A robot at a table.

    Its task is the tip's position (3,) and, for an upright striker, that one's tilt too (5,).
    """

    def __init__(self, robot: Robot, table: Table) -> None:
        self.robot, self.table, chain = robot, table, robot.chain
        self.constraints = Constraints(robot, table)
        mounts = np.stack([homogeneous(joint.offset, joint.orientation) for joint in chain.joints])
        self.base = homogeneous(robot.base, yawed(robot.base_yaw))
        mounts[0] = self.base @ mounts[0]
        self.mounts = mounts
        self._coupling = chain.coupling if chain.has_mimics else None
        self._uncoupling = np.linalg.pinv(chain.coupling) if chain.has_mimics else None
        sliding = [joint.sliding for joint in chain.joints]
        self._sliding = np.array(sliding) if any(sliding) else None
        # A turn about z is linear in its cosine and sine, so all joints are set in one expression.
        quarter_turn, slide = np.zeros((2, 4, 4))
        quarter_turn[1, 0], quarter_turn[0, 1], slide[2, 3] = 1.0, -1.0, 1.0
        slides = np.array(sliding, float)[:, None, None]
        self._with_cosine = (1 - slides) * mounts @ np.diag([1.0, 1.0, 0.0, 0.0])
        self._with_sine = (1 - slides) * mounts @ quarter_turn
        self._with_travel, self._fixed = slides * mounts @ slide, mounts - self._with_cosine
        self._spans = [span for span in (1, 2, 4, 8) if span < len(chain.joints)]
        self.tip_link = homogeneous(chain.tip_offset, chain.tip_orientation)
        self.striker = self.tip_link @ (0.0, 0.0, robot.striker_length, 1.0)
        self._end = self.striker[:3].tolist()
        self._inward = list(zip(sliding, mounts[:, :3].tolist(), strict=True))[::-1]
        self.home_task = self.task_at(np.array(table.home))

    def spread(self, values: Floats) -> Floats:
        """From the driven joints (..., n) to all of them, those that mimic included."""
        return values if self._coupling is None else values @ self._coupling

    def gather(self, values: Floats) -> Floats:
        """The way back from `spread`."""
        return values if self._uncoupling is None else values @ self._uncoupling

    def pose(self, joints: Floats) -> Pose:
        """Return the pose at joint positions (..., n)."""
        values = self.spread(joints)[..., None, None]
        links = np.cos(values) * self._with_cosine + np.sin(values) * self._with_sine + self._fixed
        if self._sliding is not None:
            links += values * self._with_travel
        # Three doubling passes chain seven frames, in half the calls of one pass per link.
        for span in self._spans:
            links[..., span:, :, :] = links[..., :-span, :, :] @ links[..., span:, :, :]
        return Pose(links, links[..., -1, :3, :] @ self.striker)

    def tip(self, joints: Floats) -> tuple[float, float, float]:
        """Return `pose(joints).tip` for one arm. With cold caches, plain floats beat NumPy."""
        x, y, z = self._end
        values = self.spread(joints).tolist()[::-1]
        for value, (sliding, rows) in zip(values, self._inward, strict=True):
            if sliding:
                u, v, z = x, y, z + value
            else:
                cosine, sine = math.cos(value), math.sin(value)
                u, v = cosine * x - sine * y, sine * x + cosine * y
            x, y, z = [a * u + b * v + c * z + d for a, b, c, d in rows]
        return x, y, z

    def task_at(self, mallet: Floats) -> Floats:
        """Return the task of playing at (..., 2)."""
        task = np.zeros((*mallet.shape[:-1], 5 if self.robot.upright else 3))
        task[..., :2], task[..., 2] = mallet, self.robot.tip_height
        return task

    def linearise(self, joints: Floats) -> tuple[Floats, Floats]:
        """Return the task (..., 3 or 5) at these joint positions, and its Jacobian."""
        task, jacobian = self._linearise(joints)
        return task, jacobian if self._coupling is None else jacobian @ self._coupling.T

    def _linearise(self, joints: Floats) -> tuple[Floats, Floats]:
        pose = self.pose(joints)
        task, jacobian, axes = pose.tip, pose.jacobian(), pose.links[..., :3, 2]
        if self._sliding is not None:
            jacobian = np.where(self._sliding, axes.swapaxes(-1, -2), jacobian)
        if not self.robot.upright:
            return task, jacobian
        lever = pose.links[..., -1, :3, :3] @ (TILT_LEVER * self.tip_link[:3, 2])
        turning = cross(axes, lever[..., None, :])[..., :2, :]
        if self._sliding is not None:
            turning = turning * ~self._sliding
        return np.concatenate([task, lever[..., :2]], -1), np.concatenate([jacobian, turning], -2)

    def reach(self, tips: Floats, joints: Floats) -> Floats:
        """Return joint positions near `joints` that put the tip at `tips` (..., 3)."""
        goal = self.task_at(tips[..., :2])
        goal[..., 2] = tips[..., 2]
        for _ in range(100):
            task, jacobian = self.linearise(joints)
            error = goal - task
            if np.abs(error).max() < 1e-7:
                break
            joints = joints + joint_velocity(jacobian, error)
        return joints


def tip_velocity(jacobian: Floats, velocity: Floats) -> Floats:
    """Return the task's velocity at a joint velocity (..., n)."""
    result: Floats = (jacobian @ velocity[..., None])[..., 0]
    return result


def joint_velocity(jacobian: Floats, velocity: Floats) -> Floats:
    """Return the joint velocity (..., n) for a velocity of the task, by damped least squares."""
    transposed = jacobian.swapaxes(-1, -2)
    square = jacobian @ transposed + _DAMPING[jacobian.shape[-2]]
    result: Floats = (transposed @ np.linalg.solve(square, velocity[..., None]))[..., 0]
    return result


def shrink(vector: Floats, limits: Floats) -> Floats:
    """Scale joint vectors (..., n) down to `limits`, keeping their direction."""
    excess = (np.abs(vector) / limits).max(axis=-1, keepdims=True)
    result: Floats = vector / np.maximum(excess, 1.0)
    return result
