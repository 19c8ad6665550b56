"""Playing a defender through episodes, closed loop, in one process."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from airhockey_policy.common.arrays import Bools, Floats
from airhockey_policy.policy.defender import Defender
from airhockey_policy.rules.outcomes import Outcome
from airhockey_policy.rules.score import Score
from airhockey_policy.rules.shot import Shot
from airhockey_policy.simulation.shots.aiming import is_aimed
from airhockey_policy.simulation.task import DefenceTask, Episode
from airhockey_policy.table.physics import Physics
from airhockey_policy.tracking.faults import FaultSettings
from airhockey_policy.world import Setup

BATCH = 128


@dataclass(frozen=True)
class Rollout:
    """One played episode of T steps. States have T + 1 rows, from the launch to the end."""

    episode: Episode
    outcome: Outcome
    broken: set[str]
    observations: Floats  # (T + 1, features)
    puck: Floats  # (T + 1, 5), true
    mallet: Floats  # (T + 1, 2), true
    actions: Floats  # (T, 2), as requested
    rewards: Floats  # (T,)
    seen: Floats  # (T + 1, 2), the puck as sensed, NaN while hidden

    @property
    def visible(self) -> Bools:
        visible: Bools = ~np.isnan(self.seen[:, 0])
        return visible

    @property
    def aimed(self) -> bool:
        """Whether the shot would have scored on an empty table."""
        return is_aimed(self.episode.shot, self.episode.physics, self.episode.setup.table)


def episodes_for(
    shots: Sequence[Shot],
    setup: Setup,
    faults: FaultSettings,
    seed: int = 0,
    physics: Physics | None = None,
) -> list[Episode]:
    """Return every shot under the same faults, each with its own random stream."""
    return [
        Episode(shot, setup, faults, (seed, index), physics) for index, shot in enumerate(shots)
    ]


def play(defender: Defender, episodes: Sequence[Episode]) -> Iterator[Rollout]:
    """Yield a rollout for each episode, in order. They must share one setup, and its driver."""
    for start in range(0, len(episodes), BATCH):
        yield from _play_batch(defender, episodes[start : start + BATCH])


def play_as_seen(defender: Defender, episodes: Sequence[Episode]) -> Iterator[Rollout]:
    """As `play`, with the true paths stretched onto the defender's own table, to learn from."""
    for episode, rollout in zip(episodes, play(defender, episodes), strict=True):
        x, y = episode.setup.table.stretch(defender.contract.setup.table)
        yield replace(rollout, puck=rollout.puck * (x, y, x, y, 1), mallet=rollout.mallet * (x, y))


def score(rollouts: Iterable[Rollout]) -> Score:
    result = Score()
    for rollout in rollouts:
        result.add(rollout.outcome, rollout.broken, rollout.aimed)
    return result


def _play_batch(defender: Defender, episodes: Sequence[Episode]) -> Iterator[Rollout]:
    task = DefenceTask(len(episodes), defender.contract, episodes[0].setup)
    world = task.world
    memory = defender.initial_memory(len(episodes))
    states = [(task.reset(episodes), world.puck, world.pose.tip[:, :2], task.seen.copy())]
    steps = []
    while task.running.any():
        action, memory = defender.act(task.observations, memory, task.true_puck)
        steps.append((action, task.step(action)))
        states.append((task.observations, world.puck, world.pose.tip[:, :2], task.seen.copy()))
    state_columns = [np.stack(column, axis=1) for column in zip(*states, strict=True)]
    step_columns = [np.stack(column, axis=1) for column in zip(*steps, strict=True)]
    for row, (outcome, length) in enumerate(zip(task.outcomes, task.steps.tolist(), strict=True)):
        assert outcome is not None
        observed, puck, mallet, seen = (c[row, : length + 1].copy() for c in state_columns)
        actions, rewards = (column[row, :length].copy() for column in step_columns)
        yield Rollout(
            episodes[row], outcome, task.broken[row], observed, puck, mallet, actions, rewards, seen
        )
