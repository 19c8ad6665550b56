"""Where an arm waits and how far it reaches, from where it stands."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from airhockey_policy.arm.collisions import MARGIN, Box, Collisions
from airhockey_policy.arm.constraints import TILT, TIP_X, TIP_Y, TIP_Z
from airhockey_policy.arm.kinematics import Kinematics, joint_velocity, shrink, tip_velocity
from airhockey_policy.arm.robot import GANTRY, URDF, Robot
from airhockey_policy.common.arrays import Bools, Floats
from airhockey_policy.common.errors import AirHockeyError
from airhockey_policy.table.geometry import Table
from airhockey_policy.table.reach import Reach

_SEEDS = 256
_SEARCH_STEPS = 60
_FINALISTS = 24
_STEPS = 24
_GRID = (12, 15)
_CLOSE = 0.004  # m
_MOST_LEAK = 0.15
# The universal joint above the mallet bends by up to 85 degrees.
_LEAST_DOWNNESS = math.cos(math.radians(85))
# A defender pushes the puck away, so it needs this much room before its home.
_STROKE = 0.1  # m


class PlacedArm(Kinematics):
    """A robot at a table, with what follows from where it stands: its home and its reach."""

    def __init__(self, robot: Robot, table: Table, obstacles: Sequence[Box] = ()) -> None:
        super().__init__(robot, table)
        self.obstacles = obstacles

    @cached_property
    def collisions(self) -> Collisions:
        return Collisions(self, self.obstacles)

    @cached_property
    def home(self) -> Floats:
        """The joint positions at which the arm waits."""
        return find_home(self)

    def home_near(self, joints: Floats) -> Floats:
        """Return `home`, with each endless joint as many turns on as it is in `joints`."""
        return self.robot.chain.nearest(self.home, joints)

    @cached_property
    def workspace(self) -> tuple[Floats, Floats]:
        """The lowest and the highest (x, y) that the mallet is sent to.

        Raises `AirHockeyError` if the arm cannot defend the goal from where it stands.
        """
        return reachable_box(self)

    @cached_property
    def playable(self) -> Reach:
        """Where the arm can play a puck."""
        (back, right), (front, left) = (corner.tolist() for corner in self.workspace)
        return Reach(self.table, (back, right), (front, left))


def find_home(arm: PlacedArm) -> Floats:
    """Try the chain's own posture, turned to face home, and then postures of every kind.

    If none can defend the goal, this returns the nearest, and `reachable_box` says what it lacks.
    """
    chain = arm.robot.chain
    if chain.posture:
        home = arm.reach(arm.home_task[:3], chain.posture + turn_to_home(arm))
        if _defends(arm, home[None])[0]:
            return home
    low, high = np.maximum(chain.low, -math.pi), np.minimum(chain.high, math.pi)
    seeds = np.random.default_rng(0).uniform(low, high, (_SEEDS, len(chain)))
    poses = _walk(arm, np.vstack([home, seeds]) if chain.posture else seeds, None, _SEARCH_STEPS)
    misses = _misses(arm, poses, np.array(arm.table.home))
    order = np.lexsort(
        (-_agility(arm, poses), ~_allowed(arm, poses), misses.round(3), ~_within_limits(arm, poses))
    )
    finalists = poses[order[:_FINALISTS]]
    turns = np.array([not joint.sliding for joint in chain.driven]) * np.round(finalists / math.tau)
    unwound = finalists - math.tau * turns
    finalists = np.where((chain.low < unwound) & (unwound < chain.high), unwound, finalists)
    best: Floats = finalists[_defends(arm, finalists).argmax()]
    return arm.reach(arm.home_task[:3], best) if misses[order[0]] < _CLOSE else best


def reachable_box(arm: PlacedArm) -> tuple[Floats, Floats]:
    """Return the corners of the best box before the goal to all of which the arm can go."""
    _require_defence(arm)
    low, high = map(np.array, arm.table.workspace)
    needed = np.array(list(_needed(arm).values()))
    xs, ys = (
        np.union1d(np.linspace(low[axis], high[axis], _GRID[axis]), needed[:, axis])
        for axis in (0, 1)
    )
    points = np.stack(np.meshgrid(xs, ys, indexing="ij"), axis=-1)
    poses = poses_at(arm, points)
    reached: Bools = (_misses(arm, poses, points) < _CLOSE) & _allowed(arm, poses)
    reached &= _leak(arm, poses) < _MOST_LEAK
    least, most = needed.min(0), needed.max(0)
    before_goal = ((least <= points) & (points <= most)).all(-1)
    if (clearances := arm.collisions.clearances(poses[before_goal])).min() < MARGIN:
        raise _refusal(arm, f"before the goal, {arm.collisions.describe(clearances)}")
    reached |= before_goal
    boxes, middle = [], int(np.abs(ys).argmin())
    for last in np.flatnonzero(xs >= most[0]):
        row = np.asarray(reached[: last + 1].all(0))
        right, left = (int(np.cumprod(side).sum()) for side in (row[middle::-1], row[middle:]))
        corners = np.array([[low[0], ys[middle - right + 1]], [xs[last], ys[middle + left - 1]]])
        if (corners[0] <= least).all() and (corners[1] >= most).all():
            depth, width = corners[1] - corners[0]
            boxes.append((depth * width**3, corners))  # Width saves more goals than depth.
    corners = max(boxes, key=lambda box: box[0])[1]
    return corners[0], corners[1]


def _needed(arm: Kinematics) -> dict[str, tuple[float, float]]:
    table = arm.table
    (rim, _), post, front = table.workspace[0], table.goal_half_width, table.home[0] + _STROKE
    return {
        "the mallet's home": table.home,
        "the left post": (rim, post),
        "the right post": (rim, -post),
        "the space before the left post": (front, post),
        "the space before the right post": (front, -post),
    }


def _require_defence(arm: PlacedArm) -> None:
    for name, place in _needed(arm).items():
        point = np.array(place)
        pose = poses_at(arm, point)
        miss, room = float(_misses(arm, pose, point)), _room(arm, pose)
        if miss >= _CLOSE:
            cause = f"{name} is {1000 * miss:.0f} mm out of reach"
        elif room.min() < 0:
            cause = f"at {name}, {arm.constraints.names[room.argmin()]} is outside its limit"
        elif not _within_limits(arm, pose):
            cause = f"at {name}, the striker does not point down"
        elif not _allowed(arm, pose):
            cause = f"at {name}, {arm.collisions.describe(arm.collisions.clearances(pose))}"
        else:
            continue
        raise _refusal(arm, cause)


def _refusal(arm: Kinematics, cause: str) -> AirHockeyError:
    return AirHockeyError(
        f"{cause} for this {arm.robot.name}: check the base's pose, striker_length and upright, "
        "or let `airhockey place --setup SETUP --output NEW.yaml` find a mount"
    )


def turn_to_home(arm: Kinematics) -> Floats:
    """Return what a preset's posture needs added, to face home and not the base's +x."""
    robot, (x, y) = arm.robot, arm.table.home
    turn = np.zeros(len(robot.chain))
    if robot.kind not in (URDF, GANTRY):
        bearing = math.atan2(y - robot.base_y, x - robot.base_x)
        turn[0] = math.remainder(bearing - robot.base_yaw, math.tau)
    return turn


def poses_at(arm: PlacedArm, points: Floats) -> Floats:
    """Return the joint positions in which the arm comes from home to `points` (..., 2)."""
    return _walk(arm, np.broadcast_to(arm.home, (*points.shape[:-1], len(arm.home))), points)


def speeds_along(arm: Kinematics, joints: Floats, axis: int) -> Floats:
    """Return the mallet's top speed along x or y, in m/s, in each of the poses (k, n)."""
    way, jacobian = np.eye(len(arm.home_task))[axis], arm.linearise(joints)[1]
    velocity = joint_velocity(jacobian, np.broadcast_to(way, (len(joints), len(way))))
    effort = (np.abs(velocity) / arm.robot.chain.speeds).max(-1) + 1e-9
    speeds: Floats = tip_velocity(jacobian, velocity)[:, axis] / effort
    return speeds


