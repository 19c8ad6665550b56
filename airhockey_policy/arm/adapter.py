"""From a mallet target to a joint command: the paper's resolved-rate adapter, and the way home."""

from __future__ import annotations

import numpy as np

from airhockey_policy.arm.kinematics import joint_velocity, shrink, tip_velocity
from airhockey_policy.arm.limiter import Command, Limiter
from airhockey_policy.arm.placement import PlacedArm
from airhockey_policy.arm.settings import ArmSettings, MotionSettings
from airhockey_policy.common.arrays import Floats
from airhockey_policy.table.geometry import PERIOD

# Without the servo in the loop to damp it, a higher gain overshoots on every tick.
OPEN_LOOP_HEIGHT_GAIN = 20.0  # 1/s
_RETURN_GAIN = 15.0  # 1/s
_RETURN_DECELERATION = 4.0  # m/s²
_RETURN_SPEED_FRACTION = 0.65
_RETURN_ACCELERATION_FRACTION = 0.7
_ARRIVED = 5e-4  # rad
BACKING_OFF = 0.005  # m


class Adapter:
    """Computes limited joint commands for one arm or a batch.

    The paper adds each step to the measured position, which crawls behind a driver that lags.
    With `lagging_drive` the step is added to the last command instead. A `pace` below 1 plays
    the same moves more slowly, and leaves the limiter all of its power to brake.
    """

    def __init__(
        self,
        kinematics: PlacedArm,
        settings: ArmSettings,
        motion: MotionSettings,
        pace: float = 1.0,
    ) -> None:
        speed_scale, speed_limit = motion.speed_scale, motion.speed_limit
        self._kinematics = kinematics
        self.limiter = Limiter(kinematics, speed_scale, speed_limit)
        self._from_command = motion.lagging_drive
        self._low, self._high = kinematics.workspace
        speeds, accelerations = kinematics.robot.chain.speeds, kinematics.robot.accelerations
        speeds, accelerations = pace * speeds, pace**2 * accelerations
        self._gain = self._by_axis(settings.gain, settings.height_gain)
        self.open_loop_gain = np.minimum(self._gain, self._by_axis(np.inf, OPEN_LOOP_HEIGHT_GAIN))
        self.damping = self._by_axis(settings.damping, settings.height_damping)
        self.speeds = speed_scale * min(settings.speed_fraction, speed_limit) * speeds
        self.speed_step = settings.acceleration_fraction * accelerations * PERIOD
        self._return_speed = speed_scale * (min(_RETURN_SPEED_FRACTION, speed_limit) * speeds)
        self._return_step = _RETURN_ACCELERATION_FRACTION * accelerations * PERIOD
        self._prepared: tuple[Floats, Floats, Floats] | None = None

    def prepare(self, command: Command) -> None:
        """Work out now, while nothing waits, what the step after `command` will need."""
        self._prepared = command.position, *self._linearise(command.position)
        self.limiter.prepare(command)

    def track(
        self, previous: Command, target: Floats, joints: Floats, velocities: Floats
    ) -> Command:
        """Step from the joint state (..., n) towards a table-frame `target` (..., 2)."""
        if self._from_command:
            return self.track_open_loop(previous, target)
        return self._step(previous, target, joints, velocities, self._gain)

    def track_open_loop(self, previous: Command, target: Floats) -> Command:
        """Step from the last command instead."""
        return self._step(previous, target, previous.position, previous.rate, self.open_loop_gain)

    def _step(
        self, previous: Command, target: Floats, joints: Floats, velocities: Floats, gain: Floats
    ) -> Command:
        goal = self._kinematics.task_at(np.minimum(np.maximum(target, self._low), self._high))
        tip, jacobian = self._linearise(joints)
        braking = self.damping * tip_velocity(jacobian, velocities)
        command = self._move(
            previous, joints, joint_velocity(jacobian, gain * (goal - tip) - braking)
        )
        moving = command.rate.any(-1)
        if moving.all():
            return command
        stuck = ~(moving | previous.rate.any(-1)) & (np.abs(goal - tip).max(-1) > BACKING_OFF)
        # Damped least squares leak a long step into every axis. At a margin the limiter would
        # refuse that for ever, so gain some room first.
        inwards = self._kinematics.home_task - tip
        inwards[..., :2] = inwards[..., :2].clip(-BACKING_OFF, BACKING_OFF)
        backing = self._move(previous, joints, joint_velocity(jacobian, gain * inwards))
        pairs = zip(backing, command, strict=True)
        return Command(*(np.where(stuck[..., None], back, on) for back, on in pairs))

    def _move(self, previous: Command, joints: Floats, velocity: Floats) -> Command:
        velocity = shrink(velocity, self.speeds)
        velocity = previous.velocity + shrink(velocity - previous.velocity, self.speed_step)
        return self.limiter.limit(previous, joints + velocity * PERIOD, velocity)

    def go_home(self, previous: Command) -> Command:
        """Step one arm along the table to its home pose, redundant joints included.

        `track` has no posture term, so without this the elbow would wander from shot to shot.
        """
        home = self._kinematics.home_near(previous.position)
        offset = home - previous.position
        if np.abs(offset).max() < _ARRIVED:
            return self.limiter.limit(previous, home, np.zeros_like(offset))
        return self._settle(previous, self._kinematics.home_task, home, straight=False)

    def take_posture(self, previous: Command, target: Floats, posture: Floats) -> Command:
        """Step one arm towards a target, and as near to `posture` as that allows."""
        goal = self._kinematics.task_at(target.clip(self._low, self._high))
        return self._settle(previous, goal, posture, straight=True)

    def _settle(self, previous: Command, goal: Floats, joints: Floats, straight: bool) -> Command:
        tip, jacobian = self._linearise(previous.position)
        error = goal - tip
        # Slow enough to stop at home, which is only 6 cm from the end rim.
        gain = min(_RETURN_GAIN, np.sqrt(_RETURN_DECELERATION / (np.linalg.norm(error) + 1e-9)))
        posture = shrink(_RETURN_GAIN * (joints - previous.position), self._return_speed)
        correction = self._by_axis(gain, 2 * _RETURN_GAIN) * error - tip_velocity(jacobian, posture)
        command = self._return_at(previous, posture + joint_velocity(jacobian, correction))
        if straight or not np.array_equal(command.rate, self.limiter.brake(previous).rate):
            return command
        # After long play the posture can be so far off that the mallet's straight way meets a
        # joint's end. The joints' own straight way cannot, so take that, at the playing height.
        correction[:2] = 0
        return self._return_at(previous, posture + joint_velocity(jacobian, correction))

    def _return_at(self, previous: Command, velocity: Floats) -> Command:
        velocity = shrink(velocity, self._return_speed)
        velocity = previous.rate + shrink(velocity - previous.rate, self._return_step)
        return self.limiter.limit(previous, previous.position + velocity * PERIOD, velocity)

    def _linearise(self, joints: Floats) -> tuple[Floats, Floats]:
        if self._prepared and self._prepared[0] is joints:
            return self._prepared[1:]
        return self._kinematics.linearise(joints)

    def _by_axis(self, planar: float, height: float) -> Floats:
        """An upright striker's tilt is held as its height is."""
        return np.array([planar, planar, height, height, height][: len(self._kinematics.home_task)])
