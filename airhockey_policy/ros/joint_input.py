"""The arm's latest joint state, and its pairing with samples in lockstep."""

from __future__ import annotations

import math
import time
from collections.abc import Callable
from typing import Any

from sensor_msgs.msg import JointState

from airhockey_policy.arm.joint_states import Consistency, JointReader, JointReading
from airhockey_policy.ros import cdr, wire
from airhockey_policy.ros.base import BaseNode
from airhockey_policy.ros.loop import Inbox, Received

_GRAPH_INTERVAL = 0.2
_SECOND = 1_000_000_000


class JointInput:
    """Reads the newest joint state when asked, so that a 1 kHz driver wakes nobody.

    `heard` is when `latest` arrived, on the node's clock. `on_joints` is called after each.
    Where several nodes publish, every message is read: a gripper's must not hide the arm's.
    `conflict` then holds the latest contradiction among them, and when it was heard, and `doubt`
    the same for what is merely unlikely.
    """

    def __init__(self, node: BaseNode[Any], on_joints: Callable[[], None] = lambda: None) -> None:
        settings = node.settings
        self.reader = JointReader(settings.names(), node.setup.robot.chain)
        self._robot, self._clock = node.setup.robot, node.clock
        self.latest: JointReading | None = None
        self.stamp = 0
        self.heard = self._asked = -math.inf
        self._lockstep, self._on_joints = settings.lockstep, on_joints
        self._waiting: tuple[int, Callable[[], None]] | None = None
        self._parser = cdr.JointStateParser()
        self._inbox = Inbox(node, JointState, settings.joint_states_topic, node.input_qos, raw=True)
        self.topic, self.shared = self._inbox.topic, False
        self.conflict = self.doubt = "", -math.inf
        self._consistency = Consistency(self.reader.names, self._robot)
        self._arrived = 0
        if self._lockstep:
            node.loop.listen(self._inbox, lambda data: self._read(data, self._clock.now()))
        else:
            self._backlog = Inbox(node, JointState, settings.joint_states_topic, wire.RECENT, True)
            node.loop.every(_GRAPH_INTERVAL, self._count_publishers)

    def refresh(self) -> None:
        if self._lockstep:
            return
        asked, self._asked = self._asked, self._clock.now()
        if not self.shared and (newest := self._inbox.take()) and not self._take(newest, asked):
            self._count_publishers()
        if self.shared:
            for received in self._backlog.take_all():
                if not 0 <= self._arrived - received.arrived < _SECOND:  # Not read already.
                    self._take(received, asked)

    def look_back(self) -> None:
        """Find a second publisher that is too new to have been counted, in its queued messages."""
        if self._lockstep or self.shared:
            return
        self._count_publishers()
        if self.shared:
            parser, now = cdr.JointStateParser(), self._clock.now()
            for received in self._backlog.take_all():
                stamp, names, positions, speeds = parser.parse(received.message)
                age = self._clock.rate * (time.time_ns() - received.arrived) / 1e9
                seconds = (stamp or received.arrived) / 1e9
                self._compare((names, positions, speeds, seconds), now - max(age, 0))

    def _compare(self, message: tuple[Any, Any, Any, float], arrival: float) -> None:
        if conflict := self._consistency.conflict(*message):
            self.conflict = conflict, arrival
        if self._consistency.doubt:
            self.doubt = self._consistency.doubt, arrival

    def _take(self, received: Received, asked: float) -> bool:
        # It came since we last asked, whatever the system clock has done meanwhile.
        age = self._clock.rate * max(time.time_ns() - received.arrived, 0) / 1e9
        if usable := self._read(received.message, max(self._asked - age, asked)):
            self._arrived = received.arrived
        return usable

    def _count_publishers(self) -> None:
        shared = self._inbox.publishers() > 1
        if shared != self.shared:
            self._consistency = Consistency(self.reader.names, self._robot)
        if self.shared and not shared:
            self._inbox.take()
        self.shared = shared

    def when_paired(self, stamp: int, action: Callable[[], None]) -> None:
        """Run `action` on the newest joint state or, in lockstep, once that has `stamp`."""
        self.refresh()
        if self._lockstep and self.stamp < stamp:
            self._waiting = stamp, action
        else:
            self._waiting = None
            action()

    def _read(self, data: bytes, arrival: float) -> bool:
        stamp, names, positions, speeds = self._parser.parse(data)
        message = names, positions, speeds, stamp / 1e9 or self._clock.now()
        if self.shared:
            self._compare(message, arrival)
        reading = self.reader.read(*message)
        if reading is not None:
            self.latest, self.stamp, self.heard = reading, stamp, arrival
            self._on_joints()
            if self._waiting:
                self.when_paired(*self._waiting)
        return reading is not None
