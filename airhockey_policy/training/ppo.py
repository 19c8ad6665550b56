"""The parts of PPO that the keeper and the attacker share. Columns are (step, table, ...)."""

from __future__ import annotations

import torch
from torch import Tensor, nn

_CLIP = 0.2


def advantages(play: dict[str, Tensor], values: Tensor, discount: float, trace: float) -> Tensor:
    """Generalised advantage estimates, with `trace` as lambda. `values` has one step more."""
    kept = discount * play["continues"]
    estimates = play["reward"] + kept * values[1:] - values[:-1]
    for step in reversed(range(len(estimates) - 1)):
        estimates[step] += trace * kept[step] * estimates[step + 1]
    return estimates


def clipped_gain(means: Tensor, batch: dict[str, Tensor], deviation: float) -> Tensor:
    """The surrogate objective of a Gaussian policy, whose means were `batch["mean"]`."""
    old, new = ((batch["action"] - mean).square().sum(-1) for mean in (batch["mean"], means))
    ratio, advantage = ((old - new) / (2 * deviation**2)).clamp(max=2).exp(), batch["advantage"]
    return torch.minimum(ratio * advantage, ratio.clamp(1 - _CLIP, 1 + _CLIP) * advantage)


def descend(optimiser: torch.optim.Optimizer, loss: Tensor) -> None:
    optimiser.zero_grad()
    loss.backward()  # type: ignore[no-untyped-call]
    for group in optimiser.param_groups:
        nn.utils.clip_grad_norm_(group["params"], 1.0)
    optimiser.step()
