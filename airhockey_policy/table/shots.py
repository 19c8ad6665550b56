"""Shots by split name or from a user's CSV file."""

from __future__ import annotations

import math
from pathlib import Path

from airhockey_policy.errors import AirHockeyError, unknown
from airhockey_policy.table.geometry import HALF_LENGTH, HALF_WIDTH, PUCK_RADIUS
from airhockey_policy.table.splits import SPLITS, Shot, generate_split
from airhockey_policy.table.spreadsheet import read_rows

# Any faster and the puck sinks so far into a rim in one physics step that the bounce is unsound.
MAX_SPEED = 10.0
MAX_SPIN = 90.0


def load_shots(source: str) -> list[Shot]:
    """Return a split by name, or the rows of a CSV file with `x,y,vx,vy` and optionally `spin`."""
    if source in SPLITS:
        return generate_split(source)
    path = Path(source).expanduser()
    if not source or not (path.suffix or path.exists()):
        raise unknown("split", source, [*SPLITS, "or a CSV file with the columns x,y,vx,vy"])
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
