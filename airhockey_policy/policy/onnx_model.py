"""An ONNX file with its contract, checked on load and run with onnxruntime."""

from __future__ import annotations

import hashlib
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime

from airhockey_policy.common.arrays import Floats
from airhockey_policy.common.errors import AirHockeyError
from airhockey_policy.common.files import MEGABYTE, read_bytes
from airhockey_policy.policy.contract import ACTION_SIZE, METADATA_KEY, Contract
from airhockey_policy.policy.defender import Memory

MAX_MODEL_BYTES = 32 * MEGABYTE
PREVIOUS_ACTION = "previous_action"
_CHECK_TOLERANCE = 1e-3


def open_session(content: bytes) -> onnxruntime.InferenceSession:
    """Return a session that runs on the calling thread and never spins while idle."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.execution_mode = onnxruntime.ExecutionMode.ORT_SEQUENTIAL
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    options.add_session_config_entry("session.inter_op.allow_spinning", "0")
    options.log_severity_level = 4  # Failures reach the user once, as our own error.
    try:
        return onnxruntime.InferenceSession(
            content, options, providers=["CPUExecutionProvider"], enable_fallback=False
        )
    except Exception as error:  # onnxruntime's errors share no narrower base class.
        raise AirHockeyError(
            f"onnxruntime {onnxruntime.__version__} cannot load it, expected one complete "
            f"ONNX file with its weights inside: {str(error)[-300:]}"
        ) from None


def running_error(error: Exception) -> AirHockeyError:
    return AirHockeyError(f"the model fails to run: {str(error)[-300:]}")


class OnnxModel:
    """A `Defender` whose memory is the previous action and the contract's state tensors."""

    def __init__(self, session: onnxruntime.InferenceSession, contract: Contract) -> None:
        self.session, self.contract, self.sha256 = session, contract, ""
        self._sizes = {state.input: state.size for state in contract.states}
        outputs = {"action": ACTION_SIZE} | {state.output: state.size for state in contract.states}
        self._outputs = list(outputs)
        self._carried = [PREVIOUS_ACTION, *self._sizes]
        if any(tensor.name == PREVIOUS_ACTION for tensor in session.get_inputs()):
            self._sizes[PREVIOUS_ACTION] = ACTION_SIZE
        inputs = {"observation": len(contract.observation_layout)} | self._sizes
        _check_tensors("input", session.get_inputs(), inputs)
        _check_tensors("output", session.get_outputs(), outputs)
        if extra := [tensor.name for tensor in session.get_inputs() if tensor.name not in inputs]:
            raise AirHockeyError(f"has the input {extra[0]!r}, expected only {', '.join(inputs)}")

    @classmethod
    def load(cls, path: Path) -> OnnxModel:
        """Read, check and warm a model file."""
        content = read_bytes(path, MAX_MODEL_BYTES)
        try:
            return cls.from_bytes(content)
        except AirHockeyError as error:
            raise AirHockeyError(f"{path}: {error}") from None

    @classmethod
    def from_bytes(cls, content: bytes) -> OnnxModel:
        session = open_session(content)
        text = session.get_modelmeta().custom_metadata_map.get(METADATA_KEY)
        if text is None:
            raise AirHockeyError(
                f"has no contract, expected the metadata entry {METADATA_KEY!r} "
                "(see docs/reference/model-format.md)"
            )
        model = cls(session, Contract.from_json(text))
        model._check_behaviour()
        model.sha256 = hashlib.sha256(content).hexdigest()
        return model

    def initial_memory(self, size: int) -> Memory:
        return {name: np.zeros((size, width), np.float32) for name, width in self._sizes.items()}

    def act(
        self, observations: Floats, memory: Memory, true_puck: Floats | None = None
    ) -> tuple[Floats, Memory]:
        inputs = {"observation": observations, **memory}
        if len(observations) == 1 or self._takes_batches:
            results = self._run(inputs)
        else:
            rows = (
                self._run({k: v[None, n] for k, v in inputs.items()})
                for n in range(len(observations))
            )
            results = [np.concatenate(parts) for parts in zip(*rows, strict=True)]
        carried = zip(self._carried, results, strict=True)
        return results[0], {name: value for name, value in carried if name in self._sizes}

    def play(self, observations: Floats) -> Floats:
        """Return the actions (steps, 2) for one shot's observations (steps, features)."""
        memory, actions = self.initial_memory(1), []
        for observation in observations.astype(np.float32):
            action, memory = self.act(observation[None], memory)
            if odd := [
                name for name, size in self._sizes.items() if memory[name].shape != (1, size)
            ]:
                raise AirHockeyError(f"gives the next {odd[0]} in another shape than it takes it")
            if action.shape != (1, ACTION_SIZE):
                raise AirHockeyError(f"gives an action of shape {action.shape}, expected (1, 2)")
            if not all(np.isfinite(value).all() for value in (action, *memory.values())):
                raise AirHockeyError("gives NaN or infinity, expected finite outputs")
            actions.append(action[0])
        return np.array(actions)

    def _run(self, inputs: dict[str, Floats]) -> list[Floats]:
        try:
            return list(self.session.run(self._outputs, inputs))
        except Exception as error:  # As in `open_session`.
            raise running_error(error) from None

    @cached_property
    def _takes_batches(self) -> bool:
        """Many a graph declares a free batch axis, and yet reshapes to one row or mixes rows."""
        sizes, rng = (
            {"observation": len(self.contract.observation_layout)},
            np.random.default_rng(0),
        )
        inputs = {k: rng.random((3, size), np.float32) for k, size in (sizes | self._sizes).items()}
        try:
            together, last = self._run(inputs), self._run({k: v[2:] for k, v in inputs.items()})
        except AirHockeyError:
            return False
        pairs = zip(together, last, strict=True)
        return all(len(a) == 3 and np.allclose(a[2:], b, atol=_CHECK_TOLERANCE) for a, b in pairs)

    def _check_behaviour(self) -> None:
        contract = self.contract
        if not contract.check_observations:
            raise AirHockeyError("its contract has no check sequence, expected at least one step")
        actions = self.play(np.array(contract.check_observations))
        error = np.abs(actions - contract.check_actions).max()
        if error > _CHECK_TOLERANCE:
            raise AirHockeyError(
                f"its actions differ from the contract's check sequence by {error:.3g}, "
                f"expected at most {_CHECK_TOLERANCE:g}: the weights are damaged or were changed"
            )


def _check_tensors(kind: str, tensors: Sequence[Any], sizes: dict[str, int]) -> None:
    found = {tensor.name: tensor for tensor in tensors}
    for name, size in sizes.items():
        if name not in found:
            raise AirHockeyError(f"has no {kind} {name!r}; found {', '.join(found)}")
        shape, element = found[name].shape, found[name].type
        if element != "tensor(float)":
            raise AirHockeyError(f"{kind} {name!r} is a {element}, expected float32")
        if len(shape) != 2 or (isinstance(shape[1], int) and shape[1] != size):
            raise AirHockeyError(f"{kind} {name!r} has shape {shape}, expected [batch, {size}]")
        if kind == "input" and isinstance(shape[0], int):
            raise AirHockeyError(
                f"input {name!r} has the fixed batch size {shape[0]}, expected a dynamic first axis"
            )
