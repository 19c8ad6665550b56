"""The robust models' part of PPO: whole episodes in MuJoCo, their rewards and own losses."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np
import torch
from torch import Tensor

from airhockey_policy.common.arrays import Floats
from airhockey_policy.research.robust import hindsight, rehearsal
from airhockey_policy.research.robust.curriculum import MISS
from airhockey_policy.research.sequences import Batch, Sequences, previous_actions
from airhockey_policy.research.students import Student
from airhockey_policy.rules.outcomes import TIMEOUT_STEPS, Outcome
from airhockey_policy.simulation.episodes import Rollout
from airhockey_policy.simulation.task import Episode
from airhockey_policy.table.geometry import PERIOD
from airhockey_policy.training.ppo import Play, Ppo, PpoSettings

_TRUTH_SIZE = 24
PPO_SETTINGS = PpoSettings(
    (_TRUTH_SIZE, 128, 128), critic_rate=3e-3, critic_warm_up=6, final_rate=0.1, trace=0.85
)
_DISCOUNT = 0.995
_EPOCHS = 2
_BATCH = 64
_UNSAVED_COST = 0.7
_STEP_COST = 0.004
# Weights in the actor's loss, beside advantages of unit size.
_REHEARSAL_WEIGHT = 0.7
_SMOOTHNESS_WEIGHT = 0.5


def cost(episode: Episode, rollout: Rollout) -> float:
    """A goal costs 1. So does a broken constraint. A miss needs no saving."""
    if rollout.outcome is Outcome.CONCEDED or rollout.broken:
        return 1.0
    return 0.0 if rollout.outcome.saved or episode.shot.group == MISS else _UNSAVED_COST


def experience(
    episode: Episode, rollout: Rollout, means: Floats, lagging: bool
) -> dict[str, Floats]:
    """Return one row per step. `means` are the actions before noise was added."""
    touched = np.r_[False, np.cumsum(rollout.rewards[:-1]) > 0]
    rewards = -_STEP_COST * touched * (episode.shot.group != MISS)
    rewards[-1] -= cost(episode, rollout)
    return {
        "observation": rollout.observations[:-1],
        "previous_action": previous_actions(means)[:-1],
        "mean": means,
        "action": rollout.actions,
        "truth": _true_state(episode, rollout, means, touched, lagging),
        "reward": rewards,
    }


def improve(
    ppo: Ppo,
    student: Student,
    episodes: Sequence[dict[str, Floats]],
    rehearsed: Iterator[Batch],
    deviation: float,
    rng: np.random.Generator,
) -> None:
    """Take PPO's gradient steps on one round of experience, whose episodes lie end to end."""
    data = Sequences.from_episodes(episodes)
    play = {name: torch.from_numpy(column) for name, column in data.columns.items()}
    play["live"], play["continues"] = torch.ones(data.steps), torch.ones(data.steps)
    play["continues"][np.cumsum(data.lengths) - 1] = 0
    play["truth"] = torch.cat([play["truth"], play["truth"][:1]])  # Its value counts for nothing.

    def batches(judged: Play) -> Iterator[Batch]:
        whole = Sequences({name: column.numpy() for name, column in judged.items()}, data.lengths)
        for _ in range(_EPOCHS):
            parts = np.array_split(rng.permutation(len(data)), max(len(data) // _BATCH, 1))
            yield from map(whole.batch, parts)

    def act(batch: Batch) -> tuple[Tensor, Tensor]:
        means, first = student.unroll_closed(batch), batch.sizes[0]
        roughness = (means[first:] - batch["previous_action"][first:]).square().sum(-1)
        # Reward is sparse and noisy. Without the rehearsal it would wear foresight away.
        foresight = rehearsal.loss(student, next(rehearsed), depth_weight=0)
        return means, _SMOOTHNESS_WEIGHT * roughness.mean() + _REHEARSAL_WEIGHT * foresight

    ppo.improve(play, batches, act, deviation, _DISCOUNT)


def _true_state(
    episode: Episode, rollout: Rollout, means: Floats, touched: Floats, lagging: bool
) -> Floats:
    """Return the critic's input near unit scale, mirrored so that the puck crosses at y > 0."""
    puck, mallet = rollout.puck[:-1], rollout.mallet[:-1]
    velocity = np.diff(mallet, axis=0, prepend=mallet[:1]) / PERIOD
    crossing = hindsight.crossing(puck, episode.physics)
    gap = puck[:, :2] - mallet
    along = [puck[:, 0], puck[:, 2] / 2, 10 * (mallet[:, 0] + 0.8), velocity[:, 0], 2 * means[:, 0]]
    along += [np.tanh(5 * gap[:, 0]), np.tanh(gap[:, 0] / np.maximum(-puck[:, 2], 0.2) * 4)]
    across = [3 * puck[:, 1], puck[:, 3], puck[:, 4] / 20, 8 * mallet[:, 1], 2 * velocity[:, 1]]
    across += [3 * means[:, 1], np.tanh(8 * gap[:, 1]), 6 * crossing]
    across += [np.tanh(10 * (crossing - mallet[:, 1])), np.tanh(3 * means[:, 1] - 10 * crossing)]
    physics, steps = episode.physics, np.arange(len(puck))
    context = [touched, rollout.observations[:-1, -1], 2 * steps / TIMEOUT_STEPS]
    constants = [lagging, episode.shot.group == MISS, 5 * (physics.rim_restitution - 0.8)]
    constants += [4 * (physics.mallet_restitution - 0.5)]
    side = np.where(crossing < 0, -1, 1)
    columns = [*along, *(side * column for column in across), *context, *constants]
    return np.stack(np.broadcast_arrays(*columns), axis=-1)
