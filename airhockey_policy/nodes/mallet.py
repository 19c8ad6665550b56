"""The mallet node: a target in, a joint command within every limit out."""

from __future__ import annotations

import contextlib
import math
import time
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from geometry_msgs.msg import PointStamped
from std_msgs.msg import String
from std_srvs.srv import Trigger

from airhockey_policy import topics
from airhockey_policy.arm.control import ArmControl
from airhockey_policy.arm.limiter import Command
from airhockey_policy.arm.state import SHUTTING_DOWN, ArmStatus, State
from airhockey_policy.arm.swing import Stance
from airhockey_policy.arm.trajectory import Trajectory
from airhockey_policy.bringup.node_settings import MalletSettings
from airhockey_policy.common.clocks import ArmClock
from airhockey_policy.common.errors import AirHockeyError
from airhockey_policy.common.suggestions import airhockey
from airhockey_policy.policy.activity import GAME
from airhockey_policy.policy.contract import Contract
from airhockey_policy.ros import cdr, wire
from airhockey_policy.ros.base import ERROR, OK, WARN, BaseNode, Status
from airhockey_policy.ros.command_output import ForwardOutput, TrajectoryOutput
from airhockey_policy.ros.driver_watch import DriverWatch
from airhockey_policy.ros.joint_input import JointInput
from airhockey_policy.ros.loop import Loop, Received
from airhockey_policy.ros.receipts import AssumedReceipts, Receipts
from airhockey_policy.ros.rivals import Rivals, require_own_commands
from airhockey_policy.ros.stances import Stances
from airhockey_policy.table.geometry import PERIOD

_LEVELS = {State.DISARMED: WARN, State.HOMING: OK, State.ACTIVE: OK, State.STOPPED: ERROR}
_GRAPH_INTERVAL_S = 0.05
# A request's own time is on its sender's clock, so it is believed only this many seconds back.
_LONGEST_TRANSIT_S = 2.0


