"""Tells the mallet node when `table_frame` has moved."""

from __future__ import annotations

import math
import time

from std_msgs.msg import String

from airhockey_policy import topics
from airhockey_policy.bringup.node_settings import TrackerSettings
from airhockey_policy.ros import wire
from airhockey_policy.ros.base import BaseNode
from airhockey_policy.tracking.frames import FrameTree
from airhockey_policy.tracking.table_motion import LOOK_INTERVAL, TableMotion

_UPDATE_INTERVAL = 0.5  # s


class TableWatch:
    """`fault` is as last published. Its figures follow the table, for whoever puts it back."""

    def __init__(self, node: BaseNode[TrackerSettings], tree: FrameTree) -> None:
        self.fault, self._published = "", -math.inf
        self._latch = node.create_publisher(String, topics.TRACKER_FAULT, wire.LATCHED)
        self._latch.publish(String())
        if node.settings.tracker == "tf" and node.settings.table_frame:
            self._motion = TableMotion(tree, node.settings.table_frame, node.setup.table)
            node.loop.every(LOOK_INTERVAL, self._look)

    def _look(self) -> None:
        self._motion.look()
        now, moved = time.monotonic(), self._motion.moved
        if moved != bool(self.fault) or (moved and now - self._published > _UPDATE_INTERVAL):
            self.fault, self._published = self._motion.fault, now
            self._latch.publish(String(data=self.fault))
