"""Shots from a user's CSV file."""

from __future__ import annotations

import math
from pathlib import Path

from airhockey_policy.common.errors import AirHockeyError
from airhockey_policy.common.spreadsheet import Layout, each_row
from airhockey_policy.rules.shot import MAX_SPEED, Shot
from airhockey_policy.table.geometry import Table

MAX_SPIN = 90.0
LAUNCHES = Layout(("x", "y", "vx", "vy"), ("spin",))


def read_shots(path: Path, table: Table) -> list[Shot]:
    """Return the rows of a CSV file with `x,y,vx,vy` and optionally `spin`."""
    shots = []
    for row in each_row(path, LAUNCHES):
        cell = row.values
        shot = Shot(cell["x"], cell["y"], cell["vx"], cell["vy"], cell.get("spin", 0.0))
        if problem := _problem(shot, table):
            raise AirHockeyError(f"{path}: line {row.line}: {problem} (table frame, SI units)")
        shots.append(shot)
    return shots


def _problem(shot: Shot, table: Table) -> str:
    sizes = (
        ("x", shot.x, table.rim_x, "m"),
        ("y", shot.y, table.rim_y, "m"),
        ("the speed", math.hypot(shot.vx, shot.vy), MAX_SPEED, "m/s"),
        ("spin", shot.spin, MAX_SPIN, "rad/s"),
    )
    for name, value, limit, unit in sizes:
        if abs(value) > limit + 1e-9:
            return f"{name} is {value:g}, expected at most {limit:g} {unit} in magnitude"
    return ""
