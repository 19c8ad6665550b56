"""Where the mallet can go, and how soon. Places and velocities are x + iy."""

from __future__ import annotations

import math
from functools import cached_property
from typing import NamedTuple

import numpy as np

from airhockey_policy.arm.joint_states import JointReading
from airhockey_policy.arm.kinematics import joint_velocity
from airhockey_policy.arm.placement import PlacedArm
from airhockey_policy.arm.settings import ArmSettings
from airhockey_policy.arm.swing import Stance
from airhockey_policy.common.arrays import Bools, Complexes, Floats
from airhockey_policy.policy.detour import Detour
from airhockey_policy.policy.planning.course import Course
from airhockey_policy.table.geometry import Point
from airhockey_policy.world import Setup

# Planned moves stay this far inside the workspace.
_RIM_ROOM = 0.006  # m
# A puck is kept clear of now, and after this long.
_LOOK_AHEAD = 0.2  # s
_GOING_ROUND = 0.35  # s
_GAP = 0.02  # m
_GENTLY = 2.0  # m/s²
# Of the joint speed limits. The slowest `speed_scale` winds up at more than this.
_STILL = 0.03


class Order(NamedTuple):
    """What the mallet node is asked for."""

    target: Point
    stance: Stance | None = None


class Mallet:
    """Our mallet on one tick. `gains` are those with which it follows a plain target."""

    def __init__(
        self, setup: Setup, gains: ArmSettings, joints: JointReading, place: Point
    ) -> None:
        self.joints, self.place = joints, complex(*place)
        self._arm, driver = setup.kinematics, setup.driver
        self._speeds = min(gains.speed_fraction, driver.speed_limit) * setup.robot.chain.speeds
        # By so many seconds it trails a target that moves evenly.
        self.lag = (1 + gains.damping) / gains.gain + driver.delay + driver.lag_ms / 1000

    @property
    def stands(self) -> bool:
        """Whether every joint is all but still."""
        return bool(np.abs(self.joints.velocity / self._arm.robot.chain.speeds).max() < _STILL)

    @cached_property
    def _per_metre(self) -> Floats:
        jacobian = self._arm.linearise(self.joints.position)[1]
        ways = np.eye(len(jacobian))[:2]
        return joint_velocity(np.array([jacobian, jacobian]), ways) / self._speeds

    def effort(self, moves: Complexes) -> Floats:
        """Return the seconds that each move takes at full speed, or a velocity's share of that."""
        efforts: Floats = np.abs(xy(moves) @ self._per_metre).max(-1)
        return efforts

    def detours(self, goals: Complexes, puck: complex) -> Floats:
        """Return the seconds that it costs to go round the puck."""
        way = goals - self.place + 1e-9
        along = ((puck - self.place) / way).real
        gap = abs(self.place + along.clip(0, 1) * way - puck)
        return np.where((along > 0) & (gap < self._arm.table.reach + _GAP), _GOING_ROUND, 0.0)

    def towards(self, goal: complex, course: Course) -> Point:
        """Return the goal, or a place from which to go on to it without touching the puck."""
        pucks = [point(course.place), point(course.after(_LOOK_AHEAD)[0])]
        return Detour(self._arm).waypoint(point(self.place), point(goal), pucks)

    def gently(self, target: Point) -> Point:
        """Hold a target back along the table. An arm that brakes hard as it stretches out dips."""
        ahead = max(target[0] - self.place.real, 0.0)
        lead = self.lag * math.sqrt(2 * _GENTLY * ahead)
        return min(target[0], self.place.real + lead), target[1]


def is_inside(arm: PlacedArm, places: Complexes) -> Bools:
    (low, high), here = arm.workspace, xy(places)
    return np.asarray(((low + _RIM_ROOM <= here) & (here <= high - _RIM_ROOM)).all(-1))


def room(arm: PlacedArm, starts: Complexes, lines: Complexes) -> Floats:
    """Return how far the mallet can go along each line: nowhere, if it cannot be at the start."""
    (low, high), here, way = arm.workspace, xy(starts), xy(lines)
    left = np.where(way > 0, high - here, here - low) - _RIM_ROOM
    lengths: Floats = (left / (np.abs(way) + 1e-9)).min(-1) * is_inside(arm, starts)
    return lengths


def xy(places: Complexes) -> Floats:
    return np.stack([places.real, places.imag], -1)


def point(place: complex) -> Point:
    return float(place.real), float(place.imag)
