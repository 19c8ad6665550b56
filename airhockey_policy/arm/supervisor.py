"""The arm's state machine. It trusts nothing upstream."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from airhockey_policy.arm.adapter import Adapter
from airhockey_policy.arm.homing import Homing, plan_homing, plan_way_back
from airhockey_policy.arm.joint_states import JointReading
from airhockey_policy.arm.limiter import Command, Limiter
from airhockey_policy.arm.placement import PlacedArm
from airhockey_policy.arm.settings import ArmSettings, MotionSettings
from airhockey_policy.arm.state import State
from airhockey_policy.arm.swing import Stance, Swing
from airhockey_policy.common.arrays import Floats
from airhockey_policy.common.errors import AirHockeyError
from airhockey_policy.table.geometry import TABLE_FRAME, Point, ticks

# An arm whose joints are all slower stands still, in rad/s or m/s.
AT_REST = 0.1
_AT_HOME = 1e-6  # m
# An arm this near to its last command, in rad or m, is still held by it and merely sags.
_SAGGING = 0.01
# For the arm to come to rest, before the command goes back to it.
_SETTLING_TICKS = ticks(500)
# It goes back at the homing speed, and at no more than this share of the speed limits.
_BACK = 0.2


class Supervisor:
    """Turns the latest `joints` and target into one command per call of `tick`.

    A stop brakes, ends with two identical commands, and holds until `arm` is called again.
    One `at_measured` goes back to the measured pose before it ends.
    """

    def __init__(self, kinematics: PlacedArm, motion: MotionSettings) -> None:
        self._kinematics, self._home_xy = kinematics, kinematics.table.home
        self.state, self.reason = State.DISARMED, "waiting to be armed"
        self.joints: JointReading | None = None
        self.command: Command | None = None
        self._used: JointReading | None = None
        self._target: Point = self._home_xy
        self._stance: Stance | None = None
        self._target_problem = ""
        self._homing: Homing | None = None
        self._holds_left = self._settling = 0
        self._went_back = False
        self._unscaled = Limiter(kinematics, 1.0, 1.0)
        self._gains, self._pace = ArmSettings(), 1.0
        self.configure(self._gains, motion)

    @property
    def armed(self) -> bool:
        return self.state in (State.HOMING, State.ACTIVE)

    @property
    def commanding(self) -> bool:
        """Whether `tick` has a command to give: while armed, and until braking is over."""
        return self.armed or self._holds_left > 0

    @property
    def speed_share(self) -> float:
        """Of the joint speed limits, the most that commands use."""
        return self._motion.speed_scale * self._motion.speed_limit

    def configure(self, arm: ArmSettings, motion: MotionSettings) -> None:
        """Use `motion` at once, and `arm` from the next time that the target is home."""
        self._motion, self._next_gains = motion, arm
        self._use(self._gains)

    def set_pace(self, share: float) -> None:
        """Play at this share of the full pace, from now on."""
        if share != self._pace:
            self._pace = share
            self._use(self._gains)
            if self.state is State.ACTIVE:
                self.reason = self._playing

    @property
    def _playing(self) -> str:
        gently = f" at {self._pace:.0%} of its pace, since the mallet dips when the arm is brisk"
        return "following the policy" + gently * (self._pace < 1)

    def _use(self, gains: ArmSettings) -> None:
        arm, motion, self._gains = self._kinematics, self._motion, gains
        self._adapter = Adapter(arm, gains, motion, self._pace)
        self._swing = Swing(arm, self._adapter.limiter, self.speed_share, self._pace)

    def set_target(
        self, target: Sequence[float], frame: str = TABLE_FRAME, stance: Stance | None = None
    ) -> None:
        self._target_problem = "" if all(map(math.isfinite, target)) else "a target is not finite"
        if stance and (problem := stance.problem(len(self._kinematics.robot.chain))):
            self._target_problem = problem
        self._stance = None if self._target_problem else stance
        if frame not in ("", TABLE_FRAME):
            self._target_problem = f"a target is in the frame {frame!r:.40}, not {TABLE_FRAME}"
        self._target = self._home_xy if self._target_problem else (target[0], target[1])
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
        if speed > AT_REST:
            raise AirHockeyError(f"the arm is moving at {speed:.2f} rad/s, expected it at rest")
        start, motion = self.joints.position, self._motion
        # Each start from the measured pose would add its sag to the last.
        if self.command and np.abs(self.command.position - start).max() < _SAGGING:
            start = self.command.position
        self._use(self._next_gains)
        slowest_joint = self._adapter.limiter.speed_limits.min() / motion.speed_scale
        path = plan_homing(self._kinematics, start, min(motion.homing_speed, slowest_joint))
        self._homing = Homing(start, path, motion.speed_scale)
        self.command = Command.at_rest(start)
        self.state, self.reason = State.HOMING, "moving slowly to the home pose"

    def stop(self, reason: str, at_measured: bool = False) -> None:
        """Brake and latch. An empty reason is no stop, and the first reason stays."""
        if reason and self.armed:
            self.state, self.reason, self._holds_left = State.STOPPED, reason, 2
            self._homing, self._settling = None, _SETTLING_TICKS * at_measured
            self._went_back = at_measured
        elif reason and at_measured and self.commanding and not self._went_back:
            self._holds_left, self._settling, self._went_back = 2, _SETTLING_TICKS, True

    def distrust_joints(self) -> None:
        """Let a stop end where braking does."""
        self._settling = 0

    def prepare(self) -> None:
        """Call this once a command is out, to shorten the next `tick`."""
        if self.state is State.ACTIVE and self.command:
            self._adapter.prepare(self.command)

    def resume(self, command: Command) -> None:
        """Go on from where the controller is, which need not be the last command."""
        if command is not self.command and self._homing:
            self._homing.pause_at(command.position)
        self.command = command

    def hold(self) -> Floats | None:
        """Let a tick pass in which no step can be sent. Returns where a stop is to go instead."""
        if self.state is not State.STOPPED or self.command is None or self.joints is None:
            return None
        if not self._homing and not self.command.rate.any():
            self._stand(self.command.position, self.joints)
        way_back, self._homing = self._homing, None
        return way_back.goal if way_back else None

    def tick(self, wait: bool = False) -> Command | None:
        """Return the command for the next 20 ms, if there is one. To `wait` is to brake."""
        if not self.commanding or self.command is None or self.joints is None:
            return None
        if self.state is State.STOPPED:
            self.command = self._stopping(self.command, self.joints)
        elif self.state is State.HOMING and self._homing:
            self.command = self._home(self._homing, self.command, wait)
        elif wait:
            self.command = self._adapter.limiter.brake(self.command)
        elif self._stance:
            self.command = self._take_stance(self.command, np.array(self._target), self._stance)
        elif math.dist(self._target, self._home_xy) < _AT_HOME:
            if self._gains is not self._next_gains:
                self._use(self._next_gains)
            self.command = self._adapter.go_home(self.command)
        elif self.joints is self._used:  # A step from the same reading again would undo the last.
            self.command = self._adapter.track_open_loop(self.command, np.array(self._target))
        else:
            self.command = self._adapter.track(self.command, np.array(self._target), *self.joints)
        self._used = self.joints
        return self.command

    def _take_stance(self, previous: Command, target: Floats, stance: Stance) -> Command:
        if stance.posture is not None:
            posture = self._kinematics.robot.chain.nearest(stance.posture, previous.position)
            return self._adapter.take_posture(previous, target, posture)
        assert stance.effort is not None  # `set_target` has checked it.
        return self._swing.step(previous, target, stance.effort)

    def _stopping(self, previous: Command, joints: JointReading) -> Command:
        if way_back := self._homing:
            pose = way_back.advance(1.0)
            self._homing = None if way_back.arrived else way_back
            return self._unscaled.limit_motion(previous, pose)
        command = self._unscaled.brake(previous)
        if not command.rate.any():
            self._stand(command.position, joints)
        return command

    def _stand(self, position: Floats, joints: JointReading) -> None:
        if not self._settling:
            self._holds_left -= 1
            return
        self._settling = (self._settling - 1) * bool(np.abs(joints.velocity).max() > AT_REST)
        if not self._settling:
            speed = min(self._motion.homing_speed, _BACK * self._unscaled.speed_limits.min())
            path = plan_way_back(self._kinematics, position, joints.position, speed)
            self._homing = Homing(position, path, 1.0) if len(path) else None

    def _home(self, homing: Homing, previous: Command, wait: bool) -> Command:
        if wait and not previous.rate.any():
            homing.pause()
        pose = homing.advance(0.0 if wait else self._motion.speed_scale)
        if homing.arrived:
            self.state, self.reason = State.ACTIVE, self._playing
        return self._adapter.limiter.limit_motion(previous, pose)
