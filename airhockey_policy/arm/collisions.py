"""How far an arm's links and its striker are from the table, the obstacles and each other."""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from airhockey_policy.arm.chain import Capsule, Chain, Vector
from airhockey_policy.arm.kinematics import Kinematics
from airhockey_policy.common.arrays import Floats
from airhockey_policy.table.geometry import Table

# Commands keep this far from touching, which leaves room for the servo's error.
MARGIN = 0.008  # m
# The Robot Air Hockey Challenge's table. A deeper or wider cabinet is an obstacle.
SLAB_DEPTH = 0.1  # m
RIM_WIDTH = 0.09  # m
RIM_HEIGHT = 0.03  # m
ROD_RADIUS = 0.015  # m
# Against a box a capsule is a row of balls, this share of its radius apart and a little thicker.
_SPACING = 0.6
_CLOSEST_BALLS = 0.01  # m
# Two capsules may stick out of their links by this much together. Those that are usually no further
# apart belong to neighbours by design, and may overlap by it.
_PLAY = 0.04  # m
# Those that even so touch in this share of all poses are not watched.
_MOSTLY = 1 / 3
_TRIAL_POSES = 48
_TINY = 1e-9


@dataclass(frozen=True)
class Box:
    """In the table frame, and along its axes."""

    centre: Vector
    size: Vector


def table_boxes(table: Table) -> list[Box]:
    """Return the slab, and then its rims."""
    length, width, z = table.length + 2 * RIM_WIDTH, table.width + 2 * RIM_WIDTH, RIM_HEIGHT / 2
    boxes = [Box((0, 0, -SLAB_DEPTH / 2), (length, width, SLAB_DEPTH))]
    for side in (-0.5, 0.5):
        boxes.append(Box((side * (length - RIM_WIDTH), 0, z), (RIM_WIDTH, width, RIM_HEIGHT)))
        boxes.append(Box((0, side * (width - RIM_WIDTH), z), (length, RIM_WIDTH, RIM_HEIGHT)))
    return boxes


def striker_capsules(arm: Kinematics) -> list[Capsule]:
    """The rod, and a ball for the mallet at its end."""
    last, end = len(arm.robot.chain.joints) - 1, tuple(arm.striker[:3].tolist())
    return [
        Capsule("the striker", last, arm.robot.chain.tip_offset, end, ROD_RADIUS),
        Capsule("the mallet", last, end, end, arm.table.mallet_radius),
    ]


