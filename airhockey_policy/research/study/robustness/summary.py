"""Save rates with intervals, their interquartile mean, and operating envelopes."""

from __future__ import annotations

import math
from collections.abc import Sequence
from itertools import groupby

import numpy as np

from airhockey_policy.common.arrays import Bools, Floats

ENVELOPE_PERCENT = 90.0
_Z = 1.96
_REPLICATES = 2000


def rate(hits: Bools) -> dict[str, float]:
    """Return a percentage with its 95% Wilson interval."""
    count = max(len(hits), 1)
    share, prior = hits.sum() / count, _Z**2 / count
    centre = (share + prior / 2) / (1 + prior)
    half = math.sqrt(prior * share * (1 - share) + prior**2 / 4) / (1 + prior)
    bounds = {"percent": share, "low": centre - half, "high": centre + half}
    return {"shots": len(hits), **{k: round(100 * float(v), 1) for k, v in bounds.items()}}


def interquartile_mean(values: Floats) -> Floats:
    """The mean of the middle half along the last axis."""
    cut = values.shape[-1] // 4
    middle: Floats = np.sort(values)[..., cut : values.shape[-1] - cut].mean(-1)
    return middle


def overall(conditions: Sequence[Bools]) -> dict[str, float]:
    """Return the interquartile mean over conditions, with a bootstrap interval over shots.

    Conditions of equal size play the same shots, so they share their draws.
    """
    played = [saved for saved in conditions if len(saved)]
    draws = {
        size: np.random.default_rng(size).multinomial(size, [1 / size] * size, _REPLICATES) / size
        for size in {len(saved) for saved in played}
    }
    replicates = np.stack([draws[len(saved)] @ saved for saved in played], axis=-1)
    low, high = np.percentile(interquartile_mean(replicates), [2.5, 97.5])
    value = interquartile_mean(np.array([saved.mean() for saved in played]))
    bounds = {"percent": value, "low": low, "high": high}
    return {name: round(100 * float(bound), 1) for name, bound in bounds.items()}


def envelope(values: Sequence[float], percents: Sequence[float]) -> str:
    """Return the stretches of an axis over which every measured rate is above 90%."""
    stretches = []
    for above, pairs in groupby(zip(values, percents, strict=True), _is_above):
        inside = [f"{value:g}" for value, _ in pairs]
        if above:
            stretches.append(" to ".join(dict.fromkeys((inside[0], inside[-1]))))
    return ", ".join(stretches) or "none"


def _is_above(pair: tuple[float, float]) -> bool:
    return pair[1] > ENVELOPE_PERCENT
