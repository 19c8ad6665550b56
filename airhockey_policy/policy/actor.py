"""One model from physical inputs to a mallet target. The policy node and `replay` both use it."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from airhockey_policy.arm.joint_states import JointReading
from airhockey_policy.arm.placement import PlacedArm
from airhockey_policy.common.arrays import Floats
from airhockey_policy.policy.belief import CROSSING, BeliefDefender
from airhockey_policy.policy.defender import Defender
from airhockey_policy.policy.onnx_model import PREVIOUS_ACTION
from airhockey_policy.policy.stepper import stepper_for
from airhockey_policy.policy.translation import Translator
from airhockey_policy.table.geometry import Point

MEMORY_CHANNELS = 64
_HIDDEN = (math.nan, math.nan)


class Step(NamedTuple):
    """All that a model is told on one tick, on the lab's setup. Number 0 begins a shot."""

    number: int
    puck: Point | None
    joints: JointReading
    mallet: Floats

    def to_row(self, target: Point) -> list[float]:
        """Return the step and its answer as a row of the topic `policy/steps`."""
        arm = np.concatenate([*self.joints, self.mallet]).tolist()
        return [float(self.number), *arm, *(self.puck or _HIDDEN), *target]

    @classmethod
    def from_row(cls, row: Floats) -> tuple[Step, Point]:
        x, y, target_x, target_y = row[-4:].tolist()
        joints = JointReading(*row[1:-6].reshape(2, -1))
        step = cls(int(row[0]), None if math.isnan(x) else (x, y), joints, row[-6:-4])
        return step, (target_x, target_y)


class Actor:
    """Steps and targets are those of `arm` at its table."""

    def __init__(self, defender: Defender, arm: PlacedArm) -> None:
        self.defender = defender
        self._stepper = stepper_for(defender)
        self._translator = Translator(defender.contract, arm)

    def act(self, step: Step) -> Point:
        """Return the target in the table frame. It is NaN if the model's action is not finite."""
        stepper = self._stepper
        if step.number == 0:
            stepper.reset()
        (joints, velocities), mallet = step.joints, step.mallet[None]
        puck, steps = np.array([step.puck or _HIDDEN]), np.array([step.number])
        observe = self._translator.observe
        stepper.observation[:] = observe(joints[None], velocities[None], mallet, puck, steps)[0]
        action = stepper.step()
        if not all(map(math.isfinite, action.tolist())):
            return math.nan, math.nan  # Clipping would hide an infinity from the mallet node.
        x, y = self._translator.target(action[None], mallet, steps)[0].tolist()
        return x, y

    def crossing(self) -> list[float]:
        """Return the chance that the puck crosses in each bin, if the defender knows it."""
        chances: list[float] = np.ravel(self._stepper.memory.get(CROSSING, ())).tolist()
        return chances if isinstance(self.defender, BeliefDefender) else []

    def memory_channels(self) -> list[float]:
        """Return the first 64 values of the memory, for display."""
        parts = [a.ravel() for name, a in self._stepper.memory.items() if name != PREVIOUS_ACTION]
        channels: list[float] = np.concatenate([[], *parts])[:MEMORY_CHANNELS].tolist()
        return channels
