"""From a model's raw action to a mallet target: the locked prefix and the action filter."""

from __future__ import annotations

import numpy as np

from airhockey_policy.common.arrays import Floats, Ints
from airhockey_policy.policy.contract import ACTION_SIZE, Contract
from airhockey_policy.policy.observation import Scale


class Steering:
    """Holds the filter state of `size` shots. Each restarts when its step is 0."""

    def __init__(self, contract: Contract, size: int = 1) -> None:
        self._locked_steps = contract.locked_steps
        self._workspace = Scale(contract.workspace_low, contract.workspace_high)
        b, a = np.array(contract.filter_numerator), np.array(contract.filter_denominator)
        self._weights = np.concatenate([b, -a[1:]])
        self._taps = len(b)
        # The latest inputs, then the latest outputs, newest first.
        self._history = np.zeros((size, ACTION_SIZE, len(self._weights)))

    def target(self, actions: Floats, mallet: Floats, steps: Ints) -> Floats:
        """Return table-frame targets (size, 2), given the measured mallet and each shot's step.

        The filter overshoots, so a target may lie outside the workspace. The adapter clamps it.
        """
        locked = (steps < self._locked_steps)[:, None]
        applied = np.where(locked, self._workspace.normalise(mallet), actions.clip(-1.0, 1.0))
        history = self._history
        history[..., 0] = applied
        np.copyto(history, applied[..., None], where=(steps == 0)[:, None, None])
        filtered = history @ self._weights
        history[..., 1:] = history[..., :-1]
        history[..., self._taps : self._taps + 1] = filtered[..., None]
        return self._workspace.physical(filtered)
