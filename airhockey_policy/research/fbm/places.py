"""A reward-free bias towards objectives about where the mallet is.

Left alone, B spends its dimensions on the puck, and can express only two thirds of `hold`.
"""

from __future__ import annotations

import torch
from torch import Tensor

from airhockey_policy.policy.interception import FREE_CONTRACT
from airhockey_policy.research.fbm.networks import on_sphere

_CENTRE = (-0.78, 0.0)
_SCALE = 0.13
_WEIGHT = 10.0
_SHARE = 0.2
_DECAY = 0.98
_RIDGE = 0.05


class Places:
    """Keeps a running regression from B to the mallet's position and squared distance."""

    def __init__(self, dimension: int) -> None:
        self._moments = torch.zeros(dimension + 1, dimension + 4)
        self._weights = torch.zeros(dimension + 1, 3)

    def loss(self, b: Tensor, mallet: Tensor) -> Tensor:
        position = _scaled(mallet)
        features = torch.cat([position, position.square().sum(-1, keepdim=True)], -1)
        inputs, size = torch.cat([b, torch.ones(len(b), 1)], -1), len(self._moments)
        with torch.no_grad():
            self._moments.lerp_(inputs.T @ torch.cat([inputs, features], -1) / len(b), 1 - _DECAY)
            square, cross = self._moments.split([size, 3], -1)
            ridge = _RIDGE * square[-1, -1] * torch.eye(size)
            self._weights = torch.linalg.solve(square + ridge, cross)
        return _WEIGHT * (inputs @ self._weights - features).square().mean()

    def mixed_into(self, z: Tensor) -> Tensor:
        """Replace a share of `z` by those of being near a random point of the workspace."""
        low, high = map(torch.tensor, (FREE_CONTRACT.workspace_low, FREE_CONTRACT.workspace_high))
        points = _scaled(low + (high - low) * torch.rand(len(z), 2))
        nearness = torch.cat([2 * points, -torch.ones(len(z), 1)], -1) @ self._weights[:-1].T
        return torch.where(torch.rand(len(z), 1) < _SHARE, on_sphere(nearness), z)


def _scaled(mallet: Tensor) -> Tensor:
    return (mallet - torch.tensor(_CENTRE)) / _SCALE
