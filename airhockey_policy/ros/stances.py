"""The topic `mallet/stance`: a JointState that goes out just before the target with its stamp."""

from __future__ import annotations

from typing import Any

import numpy as np
from sensor_msgs.msg import JointState

from airhockey_policy import topics
from airhockey_policy.arm.swing import Stance
from airhockey_policy.ros import wire
from airhockey_policy.ros.base import BaseNode
from airhockey_policy.ros.loop import Inbox


def stance_message(stamp: int, stance: Stance) -> JointState:
    lists: list[list[float]] = [[] if values is None else values.tolist() for values in stance]
    message = JointState(position=lists[0], effort=lists[1])
    message.header.stamp = wire.to_stamp(stamp)
    return message


class Stances:
    """A target whose stance is lost is followed as any other, which is safe."""

    def __init__(self, node: BaseNode[Any]) -> None:
        self._inbox = Inbox(node, JointState, topics.STANCE, node.input_qos)
        self._latest: JointState | None = None

    def take(self, stamp: int) -> Stance | None:
        """Return that of the target with this stamp."""
        for received in self._inbox.take_all():
            self._latest = received.message
        if self._latest is None or topics.stamp_of(self._latest) != stamp:
            return None
        given = self._latest.position, self._latest.effort
        return Stance(*(np.array(values) if len(values) else None for values in given))
