"""An extended Kalman filter for the puck, with drag and bounces off the side rims."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from airhockey_policy.common.arrays import Floats
from airhockey_policy.table.flight import bank
from airhockey_policy.table.geometry import PERIOD, Table
from airhockey_policy.table.physics import Physics

# What is known of a shot's velocity before its second sample. The fastest must pass the gate.
PRIOR_VELOCITY = (-4.0, 0.0)  # m/s
PRIOR_DEVIATION = (4.0, 4.0)  # m/s
_GATE = 16.0


class Belief(NamedTuple):
    """For a batch of pucks: (x, y, vx, vy), its covariance, and outliers in a row (-1: unseen)."""

    mean: Floats
    covariance: Floats
    outliers: Floats


class PuckFilter:
    """`noise` is the sensor's, in m; `wander` is velocity noise per tick, in m/s.

    `bounce_spread` is the share by which a bounce's outcome is uncertain.
    """

    def __init__(
        self,
        physics: Physics,
        noise: float,
        wander: float,
        bounce_spread: float,
        table: Table,
    ) -> None:
        self._world = physics, table
        kept = math.exp(-physics.drag * PERIOD)
        self._flight = np.diag([1, 1, kept, kept]) + np.eye(4, k=2) * PERIOD * (1 + kept) / 2
        restitution = physics.rim_restitution
        self._bounce = np.array([1, -restitution, physics.rim_glide, -restitution])
        self._process = np.diag([0, 0, wander, wander]) ** 2
        self._sensor = noise**2 * np.eye(2)
        self._initial = np.diag([noise, noise, *PRIOR_DEVIATION]) ** 2
        self._bounce_spread = bounce_spread

    def unseen(self, size: int) -> Belief:
        return Belief(np.zeros((size, 4)), np.tile(self._initial, (size, 1, 1)), -np.ones(size))

    def step(self, belief: Belief, sample: Floats) -> Belief:
        """Advance one tick and take the samples (size, 2), which are NaN where hidden.

        One outlier is ignored. A second means that the puck was struck, and the filter restarts.
        """
        mean, covariance = self._predict(belief)
        visible = ~np.isnan(sample[:, 0])
        innovation = np.nan_to_num(sample - mean[:, :2])[..., None]
        inverse = np.linalg.inv(covariance[:, :2, :2] + self._sensor)
        surprising = (innovation * (inverse @ innovation)).sum((1, 2)) > _GATE
        gain = covariance[:, :, :2] @ inverse * (visible & ~surprising)[:, None, None]
        mean = mean + (gain @ innovation)[..., 0]
        covariance = covariance - gain @ covariance[:, :2]
        outliers = np.where(visible, (belief.outliers + 1) * surprising, belief.outliers)
        first = visible & (belief.outliers < 0)
        restart = first | (outliers > 1)
        mean[restart, :2], covariance[restart], outliers[restart] = (
            sample[restart],
            self._initial,
            0,
        )
        mean[first, 2:] = PRIOR_VELOCITY
        return Belief(mean, covariance, outliers)

    def _predict(self, belief: Belief) -> tuple[Floats, Floats]:
        x, y, vx, vy = belief.mean.T
        mean = np.stack(bank((x, y, vx, vy), PERIOD, *self._world), axis=1)
        covariance = self._flight @ belief.covariance @ self._flight.T + self._process
        hit = mean[:, 3] * vy < 0
        if hit.any():
            doubt = (self._bounce_spread * mean[hit] * [0, 0, 0.5, 1]) ** 2
            covariance[hit] *= np.outer(self._bounce, self._bounce)
            covariance[hit] += doubt[:, None] * np.eye(4)
        return mean, covariance
