"""The mallet node: a target in, a joint command within every limit out."""

from __future__ import annotations

import contextlib
import math
import time
from collections.abc import Sequence

from geometry_msgs.msg import PointStamped
from std_msgs.msg import String
from std_srvs.srv import Trigger

from airhockey_policy import topics
from airhockey_policy.arm.adapter import ArmSettings
from airhockey_policy.arm.pacing import Pacer
from airhockey_policy.arm.supervisor import State, Supervisor
from airhockey_policy.arm.watchdog import Watchdog
from airhockey_policy.bringup.node_settings import MalletSettings
from airhockey_policy.errors import AirHockeyError
from airhockey_policy.policy.contract import Contract
from airhockey_policy.ros import cdr, wire
from airhockey_policy.ros.base import ERROR, OK, WARN, BaseNode, Status
from airhockey_policy.ros.command_output import ForwardOutput, TrajectoryOutput
from airhockey_policy.ros.joint_input import JointInput
from airhockey_policy.ros.loop import Loop
from airhockey_policy.table.geometry import PERIOD

_LEVELS = {State.DISARMED: WARN, State.HOMING: OK, State.ACTIVE: OK, State.STOPPED: ERROR}
_EXITING = "the node is shutting down"


class MalletNode(BaseNode[MalletSettings]):
    """When `composed`, the three nodes share a process and the policy calls `take_target`."""

    def __init__(self, loop: Loop, composed: bool = False) -> None:
        super().__init__("mallet", MalletSettings(), loop)
        settings = self.settings
        self._supervisor = Supervisor(settings.kinematics(), settings)
        self._watchdog, self._pacer = Watchdog(settings), Pacer()
        self._arm_settings: ArmSettings | None = None
        self._composed, self._calibrated = composed, False
        delay = 0.0 if settings.lockstep else settings.settling_time
        self._arms_itself_at = time.monotonic() + delay if settings.simulated_arm else math.inf
        self._target_stamp = 0
        self._announced = ""
        forward = settings.controller == "forward"
        self._output = ForwardOutput(self) if forward else TrajectoryOutput(self)
        self._state = self.create_publisher(String, topics.MALLET_STATE, wire.LATCHED)
        self.joints = JointInput(self, self._on_joints)
        if not composed:
            self.listen(PointStamped, topics.TARGET, lambda m: self.take_target(*cdr.read_point(m)))
        self.create_subscription(String, topics.CONTRACT, self._on_contract, wire.LATCHED)
        self.create_subscription(String, topics.CALIBRATION, self._on_calibration, wire.LATCHED)
        self.create_service(Trigger, topics.ARM, self._on_arm)
        self.create_service(Trigger, topics.STOP, self._on_stop)
        self._alarm = loop.alarm(self._on_alarm)
        self._announce()

    def apply(self, settings: MalletSettings, changed: set[str]) -> None:
        self._supervisor.configure(self._arm_settings or ArmSettings(), settings)

    def status(self) -> Status:
        state, reason = self._supervisor.state, self._supervisor.reason
        values = {"state": state.value, "reason": reason, "speed_scale": self.settings.speed_scale}
        return Status(_LEVELS[state], f"{state.value}: {reason}", values)

    def finish(self, signal_number: int | None) -> int:
        self._supervisor.stop(_EXITING)
        while self._supervisor.commanding:
            self._output.drain()
            time.sleep(max(self._pacer.sent_at + PERIOD - time.monotonic(), 0))
            self._command(time.monotonic())
        self._output.drain()
        time.sleep(2 * PERIOD)  # DDS drops what it has not delivered when the publisher goes.
        return 0

    def _on_joints(self) -> None:
        self._supervisor.joints = self.joints.latest
        self._watchdog.joints_heard = heard = self.joints.heard
        if self.joints.stamp and not self.settings.lockstep:
            stamp = self.joints.stamp / 1e9
            self._stop(self._watchdog.clock_jump("the joint states' clock", stamp, heard))

    def take_target(self, stamp: int, frame: str, point: Sequence[float]) -> None:
        self._watchdog.target_heard, self._target_stamp = time.monotonic(), stamp
        self._supervisor.set_target(point, frame)
        if self._composed:  # The policy has just read the joint state that it shares with us.
            self._answer_target()
        else:
            self.joints.when_paired(stamp, self._answer_target)

    def _on_alarm(self) -> None:
        self.joints.refresh()
        self._command_if_due()

    def _answer_target(self) -> None:
        supervisor = self._supervisor
        waiting = supervisor.state is State.DISARMED and self._arm_settings
        if waiting and time.monotonic() >= self._arms_itself_at:
            with contextlib.suppress(AirHockeyError):  # The next target is another chance.
                self._arm()
        if self.settings.lockstep:
            # The simulator waits for an answer, so a stopped arm keeps repeating its position.
            if command := supervisor.tick() or supervisor.command:
                self._output.send(command, self._target_stamp)
                self.count_output(None)
            self._announce()
        else:
            self._pacer.target_arrived()
            self._command_if_due()

    def _command_if_due(self) -> None:
        supervisor, now = self._supervisor, time.monotonic()
        if not supervisor.commanding:
            return
        if now >= self._pacer.due:
            if supervisor.armed:
                supervisor.stop(self._fault(now))
            self._command(now)
        self._alarm.set(self._pacer.due)

    def _command(self, now: float) -> None:
        if command := self._supervisor.tick():
            self._output.send(command, self._target_stamp)
            self._pacer.sent(now)
            self.count_output(self._target_stamp or None)
            self.loop.afterwards.append(self._supervisor.prepare)
        self._announce()

    def _fault(self, now: float) -> str:
        watchdog, command, joints = self._watchdog, self._supervisor.command, self.joints.latest
        if command is None or joints is None:
            return "the arm's position is unknown"
        return (
            watchdog.stall(now - self._pacer.sent_at)
            or watchdog.clock_jump("the ROS clock", self.now() / 1e9, now)
            or watchdog.silence(now, self.joints.reader.problem)
            or watchdog.following_error(command.position, joints.position)
        )

    def _arm(self) -> None:
        self.joints.refresh()
        now = time.monotonic()
        if self._supervisor.armed:
            return
        if not self._calibrated and not self.settings.simulated_arm:
            raise AirHockeyError(
                "the tracker reports no calibration: launch with calibration:=FILE from "
                "`airhockey calibrate`, or calibration:=identity"
            )
        if refusal := self._watchdog.silence(now, self.joints.reader.problem):
            raise AirHockeyError(refusal)
        self._supervisor.arm()
        # Planning takes time, in which nothing was heard and nothing had to be sent.
        self._watchdog.restart(time.monotonic())
        self._pacer.sent(time.monotonic())
        if not self.settings.lockstep:
            self._alarm.set(self._pacer.due)
        self._announce()

    def _stop(self, reason: str) -> None:
        self._supervisor.stop(reason)
        self._announce()

    def _announce(self) -> None:
        text = f"{self._supervisor.state.value}: {self._supervisor.reason}"
        if text == self._announced:
            return
        self._announced = text
        self._state.publish(String(data=text))
        self.publish_status()
        if self._supervisor.state is State.STOPPED and self._supervisor.reason != _EXITING:
            self.get_logger().error(f"{text} (`airhockey arm` resumes)")
        else:
            self.get_logger().info(text)

    def _on_contract(self, message: String) -> None:
        try:
            self._arm_settings = Contract.from_json(message.data).arm
        except AirHockeyError as error:
            self._stop(f"the policy's contract is unusable: {error}")
        else:
            self._supervisor.configure(self._arm_settings, self.settings)

    def _on_calibration(self, message: String) -> None:
        self._calibrated = bool(message.data)

    def _on_arm(self, _: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
        try:
            self._arm()
        except AirHockeyError as error:
            response.success, response.message = False, f"not armed: {error}"
        else:
            response.success, response.message = True, self._announced
        return response

    def _on_stop(self, _: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
        self._stop(f"{topics.STOP} was called")
        self._arms_itself_at = math.inf
        response.success, response.message = True, self._announced
        return response
