"""The player node: a bag's sensor and joint states, in real time, for the live nodes."""

from __future__ import annotations

import heapq
import time
from collections.abc import Iterator
from operator import itemgetter
from typing import Any

from geometry_msgs.msg import PointStamped, Pose, PoseArray, PoseStamped
from rclpy.serialization import deserialize_message
from sensor_msgs.msg import CameraInfo, CompressedImage, Image, JointState

from airhockey_policy import topics
from airhockey_policy.bringup.node_settings import PlayerSettings
from airhockey_policy.bringup.replay_preset import open_recording
from airhockey_policy.recording.puck import RecordedPuck
from airhockey_policy.recording.recording import CAMERA_INFO
from airhockey_policy.recording.timeline import JOINTS
from airhockey_policy.ros import wire
from airhockey_policy.ros.base import OK, BaseNode, Status
from airhockey_policy.ros.loop import Loop
from airhockey_policy.table.geometry import PERIOD
from airhockey_policy.topics import stamp_of
from airhockey_policy.world import CHALLENGE

_KINDS = {
    wire.type_name(kind): kind
    for kind in (
        PoseStamped,
        PointStamped,
        PoseArray,
        Image,
        CompressedImage,
        CameraInfo,
        JointState,
    )
}
_POLL_S = 0.1
_SETTLING_S = 1.0


class PlayerNode(BaseNode[PlayerSettings]):
    def __init__(self, loop: Loop) -> None:
        super().__init__("player", PlayerSettings(), loop)
        # With this name taken, no mallet node can be in the namespace to obey the policy.
        self.claim("mallet")
        given = "" if self.setup == CHALLENGE else self.settings.setup
        self._recording = recording = open_recording(self.settings, setup=given)
        self._puck = RecordedPuck(recording, images=True)
        # Only our own namespace's topics: never a driver's, whatever the bag calls them.
        outputs = {self._puck.role: topics.RAW_PUCK, JOINTS: JOINTS}
        outputs |= {CAMERA_INFO: "puck/camera_info"} if CAMERA_INFO in recording.topics else {}
        self._kinds: dict[str, Any] = {JOINTS: JointState}
        # What only `RecordedPuck` can read is played as poses.
        self._as_recorded = set(recording.topics) & set(outputs)
        if self._puck.is_indirect:
            self._kinds[self._puck.role] = PoseStamped
            self._as_recorded.discard(self._puck.role)
        self._outputs: dict[str, Any] = {}
        for role, name in outputs.items():
            if role in self._as_recorded:
                self._kinds[role] = _KINDS[recording.bag.topics[recording.topics[role]]]
            sent = PoseStamped if self._kinds[role] is PoseArray else self._kinds[role]
            self._outputs[role] = self.create_publisher(sent, name, wire.QUEUED)
        if JOINTS not in recording.topics:
            self._park_an_arm()
        self._played = 0
        self._script = self._play()
        self._alarm = loop.alarm(self._continue)
        self._alarm.set(0.0)

    def status(self) -> Status:
        return Status(OK, "playing" if self._played else "waiting", {"messages": self._played})

    def finish(self, signal_number: int | None) -> int:
        for warning in self._recording.bag.warnings:
            self.get_logger().warning(warning)
        print(f"Played {self._played} messages from {self.settings.bag}", flush=True)
        return 0

    def _continue(self) -> None:
        when = next(self._script, None)
        self.done = when is None
        self._alarm.set(when or 0.0)

    def _play(self) -> Iterator[float]:
        """Yield the steady-clock times at which to go on."""
        while not (self.hears("tracker", topics.RAW_PUCK) and self.hears("policy", JOINTS)):
            yield time.monotonic() + _POLL_S
        by_stamp = self._recording.lockstep
        start, first, shifts = time.monotonic() + _SETTLING_S, None, dict[str, int]()
        for arrived, role, message in heapq.merge(
            self._recorded(), self._indirect(), key=itemgetter(0)
        ):
            stamp = stamp_of(message)
            moment = stamp if by_stamp else arrived
            first = moment if first is None else first
            yield start + (moment - first) / 1e9
            if stamp:
                shift = shifts.setdefault(role, self.now() - stamp)
                message.header.stamp = wire.to_stamp(max(stamp + shift, 0))
            self._outputs[role].publish(message)
            self._played += 1
        yield time.monotonic() + _SETTLING_S

    def _recorded(self) -> Iterator[tuple[int, str, Any]]:
        recording = self._recording
        roles = {recording.topics[role]: role for role in self._as_recorded}
        for entry in recording.bag.entries(roles):
            role = roles[entry.topic]
            with recording.blaming(entry.topic):
                message = deserialize_message(entry.data, self._kinds[role])
            yield (
                entry.arrived,
                role,
                _as_pose(message) if self._kinds[role] is PoseArray else message,
            )

    def _indirect(self) -> Iterator[tuple[int, str, Any]]:
        for arrived, stamp, position in self._puck.readings() if self._puck.is_indirect else ():
            message = PoseStamped()
            message.header.stamp, point = wire.to_stamp(stamp), message.pose.position
            point.x, point.y, point.z = position or (0.0, 0.0, 0.0)
            yield arrived, self._puck.role, message

    def _park_an_arm(self) -> None:
        """A model needs an arm to look at, so a bag without one gets one that stays at home."""
        setup = self._recording.setup
        joints = JointState(name=setup.robot.chain.names, velocity=[0.0] * len(setup.robot.chain))
        joints.position = setup.kinematics.home.tolist()

        def publish() -> None:
            joints.header.stamp = wire.to_stamp(self.now())
            self._outputs[JOINTS].publish(joints)

        self.loop.every(PERIOD, publish)


def _as_pose(message: PoseArray) -> PoseStamped:
    """A hidden puck becomes a pose of zeros, which the tracker takes as lost."""
    return PoseStamped(header=message.header, pose=message.poses[0] if message.poses else Pose())
