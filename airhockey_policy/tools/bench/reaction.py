"""From the launch of a fast shot to the first command that answers it, with a 120 Hz sensor."""

from __future__ import annotations

import math
import time
from typing import Any

import numpy as np
from trajectory_msgs.msg import JointTrajectory

from airhockey_policy.policy.activity import KEEPER
from airhockey_policy.ros import wire
from airhockey_policy.ros.loop import Loop
from airhockey_policy.table.geometry import PERIOD
from airhockey_policy.tools.bench.graph import running
from airhockey_policy.tools.bench.pipelines import Pipeline, Variant
from airhockey_policy.tools.bench.stopwatch import Lab
from airhockey_policy.world import Setup

_SENSOR_HZ = 120
_SPEED = 8.0  # m/s
_IN_THE_GOAL = 0.1  # s
_AT_HOME = 0.3  # s, for which the arm must have stood there before a launch
_MOVED = 1e-4  # rad


class _FastShots(Lab):
    """The puck rests, and is struck at a random moment between two samples."""

    sample_period = 1 / _SENSOR_HZ

    def __init__(self, loop: Loop, pipeline: Pipeline, first_sample: float) -> None:
        super().__init__(loop, pipeline, first_sample)
        self.reactions: list[float] = []
        self._rng = np.random.default_rng(0)
        self._launch = self._home_since = math.inf
        self._side, self._waiting = 1, False

    def _sample(self) -> None:
        now, stamp, table = time.perf_counter(), time.time_ns(), self.pipeline.setup.table
        flown = _SPEED * max(now - self._launch, 0) / table.length
        if (flown - 1) * table.length / _SPEED > _IN_THE_GOAL:
            self._launch, self._side, flown = math.inf, -self._side, 0.0
        if self._launch == math.inf and now - self._home_since > _AT_HOME:
            self._launch, self._waiting = now + self._rng.uniform(0, 5 * PERIOD), True
            self.reactions.append(math.inf)
        point = self._pose.pose.position
        point.x = table.length * (0.4 - min(flown, 0.93))
        point.y = self._side * table.goal_half_width * (2 - 1.4 * min(flown, 1))
        point.z = self._rng.normal(0, 1e-6)
        self._pose.header.stamp = wire.to_stamp(stamp)
        self._sensor.publish(self._pose)

    def _note(self, message: JointTrajectory, now: float) -> None:
        self.answered = self.answered or time.monotonic()
        goal = np.array(message.points[-1].positions)
        if np.abs(goal - self.pipeline.setup.kinematics.home).max() < _MOVED:
            self._home_since = min(self._home_since, now)
            return
        self._home_since = math.inf
        if self._waiting and now > self._launch:
            self.reactions[-1], self._waiting = now - self._launch, False


def measure(ticks: int, setup: Setup) -> dict[str, Any]:
    variants = {"nodes": Variant(model=KEEPER, blackout_ms=0)}
    with running(variants, setup, _FastShots) as (probe, _):
        lab = probe.labs["nodes"]
        assert isinstance(lab, _FastShots)
        probe.wait(ticks)
        count = len(lab.reactions)
        probe.run_until(lambda: len(lab.reactions) > max(count, 1))
    reactions = 1000 * np.sort(lab.reactions[:-1])
    return {
        "sensor_hz": _SENSOR_HZ,
        "speed": _SPEED,
        "shots": len(reactions),
        "median_ms": round(float(reactions[len(reactions) // 2]), 1),
        "max_ms": round(float(reactions[-1]), 1),
        "over_25_ms": int((reactions > 25).sum()),
    }
