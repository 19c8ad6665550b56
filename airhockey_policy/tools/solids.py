"""The solids that stand for table, puck and mallet, in the table frame. RGB runs from 0 to 255."""

from __future__ import annotations

from typing import Literal, NamedTuple

import numpy as np

from airhockey_policy.arm.collisions import RIM_HEIGHT
from airhockey_policy.arm.robot import GANTRY
from airhockey_policy.policy.belief import CROSSING_BINS
from airhockey_policy.policy.interception import Interception
from airhockey_policy.table.geometry import Point, Table
from airhockey_policy.tools.live_view.view import View
from airhockey_policy.world import Setup

Colour = tuple[int, int, int]
SURFACE = (226, 232, 240)
DARK_SURFACE = (30, 34, 48)
RIM = (100, 116, 139)
PUCK = (185, 28, 28)
HIDDEN_PUCK = (245, 158, 11)
SEEN = (6, 182, 212)
MALLET = (37, 99, 235)
TARGET = (16, 185, 129)
ARM = (255, 120, 40)
OPPONENT = (124, 58, 237)
ROD_WIDTH = 0.024
_RIM_WIDTH = 0.05
_BAR_HEIGHT = 0.2
_RAIL = 0.03


class Shape(NamedTuple):
    """A shape without a centre is not shown."""

    name: str
    kind: Literal["box", "disc"]
    centre: tuple[float, float, float] | None
    size: tuple[float, float, float]
    colour: Colour
    opacity: float = 1.0


def table_shapes(blackout: bool, table: Table) -> list[Shape]:
    """The surface goes dark during a blackout."""
    length, width, z = table.length + 2 * _RIM_WIDTH, table.width, RIM_HEIGHT / 2
    surface = DARK_SURFACE if blackout else SURFACE
    shapes = [Shape("surface", "box", (0, 0, -0.02), (length, width, 0.04), surface)]
    shapes.append(Shape("centre line", "box", (0, 0, 0), (0.006, width, 0.002), RIM))
    end = (_RIM_WIDTH, table.half_width - table.goal_half_width, RIM_HEIGHT)
    for side, y in (("left", 1), ("right", -1)):
        centre = (0, y * (table.half_width + _RIM_WIDTH / 2), z)
        shapes.append(Shape(f"{side} rim", "box", centre, (length, _RIM_WIDTH, RIM_HEIGHT), RIM))
        for name, x in (("near", -1), ("far", 1)):
            place = (
                x * (table.half_length + _RIM_WIDTH / 2),
                y * (table.half_width + table.goal_half_width) / 2,
                z,
            )
            shapes.append(Shape(f"{name} {side} rim", "box", place, end, RIM))
    return shapes


def moving_shapes(view: View) -> list[Shape]:
    mallet = None if view.arm is None else (view.arm[-1, 0], view.arm[-1, 1])
    puck, table = HIDDEN_PUCK if view.blackout else PUCK, view.setup.table
    return [
        *_crossing(view),
        *_rails(view.setup, mallet),
        _disc("puck", view.truth, table.puck_radius, 0.014, puck),
        _disc("seen", view.seen, 1.9 * table.puck_radius, 0.004, SEEN, 0.7),
        _disc("target", view.target, 1.35 * table.mallet_radius, 0.003, TARGET, 0.7),
        _disc("mallet", mallet, table.mallet_radius, 0.045, MALLET),
        _disc("opponent", view.far_mallet, table.mallet_radius, 0.045, OPPONENT),
    ]


def arm_widths(view: View) -> list[float]:
    """Of each stretch of `view.arm`, from the base to the rod."""
    chain = view.setup.robot.chain
    thickest = (
        0.04 if all(joint.sliding for joint in chain.joints) else min(0.02 * len(chain), 0.15)
    )
    return [*np.linspace(thickest, 0.6 * thickest, len(chain) + 1).tolist(), ROD_WIDTH]


def _rails(setup: Setup, mallet: Point | None) -> list[Shape]:
    """A gantry has one on each side, as long as its travel, and a bridge that rides on them."""
    if setup.robot.kind != GANTRY:
        return []
    chain, table = setup.robot.chain, setup.table
    ends = [setup.kinematics.tip(joints) for joints in (chain.low, chain.high)]
    back, front = np.sort(ends, axis=0)[:, 0].clip(-table.half_length - _RIM_WIDTH, 0).tolist()
    side, z = table.half_width + _RIM_WIDTH / 2, setup.robot.base[2]
    shapes = [
        Shape(f"{name} rail", "box", ((back + front) / 2, y, z), (front - back, _RAIL, _RAIL), RIM)
        for name, y in (("left", side), ("right", -side))
    ]
    bridge = None if mallet is None else (mallet[0], 0.0, z)
    return [*shapes, Shape("bridge", "box", bridge, (_RAIL, 2 * side, _RAIL), ARM)]


def _crossing(view: View) -> list[Shape]:
    """During a blackout, a row of bars on the defence line rises where the puck may cross it."""
    shown = view.blackout and len(view.crossing) == CROSSING_BINS
    table = view.setup.table
    edges, line = (
        np.linspace(-table.rim_y, table.rim_y, CROSSING_BINS + 1),
        Interception().on(table),
    )
    chances = np.reshape(view.crossing, (-1, 2)).sum(1) if shown else 0 * edges[1::2]
    width, bars = 2 * (edges[1] - edges[0]), []
    for number, (y, chance) in enumerate(zip(edges[1::2], chances, strict=True)):
        height = _BAR_HEIGHT * round(float(chance / max(chances.max(), 1e-9)), 1)
        centre = (line.crossing_x, float(y), height / 2) if height > 0 else None
        size = (0.02, 0.9 * width, height or _BAR_HEIGHT)
        bars.append(Shape(f"crossing {number}", "box", centre, size, HIDDEN_PUCK))
    return bars


def _disc(
    name: str, at: Point | None, radius: float, height: float, colour: Colour, opacity: float = 1.0
) -> Shape:
    centre = None if at is None else (*at, height / 2)
    return Shape(name, "disc", centre, (2 * radius, 2 * radius, height), colour, opacity)
