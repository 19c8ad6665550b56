"""What stands for the table, the puck and the arm in a picture. It is all in the table frame."""

from __future__ import annotations

import math
from collections.abc import Iterable
from itertools import pairwise
from typing import Literal, NamedTuple

import numpy as np

from airhockey_policy.arm.chain import Vector
from airhockey_policy.arm.collisions import RIM_HEIGHT, RIM_WIDTH, SLAB_DEPTH, striker_capsules
from airhockey_policy.arm.robot import GANTRY
from airhockey_policy.policy.belief import CROSSING_BINS
from airhockey_policy.policy.interception import Interception
from airhockey_policy.table.geometry import Point, Table
from airhockey_policy.tools.live_view.view import View
from airhockey_policy.world import Setup

Colour = tuple[int, int, int]  # RGB, from 0 to 255.
SURFACE = (241, 245, 249)
DARK_SURFACE = (30, 34, 48)
CABINET = (51, 65, 85)
RIM = (148, 163, 184)
GOAL = (15, 23, 42)
OUR_MARKINGS = (147, 185, 240)
THEIR_MARKINGS = (134, 205, 165)
CENTRE_MARKINGS = (232, 160, 165)
ARM = (249, 125, 40)
METAL = (190, 198, 210)
OBSTACLE = (87, 96, 112)
PUCK = (220, 30, 40)
HIDDEN_PUCK = (250, 185, 20)
SEEN = (10, 200, 230)
MALLET = (40, 75, 235)
TARGET = (220, 70, 235)
OPPONENT = (20, 155, 70)
# Lengths, in metres.
_PLATE = 0.002
_LINE_WIDTH = 0.011
_BAR_HEIGHT = 0.2
_RAIL_RADIUS = 0.01
_THIN_LINK = 0.04
_PUCK_HEIGHT = 0.012
_MALLET_HEIGHT = 0.026
_KNOB_HEIGHT = 0.06
_ARC_POINTS = 33


class Shape(NamedTuple):
    """An upright box or cylinder."""

    name: str
    kind: Literal["box", "disc"]
    centre: Vector
    size: Vector
    colour: Colour


class Line(NamedTuple):
    """Paint on the surface."""

    name: str
    points: list[Point]
    width: float
    colour: Colour


class Link(NamedTuple):
    """All that is within `radius` of the line from `start` to `end`."""

    name: str
    start: Vector
    end: Vector
    radius: float
    colour: Colour


def table_shapes(blackout: bool, table: Table) -> list[Shape]:
    """The collision model's slab and rims, with the goals cut out. A blackout darkens it."""
    length, width = table.length + 2 * RIM_WIDTH, table.width + 2 * RIM_WIDTH
    surface = DARK_SURFACE if blackout else SURFACE
    shapes = [
        _box("cabinet", (0, 0), (length, width), -SLAB_DEPTH, -_PLATE, CABINET),
        _box("surface", (0, 0), (table.length, table.width), -_PLATE, 0, surface),
    ]
    ends = {"near": (RIM_WIDTH - length) / 2, "far": (length - RIM_WIDTH) / 2}
    for end, x in ends.items():
        shapes.append(_box(f"{end} goal", (x, 0), (RIM_WIDTH, table.goal_width), -_PLATE, 0, GOAL))
    beside_goal = RIM_WIDTH, table.half_width - table.goal_half_width
    for side, sign in (("left", 1), ("right", -1)):
        y = sign * (width - RIM_WIDTH) / 2
        shapes.append(_box(f"{side} rim", (0, y), (length, RIM_WIDTH), 0, RIM_HEIGHT, RIM))
        for end, x in ends.items():
            place = x, sign * (table.half_width + table.goal_half_width) / 2
            shapes.append(_box(f"{end} {side} rim", place, beside_goal, 0, RIM_HEIGHT, RIM))
    return shapes


def markings(table: Table) -> list[Line]:
    """The centre line and circle, and on each half a line and a crease in its player's colour."""
    y, width = table.half_width, _LINE_WIDTH * table.scale
    crease = min(1.5 * table.goal_half_width, 0.85 * y)
    lines = [
        Line("centre line", [(0, -y), (0, y)], width, CENTRE_MARKINGS),
        Line("centre circle", _arc((0, 0), 0.3 * y), width, CENTRE_MARKINGS),
    ]
    for end, sign, colour in (("near", -1, OUR_MARKINGS), ("far", 1, THEIR_MARKINGS)):
        x = sign * table.half_length
        half_circle = _arc((x, 0), crease, sign * math.pi / 2, math.pi)
        lines.append(Line(f"{end} line", [(0.36 * x, -y), (0.36 * x, y)], width, colour))
        lines.append(Line(f"{end} crease", half_circle, width, colour))
    return lines


def obstacles(setup: Setup) -> list[Shape]:
    return [
        Shape(f"obstacle {number}", "box", box.centre, box.size, OBSTACLE)
        for number, box in enumerate(setup.obstacles, 1)
    ]


