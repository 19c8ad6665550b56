"""A defender that needs no training: the logit filter over trajectories, and the planner."""

from __future__ import annotations

import dataclasses

import numpy as np

from airhockey_policy.arrays import Floats
from airhockey_policy.policy.defender import Memory
from airhockey_policy.policy.interception import FREE_CONTRACT, Interception
from airhockey_policy.policy.observation import Scale, seen_puck
from airhockey_policy.table.physics import RIM_GLIDE, RIM_Y, Physics
from airhockey_policy.tracking.logit_filters import belief
from airhockey_policy.tracking.trajectories import Trajectories, TrajectoryFilter

# The memory's entry for where the puck may cross the defence line: the chance of each bin.
CROSSING = "crossing"
CROSSING_EDGES = np.linspace(-RIM_Y, RIM_Y, 99)
_NOISE, _BOUNCE_SPREAD, _RIM_RESTITUTION = 0.005, 0.08, 0.78


class BeliefDefender:
    name = "belief"

    def __init__(self) -> None:
        provenance = {"method": "The exact logit filter over trajectories", "noise": _NOISE}
        self.contract = dataclasses.replace(FREE_CONTRACT, name=self.name, provenance=provenance)
        physics = Physics(rim_restitution=_RIM_RESTITUTION)
        self.filter, self._plan = TrajectoryFilter(physics, _NOISE, _BOUNCE_SPREAD), Interception()
        self._workspace = Scale(self.contract.workspace_low, self.contract.workspace_high)

    def initial_memory(self, size: int) -> Memory:
        return {CROSSING: np.zeros((size, len(CROSSING_EDGES) - 1))} | self.filter.unseen(
            size
        )._asdict()

    def act(
        self, observations: Floats, memory: Memory, true_puck: Floats | None = None
    ) -> tuple[Floats, Memory]:
        old = Trajectories(*(memory[name] for name in Trajectories._fields))
        paths = self.filter.step(old, seen_puck(observations, self.contract))
        weights = belief(paths.logits)
        crossings, best = self._plan.cover(
            paths.states, weights, self.filter.restitutions / RIM_GLIDE
        )
        action = self._workspace.normalise(self._plan.target(paths.mean(), best))
        return action.astype(np.float32), {
            CROSSING: _histograms(crossings, weights)
        } | paths._asdict()


def _histograms(crossings: Floats, weights: Floats) -> Floats:
    size, bins = len(crossings), len(CROSSING_EDGES) - 1
    index = (bins * (crossings + RIM_Y) / (2 * RIM_Y)).astype(int).clip(0, bins - 1)
    index += bins * np.arange(size)[:, None]
    chances = np.bincount(index.ravel(), weights.ravel(), size * bins)
    return chances.astype(np.float64).reshape(size, bins)
