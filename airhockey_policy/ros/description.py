"""The driver's `robot_description`, and the factory calibration that each node takes from it."""

from __future__ import annotations

import posixpath
import time
from dataclasses import replace
from typing import TypeVar

from rclpy.node import Node
from std_msgs.msg import String

from airhockey_policy.arm.comparison import tip_distance
from airhockey_policy.bringup.node_settings import JointSettings
from airhockey_policy.ros import wire
from airhockey_policy.ros.loop import Inbox
from airhockey_policy.world.description import Description

S = TypeVar("S")
# Both launchers kill a node that has not heeded a signal for 5 s.
_WAIT_S = 4.0
_POLL_S = 0.02
# By topic. Nodes that share a process wait once, and get the same.
_HEARD: dict[str, str] = {}


def description_inbox(node: Node, settings: JointSettings) -> Inbox:
    """Every driver publishes it beside its joint states."""
    space = posixpath.dirname(node.resolve_topic_name(settings.joint_states_topic))
    space = space.removesuffix("/joint_state_broadcaster").rstrip("/")
    return Inbox(node, String, f"{space}/robot_description", wire.LATCHED)


def with_factory_calibration(node: Node, settings: S) -> S:
    """Return a starting node's settings, with a real UR's own figures in their `setup`.

    The node then announces them, so a bag holds them. If the driver comes too late for any node,
    the mallet node refuses to arm.
    """
    if not isinstance(settings, JointSettings):
        return settings
    setup = settings.load_setup()
    simulated = node.resolve_topic_name(JointSettings.joint_states_topic, only_expand=True)
    if (
        setup.driver.kind != "ur"
        or node.resolve_topic_name(settings.joint_states_topic) == simulated
    ):
        return settings
    inbox = description_inbox(node, settings)
    if inbox.topic not in _HEARD:
        _HEARD[inbox.topic] = _wait_for(inbox)
    calibrated = Description(_HEARD[inbox.topic], setup, settings.names()).calibrated()
    if calibrated == setup:
        return settings
    moved = 1000 * tip_distance(setup.kinematics, calibrated.robot.chain)
    node.get_logger().info(f"The UR's factory calibration moves the mallet by {moved:.1f} mm")
    return replace(settings, setup=calibrated.check().to_text())


def _wait_for(inbox: Inbox) -> str:
    deadline = time.monotonic() + _WAIT_S
    while time.monotonic() < deadline:
        if received := inbox.take():
            return str(received.message.data)
        time.sleep(_POLL_S)
    return ""
