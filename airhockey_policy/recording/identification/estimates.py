"""A measured value, and how far it can be trusted."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from airhockey_policy.common.arrays import Floats

# Of a normal distribution: its deviation, for each unit of its median size.
SIGMA_PER_MEDIAN = 1.4826


class Estimate(NamedTuple):
    """`spread` is the deviation among `number` of `basis` or, for a fit, its uncertainty."""

    value: float
    spread: float
    number: int
    basis: str


# A value's name, with its estimate or the reason why there is none.
Finding = tuple[str, Estimate | str]


def typical(values: Floats, basis: str, weights: Floats | None = None) -> Estimate:
    """Return the weighted median, which a few wild values do not move."""
    order = values.argsort()
    shares = np.cumsum(np.ones(len(values)) if weights is None else weights[order])
    middle = float(values[order[shares.searchsorted(shares[-1] / 2)]])
    spread = SIGMA_PER_MEDIAN * float(np.median(np.abs(values - middle)))
    return Estimate(middle, spread, len(values), basis)
