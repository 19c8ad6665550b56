"""Building blocks of the world model, the actor and the critic."""

from __future__ import annotations

import torch
from torch import Tensor, nn


def activation(width: int) -> nn.Module:
    # DreamerV3's later RMS normalisation has no fused CPU kernel in torch; its earlier choice has.
    return nn.Sequential(nn.LayerNorm(width), nn.SiLU())


def mlp(inputs: int, width: int, layers: int, outputs: int, output_scale: float = 1) -> nn.Module:
    modules: list[nn.Module] = []
    for index in range(layers):
        modules += [nn.Linear(width if index else inputs, width), activation(width)]
    last = nn.Linear(width, outputs)
    with torch.no_grad():
        last.weight *= output_scale
        last.bias.zero_()
    return nn.Sequential(*modules, last)


class BlockGru(nn.Module):
    """A GRU whose recurrent matrix is block-diagonal. The input reaches every block."""

    def __init__(self, inputs: int, size: int, blocks: int) -> None:
        super().__init__()
        self.blocks = blocks
        self.cells = nn.ModuleList(nn.GRUCell(inputs, size // blocks) for _ in range(blocks))

    def forward(self, x: Tensor, state: Tensor) -> Tensor:
        if self.blocks == 1:
            result: Tensor = self.cells[0](x, state)
            return result
        parts = state.split(state.shape[-1] // self.blocks, -1)
        return torch.cat([cell(x, part) for cell, part in zip(self.cells, parts, strict=True)], -1)


class TwoHot(nn.Module):
    """A scalar as a distribution over bins that are evenly spaced in symlog units."""

    bins: Tensor

    def __init__(self, count: int, reach: float) -> None:
        super().__init__()
        spaced = torch.linspace(-reach, reach, count)
        self.register_buffer("bins", spaced.sign() * spaced.abs().expm1(), persistent=False)

    def mean(self, logits: Tensor) -> Tensor:
        # Mirror bins are paired first, or rounding in the huge outer ones would swamp the mean.
        weights, half = logits.softmax(-1), len(self.bins) // 2
        return (weights[..., -half:] - weights[..., :half].flip(-1)) @ self.bins[-half:]

    def loss(self, logits: Tensor, target: Tensor) -> Tensor:
        """Cross-entropy with the target shared between its two neighbouring bins."""
        above = torch.bucketize(target, self.bins).clamp(1, len(self.bins) - 1)
        low, high = self.bins[above - 1], self.bins[above]
        share = ((target - low) / (high - low)).clamp(0, 1)
        pair = logits.log_softmax(-1).gather(-1, torch.stack([above - 1, above], -1))
        return -(pair[..., 0] * (1 - share) + pair[..., 1] * share)
