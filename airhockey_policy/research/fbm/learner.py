"""One update of F, B and the actor from a batch of whole episodes.

A shot's last state is absorbing, and successor measures are scaled by 1 - gamma, so that each
sums to one. Most of the distribution rho lies on last states, where the outcomes are.
"""

from __future__ import annotations

import copy

import torch
from torch import Tensor, nn

from airhockey_policy.research.fbm.networks import Networks, Reader, on_sphere
from airhockey_policy.research.fbm.places import Places
from airhockey_policy.research.sequences import Batch
from airhockey_policy.training.soap import Soap

DISCOUNT = 0.98
# B has a fixed norm, so its dimensions divide between last states and others as rho does.
LAST_STATES_PER_OTHER = 4
_POLYAK = 0.1
_ACTION_NOISE = 0.1
_NOISE_CLIP = 0.3
_SATURATION_WEIGHT = 0.01
_MALLET = slice(4, 6)


def fb_loss(
    f: Tensor, b: Tensor, target: Tensor, others: Tensor, own_rows: Tensor, own_weights: Tensor
) -> Tensor:
    """`f` is (2, n, d), `b` (m, d), `target` (n, m). Column j is reached from row `own_rows[j]`.

    `others` weighs each pair of a row and a column, and is zero within an episode.
    """
    squares = ((f @ b.T - target).square() * others).sum()
    return 0.5 * squares - ((f[:, own_rows] * b).sum(-1) * own_weights).sum()


def orthonormality_loss(b: Tensor, others: Tensor) -> Tensor:
    return ((b @ b.T).square() * others).sum() - 2 * b.square().sum(-1).mean()


class Learner:
    def __init__(self, networks: Networks) -> None:
        self.networks = networks
        self.places: Places | None = None
        self.targets = copy.deepcopy(networks).requires_grad_(False)
        self.optimiser = Soap(networks.parameters())

    def update(self, batch: Batch, rate: float) -> None:
        self.optimiser.zero_grad()
        self._loss(batch).backward()
        nn.utils.clip_grad_value_(self.networks.parameters(), 1.0)
        self.optimiser.param_groups[0]["lr"] = rate
        self.optimiser.step()
        pairs = zip(self.targets.parameters(), self.networks.parameters(), strict=True)
        for slow, fast in pairs:
            slow.lerp_(fast.detach(), _POLYAK)

    def _loss(self, batch: Batch) -> Tensor:
        networks, targets, sizes = self.networks, self.targets, batch.sizes
        episode = torch.cat([torch.arange(size) for size in sizes])
        ended = batch["ended"][:, 0] > 0
        # In a batch's order, row `now[i]` leads to row `then[i]`.
        now, then = torch.nonzero(~ended)[:, 0], torch.arange(sizes[0], len(ended))
        own_rows, own_weights = _columns(ended[then])
        columns = then[own_rows]

        def encode(reader: Reader) -> Tensor:
            return reader.unroll(reader.inputs(batch["control"], batch["previous_action"]), sizes)

        b = networks.b(batch["goal"][columns], batch["ended"][columns])
        z, bias = _draw_z(b.detach(), len(now)), torch.zeros(())
        if self.places:
            shown = batch["goal"][columns].flatten(1).any(1)  # Nothing is, of a timeout.
            bias = self.places.loss(b[shown], batch["state"][columns][shown, _MALLET])
            z = self.places.mixed_into(z)
        for_f, for_actor = encode(networks.f.reader)[now], encode(networks.actor.reader)
        with torch.no_grad():
            next_action = _noisy(networks.actor(for_actor[then], z).tanh())
            # The twins' lesser measure would be optimistic wherever a reward is negative.
            next_f = targets.f(encode(targets.f.reader)[then], next_action, z).mean(0)
            next_b = targets.b(batch["goal"][columns], batch["ended"][columns])
            target = DISCOUNT * ~ended[then, None] * next_f @ next_b.T
        f = networks.f(for_f, batch["action"][now], z)
        others = _weights_apart(episode[now], episode[columns])
        return (
            fb_loss(f, b, target, others, own_rows, own_weights)
            + orthonormality_loss(b, _weights_apart(episode[columns], episode[columns]))
            + self._actor_loss(for_actor[now], for_f.detach(), z)
            + bias
        )

    def _actor_loss(self, for_actor: Tensor, for_f: Tensor, z: Tensor) -> Tensor:
        f, drive = self.networks.f, self.networks.actor(for_actor, z)
        f.heads.requires_grad_(False)
        values = (f(for_f, _noisy(drive.tanh()), z) * z).sum(-1)
        f.heads.requires_grad_(True)
        loss: Tensor = _SATURATION_WEIGHT * drive.square().mean() - torch.minimum(*values).mean()
        return loss


def _columns(ended: Tensor) -> tuple[Tensor, Tensor]:
    """Choose every last state and some others. Return them, and what each stands for."""
    last, rest = torch.nonzero(ended)[:, 0], torch.nonzero(~ended)[:, 0]
    chosen = rest[torch.randperm(len(rest))[: len(last) // LAST_STATES_PER_OTHER]]
    weight = (1 - DISCOUNT) * len(rest) / len(chosen)
    weights = torch.cat([torch.ones(len(last)), torch.full((len(chosen),), weight)])
    return torch.cat([last, chosen]), weights / len(ended)


def _weights_apart(row_episodes: Tensor, column_episodes: Tensor) -> Tensor:
    apart = row_episodes[:, None] != column_episodes
    return apart / apart.sum()


def _draw_z(b: Tensor, count: int) -> Tensor:
    uniform, goals = torch.randn(count, b.shape[1]), b[torch.randint(len(b), (count,))]
    return on_sphere(torch.where(torch.rand(count, 1) < 0.5, uniform, goals))


def _noisy(action: Tensor) -> Tensor:
    noise = (_ACTION_NOISE * torch.randn_like(action)).clamp(-_NOISE_CLIP, _NOISE_CLIP)
    return action + ((action + noise).clamp(-1.0, 1.0) - action).detach()
