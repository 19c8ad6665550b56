"""The Python interface to a policy, for use with or without ROS."""

from __future__ import annotations

import math
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from airhockey_policy.common.arrays import Floats
from airhockey_policy.common.errors import AirHockeyError
from airhockey_policy.policy.baselines import Privileged
from airhockey_policy.policy.catalogue import load_model
from airhockey_policy.policy.defender import Defender
from airhockey_policy.policy.stepper import stepper_for
from airhockey_policy.world import CHALLENGE


class Policy:
    """One defender with its memory and previous action, stepped once per 20 ms."""

    def __init__(self, defender: Defender) -> None:
        self.defender = defender
        self.contract = defender.contract
        self._stepper = stepper_for(defender)

    @classmethod
    def load(cls, source: str | Path) -> Policy:
        """Load an ONNX path, a shipped model's name, or a baseline other than `privileged`."""
        if source == Privileged.name:
            raise AirHockeyError(f"{source} reads the true puck state, which no observation holds")
        return cls(load_model(source, CHALLENGE))

    def reset(self) -> None:
        """Clear the memory. Call this between shots, never within one."""
        self._stepper.reset()

    def step(self, observation: ArrayLike) -> Floats:
        """Return the raw float32 action (2,) for an observation, before any lock or filter.

        A refused observation leaves the memory as it was.
        """
        size = len(self.contract.observation_layout)
        try:
            values = np.asarray(observation, np.float32)
        except (TypeError, ValueError):
            raise AirHockeyError(f"observation must be {size} numbers") from None
        if values.shape != (size,):
            raise AirHockeyError(f"observation has shape {values.shape}, expected ({size},)")
        # A sum of Python floats cannot overflow here, and costs a third of NumPy's check.
        if not math.isfinite(sum(values.tolist())):
            raise AirHockeyError("observation has NaN or infinity, expected finite numbers")
        stepper = self._stepper
        stepper.observation[...] = values
        return stepper.step().copy()
