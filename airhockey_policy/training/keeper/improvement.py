"""The keeper's part of PPO: batches that keep its memory, and its own losses."""

from __future__ import annotations

from collections.abc import Iterator

import torch
from torch import Tensor
from torch.nn.functional import smooth_l1_loss

from airhockey_policy.training.keeper.network import CONTRACT
from airhockey_policy.training.keeper.rollouts import HALF_VX, TRUTH_SIZE
from airhockey_policy.training.networks import MemoryNetwork
from airhockey_policy.training.ppo import Play, Ppo, PpoSettings

PPO_SETTINGS = PpoSettings(
    (TRUTH_SIZE, 64, 64), critic_rate=3e-3, critic_warm_up=10, final_rate=0.01, trace=0.9
)
_DISCOUNT = 0.995
_BATCHES = 8
_SMOOTHNESS_WEIGHT = 0.5
# In metres from the puck's path: a block begins to glance, and then to fail.
_TOLERANCE = 0.036
_GLANCING = 0.066
_EDGE = 0.009
_GENTLE_WEIGHT = 0.5
_STEEP_WEIGHT = 10.0
_MISS_SHARE = 0.1
_FAST = 4.0  # m/s
_LUNGE = 0.11  # s


def improve(
    ppo: Ppo, keeper: MemoryNetwork, play: Play, deviation: float, foresight: float
) -> None:
    def act(batch: Play) -> tuple[Tensor, Tensor]:
        means = _means(keeper, batch)
        change = (means - torch.cat([batch["first"], means[:-1]])) * batch["kept"]
        losses = _SMOOTHNESS_WEIGHT * change.square().sum(-1)
        return means, ((losses + foresight * _foresight_loss(means, batch)) * batch["live"]).mean()

    ppo.improve(play, _batches, act, deviation, _DISCOUNT)


def imitate(ppo: Ppo, keeper: MemoryNetwork, play: Play) -> None:
    """The paper's distillation: the teacher's advice is the label, on the keeper's own play."""
    for batch in _batches(play):
        errors = smooth_l1_loss(_means(keeper, batch), batch["advice"], reduction="none", beta=0.1)
        ppo.descend((errors.sum(-1) * batch["live"]).mean())


def _means(keeper: MemoryNetwork, batch: Play) -> Tensor:
    carried = batch["first"][0], batch["memory"][0]
    return keeper.unroll_stretch(batch["observation"], batch["kept"], *carried)


def _batches(play: Play) -> Iterator[Play]:
    """Each holds the whole stretch of some tables, so that gradients follow the memory."""
    for tables in torch.randperm(play["live"].shape[1]).chunk(_BATCHES):
        yield {name: column[:, tables] for name, column in play.items()}


def _foresight_loss(means: Tensor, batch: Play) -> Tensor:
    """Goals are rare, so reward alone teaches slowly where a puck will cross.

    The gentle term teaches the path. The steep one counts only a goal's distance from it: when in
    doubt, the best place is not the likeliest, but the one that covers most of the goal.
    Neither counts just before a fast puck arrives, when a lagging arm must aim beyond its path.
    """
    crossing, seconds, touched, scores, cosine = batch["truth"][..., :5].unbind(-1)
    reach = CONTRACT.workspace_high[1]
    error = cosine * (reach * means[..., 1] - crossing.clamp(-reach, reach))
    weight = (1 - touched) * (seconds > 0) * (1.5 - 2.5 * seconds).clamp(0.15, 1)
    fast = batch["truth"][..., HALF_VX] < -_FAST / 2
    weight = weight * torch.where(fast, ((seconds - _LUNGE) / _LUNGE).clamp(0, 1), 1.0)
    gentle = torch.log1p((error / _TOLERANCE).square())
    steep = torch.sigmoid((error.abs() - _GLANCING) / _EDGE)
    gentle = gentle * (_MISS_SHARE + (1 - _MISS_SHARE) * scores)
    return weight * (_GENTLE_WEIGHT * gentle + _STEEP_WEIGHT * scores * steep)
