"""Playing a defender through episodes, closed loop, in one process."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from airhockey_policy.arrays import Floats
from airhockey_policy.policy.defender import Defender
from airhockey_policy.simulation.drives import DRIVER_LAG_MS
from airhockey_policy.simulation.task import DefenceTask, Episode
from airhockey_policy.table.outcomes import Outcome
from airhockey_policy.table.physics import Physics
from airhockey_policy.table.score import Score
from airhockey_policy.table.splits import Shot
from airhockey_policy.tracking.faults import FaultSettings

BATCH = 128


@dataclass(frozen=True)
class Rollout:
    """One played episode of T steps. States have T + 1 rows, from the launch to the end."""

    outcome: Outcome
    broken: set[str]
    observations: Floats  # (T + 1, 19)
    puck: Floats  # (T + 1, 5), true
    mallet: Floats  # (T + 1, 2), true
    actions: Floats  # (T, 2), as requested
    rewards: Floats  # (T,)


def episodes_for(
    shots: Sequence[Shot], faults: FaultSettings, seed: int = 0, physics: Physics | None = None
) -> list[Episode]:
    """Return every shot under the same faults, each with its own random stream."""
    return [
        Episode(shot, faults, (seed, index), physics or Physics())
        for index, shot in enumerate(shots)
    ]


def play(
    defender: Defender,
    episodes: Sequence[Episode],
    drive: str = "ideal",
    lag_ms: float = DRIVER_LAG_MS,
) -> Iterator[Rollout]:
    """Yield a rollout for each episode, in order."""
    for start in range(0, len(episodes), BATCH):
        yield from _play_batch(defender, episodes[start : start + BATCH], drive, lag_ms)


def score(rollouts: Iterable[Rollout]) -> Score:
    result = Score()
    for rollout in rollouts:
        result.add(rollout.outcome, rollout.broken)
    return result


def _play_batch(
    defender: Defender, episodes: Sequence[Episode], drive: str, lag_ms: float
) -> Iterator[Rollout]:
    task = DefenceTask(len(episodes), defender.contract, drive, lag_ms)
    world = task.world
    memory = defender.initial_memory(len(episodes))
    states = [(task.reset(episodes), world.puck, world.pose.tip[:, :2])]
    steps = []
    while task.running.any():
        action, memory = defender.act(task.observations, memory, world.puck)
        steps.append((action, task.step(action)))
        states.append((task.observations, world.puck, world.pose.tip[:, :2]))
    state_columns = [np.stack(column, axis=1) for column in zip(*states, strict=True)]
    step_columns = [np.stack(column, axis=1) for column in zip(*steps, strict=True)]
    for row, (outcome, length) in enumerate(zip(task.outcomes, task.steps.tolist(), strict=True)):
        assert outcome is not None
        yield Rollout(
            outcome,
            task.broken[row],
            *(column[row, : length + 1].copy() for column in state_columns),
            *(column[row, :length].copy() for column in step_columns),
        )