def moving_shapes(view: View) -> list[Shape]:
    table, shapes = view.setup.table, _crossing(view)
    if view.truth:
        colour = HIDDEN_PUCK if view.blackout else PUCK
        shapes.append(_disc("puck", view.truth, table.puck_radius, 0, _PUCK_HEIGHT, colour))
    ours = None if view.pose is None else view.pose.tip[:2].tolist()
    for name, at, colour in (("mallet", ours, MALLET), ("opponent", view.far_mallet, OPPONENT)):
        if at:
            radius, height = table.mallet_radius, _MALLET_HEIGHT
            shapes.append(_disc(name, at, radius, 0, height, colour))
            shapes.append(_disc(f"{name} knob", at, radius / 2, height, _KNOB_HEIGHT, colour))
    return shapes


def rings(view: View) -> list[Line]:
    """Around where the policy sees the puck, and where it wants the mallet."""
    table = view.setup.table
    return [
        Line(name, _arc(at, radius), _LINE_WIDTH * table.scale, colour)
        for name, at, radius, colour in (
            ("seen", view.seen, 1.6 * table.puck_radius, SEEN),
            ("target", view.target, 1.35 * table.mallet_radius, TARGET),
        )
        if at
    ]


def arm_links(view: View) -> list[Link]:
    """The capsules that are kept from colliding, and the striker's rod."""
    if view.pose is None:
        return []
    arm, robot = view.setup.kinematics, view.setup.robot
    frames, rod = [*view.pose.links, arm.base], striker_capsules(arm)[0]
    links = []
    for capsule in (*robot.chain.capsules, rod):
        start, end = np.array([(*capsule.start, 1), (*capsule.end, 1)]) @ frames[capsule.joint].T
        bare = capsule is rod or capsule.joint in (-1, rod.joint)
        ends = tuple(start[:3].tolist()), tuple(end[:3].tolist())
        links.append(Link(capsule.name, *ends, capsule.radius, METAL if bare else ARM))
    flange = links[-1].start
    if robot.kind == GANTRY:
        links += _gantry(view.setup, flange)
    elif not robot.chain.capsules:  # A setup from an old recording has no thickness.
        joints = [robot.base, *map(tuple, view.pose.links[:, :3, 3].tolist()), flange]
        links += [Link("a link", start, end, _THIN_LINK, ARM) for start, end in pairwise(joints)]
    return links


def _gantry(setup: Setup, carriage: Vector) -> list[Link]:
    """It has a rail on each side, as long as its travel, and a bridge that rides on them."""
    chain, table, (x, _, z) = setup.robot.chain, setup.table, carriage
    ends = sorted(setup.kinematics.tip(joints)[0] for joints in (chain.low, chain.high))
    back, front = np.clip(ends, -table.half_length - RIM_WIDTH / 2, 0).tolist()
    side = table.half_width + RIM_WIDTH / 2
    links = [
        Link("the bridge", (x, -side, z), (x, side, z), 1.5 * _RAIL_RADIUS, ARM),
        Link("the carriage", carriage, carriage, 3 * _RAIL_RADIUS, ARM),
    ]
    for y in (-side, side):
        links.append(Link("a rail", (back, y, z), (front, y, z), _RAIL_RADIUS, METAL))
        for x in (back, front):
            links.append(Link("a post", (x, y, RIM_HEIGHT), (x, y, z), _RAIL_RADIUS, METAL))
    return links


def _crossing(view: View) -> list[Shape]:
    """During a blackout, a row of bars on the defence line rises where the puck may cross it."""
    if not view.blackout or len(view.crossing) != CROSSING_BINS:
        return []
    table, chances = view.setup.table, np.reshape(view.crossing, (-1, 2)).sum(1)
    edges = np.linspace(-table.rim_y, table.rim_y, CROSSING_BINS + 1).tolist()
    x, size = Interception().on(table).crossing_x, (0.02, 1.8 * (edges[1] - edges[0]))
    heights = _BAR_HEIGHT * table.scale * (chances / max(chances.max(), 1e-9)).round(1)
    return [
        _box(f"crossing {number}", (x, y), size, 0, height, HIDDEN_PUCK)
        for number, (y, height) in enumerate(zip(edges[1::2], heights.tolist(), strict=True))
        if height > 0
    ]


def _box(name: str, at: Point, size: Vector, low: float, high: float, colour: Colour) -> Shape:
    return Shape(name, "box", (*at, (low + high) / 2), (*size, high - low), colour)


def _disc(
    name: str, at: Iterable[float], radius: float, low: float, high: float, colour: Colour
) -> Shape:
    size = 2 * radius, 2 * radius, high - low
    return Shape(name, "disc", (*at, (low + high) / 2), size, colour)


def _arc(centre: Point, radius: float, start: float = 0.0, turn: float = math.tau) -> list[Point]:
    angles = np.linspace(start, start + turn, _ARC_POINTS)
    points = centre + radius * np.stack([np.cos(angles), np.sin(angles)], 1)
    return list(map(tuple, points.round(4).tolist()))
