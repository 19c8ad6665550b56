"""The recorder node: every input and output of a run, into a rosbag2 MCAP bag."""

from __future__ import annotations

import contextlib
import time
from pathlib import Path
from typing import Any

from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import PointStamped, PoseArray
from rcl_interfaces.msg import ParameterEvent
from rclpy.qos import QoSProfile
from sensor_msgs.msg import CameraInfo, JointState
from std_msgs.msg import Float64MultiArray, String
from trajectory_msgs.msg import JointTrajectory

from airhockey_policy import topics
from airhockey_policy.bringup.node_settings import RecorderSettings
from airhockey_policy.common.errors import AirHockeyError
from airhockey_policy.recording.bag_writer import BagWriter, Topic
from airhockey_policy.recording.folders import FREE_MB, dated_folder, disk_problem, free_megabytes
from airhockey_policy.recording.holes import Batch, HoleFinder
from airhockey_policy.recording.timeline import SETTINGS_TOPICS
from airhockey_policy.ros import cdr, wire
from airhockey_policy.ros.base import OK, WARN, BaseNode, Status
from airhockey_policy.ros.loop import Inbox, Loop, Received, take_in_order
from airhockey_policy.ros.sensor_types import PLAIN, camera_info_topic, find_source

_TAKE_INTERVAL = 0.1
_COMMIT_INTERVAL = 0.4
# `ros2 launch` signals every node at once, and the arm's braking belongs in the bag.
_LINGER_TAKES = 4


class RecorderNode(BaseNode[RecorderSettings]):
    def __init__(self, loop: Loop) -> None:
        super().__init__("recorder", RecorderSettings(), loop)
        self._inboxes: dict[str, Inbox] = {}
        folder = Path(self.settings.folder).expanduser() if self.settings.folder else dated_folder()
        self._bag = BagWriter(folder, [])
        self._has_sensor = self.settings.tracker == "camera" and not self.settings.record_images
        self._look_for_the_sensor()
        for wanted in self._wanted():
            self._subscribe(*wanted)
        self._puck = self.resolve_topic_name(topics.PUCK)
        joints = self.resolve_topic_name(self.settings.joint_states_topic)
        self._holes = HoleFinder([self._puck] if self.settings.lockstep else [self._puck, joints])
        self._problem, self._committed = "", time.monotonic()
        loop.every(_TAKE_INTERVAL, self._record)
        self.get_logger().info(f"Recording to {folder}")

    def status(self) -> Status:
        values = {"folder": self._bag.folder, "messages": sum(self._bag.counts.values())}
        values[FREE_MB] = free = free_megabytes(self._bag.folder)
        problem, holes = self._problem or disk_problem(free), self._holes
        if holes.count and not problem:
            problem = f"recording, with holes: {holes.count}. The latest is at {holes.latest[-1]}"
        values |= holes.values
        return Status(WARN if problem else OK, problem or "recording", values)

    def finish(self, signal_number: int | None) -> int:
        for _ in range(_LINGER_TAKES):
            time.sleep(_TAKE_INTERVAL)
            self._record()
        self._committed = 0.0
        self._record()
        self._bag.close()
        return 0

    def _subscribe(self, name: str, kind: Any, qos: QoSProfile) -> None:
        inbox = Inbox(self, kind, name, qos, raw=True)
        channel = inbox.topic
        if name == self.settings.command_topic and not self._commands_are_harmless(channel):
            # `ros2 bag play` would send them to the driver, past every check.
            channel = self.resolve_topic_name(topics.RECORDED_COMMANDS, only_expand=True)
        self._inboxes[channel] = inbox
        self._bag.add_topic(
            Topic(channel, wire.type_name(kind), qos in (wire.LATCHED_HISTORY, wire.CALLS))
        )

    def _look_for_the_sensor(self) -> None:
        settings, source = self.settings, None
        with contextlib.suppress(AirHockeyError):  # The tracker reports it.
            source = None if self._has_sensor else find_source(self, settings)
        if source is None:
            return
        self._has_sensor, stream = True, wire.LOSSLESS if settings.lockstep else wire.BUFFERED
        if settings.tracker == "camera":
            self._subscribe(settings.topic, source.kind, wire.IMAGES)
            self._subscribe(camera_info_topic(settings), CameraInfo, wire.IMAGES)
        elif source.kind.__name__ in PLAIN:
            self._subscribe(settings.topic, source.kind, stream)
        else:
            self._subscribe(topics.READING, PointStamped, stream)

    def _commands_are_harmless(self, topic: str) -> bool:
        own = self.resolve_topic_name(RecorderSettings.command_topic, only_expand=True)
        return self.settings.simulated_arm and topic == own

    def _wanted(self) -> list[tuple[str, Any, QoSProfile]]:
        settings = self.settings
        stream = wire.LOSSLESS if settings.lockstep else wire.BUFFERED
        command = JointTrajectory if settings.controller == "trajectory" else Float64MultiArray
        latched = (topics.CALIBRATION, topics.CONTRACT, topics.MODEL, topics.MALLET_STATE)
        played = topics.ATTACKER, topics.ACTIVITY
        checks = topics.DRIVER_CHECKS, topics.TRACKER_FAULT
        wanted: list[tuple[str, Any, QoSProfile]] = [
            *(
                (name, String, wire.LATCHED_HISTORY)
                for name in (*SETTINGS_TOPICS, *latched, *played, *checks)
            ),
            (settings.joint_states_topic, JointState, stream),
            (topics.PUCK, PoseArray, stream),
            (topics.CLEAN_PUCK, PoseArray, stream),
            (topics.TARGET, PointStamped, stream),
            (settings.command_topic, command, stream),
            (topics.DIAGNOSTICS, DiagnosticArray, wire.BUFFERED),
            (topics.PARAMETER_EVENTS, ParameterEvent, wire.LOSSLESS),
            (topics.STEPS, Float64MultiArray, wire.LOSSLESS),
            (topics.ATTACK_STEPS, Float64MultiArray, wire.LOSSLESS),
            (topics.OPPONENT, PointStamped, stream),
        ]
        # Last, because the simulator takes this subscription as the sign that we are ready.
        return [*wanted, (topics.REFEREE, String, wire.CALLS)]

    def _look_for_holes(self, taken: list[tuple[str, Received]]) -> None:
        sent: dict[str, list[int]] = {}
        for topic, received in taken:
            # In lockstep the nodes may pause for any time, and only the stamps are steady.
            stepped = self.settings.lockstep and topic == self._puck
            moment = cdr.read_puck(received.message)[0] if stepped else received.sent
            sent.setdefault(topic, []).append(moment)
        batches = {
            topic: Batch(sent[topic], inbox.number, len(sent[topic]) >= inbox.depth)
            for topic, inbox in self._inboxes.items()
            if topic in sent
        }
        for hole in self._holes.take(batches, time.monotonic(), time.time_ns()):
            self.get_logger().warning(f"A hole at {hole}")
            self.publish_status()

    def _record(self) -> None:
        self._look_for_the_sensor()
        taken = take_in_order(self._inboxes)
        if self._problem:
            return
        self._look_for_holes(taken)
        try:
            for topic, received in taken:
                self._bag.add(topic, *received)
            if time.monotonic() - self._committed >= _COMMIT_INTERVAL:
                self._committed = time.monotonic()
                self._bag.commit()
        except AirHockeyError as error:
            self._problem = f"{error}. Recording has ended and the bag is kept; control goes on"
            self.get_logger().warning(self._problem)
