"""Shots by name or from a file. The wild splits need the simulator to pick those that score."""

from __future__ import annotations

import dataclasses
import itertools
from collections.abc import Iterator
from functools import cache
from pathlib import Path

import mujoco
import numpy as np
from mujoco import rollout

from airhockey_policy.common.errors import AirHockeyError, unknown
from airhockey_policy.rules.outcomes import Outcome, judge
from airhockey_policy.rules.shot import Shot
from airhockey_policy.simulation.model import empty_table_model
from airhockey_policy.simulation.shots.csv_files import read_shots
from airhockey_policy.simulation.shots.paper import SPLITS, generate_split
from airhockey_policy.simulation.shots.wild import BANK_PATTERN, WILD_SPLITS, draw_shot
from airhockey_policy.simulation.world import STEPS_PER_TICK
from airhockey_policy.table.geometry import CHALLENGE_TABLE, Table
from airhockey_policy.table.physics import Physics

_CHUNK_TICKS, _PATIENCE = 10, 2000
_BAG_ENDINGS = (".bag", ".bag.active", ".mcap", ".db3", ".zstd", "metadata.yaml")


def is_bag(source: str) -> bool:
    """Whether a source of shots names a bag, or a folder of them."""
    if not source or source in SPLITS or source in WILD_SPLITS:
        return False
    return source.lower().endswith(_BAG_ENDINGS) or Path(source).expanduser().is_dir()


def load_shots(
    source: str, physics: Physics | None = None, table: Table = CHALLENGE_TABLE
) -> list[Shot]:
    """Return a split by name, or the rows of a CSV file with `x,y,vx,vy` and optionally `spin`.

    A wild split is aimed for `physics`, since a bank shot for one table misses on another.
    """
    if source in SPLITS:
        return generate_split(source, table)
    if source in WILD_SPLITS:
        indices = range(WILD_SPLITS[source].size)
        return [wild_shot(source, index, physics or Physics(), table) for index in indices]
    if is_bag(source):
        raise AirHockeyError(
            f"{source}: a bag's shots need the robot's protocol, as in `airhockey evaluate` or "
            "`airhockey up sim`; expected a split or a CSV file here"
        )
    path = Path(source).expanduser()
    if not source or not (path.suffix or path.exists()):
        choices = [*SPLITS, *WILD_SPLITS, "or a CSV file with the columns x,y,vx,vy, or a bag"]
        raise unknown("split", source, choices)
    return read_shots(path, table)


def flight(shot: Shot, physics: Physics, table: Table = CHALLENGE_TABLE) -> Iterator[list[float]]:
    """Yield (x, y, vx, vy, spin) on an empty table after each control step, without end."""
    model, data = _empty_table(physics, table)
    state = np.array([[0, shot.x, shot.y, 0, shot.vx, shot.vy, shot.spin]], float)
    states = np.empty((1, _CHUNK_TICKS * STEPS_PER_TICK, state.size))
    while True:
        rollout.rollout([model], data, state, nstep=states.shape[1], state=states, skip_checks=True)
        yield from states[0, STEPS_PER_TICK - 1 :: STEPS_PER_TICK][:, [1, 2, 4, 5, 6]].tolist()
        state = states[:, -1].copy()


def fly(shot: Shot, physics: Physics, table: Table = CHALLENGE_TABLE) -> tuple[Outcome, int]:
    """Return how a shot ends on an empty table, and how often it meets a side rim before that."""
    pucks, step, banks, last_vy = flight(shot, physics, table), 0, 0, shot.vy
    while True:
        puck, step = next(pucks), step + 1
        banks += puck[3] * last_vy < 0 and abs(puck[1]) > table.rim_y / 2
        last_vy = puck[3]
        if outcome := judge(puck, False, step, table):
            return outcome, banks


@cache
def _empty_table(physics: Physics, table: Table) -> tuple[mujoco.MjModel, list[mujoco.MjData]]:
    model = empty_table_model(physics, table)
    return model, [mujoco.MjData(model)]


@cache
def wild_shot(name: str, index: int, physics: Physics, table: Table = CHALLENGE_TABLE) -> Shot:
    """Each shot has its own random stream, so a borderline one cannot shift those after it."""
    split = WILD_SPLITS[name]
    rng, banks = np.random.default_rng((split.seed, index)), BANK_PATTERN[index % 10]
    for attempt in itertools.count():
        if attempt and not attempt % _PATIENCE:
            # On a slow and long table, few shots or none score off so many rims.
            if not banks:
                break
            banks -= 1
        shot = draw_shot(rng, banks, physics, split.on_target, table)
        outcome, met = fly(shot, physics, table)
        scores = outcome is Outcome.CONCEDED
        if (scores and met == banks) if split.on_target else not scores:
            return dataclasses.replace(shot, unit=f"{index:05d}")
    raise AirHockeyError(f"none of {_PATIENCE} wild shots reaches the goal with these physics")
