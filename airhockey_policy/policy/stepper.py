"""A defender stepped one observation at a time, with its memory kept in place."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

import numpy as np
import onnxruntime

from airhockey_policy.common.arrays import Floats
from airhockey_policy.policy.contract import ACTION_SIZE
from airhockey_policy.policy.defender import Defender, Memory
from airhockey_policy.policy.onnx_model import PREVIOUS_ACTION, OnnxModel, running_error


class Stepper:
    """Fill `observation`, then call `step`. Its result is valid until the next call."""

    def __init__(self, defender: Defender) -> None:
        self._defender = defender
        self.observation = np.zeros(len(defender.contract.observation_layout), np.float32)
        self.memory: Memory = defender.initial_memory(1)

    def reset(self) -> None:
        self.memory = self._defender.initial_memory(1)

    def step(self) -> Floats:
        actions, self.memory = self._defender.act(self.observation[None].copy(), self.memory)
        action: Floats = actions[0]
        return action


class BoundStepper(Stepper):
    """Runs an ONNX model on buffers that are bound once, which halves the cost of a call.

    Two sets of buffers take turns: what one step writes, the next one reads.
    """

    def __init__(self, model: OnnxModel) -> None:
        super().__init__(model)
        states = model.contract.states
        outputs = {PREVIOUS_ACTION: "action"} | {state.input: state.output for state in states}
        widths = {PREVIOUS_ACTION: ACTION_SIZE} | {state.input: state.size for state in states}
        sets = [{n: np.zeros((1, w), np.float32) for n, w in widths.items()} for _ in range(2)]
        turns = []
        for read, written in (sets, sets[::-1]):
            binding = model.session.io_binding()
            inputs = {"observation": self.observation[None]} | {n: read[n] for n in self.memory}
            for name, array in inputs.items():
                binding.bind_input(name, "cpu", 0, np.float32, array.shape, array.ctypes.data)
            for name, array in written.items():
                binding.bind_output(
                    outputs[name], "cpu", 0, np.float32, array.shape, array.ctypes.data
                )
            turns.append((_runner(model.session, binding), written, written[PREVIOUS_ACTION][0]))
        self._turn, self._next_turn = turns
        self.memory = sets[0]

    def reset(self) -> None:
        for array in self.memory.values():
            array.fill(0)

    def step(self) -> Floats:
        run, written, action = self._turn
        try:
            run()
        except Exception as error:  # onnxruntime's errors share no narrower base class.
            raise running_error(error) from None
        self._turn, self._next_turn, self.memory = self._next_turn, self._turn, written
        result: Floats = action
        return result


def _runner(
    session: onnxruntime.InferenceSession, binding: onnxruntime.IOBinding
) -> Callable[[], None]:
    """Go past the public `run_with_iobinding`, whose checks take several times a whole step.

    These two names are private, so setup.py admits only the releases that are known to have them.
    """
    return partial(session._sess.run_with_iobinding, binding._iobinding, onnxruntime.RunOptions())


def stepper_for(defender: Defender) -> Stepper:
    return BoundStepper(defender) if isinstance(defender, OnnxModel) else Stepper(defender)
