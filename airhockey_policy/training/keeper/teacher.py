"""A defender that is told the puck's true state: the keeper's teacher, and its yardstick."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from airhockey_policy.common.arrays import Floats
from airhockey_policy.common.errors import AirHockeyError
from airhockey_policy.policy.defender import Memory
from airhockey_policy.policy.kalman import KalmanTuning
from airhockey_policy.policy.observation import Scale
from airhockey_policy.training.keeper.network import CONTRACT
from airhockey_policy.world import Setup

# Not even the true state says how the next bounce will turn out. These are its likely outcomes.
_BOUNCES = 1 + 0.09 * np.array([-1.5, -0.8, -0.35, 0.0, 0.35, 0.8, 1.5])


class Teacher:
    """`kalman`'s planner without its filter, under the keeper's contract."""

    def __init__(self, setup: Setup) -> None:
        self.contract = replace(CONTRACT, name="true state")
        self._plan = KalmanTuning().interception.for_rig(setup).on(CONTRACT.setup.table)
        self._bank_factors = setup.physics.bank_factor * _BOUNCES
        self._workspace = Scale(CONTRACT.workspace_low, CONTRACT.workspace_high)

    def initial_memory(self, size: int) -> Memory:
        return {}

    def act(
        self, observations: Floats, memory: Memory, true_puck: Floats | None = None
    ) -> tuple[Floats, Memory]:
        if true_puck is None:
            raise AirHockeyError("the teacher needs the simulator's true puck state")
        plan, paths = self._plan, true_puck[:, :4, None].repeat(len(_BOUNCES), -1)
        target = plan.target(true_puck, plan.cover(paths, 1.0, self._bank_factors)[1])
        return self._workspace.normalise(target).astype(np.float32), memory
