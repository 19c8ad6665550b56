"""The arm's half of the control path: arming rules, watchdogs and pacing around the supervisor."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence

from airhockey_policy.arm.adapter import ArmSettings
from airhockey_policy.arm.joint_states import JointReading
from airhockey_policy.arm.kinematics import Kinematics
from airhockey_policy.arm.limiter import Command
from airhockey_policy.arm.pacing import Pacer
from airhockey_policy.arm.state import ArmStatus, State
from airhockey_policy.arm.supervisor import MotionSettings, Supervisor
from airhockey_policy.arm.watchdog import Watchdog, WatchdogSettings
from airhockey_policy.errors import AirHockeyError
from airhockey_policy.table.geometry import TABLE_FRAME


class ArmControl:
    """Joint states and targets in, commands out. Times are seconds on any one steady clock.

    Attributes:
        calibrated: whether the puck's positions are in the table frame. Arming needs that.
        arms_itself_at: from when a simulated arm need not wait for `arm`.
        joint_problem: why the latest joint state was of no use, for the reason of a stop.
    """

    def __init__(
        self, kinematics: Kinematics, motion: MotionSettings, limits: WatchdogSettings
    ) -> None:
        self.calibrated = False
        self.arms_itself_at = math.inf
        self.joint_problem = ""
        self._supervisor = Supervisor(kinematics, motion)
        self._watchdog, self._pacer = Watchdog(limits), Pacer()
        self._motion = motion
        self._gains: ArmSettings | None = None
        self._status = ArmStatus()

    @property
    def state(self) -> State:
        return self._supervisor.state

    @property
    def status(self) -> ArmStatus:
        """The same object for as long as nothing changes."""
        state, reason = self._supervisor.state, self._supervisor.reason
        if state is not self._status.state or reason != self._status.reason:
            self._status = ArmStatus.of(state, reason)
        return self._status

    @property
    def commanding(self) -> bool:
        """Whether there are commands to give: while armed, and until braking is over."""
        return self._supervisor.commanding

    @property
    def last_command(self) -> Command | None:
        return self._supervisor.command

    @property
    def due(self) -> float:
        """When `command` should be called next, while `commanding`."""
        return self._pacer.due

    @property
    def sent_at(self) -> float:
        return self._pacer.sent_at

    def configure(
        self, gains: ArmSettings | None = None, motion: MotionSettings | None = None
    ) -> None:
        """Use a model's gains, or other speeds, from the next time that the target is home."""
        self._gains, self._motion = gains or self._gains, motion or self._motion
        self._supervisor.configure(self._gains or ArmSettings(), self._motion)

    def take_joints(self, joints: JointReading, heard: float, stamp: float | None = None) -> None:
        """`stamp` is the reading's time on the driver's clock, which must not jump."""
        self._supervisor.joints, self._watchdog.joints_heard = joints, heard
        if stamp is not None:
            self.stop(self._watchdog.clock_jump("the joint states' clock", stamp, heard))

    def take_target(self, target: Sequence[float], now: float, frame: str = TABLE_FRAME) -> None:
        self._watchdog.target_heard = now
        self._supervisor.set_target(target, frame)
        self._pacer.target_arrived()

    def arm(self, clock: Callable[[], float]) -> None:
        """Start homing, or raise the reason not to. Planning takes time, hence a clock."""
        if self._supervisor.armed:
            return
        if not self.calibrated:
            raise AirHockeyError(
                "the tracker reports no calibration: launch with calibration:=FILE from "
                "`airhockey calibrate`, or calibration:=identity"
            )
        if refusal := self._watchdog.silence(clock(), self.joint_problem):
            raise AirHockeyError(refusal)
        self._supervisor.arm()
        # While planning, nothing was heard and nothing had to be sent.
        now = clock()
        self._watchdog.restart(now)
        self._pacer.sent(now)

    def would_arm_itself(self, now: float) -> bool:
        """Only ever from the start, and once the model's gains are known."""
        waiting = self._supervisor.state is State.DISARMED and self._gains is not None
        return waiting and now >= self.arms_itself_at

    def stop(self, reason: str) -> None:
        """Brake and latch. An empty reason is no stop."""
        self._supervisor.stop(reason)

    def stop_on_request(self, reason: str) -> None:
        """Also keep an arm that has not yet armed itself from doing so."""
        self.arms_itself_at = math.inf
        self.stop(reason)

    def command(self, now: float, ros_time: float | None = None) -> Command | None:
        """Run the watchdogs, and return the command for the next 20 ms if there is one."""
        if self._supervisor.armed:
            self.stop(self._fault(now, ros_time))
        if command := self._supervisor.tick():
            self._pacer.sent(now)
        return command

    def lockstep_command(self) -> Command | None:
        """Without time there are no watchdogs, and a stopped arm repeats its position."""
        return self._supervisor.tick() or self._supervisor.command

    def prepare(self) -> None:
        """Call this once a command is out, to shorten the next one."""
        self._supervisor.prepare()

    def _fault(self, now: float, ros_time: float | None) -> str:
        watchdog, command, joints = self._watchdog, self.last_command, self._supervisor.joints
        if command is None or joints is None:
            return "the arm's position is unknown"
        return (
            watchdog.stall(now - self._pacer.sent_at)
            or ("" if ros_time is None else watchdog.clock_jump("the ROS clock", ros_time, now))
            or watchdog.silence(now, self.joint_problem)
            or watchdog.following_error(command.position, joints.position)
        )
