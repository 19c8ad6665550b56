"""A defender that needs no training: the logit filter over trajectories, and the planner."""

from __future__ import annotations

import dataclasses

import numpy as np

from airhockey_policy.common.arrays import Floats
from airhockey_policy.policy.defender import Memory
from airhockey_policy.policy.interception import (
    Interception,
    assumed_physics,
    free_contract,
)
from airhockey_policy.policy.observation import Scale, seen_puck
from airhockey_policy.tracking.logit_filters import belief
from airhockey_policy.tracking.trajectory_filter import Trajectories, TrajectoryFilter
from airhockey_policy.world import Setup

# The memory's entry for where the puck may cross the defence line: the chance of each bin.
CROSSING = "crossing"
CROSSING_BINS = 98
_NOISE = 0.005  # m
_BOUNCE_SPREAD = 0.08
_RIM_RESTITUTION = 0.78


class BeliefDefender:
    name = "belief"

    def __init__(self, setup: Setup) -> None:
        provenance = {"method": "The exact logit filter over trajectories", "noise": _NOISE}
        contract, table = free_contract(setup), setup.table
        self.contract = dataclasses.replace(contract, name=self.name, provenance=provenance)
        physics = assumed_physics(setup, _RIM_RESTITUTION)
        self.filter = TrajectoryFilter(physics, _NOISE, _BOUNCE_SPREAD, table)
        self._plan = Interception().for_rig(setup)
        self._bank_factors = self.filter.restitutions / physics.rim_glide
        self._workspace = Scale(self.contract.workspace_low, self.contract.workspace_high)

    def initial_memory(self, size: int) -> Memory:
        return {CROSSING: np.zeros((size, CROSSING_BINS))} | self.filter.unseen(size)._asdict()

    def act(
        self, observations: Floats, memory: Memory, true_puck: Floats | None = None
    ) -> tuple[Floats, Memory]:
        old = Trajectories(*(memory[name] for name in Trajectories._fields))
        paths = self.filter.step(old, seen_puck(observations, self.contract))
        weights = belief(paths.logits)
        crossings, best = self._plan.cover(paths.states, weights, self._bank_factors)
        action = self._workspace.normalise(self._plan.target(paths.mean(), best))
        return action.astype(np.float32), {
            CROSSING: _histograms(crossings / self._plan.table.rim_y, weights)
        } | paths._asdict()


def _histograms(crossings: Floats, weights: Floats) -> Floats:
    """`crossings` run from -1 at one rim to 1 at the other."""
    size, bins = len(crossings), CROSSING_BINS
    index = (bins * (crossings + 1) / 2).astype(int).clip(0, bins - 1)
    index += bins * np.arange(size)[:, None]
    chances = np.bincount(index.ravel(), weights.ravel(), size * bins)
    return chances.astype(np.float64).reshape(size, bins)
