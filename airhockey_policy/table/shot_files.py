"""Shots from a user's CSV file."""

from __future__ import annotations

import math
from pathlib import Path

from airhockey_policy.errors import AirHockeyError
from airhockey_policy.table.geometry import HALF_LENGTH, HALF_WIDTH, PUCK_RADIUS
from airhockey_policy.table.splits import Shot
from airhockey_policy.table.spreadsheet import read_rows

# Any faster and the puck sinks so far into a rim in one physics step that the bounce is unsound.
MAX_SPEED = 10.0
MAX_SPIN = 90.0


def read_shots(path: Path) -> list[Shot]:
    """Return the rows of a CSV file with `x,y,vx,vy` and optionally `spin`."""
    shots = []
    for row in read_rows(path, ("x", "y", "vx", "vy"), ("spin",)):
        cell = row.values
        shot = Shot(cell["x"], cell["y"], cell["vx"], cell["vy"], cell.get("spin", 0.0))
        if problem := _problem(shot):
            raise AirHockeyError(f"{path}: line {row.line}: {problem} (table frame, SI units)")
        shots.append(shot)
    return shots


def _problem(shot: Shot) -> str:
    sizes = (
        ("x", shot.x, HALF_LENGTH - PUCK_RADIUS, "m"),
        ("y", shot.y, HALF_WIDTH - PUCK_RADIUS, "m"),
        ("the speed", math.hypot(shot.vx, shot.vy), MAX_SPEED, "m/s"),
        ("spin", shot.spin, MAX_SPIN, "rad/s"),
    )
    for name, value, limit, unit in sizes:
        if abs(value) > limit + 1e-9:
            return f"{name} is {value:g}, expected at most {limit:g} {unit} in magnitude"
    return ""
