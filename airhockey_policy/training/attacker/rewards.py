"""What an attack is worth. The opponent is ours: a keeper who waits at home, and is not quick."""

from __future__ import annotations

import numpy as np

from airhockey_policy.common.arrays import Bools, Floats, Ints
from airhockey_policy.rules.outcomes import Outcome
from airhockey_policy.simulation.planar.batch import PlanarTask
from airhockey_policy.simulation.planar.kernel import OUTCOMES
from airhockey_policy.table.flight import rebound
from airhockey_policy.table.geometry import PERIOD
from airhockey_policy.world import Setup

_WORTH = {Outcome.CONCEDED: -4.0, Outcome.STOPPED: -0.2, Outcome.TIMEOUT: -1.0}
_BY_CODE = np.array([_WORTH.get(outcome, 0.0) if outcome else 0.0 for outcome in OUTCOMES])
_RETURNED = OUTCOMES.index(Outcome.RETURNED)
_CLEARING = 0.5
_PACE = 0.25
_THREAT = 1.8
_BACK_HOME = 0.2
# The simulated mallet is soft, and could squeeze a puck through. A real one would jam.
_FREE_OVERLAP = 0.006
_PINCH_COST = 4.0
_MOST_BANKS = 2
# In MuJoCo an iiwa's tip trails its command by this many metres for each m/s².
_GIVE = 0.0008
_RIM_MARGIN = 0.001
_RIM_COST = 25.0
_JERK_COST = 3e-5
# Direct shots are found first. Where a bank is meant, they are worth less, by the path's slope.
_FLAT = 0.1
_STEEP = 0.55
_OTHERWISE = 0.15


def reward(task: PlanarTask, codes: Ints, setup: Setup, banks: Bools) -> tuple[Floats, float]:
    """Return each table's reward for the tick just played, and the threat of its shots in all."""
    puck, mallet, table = task.states["puck"], task.states["mallet"], setup.table
    overlap = table.reach - np.hypot(*(puck[:, :2] - mallet).T)
    gained = _BY_CODE[codes] - _PINCH_COST * (overlap - _FREE_OVERLAP).clip(0)
    over = np.flatnonzero(codes == _RETURNED)
    if not len(over):
        return gained, 0.0
    danger, away = threat(task, setup, over), np.hypot(*(mallet[over] - table.home).T)
    vx, vy = puck[over, 2:4].T
    steep = ((np.abs(vy) / vx - _FLAT) / (_STEEP - _FLAT)).clip(0, 1)
    as_meant = np.where(banks[over], _OTHERWISE + (1 - _OTHERWISE) * steep, 1.0)
    gained[over] += _CLEARING + _PACE * np.tanh(vx) * (1 + banks[over] * steep)
    gained[over] += _THREAT * danger * as_meant
    gained[over] += _BACK_HOME * (1 - away / (0.3 * table.scale)).clip(-1)
    return gained, float(danger.sum())


class Strain:
    """The planar arm follows perfectly. A real one swings past a hard stop, and rings if shaken."""

    def __init__(self, task: PlanarTask, setup: Setup) -> None:
        self._task, table = task, setup.table
        self._bounds = -table.ahead(0.0), table.half_width - table.mallet_radius
        self._places = np.tile(task.states["mallet"], (4, 1, 1))

    def cost(self) -> Floats:
        """Call it after each tick."""
        states, places = self._task.states, self._places
        places[:] = [*places[1:], states["commanded"]["task"][:, :2]]
        fresh = states["step"] == 0
        places[:, fresh] = places[-1, fresh]
        earlier, latest = np.diff(places, 2, axis=0) / PERIOD**2
        tip = places[-1] - _GIVE * (earlier + latest) / 2
        beyond = (np.abs(tip) - self._bounds + _RIM_MARGIN).clip(0).sum(-1)
        cost: Floats = _RIM_COST * beyond + _JERK_COST * np.square(latest - earlier).sum(-1)
        return cost


def threat(task: PlanarTask, setup: Setup, rows: Ints | slice = slice(None)) -> Floats:
    """From 0 to 1: how truly the puck is aimed, how fast it arrives, and how wide of the keeper."""
    table, (x, y, vx, vy, _) = setup.table, task.states["puck"][rows].T
    index = task.states["episode"][rows]
    drag, restitution, glide = (
        task.episodes[name][index] for name in ("drag", "rim_restitution", "rim_glide")
    )
    distance, slope = table.rim_x - x, vy / np.maximum(vx, 0.05)
    y, slope, banks = rebound(y + slope * distance, slope, table.rim_y, restitution / glide)
    # The banks are taken to lie half way, so they scale half of what drag takes.
    kept = glide**banks
    vx = kept * vx - drag * distance * (1 + kept) / 2
    mouth = table.goal_half_width - table.puck_radius
    aim = 0.75 / (1 + (y / mouth) ** 4) + 0.25 * np.exp(-np.abs(y) / (0.2 * table.scale))
    gap = np.abs(y - slope * (table.rim_x + table.home[0])) / np.hypot(1, slope)
    past_the_keeper = 0.45 + 0.55 * (gap / (1.2 * table.reach)).clip(0, 1) ** 2
    pace = np.tanh(1.2 * (vx * np.hypot(1, slope)).clip(0)) * (banks <= _MOST_BANKS)
    value: Floats = aim * pace * past_the_keeper
    return value