def _walk(arm: Kinematics, joints: Floats, points: Floats | None, steps: int = _STEPS) -> Floats:
    """Move in small steps, as the adapter would, to `points` (..., 2) or home."""
    chain, goal = arm.robot.chain, arm.home_task if points is None else arm.task_at(points)
    for _ in range(steps):
        task, jacobian = arm.linearise(joints)
        step = shrink(joint_velocity(jacobian, goal - task), np.full(len(chain), 0.15))
        joints = (joints + step).clip(*chain.ends)
    return joints


def _misses(arm: Kinematics, joints: Floats, points: Floats) -> Floats:
    misses: Floats = np.linalg.norm(arm.linearise(joints)[0] - arm.task_at(points), axis=-1)
    return misses


def _leak(arm: Kinematics, joints: Floats) -> Floats:
    """The share of a step along the table that goes astray. It grows near a singular pose."""
    jacobian, steps = arm.linearise(joints)[1][..., None, :, :], np.eye(len(arm.home_task))[:2]
    errors = tip_velocity(jacobian, joint_velocity(jacobian, steps)) - steps
    leak: Floats = np.linalg.norm(errors, axis=-1).max(-1)
    return leak


def _room(arm: Kinematics, joints: Floats) -> Floats:
    """Inside the limiter's margins. The task's own bounds hold wherever it is reached."""
    limits = arm.constraints
    room = limits.clearances(joints, arm.pose(joints)) - limits.margins
    return np.where(np.isin(limits.names, (TIP_X, TIP_Y, TIP_Z, TILT)), np.inf, room)


def _allowed(arm: PlacedArm, joints: Floats) -> Bools:
    clear = arm.collisions.clearances(joints).min(-1) >= MARGIN
    return np.asarray(clear & _within_limits(arm, joints))


def _within_limits(arm: Kinematics, joints: Floats) -> Bools:
    down = arm.constraints.downness(arm.pose(joints))[..., 0] > _LEAST_DOWNNESS
    allowed: Bools = down & (_room(arm, joints).min(-1) >= 0)
    return allowed


def _defends(arm: PlacedArm, homes: Floats) -> Bools:
    points = np.array(list(_needed(arm).values()))
    poses = _walk(arm, np.repeat(homes[:, None], len(points), axis=1), points)
    return np.asarray(((_misses(arm, poses, points) < _CLOSE) & _allowed(arm, poses)).all(-1))


def _agility(arm: Kinematics, joints: Floats) -> Floats:
    """Favour a posture that is fast across the goal, has room to its limits, and points down."""
    speed = speeds_along(arm, joints, 1)
    down = arm.constraints.downness(arm.pose(joints))[:, 0]
    agility: Floats = speed.clip(0, 2) * _room(arm, joints).min(-1).clip(0, 0.2) * (1 + down)
    return agility
