"""The paper's paired hierarchical bootstrap over training seeds and units of shots."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from airhockey_policy.common.arrays import Bools, Floats, Ints
from airhockey_policy.rules.shot import Shot

REPLICATES = 10_000


class Estimate(NamedTuple):
    """A percentage, and its value in each replicate. Subtracting two keeps them paired."""

    value: float
    replicates: Floats

    def __sub__(self, other: Estimate) -> Estimate:
        return Estimate(self.value - other.value, self.replicates - other.replicates)

    @property
    def interval(self) -> tuple[float, float]:
        low, high = np.percentile(self.replicates, [2.5, 97.5])
        return float(low), float(high)


class Bootstrap:
    """One set of draws, shared by every policy that it is asked about.

    The two shots of an alias family are one unit. `stratified` draws within the alias families,
    the shots at either post, and those at the centre.
    """

    def __init__(
        self, shots: Sequence[Shot], seeds: int, seed: int, stratified: bool = False
    ) -> None:
        rng = np.random.default_rng(seed)
        _, first, unit_of = np.unique(
            [s.unit for s in shots], return_index=True, return_inverse=True
        )
        groups = [shots[index].group for index in first]
        strata = np.array(
            ["centre" if "centre" in g else g for g in groups] if stratified else [""] * len(first)
        )
        self._seed_counts = _counts(rng, seeds)
        unit_counts = np.zeros((REPLICATES, len(first)))
        for stratum in np.unique(strata):
            unit_counts[:, strata == stratum] = _counts(rng, int((strata == stratum).sum()))
        self._shot_counts = unit_counts[:, unit_of]

    def rate(self, saved: Bools, among: Bools | None = None) -> Estimate:
        """Return the save rate of (seeds, shots), or of (1, shots) for a single model."""
        columns = slice(None) if among is None else among
        saved, counts = saved[:, columns], self._shot_counts[:, columns]
        by_seed = counts @ saved.T / counts.sum(axis=1, keepdims=True)
        weights = self._seed_counts if len(saved) > 1 else 1
        return Estimate(100 * float(saved.mean()), 100 * (by_seed * weights).mean(axis=1))


def _counts(rng: np.random.Generator, size: int) -> Ints:
    """How often each of `size` items is drawn, with replacement, in each replicate."""
    draws = rng.integers(size, size=(REPLICATES, size)) + size * np.arange(REPLICATES)[:, None]
    return np.bincount(draws.ravel(), minlength=REPLICATES * size).reshape(REPLICATES, size)
