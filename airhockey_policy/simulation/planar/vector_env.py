"""The planar simulator as a Gymnasium vector environment. Importing this registers it."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import gymnasium
import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from airhockey_policy.common.arrays import Bools, Floats
from airhockey_policy.common.settings import known_values, updated
from airhockey_policy.policy.contract import ACTION_SIZE
from airhockey_policy.policy.interception import free_contract
from airhockey_policy.rules.shot import Shot
from airhockey_policy.simulation.environment import (
    ContractSource,
    Info,
    Sampler,
    SetupSource,
    task_contract,
    unit_box,
)
from airhockey_policy.simulation.planar.batch import PlanarSettings, PlanarTask
from airhockey_policy.simulation.planar.kernel import OUTCOMES
from airhockey_policy.world import load_setup

ENVIRONMENT_ID = "AirHockeyPlanar-v0"
_EPISODES = 20_011  # A prime, so that every table comes to every episode.
_NAMES = np.array([outcome.value if outcome else "" for outcome in OUTCOMES], object)
_TIMED_OUT = np.array([bool(outcome and outcome.timed_out) for outcome in OUTCOMES])


class PlanarVectorEnv(VectorEnv[Floats, Floats, Any]):
    """As `DefenceVectorEnv`, behind the setup's driver, and by default under `free_contract`.

    `settings` are fields of `FaultSettings` and of `PlanarSettings`.
    """

    def __init__(
        self,
        num_envs: int = 1024,
        shots: str | Sequence[Shot] = "wild_train",
        contract: ContractSource = None,
        setup: SetupSource = None,
        **settings: float,
    ) -> None:
        own = known_values(PlanarSettings, settings)
        faults = {name: value for name, value in settings.items() if name not in own}
        sampler, rng = Sampler(shots, faults, load_setup(setup)), np.random.default_rng(0)
        self.contract = task_contract(contract, sampler.setup) or free_contract(sampler.setup)
        episodes = [sampler.draw(rng) for _ in range(_EPISODES)]
        planar = updated(PlanarSettings(lag_ms=sampler.setup.driver.lag_ms), own)
        self._task = PlanarTask(num_envs, self.contract, episodes, planar)
        self.metadata, self.num_envs = {"autoreset_mode": AutoresetMode.NEXT_STEP}, num_envs
        self.single_observation_space = unit_box(len(self.contract.observation_layout))
        self.single_action_space = unit_box(ACTION_SIZE)
        self.observation_space = batch_space(self.single_observation_space, num_envs)
        self.action_space = batch_space(self.single_action_space, num_envs)

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Floats, Info]:
        super().reset(seed=seed)
        seed, first = self.np_random.integers(2**63, size=2).tolist()
        return self._task.reset(seed, first % _EPISODES), self._info()

    def step(self, actions: Floats) -> tuple[Floats, Floats, Bools, Bools, Info]:
        rewards, codes = self._task.step(actions), self._task.codes
        truncated = _TIMED_OUT[codes]
        return self._task.observations, rewards, (codes > 0) & ~truncated, truncated, self._info()

    def _info(self) -> Info:
        everywhere = np.ones(self.num_envs, bool)
        info = {"puck": self._task.states["puck"].copy(), "outcome": _NAMES[self._task.codes]}
        return info | {"_puck": everywhere, "_outcome": everywhere}


gymnasium.register(ENVIRONMENT_ID, vector_entry_point=f"{__name__}:PlanarVectorEnv")
