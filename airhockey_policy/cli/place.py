"""`airhockey place`."""

from __future__ import annotations

import math
from argparse import Namespace
from dataclasses import replace

from airhockey_policy.arm.robot import Robot
from airhockey_policy.cli.options import Parser, drawing_beside, new_setup_file
from airhockey_policy.common.errors import AirHockeyError
from airhockey_policy.common.files import write_atomically
from airhockey_policy.common.settings import describe
from airhockey_policy.world import load_setup
from airhockey_policy.world.writing import setup_file

_AXES = "x", "y", "z"


def register(commands: Parser) -> None:
    parser = commands.command(
        "place", "Find a good mount for a setup's arm, within a minute", _place
    )
    parser.add_setup()
    parser.add_output("the setup file to write; the drawing goes beside it, as .svg")
    for axis in _AXES:
        parser.add_argument(
            f"--{axis}",
            nargs=2,
            metavar=("LOW", "HIGH"),
            help=f"bounds of base_{axis} in metres; give one value twice to fix it",
        )
    parser.add_argument("--yaw", help="base_yaw in radians; by default square to the table")


def _place(options: Namespace) -> None:
    from airhockey_policy.tools.mounting.drawing import drawing
    from airhockey_policy.tools.mounting.search import find_placement

    output, setup = new_setup_file(options, [options.setup]), load_setup(options.setup)
    x, y, z = (_bounds(axis, getattr(options, axis)) for axis in _AXES)
    yaw = None if options.yaw is None else _value("yaw", options.yaw)
    found = find_placement(setup, x, y, z, yaw)
    setup = replace(setup, robot=found.robot).check()
    heading = (
        "From `airhockey place`. Once the arm is bolted down, enter the pose that you measure."
    )
    write_atomically(output, setup_file(setup, heading, {}).encode())
    write_atomically(image := drawing_beside(options), drawing(setup).encode())
    (_, right), (front, left) = setup.kinematics.workspace
    print(
        "The base goes at ({:g}, {:g}, {:g}) m, turned by {:.0f}°.".format(
            *found.robot.base, math.degrees(found.robot.base_yaw)
        )
    )
    print(
        f"The mallet reaches {front + setup.table.half_length:.2f} m out from the end rim, over a "
        f"width of {left - right:.2f} m, and can cross the goal at {found.across:.1f} m/s."
    )
    if math.isfinite(found.clearance):
        print(f"The arm stays {1000 * found.clearance:.0f} mm from the table and any obstacles.")
    print(f"Wrote {output} and {image}. Try it: airhockey evaluate --setup {output}")


def _bounds(axis: str, words: list[str] | None) -> tuple[float, float] | None:
    if words is None:
        return None
    low, high = (_value(axis, word) for word in words)
    if low > high:
        raise AirHockeyError(f"--{axis} is {low:g} {high:g}, expected the lower bound first")
    return low, high


def _value(name: str, word: str) -> float:
    return float(describe(Robot)[f"base_{name}"].convert(f"--{name}", word))
