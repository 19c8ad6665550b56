"""Reading our joints, by name, from whatever a driver publishes."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from airhockey_policy.arm.robot import Robot
from airhockey_policy.common.arrays import Floats
from airhockey_policy.common.errors import AirHockeyError

_PLAUSIBLE_ANGLE = 2 * math.pi + 0.1  # rad
_PLAUSIBLE_SPEED = 100.0  # rad/s
# Differences over less time than this are mostly the jitter of the stamps.
_DIFFERENCE_INTERVAL = 0.008  # s
# One arm's readings differ by no more than its speed explains, plus this many radians.
_SLACK = 0.01
_LONGEST_INTERVAL = 0.1  # s


class JointReading(NamedTuple):
    position: Floats
    velocity: Floats


def parse_names(text: str, count: int) -> list[str]:
    names = [name.strip() for name in text.split(",")]
    if len(names) != count or len(set(names) - {""}) != count:
        raise AirHockeyError(
            f"joint_names is {text!r}, expected {count} different names, base first"
        )
    return names


class Consistency:
    """Tells whether successive messages could all be from one arm."""

    def __init__(self, names: Sequence[str], robot: Robot) -> None:
        self._names = set(names)
        self._fastest = float(robot.chain.speeds.max())
        self._acceleration = float(robot.accelerations.max())
        self._last: dict[str, tuple[float, float, float]] = {}

    def conflict(
        self,
        names: Sequence[str],
        positions: Sequence[float],
        speeds: Sequence[float],
        stamp: float,
    ) -> str:
        """Return how this message contradicts the one before, or an empty string."""
        found = ""
        for index, (name, position) in enumerate(zip(names, positions, strict=False)):
            if name not in self._names:
                continue
            speed = abs(speeds[index]) if len(speeds) == len(names) else math.nan
            now = position, speed if speed < self._fastest else self._fastest, stamp
            earlier, earlier_speed, then = self._last.get(name, now)
            self._last[name], interval = now, min(abs(stamp - then), _LONGEST_INTERVAL)
            reach = interval * (2 * max(now[1], earlier_speed) + self._acceleration * interval)
            if abs(position - earlier) > reach + _SLACK:
                found = found or f"{name} is both {earlier:.3f} and {position:.3f} rad"
        return found


class JointReader:
    """`problem` says why the latest message was of no use, and is empty after a good one."""

    def __init__(self, names: Sequence[str]) -> None:
        self.names = list(names)
        self.problem = "none has arrived"
        self._layout: list[str] = []
        self._columns: list[int] = []
        self._stamp = math.nan
        self._anchor: tuple[float, JointReading] | None = None

    def read(
        self,
        names: Sequence[str],
        positions: Sequence[float],
        speeds: Sequence[float],
        stamp: float,
    ) -> JointReading | None:
        """Return our joints, or None. Missing velocities come from differences over `stamp`."""
        if names != self._layout:
            if missing := [name for name in self.names if name not in names]:
                return self._refuse(f"they lack {missing[0]} and have {', '.join(names):.200}")
            self._layout, self._columns = list(names), [names.index(n) for n in self.names]
        if len(positions) != len(names):
            return self._refuse(f"they have {len(positions)} positions for {len(names)} names")
        position = [positions[column] for column in self._columns]
        if not all(abs(angle) < _PLAUSIBLE_ANGLE for angle in position):
            return self._refuse("a position is NaN or not in radians")
        if stamp == self._stamp:
            return self._refuse("their stamp does not advance")
        self.problem, self._stamp = "", stamp
        if len(speeds) == len(names):
            velocity = [speeds[column] for column in self._columns]
            if all(abs(speed) < _PLAUSIBLE_SPEED for speed in velocity):
                self._anchor = stamp, JointReading(np.array(position), np.array(velocity))
                return self._anchor[1]
        return self._differentiate(np.array(position), stamp)

    def _differentiate(self, position: Floats, stamp: float) -> JointReading:
        if self._anchor is None or stamp < self._anchor[0]:
            self._anchor = stamp, JointReading(position, np.zeros_like(position))
        then, earlier = self._anchor
        if stamp - then < _DIFFERENCE_INTERVAL:
            return JointReading(position, earlier.velocity)
        self._anchor = stamp, JointReading(position, (position - earlier.position) / (stamp - then))
        return self._anchor[1]

    def _refuse(self, problem: str) -> JointReading | None:
        self.problem = problem
        return None