class Collisions:
    """Each of k pairs of things that could touch has a clearance: metres, negative inside.

    The striker meets the table by design, and the base stands on an obstacle, so those are no
    pairs. Nor are links that share a joint.

    Attributes:
        levers: (n, k), the most by which a clearance changes for a unit of each joint's travel.
    """

    def __init__(self, arm: Kinematics, obstacles: Sequence[Box]) -> None:
        self._arm, chain, table = arm, arm.robot.chain, table_boxes(arm.table)
        capsules, boxes = [*chain.capsules, *striker_capsules(arm)], [*table, *obstacles]
        self._centres = np.array([box.centre for box in boxes])[..., None]
        self._halves = np.array([box.size for box in boxes])[..., None] / 2
        balls = [ball for capsule in capsules for ball in _balls(capsule)]
        is_link = np.arange(len(balls)) < sum(len(_balls(capsule)) for capsule in chain.capsules)
        moves = np.array([ball.joint >= 0 for ball in balls])
        counts = np.array([*[is_link] * len(table), *[moves] * len(obstacles)])
        self._ball_radii = np.where(counts, [ball.radius for ball in balls], -np.inf)
        self._balls = self._columns(balls)[0]
        pairs = [
            (inner, outer)
            for inner, outer in itertools.permutations(capsules, 2)
            if outer.joint > inner.joint + 1
        ]
        self._watch(pairs)
        trial = np.random.default_rng(0).uniform(chain.low, chain.high, (_TRIAL_POSES, len(chain)))
        gaps = self.clearances(trial)[:, counts.size :]
        play = _PLAY * (np.median(gaps, axis=0) < _PLAY)
        watched = (gaps + play < MARGIN).mean(0) < _MOSTLY
        self._watch(pairs := list(itertools.compress(pairs, watched)))
        self._radii -= play[watched]
        things = ["the table"] * len(table) + [f"obstacle {n + 1}" for n in range(len(obstacles))]
        self._names = [(ball.name, thing) for thing in things for ball in balls]
        self._names += [(outer.name, inner.name) for inner, outer in pairs]
        levers = [_levers(chain, ball, -1) for ball in balls] * len(boxes)
        levers += [_levers(chain, outer, inner.joint) for inner, outer in pairs]
        self.levers: Floats = np.abs(chain.coupling) @ np.array(levers).T

    def clearances(self, joints: Floats) -> Floats:
        """Return (..., k) for joint positions (..., n)."""
        batch, count = joints.shape[:-1], self._balls.shape[1]
        frames = self._arm.pose(joints).links[..., :3, :].swapaxes(-2, -3).reshape(*batch, 3, -1)
        points = frames @ self._moving + self._fixed
        beyond = np.abs(points[..., None, :, :count] - self._centres) - self._halves
        outside = np.sqrt(np.square(np.maximum(beyond, 0)).sum(-2))
        to_boxes = outside + np.minimum(beyond.max(-2), 0) - self._ball_radii
        apart = self._between_axes(points[..., count:].reshape(*batch, 3, 3, -1)) - self._radii
        return np.concatenate([to_boxes.reshape(*batch, -1), apart], -1)

    def from_surroundings(self, joints: Floats) -> float:
        """Return the least clearance of any of these poses from the table and the obstacles."""
        return float(self.clearances(joints)[..., : self._ball_radii.size].min())

    def describe(self, clearances: Floats) -> str:
        """Say in words what is worst among the clearances (..., k)."""
        least = clearances.reshape(-1, len(self._names)).min(0)
        (link, thing), millimetres = self._names[least.argmin()], 1000 * least.min()
        if millimetres < 0:
            return f"{link} is {math.ceil(-millimetres)} mm inside {thing}"
        return f"{link} is only {math.floor(millimetres)} mm from {thing}"

    def _watch(self, pairs: list[tuple[Capsule, Capsule]]) -> None:
        """Every point and direction that is needed is linear in the links' frames."""
        (a, b), (c, d) = (self._columns([pair[side] for pair in pairs]) for side in (0, 1))
        columns = np.hstack([self._balls, b - a, d - c, a - c])
        self._fixed, self._moving = self._arm.base[:3] @ columns[:4], columns[4:]
        self._lengths = [np.square(axis).sum(0) + _TINY for axis in (b - a, d - c)]
        self._radii = np.array([inner.radius + outer.radius for inner, outer in pairs])

    def _columns(self, capsules: Sequence[Capsule]) -> Floats:
        """Return the starts and the ends, each as a column with four rows for each frame."""
        columns = np.zeros((2, len(self._arm.robot.chain.joints) + 1, 4, len(capsules)))
        for number, capsule in enumerate(capsules):
            columns[:, capsule.joint + 1, :, number] = (*capsule.start, 1), (*capsule.end, 1)
        return columns.reshape(2, 4 * columns.shape[1], -1)

    def _between_axes(self, vectors: Floats) -> Floats:
        """Return the distances between segments: along u, along v, and with starts w apart."""
        (uu, vv), (u, v, w) = self._lengths, (vectors[..., k, :] for k in range(3))
        uv, uw, vw = (u * v).sum(-2), (u * w).sum(-2), (v * w).sum(-2)
        s = ((uv * vw - uw * vv) / (uu * vv - uv * uv)).clip(0, 1)
        t = ((uv * s + vw) / vv).clip(0, 1)
        s = ((uv * t - uw) / uu).clip(0, 1)
        gaps: Floats = np.sqrt(np.square(w + s[..., None, :] * u - t[..., None, :] * v).sum(-2))
        return gaps


def _balls(capsule: Capsule) -> list[Capsule]:
    length = math.dist(capsule.start, capsule.end)
    gaps = math.ceil(length / max(_SPACING * capsule.radius, _CLOSEST_BALLS))
    radius = math.hypot(capsule.radius, length / max(2 * gaps, 1))
    centres = map(tuple, np.linspace(capsule.start, capsule.end, gaps + 1).tolist())
    return [Capsule(capsule.name, capsule.joint, centre, centre, radius) for centre in centres]


def _levers(chain: Chain, capsule: Capsule, after: int) -> list[float]:
    """For each joint beyond `after`, the furthest that the capsule's axis can be from it."""
    levers, ends = [0.0] * len(chain.joints), (capsule.start, capsule.end)
    lever, reach = (max(math.hypot(*end[:size]) for end in ends) for size in (2, 3))
    for index in range(capsule.joint, after, -1):
        joint = chain.joints[index]
        levers[index] = 1.0 if joint.sliding else lever
        reach += joint.sliding * abs(joint.ratio) * max(-joint.low, joint.high)
        lever, reach = reach + math.hypot(*joint.offset[:2]), reach + math.hypot(*joint.offset)
    return levers
