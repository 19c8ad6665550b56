"""The classical rival: a Kalman filter and an interception planner, on the public observation."""

from __future__ import annotations

import dataclasses
from dataclasses import dataclass, field

import numpy as np

from airhockey_policy.arrays import Floats
from airhockey_policy.policy.defender import Memory
from airhockey_policy.policy.interception import FREE_CONTRACT, Interception
from airhockey_policy.policy.observation import PUCK, VISIBLE, Scale
from airhockey_policy.table.geometry import GOAL_HALF_WIDTH, HALF_LENGTH
from airhockey_policy.table.physics import Physics, y_after
from airhockey_policy.tracking.kalman import Belief, PuckFilter

_PATHS = 256
_SLOWEST_APPROACH = 0.2
_MISS_WEIGHT = 0.02


@dataclass(frozen=True)
class KalmanTuning:
    """Chosen on `wild_validation` by benchmarks/tune_kalman.py."""

    noise: float = 0.005
    wander: float = 0.01
    bounce_spread: float = 0.08
    rim_restitution: float = 0.78
    window: float = 0.05
    interception: Interception = field(default_factory=Interception)


class Kalman:
    """Samples paths from the filter's belief, and covers the most of those that would score."""

    name = "kalman"

    def __init__(self, tuning: KalmanTuning | None = None) -> None:
        self._tuning = tuning = tuning or KalmanTuning()
        self.contract = contract = dataclasses.replace(
            FREE_CONTRACT, name=self.name, provenance=dataclasses.asdict(tuning)
        )
        physics = Physics(rim_restitution=tuning.rim_restitution)
        self._filter = PuckFilter(physics, tuning.noise, tuning.wander, tuning.bounce_spread)
        self._puck = Scale(contract.observation_low[PUCK], contract.observation_high[PUCK])
        self._workspace = Scale(contract.workspace_low, contract.workspace_high)
        # The same draws on every tick keep the target steady, and their mirror images unbiased.
        half = np.random.default_rng(0).standard_normal((5, _PATHS // 2))
        *self._draws, bounce = np.hstack([half, -half])
        self._bank_factors = physics.bank_factor * (1 + tuning.bounce_spread * bounce)

    def initial_memory(self, size: int) -> Memory:
        return self._filter.unseen(size)._asdict()

    def act(
        self, observations: Floats, memory: Memory, true_puck: Floats | None = None
    ) -> tuple[Floats, Memory]:
        sample = np.where(
            observations[:, VISIBLE:], self._puck.physical(observations[:, PUCK]), np.nan
        )
        belief = self._filter.step(Belief(**memory), sample)
        target = self._tuning.interception.target(belief.mean, self._crossing(belief))
        return self._workspace.normalise(target).astype(np.float32), belief._asdict()

    def _crossing(self, belief: Belief) -> Floats:
        spread = np.linalg.cholesky(belief.covariance + 1e-10 * np.eye(4))
        x, y, vx, vy = (belief.mean[..., None] + spread @ self._draws).swapaxes(0, 1)
        slope = vy / np.maximum(-vx, _SLOWEST_APPROACH)
        crossings, at_goal = (
            y_after(np.maximum(x - line, 0), y, slope, self._bank_factors)
            for line in (self._tuning.interception.crossing_x, -HALF_LENGTH)
        )
        danger = np.where(np.abs(at_goal) < GOAL_HALF_WIDTH, 1.0, _MISS_WEIGHT)
        best: Floats = np.average(crossings, axis=1, weights=danger)
        for _ in range(2):  # Mean shift: between two clusters of paths, the mean covers neither.
            near = np.exp(-0.5 * ((crossings - best[:, None]) / self._tuning.window) ** 2)
            best = np.average(crossings, axis=1, weights=danger * near + 1e-9)
        return best
