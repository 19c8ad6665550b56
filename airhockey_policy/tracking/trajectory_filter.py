"""The exact logit filter over whole trajectories of the puck, banks included.

A trajectory stays itself, so the permutation is the identity and the memory only adds evidence.
A fixed set fine enough for the whole table would have millions of members. So a small set is
anchored on the first two samples, and again on the belief whenever few members are left in it.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from airhockey_policy.common.arrays import Bools, Floats
from airhockey_policy.table.flight import bank
from airhockey_policy.table.geometry import PERIOD, Table
from airhockey_policy.table.physics import Physics
from airhockey_policy.tracking.kalman_filter import PRIOR_DEVIATION, PRIOR_VELOCITY
from airhockey_policy.tracking.logit_filters import ExactFilter, belief

COUNT = 512
_FEW = COUNT / 4
# A sharp sample is taken in parts, so that the set can be anchored again between them.
_PARTS = (0.04, 0.16, 0.8)
# Anchoring widens the belief by this much, in m and m/s, for what the model leaves out.
_WIDENING = np.diag([0.001, 0.001, 0.015, 0.015]) ** 2
_GATE = 5.0


class Trajectories(NamedTuple):
    """For a batch of pucks: each member's (x, y, vx, vy) now, as (size, 4, COUNT), and its logit.

    `last` is the latest sample and its age in ticks. `support` counts the samples behind the set,
    and `outliers` those in a row that no member explains.
    """

    states: Floats
    logits: Floats
    last: Floats
    support: Floats
    outliers: Floats

    def mean(self) -> Floats:
        mean: Floats = (self.states * belief(self.logits)[:, None]).sum(-1)
        return mean


class TrajectoryFilter:
    """`noise` is the sensor's, in m. Members' rim restitutions differ by `bounce_spread`."""

    def __init__(self, physics: Physics, noise: float, bounce_spread: float, table: Table) -> None:
        self._world = physics, table
        half = np.random.default_rng(0).standard_normal((5, COUNT // 2))
        draws = np.hstack([half, -half])
        draws = np.linalg.solve(np.linalg.cholesky(np.cov(draws)), draws)
        self._draws, self._noise = draws[:4], noise
        self.restitutions = physics.rim_restitution * (1 + bounce_spread * draws[4])
        self._memory = ExactFilter(np.arange(COUNT))

    def unseen(self, size: int) -> Trajectories:
        shapes = ((size, 4, COUNT), (size, COUNT), (size, 3), (size,), (size,))
        return Trajectories(*(np.zeros(shape) for shape in shapes))

    def step(self, old: Trajectories, sample: Floats) -> Trajectories:
        """Advance one tick and take the samples (size, 2), which are NaN where hidden."""
        states, logits = self._advance(old.states), old.logits.copy()
        visible, sample = ~np.isnan(sample[:, 0]), np.nan_to_num(sample)
        last = old.last + np.array([0, 0, 1])
        far = self._evidence(states, sample).max(-1) < -(_GATE**2) / 2
        outliers = np.where(visible, (old.outliers + 1) * far, old.outliers)
        # One outlier is ignored. A second means that the puck was struck.
        anew = visible & ((old.support < 2) | (outliers > 1))
        if (rows := np.flatnonzero(visible & ~anew & ~far)).size:
            states[rows], logits[rows] = self._weigh(states[rows], logits[rows], sample[rows])
        if anew.any():
            states[anew] = self._through(last[anew], sample[anew], old.support[anew] > 0)
            logits[anew], outliers[anew] = 0, 0
        last[visible, :2], last[visible, 2] = sample[visible], 0
        return Trajectories(states, logits, last, old.support + visible, outliers)

    def _advance(self, states: Floats) -> Floats:
        x, y, vx, vy = states.swapaxes(0, 1)
        return np.stack(bank((x, y, vx, vy), PERIOD, *self._world, self.restitutions), axis=1)

    def _evidence(self, states: Floats, sample: Floats) -> Floats:
        evidence: Floats = ((states[:, :2] - sample[..., None]) ** 2).sum(1) / (-2 * self._noise**2)
        return evidence

    def _weigh(self, states: Floats, logits: Floats, sample: Floats) -> tuple[Floats, Floats]:
        for part in _PARTS:
            logits = self._memory.step(logits, part * self._evidence(states, sample))
            weights = belief(logits)
            if (thin := 1 / (weights**2).sum(-1) < _FEW).any():
                members, shares = states[thin], weights[thin, None]
                mean = (members * shares).sum(-1, keepdims=True)
                covariance = ((members - mean) * shares) @ (members - mean).swapaxes(1, 2)
                states[thin] = mean + np.linalg.cholesky(covariance + _WIDENING) @ self._draws
                logits[thin] = 0
        return states, logits

    def _through(self, last: Floats, sample: Floats, has_last: Bools) -> Floats:
        """Return members that pass through both samples, within their noise."""
        now = sample[..., None] + self._noise * self._draws[:2]
        before = last[:, :2, None] + self._noise * self._draws[2:]
        prior = np.c_[list(PRIOR_VELOCITY)] + np.c_[list(PRIOR_DEVIATION)] * self._draws[2:]
        measured = (now - before) / (PERIOD * last[:, 2, None, None])
        return np.concatenate([now, np.where(has_last[:, None, None], measured, prior)], axis=1)
