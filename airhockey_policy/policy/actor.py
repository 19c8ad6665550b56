"""One model from physical inputs to a mallet target. The policy node and `replay` both use it."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from airhockey_policy.arm.joint_states import JointReading
from airhockey_policy.arrays import Floats
from airhockey_policy.policy.belief import CROSSING, BeliefDefender
from airhockey_policy.policy.defender import Defender
from airhockey_policy.policy.observation import Observer
from airhockey_policy.policy.onnx_model import PREVIOUS_ACTION
from airhockey_policy.policy.steering import Steering
from airhockey_policy.policy.stepper import stepper_for
from airhockey_policy.table.geometry import Point

ROW_SIZE = 21
MEMORY_CHANNELS = 64
_HIDDEN = (math.nan, math.nan)


class Step(NamedTuple):
    """All that a model is told on one tick, before any scaling. Number 0 begins a shot."""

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
        x, y, target_x, target_y = row[17:].tolist()
        joints = JointReading(row[1:8], row[8:15])
        step = cls(int(row[0]), None if math.isnan(x) else (x, y), joints, row[15:17])
        return step, (target_x, target_y)


class Actor:
    def __init__(self, defender: Defender) -> None:
        self.defender = defender
        self._stepper = stepper_for(defender)
        self._observer, self._steering = Observer(defender.contract), Steering(defender.contract)

    def act(self, step: Step) -> Point:
        """Return the target in the table frame. It is NaN if the model's action is not finite."""
        stepper = self._stepper
        if step.number == 0:
            stepper.reset()
        puck = np.array(step.puck or _HIDDEN)
        stepper.observation[:] = self._observer.observe(*step.joints, step.mallet, puck)
        action = stepper.step()
        if not all(map(math.isfinite, action.tolist())):
            return math.nan, math.nan  # Clipping would hide an infinity from the mallet node.
        target = self._steering.target(action[None], step.mallet[None], np.array([step.number]))
        x, y = target[0].tolist()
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
