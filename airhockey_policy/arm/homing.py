"""A slow path from wherever the arm stands to home, near the table and clear of it."""

from __future__ import annotations

import math
from collections.abc import Iterator

import numpy as np

from airhockey_policy.arm import constraints
from airhockey_policy.arm.adapter import Adapter
from airhockey_policy.arm.collisions import MARGIN
from airhockey_policy.arm.kinematics import joint_velocity, shrink, tip_velocity
from airhockey_policy.arm.limiter import Command
from airhockey_policy.arm.placement import PlacedArm, poses_at
from airhockey_policy.arm.settings import ArmSettings, MotionSettings
from airhockey_policy.common.arrays import Floats
from airhockey_policy.common.errors import AirHockeyError
from airhockey_policy.table.geometry import PERIOD

_LIFT = 0.2  # m
# An arm that is folded at home cannot rise there. It comes down further out, and less far.
_LOW_LIFT = 0.08  # m
_FURTHER_OUT = 0.1  # m
# A way home may pass this far below the playing height: the joint above the mallet gives. It may
# start as low as play may end, and then gets no lower.
_SAG = 0.008  # m
_SLACK = 0.0005  # m
# The pace along a path changes by this share of full pace in a tick.
_PACE_STEP = 0.25
# Beyond the rims the mallet hangs free, and must pass this far above its playing height.
_ABOVE_RIMS = 0.06  # m
_FAR_END_GAP = 0.074  # m
_SMOOTHING_TICKS = 10
# The way back to a blocked arm may go this far below the playing height.
_GIVE = 0.003  # m
# Commands get no further from a blocked arm than this, in seconds at the speed limits.
_FURTHEST_BACK = 0.35
# Lost commands put the arm no further back on its path than this.
_REWIND_TICKS = 15
# On the way the mallet gets at most this much further from the table than it starts.
_STRAYING = 0.15  # m
# Capsules are thicker than the links, so an arm may start this deep in them, and get no deeper.
_DEEPEST_START = 0.02  # m
_CARRYING_STEPS = 150
_CARRYING_STEP = 0.05  # rad


def plan_homing(kinematics: PlacedArm, start: Floats, speed: float) -> Floats:
    """Return one pose per tick, with no joint faster than `speed` in rad/s or m/s.

    The table, the obstacles and the arm itself are modelled, but not people or cables.
    """
    low = kinematics.robot.tip_height - kinematics.tip(start)[2]
    sag = min(max(_SAG, low + _SLACK), constraints.HEIGHT_TOLERANCE)
    if problem := _obstacle(kinematics, start[None], sag):
        raise AirHockeyError(f"at the present pose {problem}: jog the arm clear by hand")
    for waypoints in _routes(kinematics, start):
        path = _timed(waypoints, speed)
        whole = np.vstack([start, path])
        if not (problem := _obstacle(kinematics, whole, sag) or _straying(kinematics, whole)):
            return path
    raise AirHockeyError(f"on every way home that was tried, {problem}: jog the arm nearer home")


def plan_way_back(kinematics: PlacedArm, start: Floats, measured: Floats, speed: float) -> Floats:
    """As `plan_homing`, from a command to the measured pose. Empty if that cannot be trusted.

    A sagging arm or a drifting joint must not lead the mallet down, so the way keeps its height.
    """
    nowhere, robot = start[None][:0], kinematics.robot
    if (np.abs(measured - start) > _FURTHEST_BACK * robot.chain.speeds).any():
        return nowhere
    height = kinematics.tip(start)[2]
    floor = min(height, robot.tip_height - _GIVE)
    waypoints, up = np.linspace(start, measured, 9), np.eye(len(kinematics.home_task))[2]
    for _ in range(3):
        task, jacobian = kinematics.linearise(waypoints)
        waypoints += joint_velocity(jacobian, np.maximum(floor - task[:, 2:3], 0) * up)
    path = _timed(waypoints, speed)
    return nowhere if _obstacle(kinematics, path, robot.tip_height - floor + _SLACK) else path


