"""The camera's picture for the live view. It is drawn here, so that the tracker spends nothing."""

from __future__ import annotations

import time
from collections import deque
from itertools import chain
from typing import Any

from geometry_msgs.msg import PoseArray
from rclpy.serialization import deserialize_message
from sensor_msgs.msg import CameraInfo
from std_msgs.msg import String

from airhockey_policy import topics
from airhockey_policy.bringup.node_settings import SensorSettings
from airhockey_policy.common.errors import AirHockeyError
from airhockey_policy.common.settings import known_values, updated
from airhockey_policy.ros import wire
from airhockey_policy.ros.base import BaseNode
from airhockey_policy.ros.loop import Inbox, Received
from airhockey_policy.ros.sensor_types import camera_info_topic, find_source
from airhockey_policy.tools.live_view.view import View
from airhockey_policy.tracking.calibration import load_calibration
from airhockey_policy.tracking.camera.lens import Lens
from airhockey_policy.tracking.camera.view import CameraView

_INTERVAL = 0.1  # s
_SILENT = 1.0  # s
_LONGEST_SIDE = 560  # pixels
_TICKS_KEPT = 50


class CameraWatcher:
    """It subscribes to the images only once somebody looks."""

    def __init__(self, node: BaseNode[Any]) -> None:
        self._node, self._looked, self._shown = node, 0.0, time.monotonic()
        self._images: Inbox | None = None
        self._held: Any = None
        self._latest: dict[str, Any] = {}
        self._ticks: deque[Received] = deque(maxlen=_TICKS_KEPT)

    def look(self, view: View) -> bytes | None:
        """Return a new JPEG, no bytes while the camera gives none, or None if nothing is new."""
        now, tracker = time.monotonic(), view.settings.get("tracker", {})
        if tracker.get("tracker") != "camera" or now - self._looked < _INTERVAL:
            return None
        self._looked = now
        try:
            jpeg = self._next_picture() if self._images else self._connect(tracker)
        except AirHockeyError:  # The tracker meets the same, and its diagnostic names it.
            jpeg = b""
        if jpeg:
            self._shown = now
        return jpeg if jpeg or now - self._shown > _SILENT else None

    def _connect(self, tracker: dict[str, Any]) -> bytes:
        node, settings = (
            self._node,
            updated(SensorSettings(), known_values(SensorSettings, tracker)),
        )
        if source := find_source(node, settings):
            self._settings, self._kind = settings.for_topic(settings.topic), source.kind
            qos = wire.RESENT if source.reliable else wire.SENSOR
            self._images = Inbox(node, source.kind, settings.topic, qos, raw=True)
            self._pucks = Inbox(node, PoseArray, topics.CLEAN_PUCK, wire.RECENT)
            self._facts = {
                "lens": Inbox(node, CameraInfo, camera_info_topic(settings), wire.SENSOR),
                "calibration": Inbox(node, String, topics.CALIBRATION, wire.LATCHED),
            }
        return b""

    def _next_picture(self) -> bytes:
        """An image waits for one turn, until the tracker has said what it found in it."""
        from airhockey_policy.tracking.camera import drawing, images  # They need OpenCV.

        assert self._images is not None
        held, self._held = self._held, self._images.take_all()[-1:]
        self._ticks.extend(self._pucks.take_all())
        for name, inbox in self._facts.items():
            if received := inbox.take():
                self._latest[name] = received.message
        if not held:
            return b""
        message = deserialize_message(held[0].message, self._kind)
        image, stamp = images.decode(message), topics.stamp_of(message)
        small = images.shrunk(image, _LONGEST_SIDE)
        text = self._latest["calibration"].data if "calibration" in self._latest else ""
        if not (calibration := load_calibration(text, "camera")):
            return drawing.jpeg(small)
        lens = Lens.of(self._latest["lens"]) if "lens" in self._latest else None
        table, size = self._node.setup.table, images.size_of(image)
        sketch = drawing.Sketch(small, CameraView(calibration, self._settings, table, size, lens))
        # Where the tracker has mended the stamp, the next tick to arrive is the image's.
        same = (tick for tick in self._ticks if topics.stamp_of(tick.message) == stamp)
        later = (tick for tick in self._ticks if tick.arrived >= held[0].arrived)
        tick = next(chain(same, later), None)
        if puck := tick and topics.puck_position(tick.message):
            sketch.mark(puck)
        return drawing.jpeg(sketch.pixels)
