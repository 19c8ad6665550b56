"""The arm's half of the control path: arming rules, watchdogs and pacing around the supervisor."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence

from airhockey_policy.arm.joint_states import JointReading
from airhockey_policy.arm.lag import Lag
from airhockey_policy.arm.limiter import Command
from airhockey_policy.arm.pace import Pace
from airhockey_policy.arm.pacing import Pacer
from airhockey_policy.arm.placement import PlacedArm
from airhockey_policy.arm.settings import ArmSettings, MotionSettings
from airhockey_policy.arm.state import OVERTAKEN, ArmStatus, State
from airhockey_policy.arm.supervisor import Supervisor
from airhockey_policy.arm.watchdog import Watchdog, WatchdogSettings
from airhockey_policy.common.errors import AirHockeyError
from airhockey_policy.table.geometry import PERIOD, TABLE_FRAME

# After a longer gap between commands the arm has lost too much speed to go on at the old one.
_RUN_OUT = 2.25 * PERIOD
# Below this share of its allowed speed, the arm can take commands in quicker succession.
_SLOW = 0.5


class ArmControl:
    """Joint states and targets in, commands out. Times are seconds on any one steady clock.

    Attributes:
        calibrated: whether the puck's positions are in the table frame. Arming needs that.
        arms_itself_at: from when a simulated arm need not wait for `arm`.
        joint_problem: why the latest joint state was of no use, for the reason of a stop.
        stopped_at: when the arm last stopped, or was asked to.
    """

    def __init__(
        self, kinematics: PlacedArm, motion: MotionSettings, limits: WatchdogSettings
    ) -> None:
        self.calibrated = False
        self.arms_itself_at = math.inf
        self.joint_problem = ""
        self.stopped_at = -math.inf
        self._kinematics, self._speeds = kinematics, kinematics.robot.chain.speeds
        self._vetoes: dict[str, str] = {}
        self._unchecked: tuple[Command, JointReading] | None = None
        self._was_armed = False
        self._supervisor = Supervisor(kinematics, motion)
        self._watchdog, self._pacer = Watchdog(limits, kinematics.robot.tip_height), Pacer()
        self._lag = Lag(limits.max_following_error, self._speeds)
        self._motion, self._pace = motion, Pace()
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
    def duration(self) -> float:
        """The seconds in which to reach the latest command: 0.02, unless the arm is behind."""
        return self._lag.duration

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
        """Use other speeds at once, or a model's gains from the next time at home."""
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

    def veto(self, subject: str, reason: str) -> None:
        """Stop, and refuse to arm until this is called again for `subject` with no reason."""
        self._vetoes[subject] = reason
        self.stop(reason)

    def arm(self, clock: Callable[[], float], asked_at: float = math.inf) -> None:
        """Start homing, or raise the reason not to. Planning takes time, hence a clock."""
        if self._supervisor.armed:
            return
        if asked_at <= self.stopped_at:
            raise AirHockeyError(OVERTAKEN)
        if veto := next(filter(None, self._vetoes.values()), ""):
            raise AirHockeyError(veto)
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
        self._lag.reset()
        self._unchecked, self._was_armed = None, True

    def would_arm_itself(self, now: float) -> bool:
        """Only ever from the start, and once the model's gains are known."""
        waiting = self._supervisor.state is State.DISARMED and self._gains is not None
        return waiting and now >= self.arms_itself_at

    def stop(self, reason: str) -> None:
        """Brake and latch. An empty reason is no stop."""
        self._supervisor.stop(reason)

    def stop_on_request(self, reason: str, now: float = -math.inf) -> None:
        """Also void the requests to arm from before `now`, and a simulated arm's own."""
        self.arms_itself_at, self.stopped_at = math.inf, max(now, self.stopped_at)
        self.stop(reason)

    def command(self, now: float, ros_time: float | None = None) -> Command | None:
        """Run the watchdogs, and return the next command if there is one. See `duration` too."""
        supervisor = self._supervisor
        if supervisor.armed:
            self._check_following()
            self.stop(self._fault(now, ros_time))
        if self._was_armed and not supervisor.armed:
            self._was_armed, self.stopped_at = False, max(now, self.stopped_at)
        # One command that holds still also leaves time for a joint state from after the gap.
        if run_out := now - self._pacer.sent_at > _RUN_OUT:
            supervisor.come_to_rest()
        command, joints = supervisor.tick(wait=run_out or self._lag.must_wait), supervisor.joints
        if command and joints:
            share = self._speed_share
            fastest = max(map(abs, (command.rate / self._speeds).tolist()))
            self._pacer.sent(now, slow=fastest < _SLOW * share)
            self._lag.update(command.position, joints, now - self._watchdog.joints_heard, share)
            self._unchecked = command, joints
        return command

    def lockstep_command(self) -> Command | None:
        """Without time there are no watchdogs, and a stopped arm repeats its position."""
        supervisor = self._supervisor
        command = supervisor.tick(wait=self._lag.must_wait)
        if command and (joints := supervisor.joints):
            self._lag.update(command.position, joints, 0.0, self._speed_share)
            self._lag.learn(command.position, joints)
        return command or supervisor.command

    def prepare(self) -> None:
        """Call this once a command is out, to shorten the next one."""
        self._check_following()
        self._supervisor.prepare()

    @property
    def _speed_share(self) -> float:
        return self._motion.speed_scale * self._motion.speed_limit

    def _check_following(self) -> None:
        if self._unchecked and self._supervisor.armed:
            (command, joints), self._unchecked = self._unchecked, None
            self._lag.learn(command.position, joints)
            if self._lag.catching_up:  # It is slow because it was told to be.
                self._watchdog.forget_latest()
            tip, playing = self._kinematics.tip, self.state is State.ACTIVE
            commanded, measured = tip(command.position), tip(joints.position)
            if playing:
                self._pace.observe(commanded[2], measured[2])
                self._supervisor.set_pace(self._pace.share)
            self.stop(
                self._watchdog.following_error(command.position, joints.position)
                or self._watchdog.mallet_error(commanded, measured, playing)
            )

    def _fault(self, now: float, ros_time: float | None) -> str:
        watchdog = self._watchdog
        return (
            watchdog.stall(now - self._pacer.sent_at)
            or ("" if ros_time is None else watchdog.clock_jump("the ROS clock", ros_time, now))
            or watchdog.silence(now, self.joint_problem)
        )
