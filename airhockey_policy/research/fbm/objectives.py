"""The reward that a user names, for the table on which the policy will play."""

from __future__ import annotations

from functools import partial
from pathlib import Path

from airhockey_policy.common.errors import AirHockeyError, unknown
from airhockey_policy.common.settings import Setting
from airhockey_policy.policy.interception import FREE_CONTRACT
from airhockey_policy.research.fbm import tasks
from airhockey_policy.research.fbm.reward_files import load_reward
from airhockey_policy.research.fbm.tasks import Reward, State
from airhockey_policy.table.geometry import Point, Table

CHOICES = (*tasks.TASKS, "or FILE.py[:FUNCTION]")


def named_reward(objective: str, position: list[str] | None, table: Table) -> tuple[str, Reward]:
    """Return a name, and a reward for the states of a base model, which are on its own table.

    The objective sees them on `table`, where `position` lies too.
    """
    stretch = FREE_CONTRACT.setup.table.stretch(table)
    name, reward = _reward(objective, position, stretch)
    return name, lambda state: reward(_stretched(state, *stretch))


def _stretched(state: State, x: float, y: float) -> State:
    return state._replace(
        puck_x=x * state.puck_x,
        puck_y=y * state.puck_y,
        puck_vx=x * state.puck_vx,
        puck_vy=y * state.puck_vy,
        mallet_x=x * state.mallet_x,
        mallet_y=y * state.mallet_y,
    )


def _reward(objective: str, position: list[str] | None, stretch: Point) -> tuple[str, Reward]:
    name = objective.strip().lower().replace("-", "_").replace(" ", "_")
    if position:
        if name != "hold":
            raise AirHockeyError(f"--position belongs to hold, not to {objective}")
        bounds = FREE_CONTRACT.workspace_low, FREE_CONTRACT.workspace_high
        ranges = (
            Setting(0.0, "", "m", round(factor * low, 3), round(factor * high, 3))
            for factor, low, high in zip(stretch, *bounds, strict=True)
        )
        x, y = (
            float(within.convert(f"--position {axis}", text))
            for axis, text, within in zip("XY", position, ranges, strict=True)
        )
        return name, partial(tasks.hold, (x, y))
    if name in tasks.TASKS:
        return name, tasks.TASKS[name]
    file, _, function = objective.rpartition(":")
    if not file.lower().endswith(".py"):
        file, function = objective, "reward"
    if not file.lower().endswith(".py"):
        raise unknown("objective", objective, CHOICES)
    return function, load_reward(Path(file).expanduser(), function)
