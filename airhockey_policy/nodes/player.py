"""The player node: a bag's sensor and joint states, in real time, for the live nodes."""

from __future__ import annotations

import time
from collections.abc import Iterator
from typing import Any

from geometry_msgs.msg import PointStamped, Pose, PoseArray, PoseStamped
from rclpy.serialization import deserialize_message
from sensor_msgs.msg import CameraInfo, Image, JointState

from airhockey_policy import topics
from airhockey_policy.bringup.node_settings import PlayerSettings
from airhockey_policy.bringup.replay_preset import open_recording, played_puck
from airhockey_policy.message_fields import stamp_of
from airhockey_policy.recording.recording import CAMERA_INFO
from airhockey_policy.recording.timeline import JOINTS
from airhockey_policy.ros import wire
from airhockey_policy.ros.base import OK, BaseNode, Status
from airhockey_policy.ros.loop import Loop

_KINDS = {
    wire.type_name(kind): kind
    for kind in (PoseStamped, PointStamped, PoseArray, Image, CameraInfo, JointState)
}
_POLL, _SETTLING = 0.1, 1.0


class PlayerNode(BaseNode[PlayerSettings]):
    def __init__(self, loop: Loop) -> None:
        super().__init__("player", PlayerSettings(), loop)
        # With this name taken, no mallet node can be in the namespace to obey the policy.
        self.claim("mallet")
        self._recording = recording = open_recording(self.settings)
        # Only our own namespace's topics: never a driver's, whatever the bag calls them.
        outputs = {played_puck(recording): topics.RAW_PUCK, JOINTS: JOINTS}
        outputs |= {CAMERA_INFO: "puck/camera_info"} if CAMERA_INFO in recording.topics else {}
        self._outputs: dict[str, tuple[Any, Any]] = {}
        for role, name in outputs.items():
            kind = _KINDS[recording.bag.topics[recording.topics[role]]]
            sent = PoseStamped if kind is PoseArray else kind
            publisher = self.create_publisher(sent, name, wire.QUEUED)
            self._outputs[recording.topics[role]] = kind, publisher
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
            yield time.monotonic() + _POLL
        by_stamp = self._recording.lockstep
        start, first, shifts = time.monotonic() + _SETTLING, None, dict[str, int]()
        for entry in self._recording.bag.entries(self._outputs):
            kind, publisher = self._outputs[entry.topic]
            with self._recording.blaming(entry.topic):
                message = deserialize_message(entry.data, kind)
            stamp = stamp_of(message)
            moment = stamp if by_stamp else entry.arrived
            first = moment if first is None else first
            yield start + (moment - first) / 1e9
            if stamp:
                shift = shifts.setdefault(entry.topic, self.now() - stamp)
                message.header.stamp = wire.to_stamp(max(stamp + shift, 0))
            publisher.publish(_as_pose(message) if kind is PoseArray else message)
            self._played += 1
        yield time.monotonic() + _SETTLING


def _as_pose(message: PoseArray) -> PoseStamped:
    """A hidden puck becomes a pose of zeros, which the tracker takes as lost."""
    return PoseStamped(header=message.header, pose=message.poses[0] if message.poses else Pose())
