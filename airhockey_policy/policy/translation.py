"""Between a lab's table and arm, and those that a model was made for."""

from __future__ import annotations

import numpy as np

from airhockey_policy.arm.kinematics import joint_velocity, tip_velocity
from airhockey_policy.arm.placement import PlacedArm
from airhockey_policy.common.arrays import Bools, Floats, Ints
from airhockey_policy.policy.contract import Contract
from airhockey_policy.policy.features import MOTION
from airhockey_policy.policy.observation import Observer
from airhockey_policy.policy.steering import Steering
from airhockey_policy.table.geometry import PERIOD
from airhockey_policy.world import Setup

_SETTLING_STEPS = 5


class Translator:
    """Gives a model its observations and takes its actions, for `size` shots at once.

    The lab's table is stretched until its rims are the model's. A model that observes joints gets
    those of its own arm, as that would move to follow the lab's mallet. A shot restarts at step 0.
    """

    def __init__(self, contract: Contract, arm: PlacedArm, size: int = 1) -> None:
        own = contract.setup
        self.stretch = np.array(arm.table.stretch(own.table))
        self._arm, self._observer, self._steering = (
            arm,
            Observer(contract),
            Steering(contract, size),
        )
        foreign = contract.observes_joints and not own.is_built_as(
            Setup(arm.table, robot=arm.robot)
        )
        self._stand_in = own.kinematics if foreign else None
        self._joints = np.tile(own.kinematics.home, (size, 1)) if foreign else np.empty(0)
        self._gains, self._wraps = contract.arm, contract.observes_joints
        self._jacobian: Floats = np.empty(0)
        self._speed: Floats = np.empty(0)
        self._sees_motion = not set(MOTION).isdisjoint(contract.observation_layout)
        # The puck's latest sighting, and the one before, as x, y and step.
        self._sightings = np.full((2, size, 3), np.nan)

    def observe(
        self, joints: Floats, velocities: Floats, mallet: Floats, puck: Floats, steps: Ints
    ) -> Floats:
        """All have one row for each shot, and are the lab's. A hidden puck is NaN."""
        mallet, puck, motion = mallet * self.stretch, puck * self.stretch, None
        if self._stand_in or self._sees_motion:
            speed = tip_velocity(self._arm.linearise(joints)[1], velocities)[:, :2] * self.stretch
            if self._sees_motion:
                motion = np.hstack([speed, self._puck_velocity(puck, steps)])
            if self._stand_in:
                joints, velocities = self._follow(self._stand_in, mallet, speed, steps == 0)
        if self._wraps and not self._stand_in:
            joints = self._arm.robot.chain.nearest(joints, self._arm.home)
        return self._observer.observe(joints, velocities, mallet, puck, motion)

    def target(self, actions: Floats, mallet: Floats, steps: Ints) -> Floats:
        """Return targets on the lab's table, (size, 2), for actions on the last `observe`."""
        mallet = mallet * self.stretch
        target = self._steering.target(actions, mallet, steps)
        if self._stand_in:
            target = mallet + self._within_speed(self._stand_in, target, mallet)
        on_our_table: Floats = target / self.stretch
        return on_our_table

    def _within_speed(self, arm: PlacedArm, target: Floats, mallet: Floats) -> Floats:
        """Return the offset that asks for the speed which the model's own arm would reach.

        A model learns to aim far beyond where it wants to be, if that arm is slow that way.
        """
        gains, damped = self._gains, self._gains.damping * self._speed
        wanted = gains.gain * (target.clip(*arm.workspace) - mallet) - damped
        needed = np.abs(joint_velocity(self._jacobian, self._planar(arm, wanted)))
        excess = (needed / (gains.speed_fraction * arm.robot.chain.speeds)).max(-1, keepdims=True)
        offset: Floats = (wanted / np.maximum(excess, 1) + damped) / gains.gain
        return offset

    @staticmethod
    def _planar(arm: PlacedArm, velocity: Floats) -> Floats:
        return np.hstack([velocity, np.zeros((len(velocity), len(arm.home_task) - 2))])

    def _follow(
        self, arm: PlacedArm, mallet: Floats, speed: Floats, fresh: Bools
    ) -> tuple[Floats, Floats]:
        goal, joints = arm.task_at(mallet.clip(*arm.table.workspace)), self._joints
        joints[fresh] = arm.home
        for _ in range(_SETTLING_STEPS if fresh.any() else 1):
            task, jacobian = arm.linearise(joints)
            joints += joint_velocity(jacobian, goal - task)
        self._jacobian, self._speed = jacobian, speed
        return joints, joint_velocity(jacobian, self._planar(arm, speed))

    def _puck_velocity(self, puck: Floats, steps: Ints) -> Floats:
        """Between its last two sightings. It is zero while hidden, and until there are two."""
        self._sightings[:, steps == 0] = np.nan
        (latest, earlier), visible = self._sightings, ~np.isnan(puck[:, 0])
        new = visible & (steps != latest[:, 2])
        earlier[new] = latest[new]
        latest[new] = np.c_[puck, steps][new]
        change = latest - earlier
        velocity: Floats = (
            np.nan_to_num(change[:, :2] / (PERIOD * change[:, 2:])) * visible[:, None]
        )
        return velocity
