"""F, B and the actor, each with a memory of its own."""

from __future__ import annotations

import math

import torch
from torch import Tensor, nn

from airhockey_policy.policy.contract import ACTION_SIZE
from airhockey_policy.research.families import Method, Sight
from airhockey_policy.research.fbm.senses import JOINTS, SCENE_SIZES
from airhockey_policy.research.scans import GruScan, gru_step

MEMORY = 64


def on_sphere(vectors: Tensor) -> Tensor:
    """B and z both have the norm √d."""
    return math.sqrt(vectors.shape[-1]) * nn.functional.normalize(vectors, dim=-1)


def _layers(inputs: int, width: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(
        nn.Linear(inputs, width),
        nn.ReLU(),
        nn.Linear(width, width),
        nn.ReLU(),
        nn.Linear(width, outputs),
    )


class Encoder(nn.Module):
    """An embedding, then a GRU for a history, or one more layer for any other sight.

    Both methods return the embedding beside the memory, so that the present needs no detour.
    """

    def __init__(self, sight: Sight, extra: int) -> None:
        super().__init__()
        self.remembers = sight == "history"
        self.embed = nn.Linear(SCENE_SIZES[sight] + extra, MEMORY)
        self.input = nn.Linear(MEMORY, (3 if self.remembers else 1) * MEMORY)
        if self.remembers:
            self.recurrent = nn.Linear(MEMORY, 3 * MEMORY)

    def unroll(self, inputs: Tensor, sizes: list[int]) -> Tensor:
        """Encode the rows of a `Batch`, each episode from an empty memory."""
        embedded = self.embed(inputs).relu()
        drive = self.input(embedded)
        if not self.remembers:
            return torch.cat([embedded, drive.tanh()], -1)
        return torch.cat([embedded, GruScan.apply(sizes, drive, *self.recurrent.parameters())], -1)

    def step(self, inputs: Tensor, memory: Tensor) -> Tensor:
        embedded = self.embed(inputs).relu()
        drive = self.input(embedded)
        if not self.remembers:
            return torch.cat([embedded, drive.tanh()], -1)
        return torch.cat([embedded, gru_step(drive, self.recurrent(memory), memory)], -1)


class Reader(Encoder):
    """The encoder of F or the actor. A history includes the actions that were taken."""

    def __init__(self, sight: Sight) -> None:
        super().__init__(sight, JOINTS + ACTION_SIZE * (sight == "history"))

    def inputs(self, shown: Tensor, previous_action: Tensor) -> Tensor:
        return torch.cat([shown, 2 * previous_action], -1) if self.remembers else shown


class Forward(nn.Module):
    def __init__(self, sight: Sight, dimension: int, width: int) -> None:
        super().__init__()
        self.reader = Reader(sight)
        inputs = 2 * MEMORY + ACTION_SIZE + dimension
        self.heads = nn.ModuleList(_layers(inputs, width, dimension) for _ in range(2))

    def forward(self, encoded: Tensor, action: Tensor, z: Tensor) -> Tensor:
        """Return both twins, (2, n, d)."""
        inputs = torch.cat([encoded, 4 * action, z], -1)
        return torch.stack([head(inputs) for head in self.heads])


class Backward(nn.Module):
    def __init__(self, sight: Sight, dimension: int) -> None:
        super().__init__()
        self.encoder = Encoder(sight, 1)
        self.head = nn.Sequential(
            nn.Linear(2 * MEMORY, MEMORY), nn.ReLU(), nn.Linear(MEMORY, dimension)
        )

    def forward(self, shown: Tensor, ended: Tensor) -> Tensor:
        """`shown` is (n, steps, features). The memory starts empty for each row."""
        count, steps = shown.shape[:2]
        inputs = torch.cat([shown.transpose(0, 1), ended.expand(steps, count, 1)], -1)
        encoded = self.encoder.unroll(inputs.flatten(0, 1), [count] * steps)
        return on_sphere(self.head(encoded[-count:]))


class Actor(nn.Module):
    def __init__(self, sight: Sight, dimension: int, width: int) -> None:
        super().__init__()
        self.sight, self.reader = sight, Reader(sight)
        self.head = _layers(2 * MEMORY + dimension, width, ACTION_SIZE)

    def forward(self, encoded: Tensor, z: Tensor) -> Tensor:
        """Return the action before its tanh."""
        drive: Tensor = self.head(torch.cat([encoded, z], -1))
        return drive


class Networks(nn.Module):
    def __init__(self, method: Method, dimension: int, width: int) -> None:
        super().__init__()
        self.f = Forward(method.control, dimension, width)
        self.b = Backward(method.goal, dimension)
        self.actor = Actor(method.control, dimension, width)
