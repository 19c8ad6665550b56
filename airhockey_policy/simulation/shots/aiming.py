"""Which shots would score, by playing them on an empty table in MuJoCo."""

from __future__ import annotations

import dataclasses
import itertools
from collections.abc import Iterator
from functools import cache

import mujoco
import numpy as np
from mujoco import rollout

from airhockey_policy.common.errors import AirHockeyError
from airhockey_policy.recording.approaches import Approach
from airhockey_policy.rules.outcomes import Outcome, judge
from airhockey_policy.rules.referee import Referee
from airhockey_policy.rules.shot import Shot
from airhockey_policy.simulation.model import empty_table_model
from airhockey_policy.simulation.shots.wild import BANK_PATTERN, WILD_SPLITS, draw_shot
from airhockey_policy.simulation.world import STEPS_PER_TICK
from airhockey_policy.table.geometry import Table
from airhockey_policy.table.physics import Physics
from airhockey_policy.tracking.shot_detector import ShotSettings

_CHUNK_TICKS = 10
_PATIENCE = 2000


def flight(shot: Shot, physics: Physics, table: Table) -> Iterator[list[float]]:
    """Yield (x, y, vx, vy, spin) on an empty table after each control step, without end."""
    model, data = _empty_table(physics, table)
    state = np.array([[0, shot.x, shot.y, 0, shot.vx, shot.vy, shot.spin]], float)
    states = np.empty((1, _CHUNK_TICKS * STEPS_PER_TICK, state.size))
    while True:
        rollout.rollout([model], data, state, nstep=states.shape[1], state=states, skip_checks=True)
        yield from states[0, STEPS_PER_TICK - 1 :: STEPS_PER_TICK][:, [1, 2, 4, 5, 6]].tolist()
        state = states[:, -1].copy()


def fly(shot: Shot, physics: Physics, table: Table) -> tuple[Outcome, int]:
    """Return how a shot ends on an empty table, and how often it meets a side rim before that."""
    pucks, step, banks, last_vy = flight(shot, physics, table), 0, 0, shot.vy
    while True:
        puck, step = next(pucks), step + 1
        banks += puck[3] * last_vy < 0 and abs(puck[1]) > table.rim_y / 2
        last_vy = puck[3]
        if outcome := judge(puck, False, step, table):
            return outcome, banks


def is_aimed(shot: Shot, physics: Physics, table: Table) -> bool:
    """Whether the referee would call a goal with no mallet there. A recording has shown that."""
    if isinstance(shot, Approach):
        return shot.outcome is Outcome.CONCEDED
    referee = Referee(ShotSettings.lost_timeout_ms, table)
    for x, y, *_ in flight(shot, physics, table):
        if referee.is_over((x, y), None):
            break
    return referee.verdict(touched=False) is Outcome.CONCEDED


@cache
def _empty_table(physics: Physics, table: Table) -> tuple[mujoco.MjModel, list[mujoco.MjData]]:
    model = empty_table_model(physics, table)
    return model, [mujoco.MjData(model)]


@cache
def wild_shot(name: str, index: int, physics: Physics, table: Table) -> Shot:
    """Each shot has its own random stream, so a borderline one cannot shift those after it."""
    split = WILD_SPLITS[name]
    rng, banks = np.random.default_rng((split.seed, index)), BANK_PATTERN[index % 10]
    for attempt in itertools.count():
        if attempt and not attempt % _PATIENCE:
            # On a slow and long table, few shots or none score off so many rims.
            if not banks:
                break
            banks -= 1
        shot = draw_shot(rng, banks, physics, split.on_target, table, split.speeds)
        outcome, met = fly(shot, physics, table)
        scores = outcome is Outcome.CONCEDED
        if (scores and met == banks) if split.on_target else not scores:
            return dataclasses.replace(shot, unit=f"{index:05d}")
    raise AirHockeyError(f"none of {_PATIENCE} wild shots reaches the goal with these physics")
