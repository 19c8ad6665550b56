"""Watching a running system for `airhockey doctor`. It only listens and reads parameters."""

from __future__ import annotations

import time
from collections.abc import Callable, Sequence
from typing import Any

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from geometry_msgs.msg import PointStamped, PoseArray
from rclpy.node import Node
from rclpy.parameter import Parameter
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64MultiArray, String
from trajectory_msgs.msg import JointTrajectory

from airhockey_policy.arm.joint_states import Consistency, JointReader
from airhockey_policy.bringup.node_settings import NODES, OPTIONAL_NODES
from airhockey_policy.common.findings import Finding
from airhockey_policy.common.settings import describe, updated
from airhockey_policy.policy.contract import Contract
from airhockey_policy.ros import wire
from airhockey_policy.ros.client import Client
from airhockey_policy.ros.sensor_types import sensor_type
from airhockey_policy.ros.sensors import Sensor
from airhockey_policy.tools.doctor.seen import Endpoint, NodeStatus, Survey, Topic
from airhockey_policy.tools.doctor.shared_memory import shared_memory_users
from airhockey_policy.topics import (
    CALIBRATION,
    CONTRACT,
    DIAGNOSTICS,
    DRIVER_CHECKS,
    MALLET_STATE,
    PUCK,
    TARGET,
    decode,
    stamp_of,
)
from airhockey_policy.tracking.calibration import parse_calibration

# Fast DDS announces a process every 3 s, and one announcement may go unheard.
_DISCOVERY_TIME = 7.0
_LISTENING_TIME = 2.0
_LISTENER = QoSProfile(depth=20, reliability=ReliabilityPolicy.BEST_EFFORT)


