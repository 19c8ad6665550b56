"""The search for a base's pose and a posture: at random first, and then around the best."""

from __future__ import annotations

import math
from collections import Counter
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from airhockey_policy.arm.collisions import table_boxes
from airhockey_policy.arm.placement import PlacedArm, poses_at, speeds_along, turn_to_home
from airhockey_policy.arm.robot import GANTRY, Robot
from airhockey_policy.common.arrays import Floats
from airhockey_policy.common.errors import AirHockeyError
from airhockey_policy.world import Setup

Range = tuple[float, float]

_RANDOM_TRIES = 70
_LEADERS = 3
_NEAR_TRIES = 150
_FIRST_STEP = 0.15  # m
_LAST_STEP = 0.02  # m
_POSTURE_STEP = 3.0  # rad for each metre of the step
_GRID = 0.005  # m
_HEIGHTS = -0.4, 0.3  # m
# By default the base is no further from the rim than this share of the arm's length.
_FURTHEST = 0.7
# More than this saves no more shots, or leaves no more room for a base that is a little off.
_AMPLE_SPEED = 1.6  # m/s
_AMPLE_CLEARANCE = 0.03  # m


class Placement(NamedTuple):
    """`across` is the mallet's least top speed across the goal, in m/s. `clearance` is the least
    from the table and the obstacles, in metres."""

    robot: Robot
    across: float
    clearance: float
    merit: float


def find_placement(
    setup: Setup, x: Range | None, y: Range | None, z: Range | None, yaw: float | None
) -> Placement:
    """Search between those bounds. Without a `yaw`, the base is square to the table."""
    pairs = zip((x, y, z), _usual_bounds(setup), strict=True)
    bounds, rng = np.array([given or usual for given, usual in pairs]).T, np.random.default_rng(0)
    found, causes = list[Placement](), Counter[str]()

    def attempt(place: Floats, posture: Floats | None = None) -> None:
        place = (_GRID * np.round(place / _GRID)).round(3).clip(*bounds) + 0.0
        try:
            found.append(_judged(_mounted(setup, place, yaw, posture), setup))
        except AirHockeyError as error:
            causes[str(error).partition(" for this ")[0]] += 1

    attempt(np.array(setup.robot.base))
    for number in range(_RANDOM_TRIES):
        attempt(_random_place(setup, bounds, rng) * (1, number % 3 > 0, 1))
    if not found:
        raise AirHockeyError(
            f"none of {causes.total()} mounts within the bounds works (at one, "
            f"{causes.most_common(1)[0][0]}): widen the bounds, or check striker_length and upright"
        )
    for number, step in enumerate(np.geomspace(_FIRST_STEP, _LAST_STEP, _NEAR_TRIES)):
        found.sort(key=lambda placement: -placement.merit)
        leaders = min(_LEADERS if number < _NEAR_TRIES / 2 else 1, len(found))
        robot = found[number % leaders].robot
        posture = rng.normal(robot.chain.posture, _POSTURE_STEP * step * (number % 2))
        attempt(rng.normal(robot.base, step), posture.clip(robot.chain.low, robot.chain.high))
    return max(found, key=lambda placement: placement.merit)


def _usual_bounds(setup: Setup) -> tuple[Range, Range, Range]:
    robot, table = setup.robot, setup.table
    offsets = [*(joint.offset for joint in robot.chain.joints[1:]), robot.chain.tip_offset]
    furthest = _FURTHEST * (np.linalg.norm(offsets, axis=1).sum() + robot.striker_length)
    back, side = table.half_length + furthest, table.half_width + furthest
    heights = (robot.base_z, robot.base_z) if robot.kind == GANTRY else _HEIGHTS
    return (-back, -table.half_length / 2), (-side, side), heights


def _random_place(setup: Setup, bounds: Floats, rng: np.random.Generator) -> Floats:
    """Beside the table, if the bounds allow that."""
    places = rng.uniform(bounds[0], bounds[1], (20, 3))
    place: Floats = max(places, key=lambda place: not _is_over_table(setup, place))
    return place


def _is_over_table(setup: Setup, place: Floats) -> bool:
    return bool((np.abs(place[:2]) < np.divide(table_boxes(setup.table)[0].size[:2], 2)).all())


def _mounted(setup: Setup, place: Floats, yaw: float | None, posture: Floats | None) -> Robot:
    (x, y, z), robot = place.tolist(), setup.robot
    if robot.kind != GANTRY and _is_over_table(setup, place):
        raise AirHockeyError("the base is over the table")
    if yaw is None:
        quarters = round(math.atan2(-y, setup.table.home[0] - x) / (math.pi / 2))
        yaw = robot.base_yaw if robot.kind == GANTRY else round(quarters * math.pi / 2, 4)
    chain = robot.chain if posture is None else replace(robot.chain, posture=tuple(posture))
    return replace(robot, base_x=x, base_y=y, base_z=z, base_yaw=yaw, chain=chain)


def _judged(robot: Robot, setup: Setup) -> Placement:
    """Return it with its home as its posture, so that the same home is found again."""
    arm, table = PlacedArm(robot, setup.table, setup.obstacles), setup.table
    (low, high), (least, most) = arm.workspace, np.array(table.workspace)
    depth, width = (high - low) / (most - least)
    goal = np.array([(table.home[0], side * table.goal_half_width) for side in (-1, 0, 1)])
    corners = np.array([low, high, (low[0], high[1]), (high[0], low[1])])
    poses = poses_at(arm, np.vstack([goal, corners]))
    speeds = np.array([speeds_along(arm, poses, axis) for axis in (0, 1)])
    across = float(speeds[1, : len(goal)].min())
    clearance = arm.collisions.from_surroundings(poses)
    # Width saves more goals than depth. Strokes need speed in every direction, everywhere.
    merit = depth * width**3 * math.tanh(across / _AMPLE_SPEED)
    merit *= np.tanh(speeds / _AMPLE_SPEED).mean() * min(clearance / _AMPLE_CLEARANCE, 1)
    posture = (arm.home - turn_to_home(arm)).round(3) + 0.0
    robot = replace(robot, chain=replace(robot.chain, posture=tuple(posture.tolist())))
    return Placement(robot, across, clearance, float(merit))
