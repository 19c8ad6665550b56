"""The defender that gathers experience for PPO."""

from __future__ import annotations

import numpy as np
import torch

from airhockey_policy.common.arrays import Floats
from airhockey_policy.policy.contract import ACTION_SIZE
from airhockey_policy.policy.defender import Memory
from airhockey_policy.policy.interception import FREE_CONTRACT
from airhockey_policy.research.students import Student


class Explorer:
    """A student with Gaussian noise on its actions. `means` holds each step's without the noise.

    The student is fed its own mean as the previous action, as it will be once exported.
    """

    contract = FREE_CONTRACT

    def __init__(self, student: Student, deviation: float, rng: np.random.Generator) -> None:
        self._student, self._deviation, self._rng = student, deviation, rng
        self.means: list[Floats] = []

    def initial_memory(self, size: int) -> Memory:
        self.means = []
        widths = {"action": ACTION_SIZE, "state": self._student.state_size}
        return {name: np.zeros((size, width), np.float32) for name, width in widths.items()}

    @torch.no_grad()
    def act(
        self, observations: Floats, memory: Memory, true_puck: Floats | None = None
    ) -> tuple[Floats, Memory]:
        inputs = map(torch.from_numpy, (observations, memory["action"], memory["state"]))
        mean, state = (output.numpy() for output in self._student(*inputs))
        self.means.append(mean)
        noise = self._deviation * self._rng.standard_normal(mean.shape, np.float32)
        return mean + noise, {"action": mean, "state": state}
