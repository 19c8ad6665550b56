"""The arm's state machine. It trusts nothing upstream."""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from airhockey_policy.arm.adapter import Adapter, ArmSettings
from airhockey_policy.arm.homing import plan_homing
from airhockey_policy.arm.joint_states import JointReading
from airhockey_policy.arm.kinematics import Kinematics
from airhockey_policy.arm.limiter import Command, brake
from airhockey_policy.arm.state import State
from airhockey_policy.arrays import Floats
from airhockey_policy.errors import AirHockeyError
from airhockey_policy.settings import setting
from airhockey_policy.table.geometry import HOME_XY, TABLE_FRAME, Point

_AT_REST = 0.1
_AT_HOME = 1e-6


@dataclass(frozen=True)
class MotionSettings:
    speed_scale: float = setting(
        1.0, "Share of the playing speed, for first runs", low=0.05, high=1, live=True
    )
    homing_speed: float = setting(
        0.25, "Speed of the fastest joint while homing", unit="rad/s", low=0.1, high=0.5
    )
    lagging_drive: bool = setting(
        False, "Add each step to the last command, not to the measured position"
    )


class Supervisor:
    """Turns the latest `joints` and target into one command per call of `tick`.

    A stop brakes, ends with two identical commands, and holds until `arm` is called again.
    """

    def __init__(self, kinematics: Kinematics, motion: MotionSettings) -> None:
        self._kinematics = kinematics
        self.state, self.reason = State.DISARMED, "waiting to be armed"
        self.joints: JointReading | None = None
        self.command: Command | None = None
        self._used: JointReading | None = None
        self._target: Point = HOME_XY
        self._target_problem = ""
        self._path: deque[Floats] = deque()
        self._holds_left = 0
        self.configure(ArmSettings(), motion)
        self._adapter = self._next_adapter

    @property
    def armed(self) -> bool:
        return self.state in (State.HOMING, State.ACTIVE)

    @property
    def commanding(self) -> bool:
        """Whether `tick` has a command to give: while armed, and until braking is over."""
        return self.armed or self._holds_left > 0

    def configure(self, arm: ArmSettings, motion: MotionSettings) -> None:
        """Use these settings from the next time that the target is home."""
        self._homing_speed = motion.homing_speed
        self._next_adapter = Adapter(
            self._kinematics, arm, motion.speed_scale, motion.lagging_drive
        )

    def set_target(self, target: Sequence[float], frame: str = TABLE_FRAME) -> None:
        self._target_problem = "" if all(map(math.isfinite, target)) else "a target is not finite"
        if frame not in ("", TABLE_FRAME):
            self._target_problem = f"a target is in the frame {frame!r:.40}, not {TABLE_FRAME}"
        self._target = HOME_XY if self._target_problem else (target[0], target[1])
        self.stop(self._target_problem)

    def arm(self) -> None:
        """Start homing from the measured pose, or raise the reason not to."""
        if self.armed:
            return
        if self.commanding:
            raise AirHockeyError("the arm is still braking: try again")
        if self.joints is None:
            raise AirHockeyError("no joint states have arrived")
        if self._target_problem:
            raise AirHockeyError(self._target_problem)
        speed = np.abs(self.joints.velocity).max()
        if speed > _AT_REST:
            raise AirHockeyError(f"the arm is moving at {speed:.2f} rad/s, expected it at rest")
        self._path = deque(plan_homing(self._kinematics, self.joints.position, self._homing_speed))
        self.command = Command.at_rest(self.joints.position)
        self._adapter = self._next_adapter
        self.state, self.reason = State.HOMING, "moving slowly to the home pose"

    def stop(self, reason: str) -> None:
        """Brake and latch. An empty reason is no stop, and the first reason stays."""
        if reason and self.armed:
            self.state, self.reason, self._holds_left = State.STOPPED, reason, 2

    def prepare(self) -> None:
        """Call this once a command is out, to shorten the next `tick`."""
        if self.state is State.ACTIVE and self.command:
            self._adapter.prepare(self.command)

    def tick(self) -> Command | None:
        """Return the command for the next 20 ms, if there is one."""
        if not self.commanding or self.command is None or self.joints is None:
            return None
        if self.state is State.STOPPED:
            self.command = brake(self.command)
            if not self.command.rate.any():
                self._holds_left -= 1
        elif self.state is State.HOMING:
            self.command = self.command.towards(self._path.popleft())
            if not self._path:
                self.state, self.reason = State.ACTIVE, "following the policy"
        elif math.dist(self._target, HOME_XY) < _AT_HOME:
            self._adapter = self._next_adapter
            self.command = self._adapter.go_home(self.command)
        elif self.joints is self._used:  # A step from the same reading again would undo the last.
            self.command = self._adapter.track_open_loop(self.command, np.array(self._target))
        else:
            self.command = self._adapter.track(self.command, np.array(self._target), *self.joints)
        self._used = self.joints
        return self.command
