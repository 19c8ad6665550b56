"""Subscriptions that turn each kind of sensor into positions in its own coordinates."""

from __future__ import annotations

import posixpath
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from geometry_msgs.msg import PointStamped, PoseStamped
from rclpy.node import Node
from sensor_msgs.msg import CameraInfo, Image

from airhockey_policy.bringup.node_settings import SensorSettings
from airhockey_policy.errors import AirHockeyError
from airhockey_policy.message_fields import stamp_of
from airhockey_policy.ros import cdr, wire
from airhockey_policy.ros.client import Client
from airhockey_policy.table.geometry import CHALLENGE_TABLE, Table
from airhockey_policy.tracking.calibration import Calibration

_DISCOVERY_TIME, _SETTLING_TIME, _MEASURING_TIME = 6.0, 0.1, 0.5
_MIN_READINGS = 5
# Called with the position, None if there is no puck to see, and the stamp in nanoseconds.
OnSample = Callable[[Sequence[float] | None, int], None]
Listen = Callable[[Any, str, Callable[[bytes], None]], None]


def sensor_type(settings: SensorSettings) -> Any:
    if settings.tracker == "camera":
        return Image
    return PointStamped if settings.puck_type == "point" else PoseStamped


def camera_info_topic(settings: SensorSettings) -> str:
    beside = posixpath.join(posixpath.dirname(settings.puck_topic), "camera_info")
    return settings.camera_info_topic or beside


class Sensor:
    """`problem` says why the sensor's messages cannot be used, if they cannot."""

    def __init__(
        self,
        node: Node,
        settings: SensorSettings,
        calibration: Calibration | None,
        on_sample: OnSample,
        listen: Listen | None = None,
        table: Table = CHALLENGE_TABLE,
    ) -> None:
        self.problem = ""
        self._settings, self._on_sample = settings, on_sample
        if settings.tracker == "camera":
            self._watch_camera(node, calibration, table)
        elif listen:
            listen(sensor_type(settings), settings.puck_topic, self._take)
        else:
            node.create_subscription(
                sensor_type(settings), settings.puck_topic, self._take, wire.SENSOR, raw=True
            )

    def _take(self, data: bytes) -> None:
        stamp, _, point = cdr.read_point(data)
        self._on_sample(point, stamp)

    def _watch_camera(self, node: Node, calibration: Calibration | None, table: Table) -> None:
        # Imported here, so that motion capture needs no OpenCV.
        from airhockey_policy.tracking.camera import PuckFinder
        from airhockey_policy.tracking.images import Lens, decode

        settings, info_topic = self._settings, camera_info_topic(self._settings)
        finder, infos = PuckFinder(settings, calibration, table), list[CameraInfo]()

        def on_info(info: CameraInfo) -> None:
            infos[:] = [info]

        def on_image(image: Image) -> None:
            position, self.problem = None, ""
            try:
                if not infos:
                    raise AirHockeyError(f"no CameraInfo on {info_topic}: set camera_info_topic")
                position = finder.find(decode(image), Lens(infos[0], settings.rectified))
            except AirHockeyError as error:
                self.problem = str(error)
            self._on_sample(position, stamp_of(image))

        node.create_subscription(CameraInfo, info_topic, on_info, wire.SENSOR)
        node.create_subscription(Image, settings.puck_topic, on_image, wire.SENSOR)


class StillPuck:
    """Averages a sensor's readings of a puck at rest, for calibration."""

    def __init__(self, client: Client, settings: SensorSettings) -> None:
        self._client, self._settings = client, settings
        self._readings: list[Sequence[float] | None] = []
        self._sensor = Sensor(
            client.node, settings, None, lambda raw, _: self._readings.append(raw)
        )
        if not client.spin(_DISCOVERY_TIME, lambda: self._readings):
            raise AirHockeyError(
                f"nothing arrives on {settings.puck_topic}: check --puck-topic, --puck-type and "
                "--tracker, and put the puck on the table"
            )

    def measure(self) -> Sequence[float]:
        self._client.spin(_SETTLING_TIME)
        self._readings.clear()
        self._client.spin(_MEASURING_TIME)
        valid = np.array([r for r in self._readings if r and any(r) and np.isfinite(r).all()])
        frozen = self._settings.tracker == "mocap" and len(np.unique(valid, axis=0)) == 1
        if len(valid) < _MIN_READINGS or frozen:
            raise AirHockeyError(self._sensor.problem or "The sensor does not see exactly one puck")
        return [float(value) for value in np.median(valid, axis=0)]
