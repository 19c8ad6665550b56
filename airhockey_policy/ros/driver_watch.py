"""Asking a real arm's driver how it stands, and stopping or slowing the arm on its answers."""

from __future__ import annotations

import contextlib
import math
import os
import posixpath
import time
from collections.abc import Callable
from dataclasses import replace

from action_msgs.msg import GoalStatus, GoalStatusArray
from std_msgs.msg import Bool, Float64, String

from airhockey_policy import topics
from airhockey_policy.arm.control import ArmControl
from airhockey_policy.bringup.node_settings import OPTIONAL_NODES, MalletSettings
from airhockey_policy.common.errors import AirHockeyError
from airhockey_policy.common.findings import Finding
from airhockey_policy.ros import wire
from airhockey_policy.ros.base import BaseNode
from airhockey_policy.ros.description import description_inbox
from airhockey_policy.ros.loop import Inbox
from airhockey_policy.ros.questions import Question, parameters_of
from airhockey_policy.world import driver_checks as checks
from airhockey_policy.world.answers import Answer, Discovery, Unknown
from airhockey_policy.world.description import Description
from airhockey_policy.world.parameters import stored_setup

_IDLE_INTERVAL_S = 0.05
# Less than the time after which a controller that has stopped shows as a following error.
_STATE_INTERVAL_S = 0.1
_PARAMETER_INTERVAL_S = 1.0
_UNDER_WAY = GoalStatus.STATUS_ACCEPTED, GoalStatus.STATUS_EXECUTING, GoalStatus.STATUS_CANCELING
_NO_MESSAGES = Unknown("controller_manager_msgs is not installed here")


