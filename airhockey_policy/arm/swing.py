"""A stroke with the whole arm: the mallet keeps to a straight line, and every joint gives speed."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from airhockey_policy.arm.kinematics import DAMPING, tip_velocity
from airhockey_policy.arm.limiter import Command, Limiter
from airhockey_policy.arm.placement import PlacedArm
from airhockey_policy.common.arrays import Floats
from airhockey_policy.table.geometry import PERIOD

_ROUNDS = 7
# Keeps a joint that does nothing for the stroke from being given all the weight.
_IDLE = 0.15
_REGULARISATION = DAMPING / 100
# Shares of the acceleration limits. Harder starts make a servo ring past its speed limits.
_STARTING = 0.92
_BRAKING = 0.4
# The top speed falls along a stroke, and with it what can be lost in a tick.
_HARDER = 1.3
# Of the speed that is still to be gained, at most this share comes within one tick.
_TAPER = 0.6
_HEIGHT_GAIN = 0.5 / PERIOD  # 1/s
_LEAST_EFFORT = 0.01
_SWERVE = 0.25  # m/s
_CRAWL = 0.3  # m/s


class Stance(NamedTuple):
    """How the arm is to take the mallet to its target. One of the two is given, each (n,).

    Attributes:
        posture: joint positions that the arm comes as near to as the target allows.
        effort: the share of its allowed speed that each joint may give to a straight stroke.
    """

    posture: Floats | None = None
    effort: Floats | None = None

    def problem(self, joints: int) -> str:
        """Return what makes it unusable for an arm of so many joints, or an empty string."""
        given = [values for values in self if values is not None]
        if [values.shape for values in given] != [(joints,)] or not np.isfinite(given).all():
            return f"a stance is not {joints} finite positions or efforts"
        return ""


def fastest(jacobian: Floats, way: Floats, speeds: Floats) -> tuple[Floats, Floats]:
    """Return the joint velocity (..., n) within `speeds` that moves the task fastest along `way`.

    Least squares leave most joints with speed to spare, so each round shifts work to those. The
    second result is the multipliers of the task's rows, which say what each row costs.
    """
    scaled = jacobian * speeds[..., None, :]
    weights, ridge = np.ones_like(scaled[..., 0, :]), _REGULARISATION * np.eye(way.shape[-1])
    for _ in range(_ROUNDS):
        weighted = scaled * weights[..., None, :]
        costs = np.linalg.solve(weighted @ scaled.swapaxes(-1, -2) + ridge, way[..., None])
        shares = (costs * weighted).sum(-2)
        shares /= np.abs(shares).max(-1, keepdims=True) + 1e-12
        weights = weights * (1 + _IDLE) / (np.abs(shares) + _IDLE)
    return shares * speeds, costs[..., 0]


class Swing:
    """Computes limited joint commands for one arm or a batch.

    `share` is that of the joint speed limits which may be used. Less of it, or less effort,
    stretches a stroke in time and leaves its path as it is. A `pace` below 1 does the same, and
    also brakes more gently.
    """

    def __init__(
        self, kinematics: PlacedArm, limiter: Limiter, share: float, pace: float = 1.0
    ) -> None:
        self._kinematics, self._limiter = kinematics, limiter
        self._share, self._braking = share * pace, _BRAKING * pace**2

    def step(self, previous: Command, target: Floats, effort: Floats) -> Command:
        """Step towards a table-frame `target` (..., 2), so as to come to rest there."""
        arm, limiter = self._kinematics, self._limiter
        shares = self._share * effort.clip(_LEAST_EFFORT, 1)
        speeds = shares * arm.robot.chain.speeds
        error = arm.task_at(target.clip(*arm.workspace)) - arm.linearise(previous.position)[0]
        distance = np.linalg.norm(error[..., :2], axis=-1, keepdims=True) + 1e-9
        # Half a step ahead, so that the step does not leave the line by the arm's curvature.
        jacobian = arm.linearise(previous.position + previous.rate * PERIOD / 2)[1]
        moving = tip_velocity(jacobian, previous.rate)[..., :2]
        line, speed = error[..., :2] / distance, np.linalg.norm(moving, axis=-1, keepdims=True)
        # A mallet that is going elsewhere first brakes on the line that it is on.
        astray = np.linalg.norm(moving - speed * line, axis=-1, keepdims=True) > _SWERVE
        line, distance = np.where(astray, moving / (speed + 1e-9), line), distance * ~astray
        way = np.concatenate([line, _HEIGHT_GAIN * error[..., 2:] / np.maximum(speed, _CRAWL)], -1)
        velocity = fastest(jacobian, way, speeds)[0]
        top = (
            np.linalg.norm(tip_velocity(jacobian, velocity)[..., :2], axis=-1, keepdims=True) + 1e-9
        )
        # What the acceleration limits allow in a tick. Less effort leaves the brakes as they are.
        most = top / shares.max() * PERIOD / arm.robot.acceleration_time
        gained = np.minimum(_STARTING * shares.max() ** 2 * most, _TAPER * (top - speed))
        lost = self._braking * most
        stoppable = np.sqrt(lost**2 / 4 + 2 * lost * distance / PERIOD) - lost / 2
        wanted = np.minimum(speed + gained, np.minimum(stoppable, distance / PERIOD))
        velocity *= np.minimum(np.maximum(wanted, speed - _HARDER * lost), top) / top
        return limiter.limit(previous, previous.position + velocity * PERIOD, velocity)
