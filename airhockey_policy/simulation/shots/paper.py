"""The paper's six shot lists, regenerated from their seeds."""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from airhockey_policy.common.arrays import Floats
from airhockey_policy.rules.shot import Shot
from airhockey_policy.table.geometry import CHALLENGE_TABLE, Table


class Split(NamedTuple):
    seed: int
    alias_families: int
    support_shots: tuple[int, int, int, int]


SPLITS = {
    "calibration": Split(1303, 90, (14, 4, 4, 14)),
    "train": Split(2303, 360, (80, 10, 10, 80)),
    "validation": Split(3303, 90, (20, 2, 3, 20)),
    "test": Split(4303, 90, (20, 3, 2, 20)),
    "principal": Split(5303, 90, (20, 2, 3, 20)),
    "noise": Split(930306, 90, (20, 2, 3, 20)),
}

_Range = tuple[float, float]
# The paper's "left" is y < 0.
_LEFT = (-0.36, -0.16)
_RIGHT = (0.16, 0.36)
_LEFT_POST = (-0.095, -0.088)
_CENTRE = (-0.02, 0.02)
_RIGHT_POST = (0.088, 0.095)
_SUPPORT_GROUPS = {
    "left_to_post": (_LEFT, _LEFT_POST),
    "left_to_centre": (_LEFT, _CENTRE),
    "right_to_centre": (_RIGHT, _CENTRE),
    "right_to_post": (_RIGHT, _RIGHT_POST),
}
_MEETING_TIME = 0.1
_ARRIVAL_X = -0.65


def generate_split(name: str, table: Table) -> list[Shot]:
    """Return the shots of one of `SPLITS`, in the paper's order, stretched to aim at this goal."""
    split = SPLITS[name]
    rng = np.random.default_rng(split.seed)
    shots = []
    for index, row in enumerate(_latin_hypercube(rng, split.alias_families)):
        shots += _alias_family(row, f"alias_{index:04d}")
    for (group, ranges), count in zip(_SUPPORT_GROUPS.items(), split.support_shots, strict=True):
        for index, row in enumerate(_latin_hypercube(rng, count)):
            shots.append(Shot(*_support_launch(row, *ranges), 0.0, group, f"{group}_{index:04d}"))
    along, across = CHALLENGE_TABLE.stretch(table)
    across = min(across, table.goal_width / CHALLENGE_TABLE.goal_width)
    return [
        replace(s, x=along * s.x, y=across * s.y, vx=along * s.vx, vy=across * s.vy)
        for s in (shots[index] for index in rng.permutation(len(shots)))
    ]


def _latin_hypercube(rng: np.random.Generator, rows: int) -> Floats:
    columns = [
        ((np.arange(rows) + rng.random(rows)) / rows)[rng.permutation(rows)] for _ in range(4)
    ]
    return np.stack(columns, axis=1)


def _rounded(value: float) -> float:
    return round(float(value), 12)


def _between(bounds: _Range, fraction: float) -> float:
    return _rounded(bounds[0] + (bounds[1] - bounds[0]) * fraction)


def _alias_family(u: Floats, unit: str) -> list[Shot]:
    """Two shots that cross the centre line together just as the blackout begins."""
    meeting_x = _between((0.28, 0.34), u[0])
    speed = _between((1.8, 2.6), u[1])
    x = _rounded(meeting_x + _MEETING_TIME * speed)
    family = []
    for aim in (_between(_LEFT_POST, u[2]), _between(_RIGHT_POST, 1 - u[2])):
        vy = _rounded(aim / ((meeting_x + CHALLENGE_TABLE.half_length) / speed))
        family.append(Shot(x, _rounded(-_MEETING_TIME * vy), -speed, vy, 0.0, "alias", unit))
    return family


def _support_launch(u: Floats, launch: _Range, aims: _Range) -> tuple[float, float, float, float]:
    x, y, aim = _between((0.45, 0.65), u[0]), _between(launch, u[1]), _between(aims, u[2])
    vx = _rounded((_ARRIVAL_X - x) / _between((0.36, 0.75), u[3]))
    return x, y, vx, _rounded((aim - y) / ((-CHALLENGE_TABLE.half_length - x) / vx))
