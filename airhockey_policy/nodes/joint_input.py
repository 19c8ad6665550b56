"""A subscription to joint states, and their pairing with samples in lockstep."""

from __future__ import annotations

import time
from collections.abc import Callable
from typing import Any

from sensor_msgs.msg import JointState

from airhockey_policy.arm.joint_states import JointReader, JointReading, parse_names
from airhockey_policy.nodes import wire
from airhockey_policy.nodes.base import BaseNode


class JointInput:
    """Keeps the latest usable joint state, and calls `on_joints` after each."""

    def __init__(self, node: BaseNode[Any], on_joints: Callable[[], None] = lambda: None) -> None:
        settings = node.settings
        self.reader = JointReader(parse_names(settings.joint_names))
        self.latest: JointReading | None = None
        self.stamp = 0
        self._lockstep, self._on_joints = settings.lockstep, on_joints
        self._waiting: tuple[int, Callable[[], None]] | None = None
        node.create_subscription(
            JointState, settings.joint_states_topic, self._read, node.input_qos
        )

    def when_paired(self, stamp: int, action: Callable[[], None]) -> None:
        """Run `action` at once or, in lockstep, when the joint state with `stamp` is here."""
        if self._lockstep and self.stamp < stamp:
            self._waiting = stamp, action
        else:
            self._waiting = None
            action()

    def _read(self, message: JointState) -> None:
        stamp = wire.nanoseconds(message.header.stamp)
        seconds = stamp / 1e9 or time.monotonic()
        reading = self.reader.read(message.name, message.position, message.velocity, seconds)
        if reading is not None:
            self.latest, self.stamp = reading, stamp
            self._on_joints()
            if self._waiting:
                self.when_paired(*self._waiting)
