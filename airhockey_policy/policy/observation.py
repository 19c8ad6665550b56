"""The 19 values that a model sees."""

from __future__ import annotations

import numpy as np

from airhockey_policy.arrays import Floats
from airhockey_policy.policy.contract import OBSERVATION_SIZE, Contract

MALLET, PUCK, VISIBLE = slice(14, 16), slice(16, 18), 18


class Scale:
    """The affine map between physical values in [low, high] and a model's [-1, 1]."""

    def __init__(self, low: tuple[float, ...], high: tuple[float, ...]) -> None:
        self._centre = np.add(high, low) / 2
        self._half_range = np.subtract(high, low) / 2

    def normalise(self, values: Floats) -> Floats:
        """Return the values scaled and clipped to [-1, 1]."""
        scaled: Floats = ((values - self._centre) / self._half_range).clip(-1.0, 1.0)
        return scaled

    def physical(self, values: Floats) -> Floats:
        result: Floats = self._centre + values * self._half_range
        return result


class Observer:
    """Builds observations as a contract prescribes."""

    def __init__(self, contract: Contract) -> None:
        self._scale = Scale(contract.observation_low, contract.observation_high)
        self._hidden = np.array(contract.hidden_puck)

    def observe(self, joints: Floats, velocities: Floats, mallet: Floats, puck: Floats) -> Floats:
        """Return float32 (..., 19). `mallet` and `puck` are table-frame (..., 2); NaN is hidden."""
        hidden = np.isnan(puck[..., :1])
        values = np.concatenate([joints, velocities, mallet, puck], axis=-1)
        observation = np.empty((*joints.shape[:-1], OBSERVATION_SIZE), np.float32)
        observation[..., :VISIBLE] = self._scale.normalise(values)
        np.copyto(observation[..., PUCK], self._hidden, where=hidden)
        observation[..., VISIBLE:] = ~hidden
        return observation


def seen_puck(observations: Floats, contract: Contract) -> Floats:
    """Return the table-frame puck in a batch of observations, NaN where it is hidden."""
    scale = Scale(contract.observation_low[PUCK], contract.observation_high[PUCK])
    return np.where(observations[:, VISIBLE:], scale.physical(observations[:, PUCK]), np.nan)
