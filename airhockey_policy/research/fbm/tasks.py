"""Objectives: rewards as functions of the true state, ours or a user's."""

from __future__ import annotations

import math
import sys
from collections.abc import Callable, Mapping
from functools import partial
from numbers import Real
from typing import NamedTuple

import numpy as np

from airhockey_policy.common.arrays import Floats
from airhockey_policy.common.errors import AirHockeyError
from airhockey_policy.table.geometry import Point

HELD_POINT = (-0.7, 0.15)
_REACH = 0.3


class State(NamedTuple):
    """One moment, in the table frame: metres and seconds, with +y to the defender's left."""

    puck_x: float
    puck_y: float
    puck_vx: float
    puck_vy: float
    mallet_x: float
    mallet_y: float
    ended: bool
    saved: bool
    conceded: bool


Reward = Callable[[State], float]


def state_rows(play: Mapping[str, Floats]) -> Floats:
    """Return the fields of `State` as columns, from those of recorded play."""
    return np.concatenate([play["puck"][:, :4], play["mallet"], play["end"]], axis=-1)


def rewards(reward: Reward, rows: Floats) -> Floats:
    """Return the reward of each row of states. Any value but a finite number is refused."""
    values: list[float] = []
    for row in rows.tolist():
        state = State._make([*row[:-3], *map(bool, row[-3:])])
        value = reward(state)
        if not (isinstance(value, Real | np.bool_) and abs(value) <= sys.float_info.max):
            raise AirHockeyError(f"the reward is {value!r:.60}, expected a finite number: {state}")
        values.append(float(value))
    return np.array(values)


def block(state: State) -> float:
    return float(state.saved)


def clear(side: int, state: State) -> float:
    """`side` is 1 for left. A reward that jumps at y = 0 gives policies that ignore the side."""
    return state.saved * side * state.puck_y / _REACH - 0.5 * state.conceded


def hold(point: Point, state: State) -> float:
    """B expresses a smooth bowl much better than a narrow peak."""
    return 1 - (math.dist((state.mallet_x, state.mallet_y), point) / _REACH) ** 2


TASKS: dict[str, Reward] = {
    "block": block,
    "clear_left": partial(clear, 1),
    "clear_right": partial(clear, -1),
    "hold": partial(hold, HELD_POINT),
}
