"""Subscriptions that turn each kind of sensor into positions in its own coordinates."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from rclpy.node import Node
from rclpy.qos import QoSProfile
from rclpy.serialization import deserialize_message
from sensor_msgs.msg import CameraInfo

from airhockey_policy.bringup.node_settings import SensorSettings
from airhockey_policy.common.errors import AirHockeyError
from airhockey_policy.ros import cdr, wire
from airhockey_policy.ros.client import Client
from airhockey_policy.ros.sensor_types import PLAIN, camera_info_topic, find_source
from airhockey_policy.table.geometry import Table
from airhockey_policy.topics import stamp_of
from airhockey_policy.tracking.calibration import Calibration
from airhockey_policy.tracking.camera.lens import Lens
from airhockey_policy.tracking.frames import FramePuck
from airhockey_policy.tracking.poses import BodyReader

if TYPE_CHECKING:
    from airhockey_policy.tracking.camera.feed import CameraFeed
    from airhockey_policy.tracking.camera.images import Pixels

GRAPH_INTERVAL = 0.05
_DISCOVERY_TIME = 6.0
_SETTLING_TIME = 0.1
_MEASURING_TIME = 0.5
_MIN_READINGS = 5
# Called with the position, None if there is no puck to see, and the stamp in nanoseconds.
OnSample = Callable[[Sequence[float] | None, int], None]
# Called with the type, the topic, a callback for serialised messages, and perhaps the QoS.
Listen = Callable[..., None]


class Sensor:
    """`kind` is its message type, once that is known. With `listen`, call `connect` until then."""

    def __init__(
        self,
        node: Node,
        settings: SensorSettings,
        calibration: Calibration | None,
        on_sample: OnSample,
        table: Table,
        listen: Listen | None = None,
    ) -> None:
        self.kind: Any = None
        self.camera: CameraFeed | None = None
        self._info: Any = None
        self._problem, self._frames = "", FramePuck(settings.puck_frame, settings.table_frame)
        self.tree = self._frames.tree
        self._node, self._settings, self._on_sample = node, settings, on_sample
        self._listen = listen or self._subscribe
        if settings.tracker == "camera":
            from airhockey_policy.tracking.camera import feed

            self.camera = feed.CameraFeed(settings.for_topic(settings.topic), calibration, table)
            self._read(CameraInfo, camera_info_topic(settings), self._take_info, wire.SENSOR)
        if listen is None:
            node.create_timer(GRAPH_INTERVAL, self.connect)
        self.connect()

    @property
    def problem(self) -> str:
        """Why the sensor's messages cannot be used, if they cannot."""
        if self.tree.frames and not self._frames.found:
            return f"{self._settings.topic} {self._frames.lack()}"
        return self._problem

    def connect(self) -> None:
        if self.kind:
            return
        try:
            source = find_source(self._node, self._settings)
        except AirHockeyError as error:
            source, self._problem = None, str(error)
        if source is None:
            return
        self.kind, self._problem, topic = source.kind, "", self._settings.topic
        if self.camera:
            qos = wire.RESENT if source.reliable else wire.SENSOR
            self._read(self.kind, topic, self._take_image, qos)
        elif self._settings.tracker == "tf":
            static = f"{topic}_static"
            self._read(self.kind, static, lambda m: self._take_tf(m, True), wire.LATCHED_HISTORY)
            self._read(self.kind, topic, lambda m: self._take_tf(m, False), wire.RECENT)
        elif self.kind.__name__ in PLAIN:
            self._listen(self.kind, topic, self._take)
        else:
            self._bodies = BodyReader(self.kind.__name__, self._settings.puck_body)
            self._read(self.kind, topic, self._take_bodies, wire.BURST)

    def _subscribe(
        self, kind: Any, topic: str, callback: Callable[[bytes], None], qos: QoSProfile = wire.BURST
    ) -> None:
        self._node.create_subscription(kind, topic, callback, qos, raw=True)

    def _read(self, kind: Any, topic: str, take: Callable[[Any], None], qos: QoSProfile) -> None:
        self._listen(kind, topic, lambda data: take(deserialize_message(data, kind)), qos=qos)

    def _take(self, data: bytes) -> None:
        try:
            (stamp, _, point), self._problem = cdr.read_point(data), ""
        except AirHockeyError as error:
            self._problem = f"{self._settings.topic}: {error}"
        else:
            self._on_sample(point, stamp)

    def _take_tf(self, message: Any, static: bool) -> None:
        if reading := self._frames.take(message.transforms, static):
            self._on_sample(reading[1], reading[0])

    def _take_bodies(self, message: Any) -> None:
        try:
            positions, self._problem = self._bodies.read(message), ""
        except AirHockeyError as error:
            positions, self._problem = [], f"{self._settings.topic} {error}"
        for position in positions:
            self._on_sample(position, stamp_of(message))

    def _take_info(self, info: Any) -> None:
        self._info = info

    def _take_image(self, image: Any) -> None:
        from airhockey_policy.tracking.camera.images import decode

        camera = self.camera
        assert camera is not None
        stamp = camera.stamps.mend(stamp_of(image), self._node.get_clock().now().nanoseconds)
        try:
            if self._info is not None:
                camera.lens, self._info = Lens.of(self._info), None
            if camera.lens is None and camera.needs_lens:
                topic = camera_info_topic(self._settings)
                raise AirHockeyError(f"no CameraInfo on {topic}: set camera_info_topic")
            position, self._problem = camera.read(decode(image), stamp), ""
        except AirHockeyError as error:
            position, self._problem = None, str(error)
        self._on_sample(position, stamp)


class StillPuck:
    """Averages a sensor's readings of a puck at rest, for calibration."""

    def __init__(self, client: Client, settings: SensorSettings, table: Table) -> None:
        self._client, self._settings = client, settings
        self._readings: list[Sequence[float] | None] = []
        self.sensor = Sensor(
            client.node, settings, None, lambda raw, _: self._readings.append(raw), table
        )
        if not client.spin(_DISCOVERY_TIME, lambda: self._readings):
            raise AirHockeyError(
                self.sensor.problem
                or f"nothing arrives on {settings.topic}: check --puck-topic, --puck-type and "
                "--tracker, and put the puck on the table"
            )

    def measure(self) -> Sequence[float]:
        self._watch()
        valid = np.array([r for r in self._readings if r and any(r) and np.isfinite(r).all()])
        frozen = len(np.unique(valid, axis=0)) == 1
        if len(valid) < _MIN_READINGS or frozen:
            raise AirHockeyError(self.sensor.problem or "The sensor does not see exactly one puck")
        return [float(value) for value in np.median(valid, axis=0)]

    def photograph(self) -> Pixels:
        self._watch()
        image = self.sensor.camera.image if self.sensor.camera else None
        if image is None or self.sensor.problem or not self._readings:
            raise AirHockeyError(self.sensor.problem or "No image arrives")
        return image

    def _watch(self) -> None:
        self._client.spin(_SETTLING_TIME)
        self._readings.clear()
        self._client.spin(_MEASURING_TIME)
        self._client.spin(_DISCOVERY_TIME, lambda: len(self._readings) >= _MIN_READINGS)
