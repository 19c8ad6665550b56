"""The interface that models and baselines share."""

from __future__ import annotations

from typing import Protocol

from airhockey_policy.common.arrays import Floats
from airhockey_policy.policy.contract import Contract

# Named arrays with a leading batch axis.
Memory = dict[str, Floats]


class Defender(Protocol):
    """Acts on a batch of shots. Memory is passed in and returned, never kept."""

    contract: Contract

    def initial_memory(self, size: int) -> Memory: ...

    def act(
        self, observations: Floats, memory: Memory, true_puck: Floats | None = None
    ) -> tuple[Floats, Memory]:
        """Return raw actions (size, 2). Only a simulator can give `true_puck`, (size, 5)."""
        ...