class Homing:
    """Follows a planned path at a pace that may change on the way. Pace 1 is the planned speed."""

    def __init__(self, start: Floats, path: Floats, pace: float) -> None:
        self._poses, self._pace, self._progress = np.vstack([start, path]), pace, 0.0

    @property
    def arrived(self) -> bool:
        return self._progress >= len(self._poses) - 1

    def pause(self) -> None:
        """Go on from rest."""
        self._pace = 0.0

    @property
    def goal(self) -> Floats:
        goal: Floats = self._poses[-1]
        return goal

    def pause_at(self, pose: Floats) -> None:
        """Go on from rest, at the nearest place on the last stretch of the path."""
        ticks = np.arange(len(self._poses))
        near = (self._progress + np.arange(-100 * _REWIND_TICKS, 200) / 100).clip(0, ticks[-1])
        poses = np.stack([np.interp(near, ticks, joint) for joint in self._poses.T], axis=1)
        self._progress, self._pace = float(near[np.square(poses - pose).sum(1).argmin()]), 0.0

    def advance(self, pace: float) -> Floats:
        """Return the pose one tick further on."""
        self._pace += min(max(pace - self._pace, -_PACE_STEP), _PACE_STEP)
        self._progress = min(self._progress + self._pace, len(self._poses) - 1)
        index = math.ceil(self._progress)
        later, earlier = self._poses[index], self._poses[index - 1]
        pose: Floats = later + (index - self._progress) * (earlier - later)
        return pose


def _routes(kinematics: PlacedArm, start: Floats) -> Iterator[Floats]:
    home = kinematics.home_near(start)
    if np.abs(start - home).max() > 0.02 and _in_play(kinematics, start):
        # Each start from a measured pose would add its sag to the last, so undo that first.
        sag = max(kinematics.robot.tip_height - kinematics.pose(start).tip[2], 0.0)
        adapter = Adapter(kinematics, ArmSettings(), MotionSettings(speed_scale=0.3))
        commands = [Command.at_rest(_lifted(kinematics, start, sag)[-1])]
        while len(commands) < 250 and np.abs(commands[-1].position - home).max() > 0.005:
            commands.append(adapter.go_home(commands[-1]))
        yield np.array([start, *(command.position for command in commands), home])
    yield np.array([start, home])
    yield from _routes_from_above(kinematics, start, _lifted(kinematics, home)[::-1])
    places = np.add(kinematics.table.home, np.linspace((_FURTHER_OUT, 0), (0, 0), 10))
    slide = poses_at(kinematics, places) + (home - kinematics.home)
    descent = [*_lifted(kinematics, slide[0], _LOW_LIFT)[::-1], *slide[1:-1], home]
    yield from _routes_from_above(kinematics, start, descent)


def _routes_from_above(
    kinematics: PlacedArm, start: Floats, descent: list[Floats]
) -> Iterator[Floats]:
    yield np.array([start, *descent])
    ascent = _lifted(kinematics, start)
    yield np.array([*ascent, *descent])
    for poses in ([start], ascent):
        yield np.array([*poses, *_carried(kinematics, poses[-1], descent[0]), *descent])
    # Where the posture must change much, the tip swings least while the base stands still.
    for count in range(1, len(start)):
        for inner, outer in ((ascent[-1], descent[0]), (descent[0], ascent[-1])):
            yield np.array([*ascent, np.r_[inner[:count], outer[count:]], *descent])