class MalletNode(BaseNode[MalletSettings]):
    """When `composed`, the three nodes share a process and the policy calls `take_target`."""

    defaults: type[MalletSettings] = MalletSettings

    def __init__(self, loop: Loop, composed: bool = False) -> None:
        super().__init__("mallet", self.defaults(), loop)
        settings = self.settings
        if self.simulated:
            self.clock = ArmClock(self.simulated)
        if settings.simulated_arm:
            require_own_commands(self)
        driver = self.setup.driver
        link = None if settings.lockstep or driver.is_ideal else driver.link
        self._longest_tick = link.lead if link and not settings.simulated_arm else math.inf
        if link and settings.simulated_arm:  # A simulator that is held up catches up.
            link = replace(link, jitter=settings.joint_timeout_ms / 1000)
        self._control = control = ArmControl(self.setup.kinematics, settings, settings, link)
        if settings.simulated_arm:
            delay = 0.0 if settings.lockstep else settings.settling_time
            control.calibrated, control.arms_itself_at = True, self.clock.now() + delay
        else:
            control.veto("setup", self.setup.robot.assumption)
        self._composed = composed
        self._target_stamp = 0
        self._announced = ArmStatus()
        forward = settings.controller == "forward"
        self._output = ForwardOutput(self) if forward else TrajectoryOutput(self)
        receipts = AssumedReceipts if settings.simulated_arm else Receipts
        self._receipts = receipts(self, control.take_receipt) if link and not forward else None
        self._slowed = False
        self._state = self.create_publisher(String, topics.MALLET_STATE, wire.LATCHED)
        self.joints = JointInput(self, self._on_joints)
        if not composed:
            self._stances = Stances(self)
            self.listen(PointStamped, topics.TARGET, self._on_target)
        self.create_subscription(String, topics.CONTRACT, self._on_contract, wire.LATCHED)
        self._in_game = False
        self.create_subscription(
            String, topics.settings_topic("policy"), self._on_policy_settings, wire.LATCHED
        )
        self.create_subscription(String, topics.CALIBRATION, self._on_calibration, wire.LATCHED)
        # A simulated arm's base does follow the table.
        for topic in (topics.POLICY_FAULT, *[topics.TRACKER_FAULT] * (not settings.simulated_arm)):
            self.create_subscription(String, topic, partial(self._on_fault, topic), wire.LATCHED)
        loop.answer(self, Trigger, topics.STOP, self._on_stop)
        loop.answer(self, Trigger, topics.LAST_STOP, self._on_last_stop)
        loop.answer(self, Trigger, topics.ARM, self._on_arm)
        self._rivals = Rivals(self, self.joints)
        self._driver = (
            None if settings.simulated_arm else DriverWatch(self, control, self._announce)
        )
        control.true_cause = self._true_cause
        loop.every(_GRAPH_INTERVAL_S, self._look_for_rivals)
        self._alarm = loop.alarm(self._on_alarm, self.clock)
        self._announce()

    def apply(self, settings: MalletSettings, changed: set[str]) -> None:
        self._control.configure(motion=settings.in_game() if self._in_game else settings)

    def status(self) -> Status:
        state, status, scale = self._control.state, self._control.status, self.settings.speed_scale
        values = {"state": state.value, "reason": status.reason, "speed_scale": scale}
        values["commands"] = "single points" if self._control.sends_points else "stream"
        if isinstance(self.clock, ArmClock):
            values["clock"] = "simulated" if self.clock.simulated_arm else "steady"
        return Status(_LEVELS[state], str(status), values)

    def finish(self, signal_number: int | None) -> int:
        self._control.stop(SHUTTING_DOWN)
        if isinstance(self.clock, ArmClock):
            self.clock.simulated_arm = False  # No more of /clock will be read.
        while self._control.commanding:
            self._output.drain()
            if self.settings.lockstep:
                self._answer_in_lockstep()
                continue
            time.sleep(min(max(self._control.next_call - self.clock.now(), 0), PERIOD))
            self._on_alarm()
        self._output.drain()
        time.sleep(2 * PERIOD)  # DDS drops what it has not delivered when the publisher goes.
        return 0

    def _on_target(self, data: bytes) -> None:
        stamp, frame, point = cdr.read_point(data)
        self.take_target(stamp, frame, point, self._stances.take(stamp) if self._in_game else None)

    def take_target(
        self, stamp: int, frame: str, point: Sequence[float], stance: Stance | None
    ) -> None:
        self._target_stamp = stamp
        self._control.take_target(point, self.clock.now(), frame, stance)
        if self._composed:  # The policy has just read the joint state that it shares with us.
            self._answer_target()
        else:
            self.joints.when_paired(stamp, self._answer_target)

    def _on_joints(self) -> None:
        joints = self.joints
        if joints.conflict[1] == joints.heard:  # Before a watchdog blames something else.
            self._look_for_rivals()
        if joints.latest:
            if isinstance(self.clock, ArmClock):
                self.clock.take_stamp(joints.stamp)
            stamp = joints.stamp / 1e9 if joints.stamp and not self.settings.lockstep else None
            self._control.take_joints(joints.latest, joints.heard, stamp)
            self._announce()

    def _on_alarm(self) -> None:
        self.joints.refresh()
        self._command_if_due()

    def _answer_target(self) -> None:
        if self._control.would_arm_itself(self.clock.now()):
            with contextlib.suppress(AirHockeyError):  # The next target is another chance.
                self._arm()
        if self.settings.lockstep:
            self._answer_in_lockstep()
        else:
            self._command_if_due()

    def _answer_in_lockstep(self) -> None:
        assert isinstance(self._output, TrajectoryOutput)
        if command := self._control.lockstep_command():
            self._output.answer(self._target_stamp, command, self._control.duration)
            self.count_output(None)
        self._announce()

    def _command_if_due(self) -> None:
        control = self._control
        if not control.commanding:
            return
        if (now := self._review()) >= control.due:
            self._command(now)
            if isinstance(self._receipts, AssumedReceipts):  # That spares waking up for one.
                self._review()
        self._alarm.set(control.next_call)

    def _review(self) -> float:
        """Act on the newest receipt, and return the time."""
        if self._receipts:
            self._receipts.refresh()
        control, now = self._control, self.clock.now()
        if (recall := control.review(now)) and control.last_command:
            self._send(recall, control.last_command)
        return now

    def _command(self, now: float) -> None:
        control = self._control
        control.joint_problem = self.joints.reader.problem
        if command := control.command(now, self.now() / 1e9):
            if (trajectory := control.trajectory) and not self._is_too_late(trajectory, now):
                self._send(trajectory, command)
                self.count_output(self._target_stamp or None)
            self.loop.afterwards.append(self._prepare)
        self._announce()

    def _send(self, trajectory: Trajectory, command: Command) -> None:
        self._output.send(trajectory, command)
        if self._receipts:
            self._receipts.sent(trajectory)

    def _is_too_late(self, trajectory: Trajectory, made: float) -> bool:
        """If we were held up meanwhile, a stamped message is better lost than late."""
        return bool(trajectory.stamp) and self.clock.now() - made > self._longest_tick

    def _prepare(self) -> None:
        self._control.prepare()
        if self._driver:
            self._driver.poll()
        self._control.trust_manager(self._driver.enforces_limits if self._driver else True)
        if self._receipts and self._control.sends_points and not self._slowed:
            self._slowed = True
            self.get_logger().warning(
                f"No usable receipts on {self._receipts.topic}, or the speed is scaled. Meanwhile "
                f"commands are single points, within {self.setup.driver.point_limit:.0%} of the "
                "speed limits. Is control_msgs installed?"
            )
        self._announce()

    def _true_cause(self) -> str:
        return self._rivals.explain() or (self._driver.cause() if self._driver else "")

    def _look_for_rivals(self) -> None:
        self._control.veto("rivals", self._rivals.find())
        self._announce()

    def _arm(self, asked_at: float = math.inf) -> None:
        self.joints.refresh()
        if self._receipts:
            self._receipts.refresh()
        self._look_for_rivals()
        if self._driver:
            self._driver.before_arming()
        self._control.joint_problem = self.joints.reader.problem
        self._control.arm(self.clock.now, asked_at)
        if not self.settings.lockstep:
            self._alarm.set(self._control.due)
        self._announce()

    def _announce(self) -> None:
        status = self._control.status
        if status is self._announced:
            return
        self._announced = status
        self._state.publish(String(data=str(status)))
        self.publish_status()
        if status.is_fault:
            self.get_logger().error(f"{status} ({airhockey('arm', self.get_namespace())} resumes)")
        else:
            self.get_logger().info(str(status))

    def _on_contract(self, message: String) -> None:
        try:
            self._control.configure(Contract.from_json(message.data).arm)
        except AirHockeyError as error:
            self._control.veto("contract", f"the policy's contract is unusable: {error}")
        else:
            self._control.veto("contract", "")
        self._announce()

    def _on_policy_settings(self, message: String) -> None:
        with contextlib.suppress(AirHockeyError, ValueError, TypeError):  # Then it is no game.
            if (game := topics.decode(message.data).get("play") == GAME) != self._in_game:
                self._in_game = game
                self.apply(self.settings, set())

    def _on_fault(self, topic: str, message: String) -> None:
        self._control.veto(topic, message.data)
        self._announce()

    def _on_calibration(self, message: String) -> None:
        self._control.calibrated = bool(message.data) or self.settings.simulated_arm

    def _on_arm(self, request: Received) -> Trigger.Response:
        now, epoch = self.clock.now(), time.time_ns()
        waited = max(epoch - (request.arrived or epoch), 0) / 1e9
        transit = min(max((epoch - (request.sent or epoch)) / 1e9 - waited, 0), _LONGEST_TRANSIT_S)
        try:
            self._arm(now - (waited + transit) * max(self.clock.rate, 1))
        except AirHockeyError as error:
            return Trigger.Response(success=False, message=f"not armed: {error}")
        return Trigger.Response(success=True, message=str(self._announced))

    def _on_stop(self, _: Received) -> Trigger.Response:
        self._control.stop_on_request(f"{topics.STOP} was called", self.clock.now())
        self._announce()
        return Trigger.Response(success=True, message=str(self._announced))

    def _on_last_stop(self, _: Received) -> Trigger.Response:
        seconds = (self.clock.now() - self._control.stopped_at) / max(self.clock.rate, 1)
        arm = "a simulated arm" if self.settings.simulated_arm else "a real arm"
        ago = seconds if math.isfinite(seconds) else None
        message = topics.encode(seconds_ago=ago, node=f"{self.process}, with {arm}")
        return Trigger.Response(success=True, message=message)
