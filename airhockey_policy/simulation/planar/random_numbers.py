"""Random numbers from one word of state for each table, so that no table disturbs another."""

from __future__ import annotations

import math

import numpy as np

from airhockey_policy.simulation.planar.records import Record, compiled

_MULTIPLIER = np.uint64(6364136223846793005)
_INCREMENT = np.uint64(1442695040888963407)
_DROPPED_BITS = np.uint64(11)


@compiled
def uniform(state: Record) -> float:
    """From Knuth's 64-bit linear congruential generator, whose high bits are the good ones."""
    state.random = state.random * _MULTIPLIER + _INCREMENT
    return float(state.random >> _DROPPED_BITS) / 2.0**53


@compiled
def normals(state: Record) -> tuple[float, float]:
    """Two at once, by Marsaglia's polar method."""
    while True:
        x, y = 2 * uniform(state) - 1, 2 * uniform(state) - 1
        square = x * x + y * y
        if 0 < square < 1:
            scale = math.sqrt(-2 * math.log(square) / square)
            return scale * x, scale * y
