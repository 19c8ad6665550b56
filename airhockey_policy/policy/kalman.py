"""The classical rival: a Kalman filter and an interception planner, on the public observation."""

from __future__ import annotations

import dataclasses
from dataclasses import dataclass

import numpy as np

from airhockey_policy.common.arrays import Floats
from airhockey_policy.policy.defender import Memory
from airhockey_policy.policy.interception import (
    BRISK_ARM,
    Interception,
    assumed_physics,
    free_contract,
)
from airhockey_policy.policy.observation import Scale, seen_puck
from airhockey_policy.tracking.kalman_filter import Belief, PuckFilter
from airhockey_policy.world import Setup

_PLAN = Interception(line_x=-0.9, reach_y=0.3, push_time=0.15, window=0.1, fastest_push=4.0)


@dataclass(frozen=True)
class KalmanTuning:
    """Chosen on validation shots by docs/measure/tune_kalman.py."""

    noise: float = 0.007
    wander: float = 0.06
    bounce_spread: float = 0.14
    rim_restitution: float = 0.78
    gain: float = 20.0
    paths: int = 256
    interception: Interception = _PLAN


class Kalman:
    """Samples paths from the filter's belief, and covers the most of those that would score."""

    name = "kalman"

    def __init__(self, setup: Setup, tuning: KalmanTuning | None = None) -> None:
        tuning = tuning or KalmanTuning()
        self._plan, provenance = tuning.interception.for_rig(setup), dataclasses.asdict(tuning)
        del provenance["interception"]["table"]
        arm = dataclasses.replace(BRISK_ARM, gain=tuning.gain)
        self.contract = contract = dataclasses.replace(
            free_contract(setup), name=self.name, arm=arm, provenance=provenance
        )
        physics = assumed_physics(setup, tuning.rim_restitution)
        spreads = tuning.noise, tuning.wander, tuning.bounce_spread
        self._filter = PuckFilter(physics, *spreads, setup.table)
        self._workspace = Scale(contract.workspace_low, contract.workspace_high)
        # The same draws on every tick keep the target steady, and their mirror images unbiased.
        half = np.random.default_rng(0).standard_normal((5, tuning.paths // 2))
        *self._draws, bounce = np.hstack([half, -half])
        self._bank_factors = physics.bank_factor * (1 + tuning.bounce_spread * bounce)

    def initial_memory(self, size: int) -> Memory:
        return self._filter.unseen(size)._asdict()

    def act(
        self, observations: Floats, memory: Memory, true_puck: Floats | None = None
    ) -> tuple[Floats, Memory]:
        belief = self._filter.step(Belief(**memory), seen_puck(observations, self.contract))
        spread = np.linalg.cholesky(belief.covariance + 1e-10 * np.eye(4))
        paths, plan = belief.mean[..., None] + spread @ self._draws, self._plan
        target = plan.target(belief.mean, plan.cover(paths, 1.0, self._bank_factors)[1])
        return self._workspace.normalise(target).astype(np.float32), belief._asdict()
