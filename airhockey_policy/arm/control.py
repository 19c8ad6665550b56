"""The arm's half of the control path: arming rules, watchdogs and pacing around the supervisor."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence

from airhockey_policy.arm.delivery import Delivery
from airhockey_policy.arm.joint_states import JointReading
from airhockey_policy.arm.limiter import Command
from airhockey_policy.arm.link import Link
from airhockey_policy.arm.pace import Pace
from airhockey_policy.arm.placement import PlacedArm
from airhockey_policy.arm.points import Points
from airhockey_policy.arm.settings import ArmSettings, MotionSettings
from airhockey_policy.arm.state import OVERTAKEN, ArmStatus, State
from airhockey_policy.arm.supervisor import Supervisor
from airhockey_policy.arm.swing import Stance
from airhockey_policy.arm.trajectory import Receipt, Trajectory
from airhockey_policy.arm.watchdog import Watchdog, WatchdogSettings
from airhockey_policy.common.errors import AirHockeyError
from airhockey_policy.table.geometry import PERIOD, TABLE_FRAME

_SLOWEST = 0.05


class ArmControl:
    """Joint states and targets in, commands out. Times are seconds on any one steady clock.

    With the `link` to a real controller, call `review` before each look at `due`, and again by
    `next_call`. Without one, each command is a single point.

    Attributes:
        calibrated: whether the puck's positions are in the table frame. Arming needs that.
        arms_itself_at: from when a simulated arm need not wait for `arm`.
        joint_problem: why the latest joint state was of no use, for the reason of a stop.
        stopped_at: when the arm last stopped, or was asked to.
        true_cause: asked before a watchdog blames the arm, in case a neighbour knows better.
        trajectory: the message for the latest command, or None if nothing is to be sent.
    """

    def __init__(
        self,
        kinematics: PlacedArm,
        motion: MotionSettings,
        limits: WatchdogSettings,
        link: Link | None = None,
    ) -> None:
        self.calibrated = False
        self.arms_itself_at = math.inf
        self.joint_problem = ""
        self.stopped_at = self._ticked_at = -math.inf
        self.trajectory: Trajectory | None = None
        self.true_cause: Callable[[], str] = str
        self._kinematics = kinematics
        self._vetoes: dict[str, str] = {}
        self._unchecked: tuple[Command, JointReading] | None = None
        self._was_armed = self._wanted = False
        self._supervisor = Supervisor(kinematics, motion)
        self._watchdog = Watchdog(limits, kinematics.robot.tip_height)
        self._delivery = Delivery(kinematics, link, limits.max_following_error)
        self._motion, self._pace, self._caps = motion, Pace(), (1.0, 1.0)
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
        return self._delivery.sender.duration

    @property
    def sends_points(self) -> bool:
        return isinstance(self._delivery.sender, Points)

    @property
    def due(self) -> float:
        """When `command` should be called next, while `commanding`."""
        return self._delivery.sender.due(self._wanted)

    @property
    def next_call(self) -> float:
        return min(self.due, self._delivery.review_due)

    def configure(
        self, gains: ArmSettings | None = None, motion: MotionSettings | None = None
    ) -> None:
        """Use other speeds at once, or a model's gains from the next time at home."""
        self._gains, self._motion = gains or self._gains, motion or self._motion
        motion, (scale, limit) = self._motion, self._caps
        capped = MotionSettings(
            max(scale * motion.speed_scale, _SLOWEST),
            motion.homing_speed,
            motion.lagging_drive,
            min(limit, motion.speed_limit),
        )
        self._supervisor.configure(self._gains or ArmSettings(), capped)

    def cap_speed(self, share: float) -> None:
        """Slow down as a driver's speed slider does, whose full speed is 1."""
        self._delivery.slider = min(max(share, _SLOWEST), 1.0)

    def trust_manager(self, enforces_limits: bool) -> None:
        """One that enforces limits makes it safe to wait out a short silence of the driver."""
        self._delivery.feedback.limits_enforced = enforces_limits

    def take_joints(self, joints: JointReading, heard: float, stamp: float | None = None) -> None:
        """`stamp` is the reading's time on the driver's clock, which must not jump."""
        if (command := self._supervisor.command) and self.commanding:  # A driver may wrap at ±π.
            position = self._kinematics.robot.chain.nearest(joints.position, command.position)
            joints = joints if position is joints.position else joints._replace(position=position)
        self._supervisor.joints, self._watchdog.joints_heard = joints, heard
        self._delivery.feedback.take_joints(joints, heard, stamp)
        if stamp is not None:
            self._blame(self._watchdog.clock_jump("the joint states' clock", stamp, heard))

    def take_receipt(self, receipt: Receipt, heard: float) -> None:
        self._delivery.feedback.take_receipt(receipt, heard)

    def take_target(
        self,
        target: Sequence[float],
        now: float,
        frame: str = TABLE_FRAME,
        stance: Stance | None = None,
    ) -> None:
        self._watchdog.target_heard, self._wanted = now, True
        self._supervisor.set_target(target, frame, stance)

    def veto(self, subject: str, reason: str, at_measured: bool = False) -> None:
        """Stop, and refuse to arm until this is called again for `subject` with no reason."""
        self._vetoes[subject] = reason
        self.stop(reason, at_measured)

    def hold_at(self, command: Command) -> None:
        """Before arming: the driver still has this command, from an earlier run."""
        self._supervisor.command = command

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
        assert self._supervisor.command
        # While planning, nothing was heard and nothing had to be sent.
        self._ticked_at = now = clock()
        self._watchdog.restart(now)
        self._delivery.restart(self._supervisor.command.position, now)
        self._unchecked, self._was_armed, self._wanted = None, True, False

    def would_arm_itself(self, now: float) -> bool:
        """Only ever from the start, and once the model's gains are known."""
        waiting = self._supervisor.state is State.DISARMED and self._gains is not None
        return waiting and now >= self.arms_itself_at

    def stop(self, reason: str, at_measured: bool = False) -> None:
        """Brake and latch, and if asked go back to the measured pose. No reason is no stop."""
        self._supervisor.stop(reason, at_measured)

    def stop_on_request(self, reason: str, now: float = -math.inf) -> None:
        """Also void the requests to arm from before `now`, and a simulated arm's own."""
        self.arms_itself_at, self.stopped_at = math.inf, max(now, self.stopped_at)
        self.stop(reason)

    def review(self, now: float) -> Trajectory | None:
        """Act on the latest receipt. Returns a message that must go out at once, if any."""
        return self._delivery.review(now)

    def command(self, now: float, ros_time: float | None = None) -> Command | None:
        """Run the watchdogs, and return the next command if there is one. See `trajectory` too."""
        supervisor = self._supervisor
        if supervisor.armed:
            self._check_following()
            self.stop(self._fault(now, ros_time))
            self._blame(self._watchdog.hold(now))
        elif self._watchdog.stale_joints(now):
            supervisor.distrust_joints()
        if self._was_armed and not supervisor.armed:
            self._was_armed, self.stopped_at = False, max(now, self.stopped_at)
        return self._tick(now)

    def lockstep_command(self) -> Command | None:
        """Without time there are no watchdogs, and a stopped arm repeats its position."""
        supervisor, now = self._supervisor, self._ticked_at + PERIOD
        if supervisor.joints:
            self._delivery.feedback.take_joints(supervisor.joints, now, None)
        command = self._tick(now)
        self._check_following(may_stop=False)
        return command or supervisor.command

    def prepare(self) -> None:
        """Call this once a command is out, to shorten the next one."""
        self._check_following()
        self._supervisor.prepare()

    def _tick(self, now: float) -> Command | None:
        supervisor, delivery, self.trajectory = self._supervisor, self._delivery, None
        if not (supervisor.commanding and supervisor.command and supervisor.joints):
            return None
        supervisor.resume(delivery.resume(supervisor.command, now))
        if (caps := (delivery.speed_scale, delivery.speed_limit)) != self._caps:
            self._caps = caps
            self.configure()
        if not delivery.sender.held:
            self._watchdog.flowed_at = now
            supervisor.tick(wait=delivery.sender.must_wait)
        elif (goal := supervisor.hold()) is not None:
            delivery.bridge(goal, now, [supervisor.command.position])
            supervisor.resume(Command.at_rest(goal))
        command = supervisor.command
        self.trajectory = delivery.sender.send(command, now, supervisor.speed_share)
        self._ticked_at, self._wanted, self._unchecked = now, False, (command, supervisor.joints)
        return command

    def _check_following(self, may_stop: bool = True) -> None:
        if not (self._unchecked and self._supervisor.armed):
            return
        (command, joints), self._unchecked = self._unchecked, None
        watchdog, sender = self._watchdog, self._delivery.sender
        if isinstance(sender, Points):
            sender.lag.learn(command.position, joints)
            if sender.lag.catching_up:  # It is slow because it was told to be.
                watchdog.forget_latest()
        elif sender.held:  # The arm is where the path that it is left to has taken it.
            watchdog.forget_latest()
        tip, playing = self._kinematics.tip, self.state is State.ACTIVE
        commanded, measured = tip(command.position), tip(joints.position)
        if playing and not sender.held:
            self._pace.observe(commanded[2], measured[2])
            self._supervisor.set_pace(self._pace.share)
        if may_stop:
            error = watchdog.following_error(command.position, joints.position)
            self._blame(error or watchdog.mallet_error(commanded, measured, playing), True)

    def _blame(self, fault: str, at_measured: bool = False) -> None:
        if fault and self._supervisor.armed:
            # With another cause, the joint states may not be the arm's.
            cause = self.true_cause()
            self.stop(cause or fault, at_measured and not cause)

    def _fault(self, now: float, ros_time: float | None) -> str:
        watchdog = self._watchdog
        return (
            watchdog.stall(now - self._ticked_at)
            or ("" if ros_time is None else watchdog.clock_jump("the ROS clock", ros_time, now))
            or watchdog.silence(now, self.joint_problem)
        )
