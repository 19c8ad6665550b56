"""The arm's latest joint state, and its pairing with samples in lockstep."""

from __future__ import annotations

import math
import time
from collections.abc import Callable
from typing import Any

from sensor_msgs.msg import JointState

from airhockey_policy.arm.joint_states import JointReader, JointReading, parse_names
from airhockey_policy.ros import cdr
from airhockey_policy.ros.base import BaseNode
from airhockey_policy.ros.loop import Inbox


class JointInput:
    """Reads the newest joint state when asked, so that a 1 kHz driver wakes nobody.

    `heard` is the steady-clock time at which `latest` arrived. `on_joints` is called after each.
    """

    def __init__(self, node: BaseNode[Any], on_joints: Callable[[], None] = lambda: None) -> None:
        settings = node.settings
        self.reader = JointReader(parse_names(settings.joint_names))
        self.latest: JointReading | None = None
        self.stamp = 0
        self.heard = self._asked = -math.inf
        self._lockstep, self._on_joints = settings.lockstep, on_joints
        self._waiting: tuple[int, Callable[[], None]] | None = None
        self._parser = cdr.JointStateParser()
        self._inbox = Inbox(node, JointState, settings.joint_states_topic, node.input_qos, raw=True)
        if self._lockstep:
            node.loop.listen(self._inbox, lambda data: self._read(data, time.monotonic()))

    def refresh(self) -> None:
        if self._lockstep:
            return
        asked, self._asked = self._asked, time.monotonic()
        if received := self._inbox.take():
            # It came since we last asked, whatever the system clock has done meanwhile.
            age = max(time.time_ns() - received.arrived, 0) / 1e9
            self._read(received.message, max(self._asked - age, asked))

    def when_paired(self, stamp: int, action: Callable[[], None]) -> None:
        """Run `action` on the newest joint state or, in lockstep, once that has `stamp`."""
        self.refresh()
        if self._lockstep and self.stamp < stamp:
            self._waiting = stamp, action
        else:
            self._waiting = None
            action()

    def _read(self, data: bytes, arrival: float) -> None:
        stamp, names, positions, speeds = self._parser.parse(data)
        reading = self.reader.read(names, positions, speeds, stamp / 1e9 or time.monotonic())
        if reading is not None:
            self.latest, self.stamp, self.heard = reading, stamp, arrival
            self._on_joints()
            if self._waiting:
                self.when_paired(*self._waiting)
