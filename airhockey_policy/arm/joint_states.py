"""Reading our joints, by name, from whatever a driver publishes."""

from __future__ import annotations

import math
import operator
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from airhockey_policy.arm.chain import Chain
from airhockey_policy.arm.robot import Robot
from airhockey_policy.common.arrays import Floats
from airhockey_policy.common.errors import AirHockeyError

_PLAUSIBLE_ANGLE = 2 * math.pi + 0.1  # rad
_MANY_TURNS = 1e6  # rad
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


class _Sample(NamedTuple):
    """Of one joint. `step` is from the sample before, `interval` seconds earlier."""

    position: float
    speed: float
    stamp: float
    step: float = math.nan
    interval: float = 0.0


class Consistency:
    """Tells whether successive messages could all be from one arm.

    `doubt` says what makes that unlikely for the latest message. It is no reason to stop, since a
    driver that hiccups can look the same, but it can explain a stop.
    """

    def __init__(self, names: Sequence[str], robot: Robot) -> None:
        self.doubt = ""
        self._names = set(names)
        pairs = zip(names, robot.chain.driven, strict=True)
        self._endless = {name for name, joint in pairs if joint.endless}
        self._fastest = float(robot.chain.speeds.max())
        self._acceleration = float(robot.accelerations.max())
        self._last: dict[str, _Sample] = {}
        self._layout: Sequence[str] = ()

    def conflict(
        self,
        names: Sequence[str],
        positions: Sequence[float],
        speeds: Sequence[float],
        stamp: float,
    ) -> str:
        """Return how this message contradicts the one before, or an empty string."""
        found = self.doubt = ""
        if self._names.issubset(names):
            if self._layout and self._layout != names:
                self.doubt = "two kinds of message have the arm's joints"
            self._layout = names
        for index, (name, position) in enumerate(zip(names, positions, strict=False)):
            if name not in self._names:
                continue
            speed = abs(speeds[index]) if len(speeds) == len(names) else math.nan
            now = _Sample(position, speed if speed < self._fastest else self._fastest, stamp)
            last = self._last.get(name)
            if last is None:
                self._last[name] = now
                continue
            step, interval = (
                position - last.position,
                min(abs(stamp - last.stamp), _LONGEST_INTERVAL),
            )
            if name in self._endless and math.isfinite(step):
                step = math.remainder(step, math.tau)
            impossible = abs(step) > self._reach(last, now, interval) + _SLACK
            if impossible or _is_unlikely(last, step, interval):
                self.doubt = f"{name} is both {last.position:.3f} and {position:.3f} rad"
            if impossible:
                found, step = found or self.doubt, math.nan
            self._last[name] = _Sample(position, now.speed, stamp, step, interval)
        return found

    def _reach(self, last: _Sample, now: _Sample, interval: float) -> float:
        speed = max(now.speed, last.speed)
        if not speed and last.interval and abs(last.step) > 0:  # Mock hardware reports none.
            speed = min(abs(last.step) / last.interval, self._fastest)
        return interval * (2 * speed + self._acceleration * interval)


def _is_unlikely(last: _Sample, step: float, interval: float) -> bool:
    """A joint may stop dead at an obstacle, but does not turn round or double its speed at once."""
    later = interval / last.interval if last.interval and interval < _LONGEST_INTERVAL else 1.0
    expected = last.step * max(later, 1.0)
    return abs(step - expected) > abs(expected) + _SLACK


class JointReader:
    """`problem` says why the latest message was of no use, and is empty after a good one."""

    def __init__(self, names: Sequence[str], chain: Chain) -> None:
        self.names, self._chain = list(names), chain
        self._plausible = [_MANY_TURNS if j.endless else _PLAUSIBLE_ANGLE for j in chain.driven]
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
        if not all(map(operator.lt, map(abs, position), self._plausible)):
            return self._refuse("a position is NaN or not in radians")
        if stamp == self._stamp:
            return self._refuse("their stamp does not advance")
        self.problem, self._stamp = "", stamp
        if len(speeds) == len(names):
            velocity = [speeds[column] for column in self._columns]
            # Mock hardware reports zeros, however it moves.
            if any(velocity) and all(abs(speed) < _PLAUSIBLE_SPEED for speed in velocity):
                self._anchor = stamp, JointReading(np.array(position), np.array(velocity))
                return self._anchor[1]
        return self._differentiate(np.array(position), stamp)

    def _differentiate(self, position: Floats, stamp: float) -> JointReading:
        if self._anchor is None or stamp < self._anchor[0]:
            self._anchor = stamp, JointReading(position, np.zeros_like(position))
        then, earlier = self._anchor
        if stamp - then < _DIFFERENCE_INTERVAL:
            return JointReading(position, earlier.velocity)
        step = position - self._chain.nearest(earlier.position, position)
        self._anchor = stamp, JointReading(position, step / (stamp - then))
        return self._anchor[1]

    def _refuse(self, problem: str) -> JointReading | None:
        self.problem = problem
        return None
