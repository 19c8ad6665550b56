"""The tracker node: any sensor in, one table-frame sample per 20 ms out."""

from __future__ import annotations

import dataclasses
import math
import re
import time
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
from airhockey_policy.ros.table_watch import TableWatch
from airhockey_policy.ros.transport import image_buffer_problem
from airhockey_policy.tracking.bodies import second_body
from airhockey_policy.tracking.tracker import Raw, Tracked, Tracker

if TYPE_CHECKING:
    from airhockey_policy.nodes.policy import PolicyNode

_SILENT_S = 1.0
_LARGE_DELAY_S = 0.1


class TrackerNode(BaseNode[TrackerSettings]):
    """With `policy`, the three nodes share a process, and the topics follow the command."""

    defaults: type[TrackerSettings] = TrackerSettings

    def __init__(self, loop: Loop, policy: PolicyNode | None = None) -> None:
        super().__init__("tracker", self.defaults(), loop)
        self._policy = policy
        settings = self.settings
        calibration = settings.load_calibration()
        # A camera gives the same centre for the same pixels, and reports a lost puck as such.
        repeats = settings.repeat_is_lost and settings.tracker != "camera"
        tracking = dataclasses.replace(settings, repeat_is_lost=repeats)
        self._tracker = Tracker(self.setup, calibration, tracking, settings.seed, self.clock.now())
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
        self._sensor = Sensor(
            self, settings, calibration, self._on_sample, self.setup.table, listen
        )
        self._table = TableWatch(self, self._sensor.tree)
        if settings.tracker == "camera" and (problem := image_buffer_problem()):
            self.get_logger().warning(problem)
        self._search = loop.alarm(self._look_for_the_sensor)
        self._look_for_the_sensor()
        loop.every(1.0, self._log_trouble)
        self._alarm = loop.alarm(self._on_deadline, self.clock)
        if not settings.lockstep:
            self._alarm.set(self._tracker.deadline)

    def apply(self, settings: TrackerSettings, changed: set[str]) -> None:
        self._tracker.faults.settings = settings
        if "seed" in changed:
            self._tracker.faults.rng = np.random.default_rng(settings.seed)

    def status(self) -> Status:
        settings, screen = self.settings, self._tracker.screen
        delay = screen.usual_delay
        values = {
            "visible": self._visible,
            "sensor_rate_hz": f"{1 / max(self._tracker.grid.interval, 1e-4):.1f}",
            "second_body": screen.bodies.other is not None,
            "table_fault": self._table.fault,
            "blackout_ms": settings.blackout_ms,
            "noise_mm": settings.noise_mm,
            **{f"rejected {reason}": count for reason, count in screen.rejected.items()},
        }
        if camera := self._sensor.camera:
            values["frames_lost_percent"] = round(100 * camera.loss.share)
        if not self._calibrated:
            return Status(ERROR, "no calibration: run `airhockey calibrate`", values)
        if problem := self._sensor.problem or self._table.fault:
            return Status(ERROR, problem, values)
        if time.monotonic() - self._heard > _SILENT_S:
            return Status(WARN, f"nothing arrives on {settings.topic}", values)
        if warning := self._warning():
            return Status(WARN, warning, values)
        if abs(delay) > _LARGE_DELAY_S:
            return Status(WARN, f"stamps are {delay:.3f} s old: synchronise the clocks", values)
        cause = f": {miss.value}" if camera and (miss := camera.hidden_because) else ""
        return Status(OK, "puck visible" if self._visible else f"puck hidden{cause}", values)

    def _look_for_the_sensor(self) -> None:
        self._sensor.connect()
        if not self._sensor.kind:
            self._search.set(time.monotonic() + GRAPH_INTERVAL)

    def _warning(self) -> str:
        if other := self._tracker.screen.bodies.other:
            return second_body(self.settings.topic, other)
        return self._sensor.camera.warning if self._sensor.camera else ""

    def _log_trouble(self) -> None:
        """Each kind once, whatever its figures."""
        trouble = self._sensor.problem or self._table.fault or self._warning()
        if trouble and (kind := re.sub(r"[\d.-]", "", trouble)) not in self._logged:
            self._logged.add(kind)
            self.get_logger().warning(trouble)

    def _on_sample(self, raw: Raw, stamp: int) -> None:
        tracker, self._heard, now = self._tracker, time.monotonic(), self.clock.now()
        if self._reading.get_subscription_count():
            self.loop.afterwards.append(partial(self._publish_reading, raw, stamp))
        if self.settings.lockstep:
            self._tick(tracker.step(raw, stamp))
            return
        received = self.now()
        if tick := tracker.take(raw, stamp or received, received, now):
            self._tick(tick)
        self._alarm.set(tracker.deadline)
        self.loop.afterwards.append(tracker.catch_up)

    def _on_deadline(self) -> None:
        if tick := self._tracker.expire(self.clock.now()):
            self._tick(tick)
        self._alarm.set(self._tracker.deadline)

    def _tick(self, tick: Tracked) -> None:
        stamp = self.now() if tick.stamp is None else tick.stamp
        if self._policy:
            self.loop.afterwards.append(lambda: self._publish(tick, stamp))
            self._policy.take_puck(stamp, tick.seen, tick.before)
        else:
            self._publish(tick, stamp)

    def _publish_reading(self, raw: Raw, stamp: int) -> None:
        """The recorder keeps this in place of a message that a reader of the bag may not know."""
        if not self._sensor.camera:
            message = PointStamped()
            message.header.stamp, point = wire.to_stamp(stamp), message.point
            point.x, point.y, point.z = map(float, raw or (0, 0, 0))
            self._reading.publish(message)

    def _publish(self, tick: Tracked, stamp: int) -> None:
        self._puck.publish(cdr.write_puck(stamp, tick.seen, tick.before))
        if self._clean.get_subscription_count():
            self._clean.publish(cdr.write_puck(stamp, tick.clean))
        self._visible = tick.seen is not None
        self.count_output(tick.stamp)
