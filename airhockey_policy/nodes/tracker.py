"""The tracker node: any sensor in, one table-frame sample per 20 ms out."""

from __future__ import annotations

import dataclasses
import math
import re
import time
from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
from geometry_msgs.msg import PointStamped, PoseArray
from std_msgs.msg import String

from airhockey_policy import topics
from airhockey_policy.bringup.node_settings import TrackerSettings
from airhockey_policy.ros import cdr, wire
from airhockey_policy.ros.base import ERROR, OK, WARN, BaseNode, Status
from airhockey_policy.ros.loop import Loop
from airhockey_policy.ros.sensors import GRAPH_INTERVAL, Sensor
from airhockey_policy.ros.transport import image_buffer_problem
from airhockey_policy.table.geometry import Point
from airhockey_policy.tracking.bodies import second_body
from airhockey_policy.tracking.faults import FaultInjector
from airhockey_policy.tracking.grid import Tick, TickGrid
from airhockey_policy.tracking.screening import Screen
from airhockey_policy.tracking.shot_detector import ShotDetector

if TYPE_CHECKING:
    from airhockey_policy.nodes.policy import PolicyNode

_SILENT = 1.0
_LARGE_DELAY = 0.1


class TrackerNode(BaseNode[TrackerSettings]):
    """With `policy`, the three nodes share a process, and the topics follow the command."""

    def __init__(self, loop: Loop, policy: PolicyNode | None = None) -> None:
        super().__init__("tracker", TrackerSettings(), loop)
        self._policy = policy
        settings, table = self.settings, self.setup.table
        calibration = settings.load_calibration()
        # A camera gives the same centre for the same pixels, and reports a lost puck as such.
        repeats = settings.repeat_is_lost and settings.tracker != "camera"
        self._screen = Screen(
            dataclasses.replace(settings, repeat_is_lost=repeats), calibration, table
        )
        self._grid = TickGrid(self.clock.now(), table)
        self._detector = ShotDetector(settings, table)
        self._injector = FaultInjector(settings, np.random.default_rng(settings.seed), table)
        self._heard = -math.inf
        self._visible, self._logged = False, set[str]()
        self._puck = self.create_publisher(PoseArray, topics.PUCK, wire.QUEUED)
        self._clean = self.create_publisher(PoseArray, topics.CLEAN_PUCK, wire.QUEUED)
        self._reading = self.create_publisher(PointStamped, topics.READING, wire.QUEUED)
        self._calibrated = calibration is not None
        latch = self.create_publisher(String, topics.CALIBRATION, wire.LATCHED)
        latch.publish(String(data=calibration.to_json() if calibration else ""))
        # With a depth of 1, a second body that is sent right after the puck would replace it.
        listen = partial(self.listen, qos=None if settings.lockstep else wire.BURST)
        self._sensor = Sensor(self, settings, calibration, self._on_sample, listen, table)
        if settings.tracker == "camera" and (problem := image_buffer_problem()):
            self.get_logger().warning(problem)
        self._search = loop.alarm(self._look_for_the_sensor)
        self._look_for_the_sensor()
        loop.every(1.0, self._log_trouble)
        self._alarm = loop.alarm(self._on_deadline, self.clock)
        if not settings.lockstep:
            self._alarm.set(self._grid.deadline)

    def apply(self, settings: TrackerSettings, changed: set[str]) -> None:
        self._injector.settings = settings
        if "seed" in changed:
            self._injector.rng = np.random.default_rng(settings.seed)

    def status(self) -> Status:
        settings, delay = self.settings, self._screen.usual_delay
        values = {
            "visible": self._visible,
            "sensor_rate_hz": f"{1 / max(self._grid.interval, 1e-4):.1f}",
            "second_body": self._screen.bodies.other is not None,
            "blackout_ms": settings.blackout_ms,
            "noise_mm": settings.noise_mm,
            **{f"rejected {reason}": count for reason, count in self._screen.rejected.items()},
        }
        if camera := self._sensor.camera:
            values["frames_lost_percent"] = round(100 * camera.loss.share)
        if not self._calibrated:
            return Status(ERROR, "no calibration: run `airhockey calibrate`", values)
        if self._sensor.problem:
            return Status(ERROR, self._sensor.problem, values)
        if time.monotonic() - self._heard > _SILENT:
            return Status(WARN, f"nothing arrives on {settings.topic}", values)
        if warning := self._warning():
            return Status(WARN, warning, values)
        if abs(delay) > _LARGE_DELAY:
            return Status(WARN, f"stamps are {delay:.3f} s old: synchronise the clocks", values)
        return Status(OK, "puck visible" if self._visible else "puck hidden", values)

    def _look_for_the_sensor(self) -> None:
        self._sensor.connect()
        if not self._sensor.kind:
            self._search.set(time.monotonic() + GRAPH_INTERVAL)

    def _warning(self) -> str:
        if other := self._screen.bodies.other:
            return second_body(self.settings.topic, other)
        return self._sensor.camera.warning if self._sensor.camera else ""

    def _log_trouble(self) -> None:
        """Each kind once, whatever its figures."""
        trouble = self._sensor.problem or self._warning()
        if trouble and (kind := re.sub(r"[\d.-]", "", trouble)) not in self._logged:
            self._logged.add(kind)
            self.get_logger().warning(trouble)

    def _on_sample(self, raw: Sequence[float] | None, stamp: int) -> None:
        if self.settings.cut_sensor:
            if not self.settings.lockstep:
                return
            raw = None
        self._heard, now = time.monotonic(), self.clock.now()
        if self._reading.get_subscription_count():
            self.loop.afterwards.append(partial(self._publish_reading, raw, stamp))
        if self.settings.lockstep:
            self._tick(Tick(self._screen.locate(raw, stamp / 1e9), stamp))
            return
        received = self.now()
        stamp = stamp or received
        if self._screen.bodies.alone:
            self.loop.afterwards.append(partial(self._screen.is_another_body, raw, stamp / 1e9))
        elif self._screen.is_another_body(raw, stamp / 1e9):
            return
        if self._screen.is_timely(stamp / 1e9, received / 1e9):
            if tick := self._grid.add(self._screen.locate(raw, stamp / 1e9), stamp, now):
                self._tick(tick)
            self._alarm.set(self._grid.deadline)

    def _on_deadline(self) -> None:
        now = self.clock.now()
        if now >= self._grid.deadline:
            self._tick(self._grid.expire(now))
        self._alarm.set(self._grid.deadline)

    def _tick(self, tick: Tick) -> None:
        seen = self._injector.apply(tick.point, self._detector.update(tick.point))
        stamp = self.now() if tick.stamp is None else tick.stamp
        if self._policy:
            self.loop.afterwards.append(lambda: self._publish(tick, stamp, seen))
            self._policy.take_puck(stamp, seen)
        else:
            self._publish(tick, stamp, seen)

    def _publish_reading(self, raw: Sequence[float] | None, stamp: int) -> None:
        """The recorder keeps this in place of a message that a reader of the bag may not know."""
        if not self._sensor.camera:
            message = PointStamped()
            message.header.stamp, point = wire.to_stamp(stamp), message.point
            point.x, point.y, point.z = map(float, raw or (0, 0, 0))
            self._reading.publish(message)

    def _publish(self, tick: Tick, stamp: int, seen: Point | None) -> None:
        self._puck.publish(cdr.write_puck(stamp, seen))
        if self._clean.get_subscription_count():
            self._clean.publish(cdr.write_puck(stamp, tick.point))
        self._visible = seen is not None
        self.count_output(tick.stamp)
