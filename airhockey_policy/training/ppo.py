"""PPO for a Gaussian policy of given noise, with a critic that sees the true state."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Protocol, TypeVar

import numpy as np
import torch
from torch import Tensor, nn

from airhockey_policy.common.arrays import Floats
from airhockey_policy.training.networks import layers
from airhockey_policy.training.soap import Soap

# Columns of (step, ...): the `mean` and the `action` taken, its `reward`, whether the episode
# `continues` after it, whether the step is `live`, and the critic's `truth`, with one step more.
Play = dict[str, Tensor]
_CLIP = 0.2


class Columns(Protocol):
    def __getitem__(self, name: str, /) -> Tensor: ...


B = TypeVar("B", bound=Columns)


@dataclass(frozen=True)
class PpoSettings:
    """`trace` is lambda. `final_rate` is the share of both learning rates left at the end.

    The actor waits for the critic in the first `critic_warm_up` iterations.
    """

    critic_widths: tuple[int, ...]
    critic_rate: float
    critic_warm_up: int
    final_rate: float
    trace: float


class Ppo:
    def __init__(self, actor: nn.Module, settings: PpoSettings) -> None:
        self._settings, self._critic = settings, layers(*settings.critic_widths, 1)
        self.networks = nn.ModuleList([actor, self._critic])
        self.optimiser = Soap([{"params": network.parameters()} for network in self.networks])

    def set_rates(self, actor_rate: float, iteration: int, left: float) -> None:
        """`left` is the share of all iterations that is still to come."""
        settings = self._settings
        rates = actor_rate * (iteration >= settings.critic_warm_up), settings.critic_rate
        for group, rate in zip(self.optimiser.param_groups, rates, strict=True):
            group["lr"] = rate * (settings.final_rate + (1 - settings.final_rate) * left)

    def improve(
        self,
        play: Play,
        batches: Callable[[Play], Iterable[B]],
        act: Callable[[B], tuple[Tensor, Tensor]],
        deviation: float,
        discount: float,
    ) -> None:
        """Take a gradient step on each batch of `play`, whose actions had the noise `deviation`.

        `act` returns the actor's present means for a batch, and any loss of its own.
        """
        for batch in batches(self._judged(play, discount)):
            means, own_loss = act(batch)
            error = self._critic(batch["truth"])[..., 0] - batch["return"]
            losses = error.square() - _clipped_gain(means, batch, deviation)
            self.descend((losses * batch["live"]).mean() + own_loss)

    def descend(self, loss: Tensor) -> None:
        self.optimiser.zero_grad()
        loss.backward()  # type: ignore[no-untyped-call]
        for group in self.optimiser.param_groups:
            nn.utils.clip_grad_norm_(group["params"], 1.0)
        self.optimiser.step()

    @torch.no_grad()
    def _judged(self, play: Play, discount: float) -> Play:
        """Add the `return` and the standardised `advantage` of each step."""
        values, kept = self._critic(play["truth"])[..., 0], discount * play["continues"].double()
        gains = advantages(
            play["reward"].numpy(), values.numpy(), kept.numpy(), self._settings.trace
        )
        live = gains[play["live"].numpy() > 0]
        return play | {
            "truth": play["truth"][:-1],
            "return": values[:-1] + torch.from_numpy(gains),
            "advantage": torch.from_numpy((gains - live.mean()) / (live.std() + 1e-6)),
        }


def advantages(rewards: Floats, values: Floats, discounts: Floats, trace: float) -> Floats:
    """Generalised advantage estimates along the first axis. `values` has one step more."""
    estimates = rewards + discounts * values[1:] - values[:-1]
    for step in reversed(range(len(estimates) - 1)):
        estimates[step] += discounts[step] * trace * estimates[step + 1]
    return estimates.astype(np.float32)


def _clipped_gain(means: Tensor, batch: Columns, deviation: float) -> Tensor:
    old, new = ((batch["action"] - mean).square().sum(-1) for mean in (batch["mean"], means))
    ratio, advantage = ((old - new) / (2 * deviation**2)).clamp(max=2).exp(), batch["advantage"]
    return torch.minimum(ratio * advantage, ratio.clamp(1 - _CLIP, 1 + _CLIP) * advantage)
