"""One pass of recurrent PPO over a stretch of play, with a critic that sees the true state."""

from __future__ import annotations

import torch
from torch import Tensor, nn

from airhockey_policy.training.keeper.network import CONTRACT
from airhockey_policy.training.keeper.rollouts import TRUTH_SIZE
from airhockey_policy.training.ppo import advantages, clipped_gain, descend
from airhockey_policy.training.students import Student

_DISCOUNT = 0.995
_LAMBDA = 0.9
_BATCHES = 8
_WIDTH = 64
_SMOOTHNESS_WEIGHT = 0.5
# In metres from the puck's path: a block begins to glance, and then to fail.
_TOLERANCE = 0.036
_GLANCING = 0.066
_EDGE = 0.009
_GENTLE_WEIGHT = 0.5
_STEEP_WEIGHT = 10.0
_MISS_SHARE = 0.1


def new_critic() -> nn.Module:
    layers = nn.Linear(TRUTH_SIZE, _WIDTH), nn.SiLU(), nn.Linear(_WIDTH, _WIDTH), nn.SiLU()
    return nn.Sequential(*layers, nn.Linear(_WIDTH, 1), nn.Flatten(-2))


def improve(
    keeper: Student,
    critic: nn.Module,
    optimiser: torch.optim.Optimizer,
    play: dict[str, Tensor],
    deviation: float,
    foresight: float,
) -> None:
    with torch.no_grad():
        values = critic(play["truth"])
    advantage, live = advantages(play, values, _DISCOUNT, _LAMBDA), play["live"]
    play = play | {"return": values[:-1] + advantage, "truth": play["truth"][:-1]}
    spread = advantage[live > 0]
    play["advantage"] = (advantage - spread.mean()) / (spread.std() + 1e-6)
    for tables in torch.randperm(live.shape[1]).chunk(_BATCHES):
        batch = {name: column[:, tables] for name, column in play.items()}
        carried = batch["first"][0], batch["memory"][0]
        means = keeper.unroll_stretch(batch["observation"], batch["kept"], *carried)
        losses = (critic(batch["truth"]) - batch["return"]).square()
        losses += _actor_loss(means, batch, deviation) + foresight * _foresight_loss(means, batch)
        descend(optimiser, (losses * batch["live"]).mean())


def _actor_loss(means: Tensor, batch: dict[str, Tensor], deviation: float) -> Tensor:
    gain = clipped_gain(means, batch, deviation)
    change = (means - torch.cat([batch["first"], means[:-1]])) * batch["kept"]
    return _SMOOTHNESS_WEIGHT * change.square().sum(-1) - gain


def _foresight_loss(means: Tensor, batch: dict[str, Tensor]) -> Tensor:
    """Goals are rare, so reward alone teaches slowly where a puck will cross.

    The gentle term teaches the path. The steep one counts only a goal's distance from it: when in
    doubt, the best place is not the likeliest, but the one that covers most of the goal.
    """
    crossing, seconds, touched, scores, cosine = batch["truth"][..., :5].unbind(-1)
    reach = CONTRACT.workspace_high[1]
    error = cosine * (reach * means[..., 1] - crossing.clamp(-reach, reach))
    weight = (1 - touched) * (seconds > 0) * (1.5 - 2.5 * seconds).clamp(0.15, 1)
    gentle = torch.log1p((error / _TOLERANCE).square())
    steep = torch.sigmoid((error.abs() - _GLANCING) / _EDGE)
    gentle = gentle * (_MISS_SHARE + (1 - _MISS_SHARE) * scores)
    return weight * (_GENTLE_WEIGHT * gentle + _STEEP_WEIGHT * scores * steep)