def survey(client: Client) -> Survey:
    node = client.node
    tracker, policy, mallet = (_settings(client, name) for name in ("tracker", "policy", "mallet"))
    # Stamps are compared with the clock that the nodes use.
    simulated = client.get_parameters("tracker", ["use_sim_time"])["use_sim_time"]
    node.set_parameters([Parameter("use_sim_time", value=simulated)])
    kinds = {
        "sensor": (tracker.topic, sensor_type(tracker)),
        "joint states": (mallet.joint_states_topic, JointState),
        "puck": (PUCK, PoseArray),
        "target": (TARGET, PointStamped),
        "command": (
            mallet.command_topic,
            JointTrajectory if mallet.controller == "trajectory" else Float64MultiArray,
        ),
    }
    topics = {
        role: Topic(node.resolve_topic_name(name), wire.type_name(kind))
        for role, (name, kind) in kinds.items()
    }
    result = Survey(tracker, policy, mallet, topics, node.get_namespace())
    latched: dict[str, str] = {}
    awaited = [CALIBRATION, CONTRACT, MALLET_STATE, *[DRIVER_CHECKS] * (not mallet.simulated_arm)]
    for name in awaited:
        node.create_subscription(String, name, _keeping(latched, name), wire.LATCHED)
    client.spin(_DISCOVERY_TIME, lambda: len(latched) == len(awaited) and _all_found(node, topics))
    if latched.get(CALIBRATION):
        result.calibration = parse_calibration(latched[CALIBRATION], tracker.tracker)
    if CONTRACT in latched:
        result.contract = Contract.from_json(latched[CONTRACT])

    reader = JointReader(mallet.names(), mallet.load_setup().robot.chain)
    consistency = Consistency(reader.names, mallet.load_setup().robot)

    def on_joints(m: JointState) -> None:
        result.joints = (
            reader.read(m.name, m.position, m.velocity, time.monotonic()) or result.joints
        )
        conflict = consistency.conflict(m.name, m.position, m.velocity, stamp_of(m) / 1e9)
        if conflict and node.count_publishers(topics["joint states"].name) > 1:
            result.joint_conflict = conflict

    def on_diagnostics(message: DiagnosticArray) -> None:
        for status in message.status:
            namespace, _, name = status.hardware_id.rpartition("/")
            if namespace == node.get_namespace().rstrip("/"):
                values = {pair.key: pair.value for pair in status.values}
                healthy = status.level == DiagnosticStatus.OK
                result.statuses[name] = NodeStatus(healthy, status.message, values)

    def on_sample(raw: Sequence[float] | None, stamp: int) -> None:
        result.puck_readings.append(raw)
        _note(client, topics["sensor"], stamp)

    sensor = Sensor(node, tracker, result.calibration, on_sample, tracker.load_setup().table)
    node.create_subscription(JointState, mallet.joint_states_topic, on_joints, _LISTENER)
    node.create_subscription(DiagnosticArray, DIAGNOSTICS, on_diagnostics, _LISTENER)
    for role, (name, kind) in kinds.items():
        if role not in ("sensor", "command"):
            node.create_subscription(kind, name, _timing(client, topics[role]), _LISTENER)
    client.spin(_LISTENING_TIME)
    ours = {
        name
        for name, space in node.get_node_names_and_namespaces()
        if space == node.get_namespace()
    }

    def complete() -> bool:
        if DRIVER_CHECKS in latched:
            result.driver = [Finding(*f) for f in decode(latched[DRIVER_CHECKS])["findings"]]
        waiting = any(finding.level == "waiting" for finding in result.driver or ())
        heard = ours & {"tracker", "recorder"} <= set(result.statuses)
        return heard and not (waiting or result.lacks_recorder)

    client.spin(_DISCOVERY_TIME, complete)
    result.mallets = node.get_node_names_and_namespaces().count(("mallet", node.get_namespace()))
    result.shared_memory_users = shared_memory_users(node.context.get_domain_id())
    for topic in topics.values():
        topic.publishers = _endpoints(node.get_publishers_info_by_topic(topic.name))
        topic.subscribers = _endpoints(node.get_subscriptions_info_by_topic(topic.name))
    if sensor.kind:
        topics["sensor"].type = wire.type_name(sensor.kind)
    if sensor.camera:
        result.picture, result.sensor_warning = sensor.camera.picture(), sensor.camera.warning
    result.sensor_problem, result.joint_problem = sensor.problem, reader.problem
    result.mallet_state = latched.get(MALLET_STATE, "")
    return result


def _all_found(node: Node, topics: dict[str, Topic]) -> bool:
    """Whether every stream has a publisher, and the command has a controller."""
    streams = [topic.name for role, topic in topics.items() if role != "command"]
    controllers = _endpoints(node.get_subscriptions_info_by_topic(topics["command"].name))
    return bool(controllers) and all(map(node.count_publishers, streams))


def _settings(client: Client, name: str) -> Any:
    return updated(NODES[name](), client.get_parameters(name, list(describe(NODES[name]))))


def _keeping(texts: dict[str, str], name: str) -> Callable[[String], None]:
    return lambda message: texts.update({name: message.data})


def _timing(client: Client, topic: Topic) -> Callable[[Any], None]:
    return lambda message: _note(client, topic, stamp_of(message))


def _note(client: Client, topic: Topic, stamp: int) -> None:
    now = client.node.get_clock().now().nanoseconds
    simulated = client.node.get_parameter("use_sim_time").value
    if now:  # Simulated time is zero until /clock is heard.
        topic.arrivals.append(now / 1e9 if simulated else time.monotonic())
        topic.ages += [(now - stamp) / 1e9] * bool(stamp)


def _endpoints(infos: list[Any]) -> list[Endpoint]:
    return [
        Endpoint(
            wire.node_name(info),
            info.topic_type,
            info.qos_profile.reliability == ReliabilityPolicy.RELIABLE,
            info.qos_profile.durability == DurabilityPolicy.TRANSIENT_LOCAL,
        )
        for info in infos
        if info.node_name not in OPTIONAL_NODES  # Our recorder is no controller.
    ]