def _carried(kinematics: PlacedArm, joints: Floats, goal: Floats) -> list[Floats]:
    """Return poses that take the tip straight to the goal's, and the posture towards it too."""
    poses, place = [joints], kinematics.pose(goal).tip
    steps = np.full(len(goal), _CARRYING_STEP)
    for _ in range(_CARRYING_STEPS):
        task, jacobian = (part[:3] for part in kinematics.linearise(poses[-1]))
        posture = shrink(goal - poses[-1], steps)
        way = shrink(place - task, np.full(3, _CARRYING_STEP / 2)) - tip_velocity(jacobian, posture)
        poses.append(poses[-1] + shrink(posture + joint_velocity(jacobian, way), steps))
    return poses


def _in_play(kinematics: PlacedArm, joints: Floats) -> bool:
    return bool(kinematics.constraints.clearances(joints, kinematics.pose(joints)).min() >= 0)


def _lifted(kinematics: PlacedArm, joints: Floats, height: float = _LIFT) -> list[Floats]:
    """Return poses that raise the tip straight up."""
    poses, steps = [joints], 20
    rise = np.eye(len(kinematics.home_task))[2] * height / steps
    for _ in range(steps):
        poses.append(poses[-1] + joint_velocity(kinematics.linearise(poses[-1])[1], rise))
    return poses


def _timed(waypoints: Floats, speed: float) -> Floats:
    """Sample a polyline at constant speed, then average so that starts and corners are gentle."""
    distances = np.r_[0, np.abs(np.diff(waypoints, axis=0)).max(axis=1).cumsum()]
    step, padding = speed * PERIOD, _SMOOTHING_TICKS
    samples = step * np.arange(1 - padding, distances[-1] / step + padding)
    kernel = np.ones(padding) / padding
    joints = [np.convolve(np.interp(samples, distances, q), kernel, "valid") for q in waypoints.T]
    return np.vstack([np.stack(joints, axis=1), waypoints[-1]])


def _obstacle(kinematics: PlacedArm, path: Floats, sag: float) -> str:
    pose, limits = kinematics.pose(path), kinematics.constraints
    room, count = limits.clearances(path, pose), path.shape[1]
    # A joint may start at its very end, as a gantry does that has found its switches.
    low, high = kinematics.robot.chain.ends
    within = (low - _SLACK <= path[0]) & (path[0] <= high + _SLACK)
    sliding = [joint.sliding for joint in kinematics.robot.chain.driven]
    room[:, :count] -= np.where(within & sliding, np.minimum(room[0, :count], 0) - 1e-9, 0)
    clear = dict(zip(limits.names, room.T >= 0, strict=True))
    between_rims = clear.pop(constraints.TIP_X) & clear.pop(constraints.TIP_Y)
    between_rims &= pose.tip[:, 0] < kinematics.table.half_length - _FAR_END_GAP
    height = pose.tip[:, 2] - kinematics.robot.tip_height
    del clear[constraints.TIP_Z]
    if constraints.TILT in clear:
        clear[constraints.TILT] = clear[constraints.TILT] | (height >= _ABOVE_RIMS)
    for name, inside in clear.items():
        if not inside.all():
            return f"{name} is outside its limit"
    depth = np.where(between_rims, -sag, _ABOVE_RIMS) - height
    if depth.max() > 0:
        below = "the table" if between_rims[depth.argmax()] else "a rim"
        return f"the mallet is {math.ceil(1000 * depth.max())} mm too low to clear {below}"
    clearances = kinematics.collisions.clearances(path)
    least = (clearances[0] - _SLACK).clip(-_DEEPEST_START, MARGIN - _SLACK)
    if (clearances < least).any():
        return kinematics.collisions.describe(np.where(clearances < least, clearances, np.inf))
    return ""


def _straying(kinematics: PlacedArm, path: Floats) -> str:
    table, tips = kinematics.table, kinematics.pose(path).tip
    beyond = np.abs(tips[:, :2]) - (table.half_length, table.half_width)
    distances = np.linalg.norm(np.maximum(beyond, 0), axis=1)
    if distances.max() > distances[0] + _STRAYING:
        return f"the mallet would swing {distances.max():.2f} m out from the table"
    return ""
