"""The defenders that need no model file: the paper's three controls, `kalman` and `belief`."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable

import numpy as np

from airhockey_policy.common.arrays import Floats
from airhockey_policy.common.errors import AirHockeyError
from airhockey_policy.policy.belief import BeliefDefender
from airhockey_policy.policy.contract import Contract
from airhockey_policy.policy.defender import Defender, Memory
from airhockey_policy.policy.kalman import Kalman
from airhockey_policy.policy.observation import MALLET, Scale
from airhockey_policy.world import Setup

_INTERCEPT_X = -0.76


class Baseline(ABC):
    """A memoryless rule under the paper's contract."""

    name: str

    def __init__(self) -> None:
        self.contract = Contract(name=self.name, provenance={"method": self.__doc__})
        self._workspace = Scale(self.contract.workspace_low, self.contract.workspace_high)

    def initial_memory(self, size: int) -> Memory:
        return {}

    def act(
        self, observations: Floats, memory: Memory, true_puck: Floats | None = None
    ) -> tuple[Floats, Memory]:
        return self._decide(observations, true_puck).astype(np.float32), memory

    @abstractmethod
    def _decide(self, observations: Floats, true_puck: Floats | None) -> Floats: ...


class Inactive(Baseline):
    """Asks for the position that the mallet already has."""

    name = "inactive"

    def _decide(self, observations: Floats, true_puck: Floats | None) -> Floats:
        return observations[:, MALLET]


class Centre(Baseline):
    """Stays in front of the middle of the goal."""

    name = "centre"

    def _decide(self, observations: Floats, true_puck: Floats | None) -> Floats:
        return self._workspace.normalise(
            np.tile(self.contract.setup.table.home, (len(observations), 1))
        )


class Privileged(Baseline):
    """Reads the true puck, blackout or not, and waits where its straight path crosses a line."""

    name = "privileged"

    def _decide(self, observations: Floats, true_puck: Floats | None) -> Floats:
        if true_puck is None:
            raise AirHockeyError("privileged needs the simulator's true puck state")
        x, y, vx, vy = true_puck[:, :4].T
        time = np.where(vx < -1e-6, (_INTERCEPT_X - x) / np.minimum(vx, -1e-6), 0.0)
        crossing = y + np.maximum(time, 0.0) * vy
        return self._workspace.normalise(np.stack([np.full_like(x, _INTERCEPT_X), crossing], -1))


# The paper's controls have a world of their own, as a model has. The others are built for a setup.
BASELINES: dict[str, Callable[[Setup], Defender]] = {
    Inactive.name: lambda _: Inactive(),
    Centre.name: lambda _: Centre(),
    Privileged.name: lambda _: Privileged(),
    Kalman.name: Kalman,
    BeliefDefender.name: BeliefDefender,
}
