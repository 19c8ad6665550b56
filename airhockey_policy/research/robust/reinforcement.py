"""Recurrent PPO on whole episodes, with a critic that sees the true state."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np
import torch
from torch import Tensor, nn

from airhockey_policy.common.arrays import Floats, Ints
from airhockey_policy.research.robust import rehearsal
from airhockey_policy.rules.outcomes import TIMEOUT_STEPS, Outcome
from airhockey_policy.simulation.episodes import Rollout
from airhockey_policy.simulation.task import Episode
from airhockey_policy.table.geometry import PERIOD
from airhockey_policy.training import hindsight
from airhockey_policy.training.curriculum import MISS
from airhockey_policy.training.sequences import Batch, Sequences, previous_actions
from airhockey_policy.training.students import Student

_DISCOUNT = 0.995
_LAMBDA = 0.85
_CLIP = 0.2
_EPOCHS = 2
_BATCH = 64
_STATE_SIZE = 24
_CRITIC_WIDTH = 128
_UNSAVED_COST = 0.7
_STEP_COST = 0.004
# Weights in the actor's loss, beside advantages of unit size.
_REHEARSAL_WEIGHT = 0.7
_SMOOTHNESS_WEIGHT = 0.5


def new_critic() -> nn.Module:
    width = _CRITIC_WIDTH
    layers = nn.Linear(_STATE_SIZE, width), nn.SiLU(), nn.Linear(width, width), nn.SiLU()
    return nn.Sequential(*layers, nn.Linear(width, 1), nn.Flatten(0))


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
        "state": _true_state(episode, rollout, means, touched, lagging),
        "reward": rewards,
    }


def improve(
    student: Student,
    critic: nn.Module,
    optimiser: torch.optim.Optimizer,
    episodes: Sequence[dict[str, Floats]],
    rehearsed: Iterator[Batch],
    deviation: float,
    rng: np.random.Generator,
) -> None:
    """Take PPO's gradient steps on one round of experience."""
    data = Sequences.from_episodes(episodes)
    with torch.no_grad():
        values = critic(torch.from_numpy(data.columns["state"])).numpy()
    advantages = _advantages(data.columns["reward"], values, np.cumsum(data.lengths) - 1)
    data.columns["return"] = values + advantages
    data.columns["advantage"] = (advantages - advantages.mean()) / (advantages.std() + 1e-6)
    for _ in range(_EPOCHS):
        for chosen in np.array_split(rng.permutation(len(data)), max(len(data) // _BATCH, 1)):
            batch = data.batch(chosen)
            value_loss = (critic(batch["state"]) - batch["return"]).square().mean()
            actor_loss = _actor_loss(student.unroll_closed(batch), batch, deviation)
            # Reward is sparse and noisy. Without the rehearsal it would wear foresight away.
            foresight = rehearsal.loss(student, next(rehearsed), depth_weight=0)
            optimiser.zero_grad()
            (actor_loss + value_loss + _REHEARSAL_WEIGHT * foresight).backward()
            for group in optimiser.param_groups:
                nn.utils.clip_grad_norm_(group["params"], 1.0)
            optimiser.step()


def _actor_loss(means: Tensor, batch: Batch, deviation: float) -> Tensor:
    old, new = ((batch["action"] - mean).square().sum(-1) for mean in (batch["mean"], means))
    ratio = ((old - new) / (2 * deviation**2)).clamp(max=2).exp()
    advantage = batch["advantage"]
    gain = torch.minimum(ratio * advantage, ratio.clamp(1 - _CLIP, 1 + _CLIP) * advantage)
    first = batch.sizes[0]
    roughness = (means[first:] - batch["previous_action"][first:]).square().sum(-1)
    return _SMOOTHNESS_WEIGHT * roughness.mean() - gain.mean()


def _advantages(rewards: Floats, values: Floats, last_rows: Ints) -> Floats:
    """Generalised advantage estimation over episodes that lie end to end."""
    continues = np.full(len(rewards), _DISCOUNT)
    continues[last_rows] = 0
    errors = rewards + continues * np.roll(values, -1) - values
    result, running = [], 0.0
    for error, kept in zip(errors[::-1].tolist(), continues[::-1].tolist(), strict=True):
        running = error + kept * _LAMBDA * running
        result.append(running)
    return np.array(result[::-1], np.float32)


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