class DriverWatch:
    """Nothing here waits, or wakes the node. `announce` is called when the arm may have stopped.

    Call `poll` just after a command is out, when the next is furthest away. Without commands it
    polls by itself. Its findings are latched on a topic, where `airhockey doctor` reads them.
    """

    def __init__(
        self, node: BaseNode[MalletSettings], control: ArmControl, announce: Callable[[], None]
    ) -> None:
        self._node, self._control, self._announce = node, control, announce
        settings = node.settings
        self._commands = node.resolve_topic_name(settings.command_topic)
        self._joint_states = node.resolve_topic_name(settings.joint_states_topic)
        controller = posixpath.dirname(self._commands).rstrip("/")
        space, _, self._name = controller.rpartition("/")
        forward, distribution = settings.controller == "forward", os.getenv("ROS_DISTRO", "")
        self._needs = checks.Needs(
            node.setup.driver, settings.names(), controller, forward, distribution
        )
        manager = f"{space}/controller_manager"
        self._state = self._state_question(f"{manager}/list_controllers")
        self._controller = parameters_of(node, controller, checks.CONTROLLER_PARAMETERS)
        self._manager = parameters_of(node, manager, checks.MANAGER_PARAMETERS)
        self._descriptions = description_inbox(node, settings)
        self._description = Answer[Description](self._descriptions.topic)
        status = f"{controller}/follow_joint_trajectory/_action/status"
        self._goals = Inbox(node, GoalStatusArray, status, wire.LATCHED_HISTORY)
        self._ur = _UniversalRobot(node, space) if node.setup.driver.kind == "ur" else None
        self._publisher = node.create_publisher(String, topics.DRIVER_CHECKS, wire.LATCHED)
        self._discovery, self._facts = Discovery(), checks.Facts()
        self._judged: checks.Facts | None = None
        self._findings: list[Finding] = []
        self._logged: set[Finding] = set()
        self._polled = self._looked = -math.inf
        self._described, self._unread = "", ""
        node.loop.every(_IDLE_INTERVAL_S, self._poll_if_idle)

    @property
    def enforces_limits(self) -> bool:
        """Whether the manager is known to hold commands to the joints' limits."""
        return checks.enforces_limits(self._needs, self._facts)

    def poll(self) -> None:
        self._gather()
        if self._facts != self._judged:
            self._judged = self._facts
            self._act(checks.judge(self._needs, self._facts))

    def before_arming(self) -> None:
        """Raise the reason not to arm, if there is one."""
        self._looked = -math.inf
        self.poll()
        if error := checks.first(self._findings, "error"):
            raise AirHockeyError(error)
        if waiting := checks.first(self._findings, "waiting"):
            raise AirHockeyError(f"{checks.ASKING}, since {waiting}: ask again in a moment")

    def cause(self) -> str:
        """Return what the driver has just said that would explain a stop, and stop nothing."""
        self._gather()
        return checks.first(checks.judge(self._needs, self._facts), "error")

    def _poll_if_idle(self) -> None:
        if time.monotonic() - self._polled >= _IDLE_INTERVAL_S:
            self.poll()

    def _gather(self) -> None:
        now = self._polled = time.monotonic()
        facts = self._facts
        if now - self._looked >= _STATE_INTERVAL_S:
            self._looked, facts = now, self._look(now, facts)
        state = self._state.answer(now) if self._state else _NO_MESSAGES
        if state != facts.state and isinstance(facts.state, str):  # It may have been loaded anew.
            self._controller.forget()
            self._controller.ask(now, 0.0)
        # One message at a time, so that a goal which is over already is seen too.
        if received := self._goals.take():
            statuses = received.message.status_list
            facts = replace(facts, goal=any(goal.status in _UNDER_WAY for goal in statuses))
        if self._ur:
            facts = self._ur.update(now, facts)
        controller, manager = self._controller.answer(now), self._manager.answer(now)
        if state == "" and facts.state != "":
            facts = replace(facts, listening=self._is_listened_to())
        self._facts = replace(facts, state=state, controller=controller, manager=manager)

    def _look(self, now: float, facts: checks.Facts) -> checks.Facts:
        """Do what needs the graph. The parameters that matter cannot change while it plays."""
        node, interval = self._node, math.inf if self._control.commanding else _PARAMETER_INTERVAL_S
        if self._state:
            self._state.ask(now, 0.0)
        self._controller.ask(now, interval)
        self._manager.ask(now, interval)
        return replace(
            facts,
            description=self._read_description(now),
            listening=facts.state != "" or self._is_listened_to(),
            goal=facts.goal and node.count_publishers(self._goals.topic) > 0,
            discovering=self._discovery.under_way(now, node.count_publishers(self._joint_states)),
        )

    def _read_description(self, now: float) -> Description | Unknown:
        """Reading takes longer than a tick, so an arm that moves is stopped first."""
        if (received := self._descriptions.take()) and received.message.data != self._described:
            self._unread = self._described = received.message.data
            self._description.forget()
        if self._unread and not self._control.commanding:
            self._description.take(Description(self._unread, self._node.setup, self._needs.joints))
            self._unread = ""
        exists = bool(self._described or self._node.count_publishers(self._descriptions.topic))
        return self._description.read(now, exists)

    def _is_listened_to(self) -> bool:
        listeners = self._node.get_subscriptions_info_by_topic(self._commands)
        return any(listener.node_name not in OPTIONAL_NODES for listener in listeners)

    def _act(self, findings: list[Finding]) -> None:
        control, errors = self._control, [f for f in findings if f.level == "error"]
        control.cap_speed(checks.speed_cap(self._needs, self._facts))
        if self._unread:
            control.stop(f"{self._descriptions.topic} has changed: was the driver started again?")
        if findings != self._findings:
            halted = any(error.check in checks.HALTS for error in errors)
            control.veto("driver", checks.first(errors, "error"), at_measured=halted)
            self._publisher.publish(String(data=topics.encode(findings=findings)))
            if not self._facts.discovering:
                self._log(findings)
            self._findings = findings
        self._announce()

    def _log(self, findings: list[Finding]) -> None:
        if self._node.count_publishers(self._joint_states):  # Or else there is no driver yet.
            for finding in findings:
                if finding.level == "warning" and finding not in self._logged:
                    self._logged.add(finding)
                    self._node.get_logger().warning(finding.text)

    def _state_question(self, service: str) -> Question[str] | None:
        try:
            from controller_manager_msgs.srv import ListControllers
        except ImportError:
            return None
        return Question(
            self._node,
            ListControllers,
            service,
            ListControllers.Request(),
            lambda reply: next((c.state for c in reply.controller if c.name == self._name), ""),
        )


class _UniversalRobot:
    """Its joint states go on through a pause or a stop, which only these topics show."""

    def __init__(self, node: BaseNode[MalletSettings], space: str) -> None:
        self._node = node
        scaling = f"{space}/speed_scaling_state_broadcaster/speed_scaling"
        program = f"{space}/io_and_status_controller/robot_program_running"
        self._scaling = Inbox(node, Float64, scaling, wire.SENSOR)
        self._program = Inbox(node, Bool, program, wire.LATCHED_HISTORY)
        self._policy = Inbox(node, String, topics.settings_topic("policy"), wire.LATCHED)
        self._share = Answer[float](scaling)

    def update(self, now: float, facts: checks.Facts) -> checks.Facts:
        node, running, same_arm = self._node, facts.program_running, facts.same_arm
        if scaling := self._scaling.take():
            self._share.take(round(max(0.0, scaling.message.data) / 100, 2))  # In percent, or NaN.
        share = self._share.read(now, bool(scaling or node.count_publishers(self._scaling.topic)))
        if program := self._program.take():
            running = program.message.data
        elif not running:
            running = not node.count_publishers(self._program.topic)
        if settings := self._policy.take():
            with contextlib.suppress(AirHockeyError, ValueError, TypeError):  # Not our policy's.
                chain = stored_setup(topics.decode(settings.message.data)).robot.chain
                same_arm = chain == node.setup.robot.chain
        return replace(facts, speed_share=share, program_running=running, same_arm=same_arm)
