"""The values that a model sees."""

from __future__ import annotations

import numpy as np

from airhockey_policy.common.arrays import Floats
from airhockey_policy.policy.contract import Contract
from airhockey_policy.policy.features import PUCK_XY, VISIBILITY, measured_features

# Their places among the paper's 19 values.
MALLET = slice(14, 16)
PUCK = slice(16, 18)
VISIBLE = 18


class Scale:
    """The affine map between physical values in [low, high] and a model's [-1, 1]."""

    def __init__(self, low: tuple[float, ...], high: tuple[float, ...]) -> None:
        self.centre = np.add(high, low) / 2
        self.half_range = np.subtract(high, low) / 2

    def normalise(self, values: Floats) -> Floats:
        """Return the values scaled and clipped to [-1, 1]."""
        scaled: Floats = ((values - self.centre) / self.half_range).clip(-1.0, 1.0)
        return scaled

    def physical(self, values: Floats) -> Floats:
        result: Floats = self.centre + values * self.half_range
        return result


class Observer:
    """Builds observations as a contract prescribes, from values on the contract's own setup."""

    def __init__(self, contract: Contract) -> None:
        layout, joints = contract.observation_layout, len(contract.setup.robot.chain)
        known = [*measured_features(joints if contract.observes_joints else 0), VISIBILITY]
        self._with_joints = contract.observes_joints
        self.columns = np.array([known.index(name) for name in layout])
        self.scale = _scale(contract, layout)
        hidden = dict(zip(PUCK_XY, contract.hidden_puck, strict=True))
        self.hidden = np.array([hidden.get(name, 0.0) for name in layout])

    def observe(
        self,
        joints: Floats,
        velocities: Floats,
        mallet: Floats,
        puck: Floats,
        motion: Floats | None = None,
    ) -> Floats:
        """Return float32 (..., features). `mallet` and `puck` are (..., 2); NaN is hidden.

        `motion` is their velocities, (..., 4). Without it they are at rest.
        """
        motion = np.zeros((*puck.shape[:-1], 4)) if motion is None else motion
        parts = [joints, velocities] * self._with_joints + [mallet, puck, motion]
        values = np.concatenate([*parts, ~np.isnan(puck[..., :1])], axis=-1)
        observation = self.scale.normalise(values.take(self.columns, -1))
        return np.where(np.isnan(observation), self.hidden, observation).astype(np.float32)


def seen_puck(observations: Floats, contract: Contract) -> Floats:
    """Return the table-frame puck in a batch of observations, NaN where it is hidden."""
    x, y, visible = map(contract.observation_layout.index, (*PUCK_XY, VISIBILITY))
    puck = _scale(contract, PUCK_XY).physical(observations[:, [x, y]])
    return np.where(observations[:, visible, None], puck, np.nan)


def _scale(contract: Contract, features: tuple[str, ...]) -> Scale:
    """The flag `visible` has no bounds of its own, and stays 0 or 1."""
    scaled = [name for name in contract.observation_layout if name != VISIBILITY]
    ends = zip(contract.observation_low, contract.observation_high, strict=True)
    bounds = dict(zip(scaled, ends, strict=True))
    low, high = zip(*(bounds.get(name, (-1.0, 1.0)) for name in features), strict=True)
    return Scale(low, high)
