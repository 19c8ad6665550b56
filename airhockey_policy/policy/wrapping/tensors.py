"""Which of a graph's tensors are the observation, the action and the recurrent state."""

from __future__ import annotations

import math
import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import onnx

from airhockey_policy.common.errors import AirHockeyError, unknown
from airhockey_policy.policy.contract import ACTION_SIZE
from airhockey_policy.policy.onnx_model import PREVIOUS_ACTION
from airhockey_policy.policy.wrapping.flags import WrapOptions

_OBSERVATIONS = ("obs", "observation", "observations")
_ACTIONS = ("action", "actions", "mu", "mus", "mean", "deterministicaction")
_PREVIOUS = (PREVIOUS_ACTION, "prev_action", "prev_actions", "last_action")
_DIRECTIONS = {"in", "input", "out", "output", "next", "new", "prev", "n", "0"}
_START = re.compile("start|done|reset|first", re.IGNORECASE)


class Tensor(NamedTuple):
    """A free axis has the length 0."""

    name: str
    shape: tuple[int, ...]
    element: int

    @property
    def size(self) -> int:
        return math.prod(length or 1 for length in self.shape)

    def __str__(self) -> str:
        return f"{self.name} [{', '.join(str(length or '?') for length in self.shape)}]"


class Roles(NamedTuple):
    """`starts` flag the first step of an episode. They are fed zeros, as the state then is."""

    observation: Tensor
    action: Tensor
    states: list[tuple[Tensor, Tensor]]
    previous_action: Tensor | None
    starts: list[Tensor]


def find_roles(
    graph: onnx.GraphProto, features: int, pairs: Sequence[str], options: WrapOptions
) -> Roles:
    """`pairs` are "input:output" names of state tensors. Doubt is an error that names its flag."""
    weights = {weight.name for weight in graph.initializer}
    inputs, outputs = (
        _tensors(t for t in graph.input if t.name not in weights),
        _tensors(graph.output),
    )
    listing = (
        f"It has the inputs {_listed(inputs.values())}; the outputs {_listed(outputs.values())}"
    )
    states = [_given_pair(pair, inputs, outputs) for pair in pairs]
    try:
        observation = _observation(inputs, features, options)
        previous = next((inputs.pop(name) for name in _PREVIOUS if name in inputs), None)
        flags = [n for n, tensor in inputs.items() if tensor.size == 1 and _START.search(n)]
        starts = [inputs.pop(name) for name in flags]
        states += _paired(inputs, outputs, by_name=True)
        action = _chosen(outputs, ACTION_SIZE, options.action, _ACTIONS, "output", "--action")
        states += _paired(inputs, outputs, by_name=False)
        for tensor in inputs.values():
            if not any(output.size == tensor.size for output in outputs.values()):
                raise AirHockeyError(
                    f"nothing can feed its input {tensor}. If that is a recurrent state, export "
                    "the next state as an output too"
                )
        if inputs:
            raise AirHockeyError(
                f"it is unclear which output feeds {_listed(inputs.values())}: give "
                "--state INPUT:OUTPUT for each"
            )
    except AirHockeyError as error:
        raise AirHockeyError(f"{error}. {listing}") from None
    return Roles(observation, action, states, previous, starts)


def _tensors(infos: Iterable[onnx.ValueInfoProto]) -> dict[str, Tensor]:
    kinds = {info.name: info.type.tensor_type for info in infos}
    return {
        name: Tensor(name, tuple(max(axis.dim_value, 0) for axis in kind.shape.dim), kind.elem_type)
        for name, kind in kinds.items()
    }


def _listed(tensors: Iterable[Tensor]) -> str:
    return f"{', '.join(map(str, tensors)) or 'none':.400}"


def _given_pair(
    pair: str, inputs: dict[str, Tensor], outputs: dict[str, Tensor]
) -> tuple[Tensor, Tensor]:
    # torch's own names have colons, as in onnx::LSTM_1.
    splits = [(pair[:at], pair[at + 1 :]) for at, letter in enumerate(pair) if letter == ":"]
    if not splits:
        raise AirHockeyError(f"--state is {pair!r}, expected INPUT:OUTPUT")
    source, result = next((split for split in splits if split[0] in inputs), splits[0])
    if source not in inputs:
        raise unknown("input", source, inputs)
    if result not in outputs:
        raise unknown("output", result, outputs)
    return inputs.pop(source), outputs.pop(result)


def _observation(inputs: dict[str, Tensor], features: int, options: WrapOptions) -> Tensor:
    size = features * options.history
    try:
        return _chosen(inputs, size, options.observation, _OBSERVATIONS, "input", "--observation")
    except AirHockeyError as error:
        if any(tensor.size == size for tensor in inputs.values()):
            raise
        frames = [t.size // features for t in inputs.values() if not t.size % features]
        remedy = f"--history {frames[0]}, or " if frames else ""
        raise AirHockeyError(
            f"{error}: give {remedy}its observation_layout in --contract"
        ) from None


def _chosen(
    tensors: dict[str, Tensor], size: int, given: str, usual: Sequence[str], kind: str, flag: str
) -> Tensor:
    if given and given not in tensors:
        raise AirHockeyError(f"{flag} is {given!r}, which is no {kind}")
    # A shape that the exporter has left open is checked when the model runs.
    fitting = [n for n, t in tensors.items() if t.size == size or not any(t.shape[-1:])]
    fitting = [name for name in fitting if name == given or not given]
    named = [name for name in fitting if name.lower().replace("_", "") in usual]
    if len(found := named or fitting) == 1:
        return tensors.pop(found[0])
    if found:
        raise AirHockeyError(f"{' and '.join(found)} each have {size} values: choose with {flag}")
    raise AirHockeyError(f"it has no {kind}{f' {given}' * bool(given)} of {size} values")


def _paired(
    inputs: dict[str, Tensor], outputs: dict[str, Tensor], by_name: bool
) -> list[tuple[Tensor, Tensor]]:
    """Take out each input and output that match one another, and nothing else."""

    def key(tensor: Tensor) -> object:
        return _stem(tensor.name) if by_name else tensor.size

    pairs = []
    for source in list(inputs.values()):
        results = [tensor for tensor in outputs.values() if key(tensor) == key(source)]
        if len(results) == 1 == sum(key(tensor) == key(source) for tensor in inputs.values()):
            pairs.append((inputs.pop(source.name), outputs.pop(results[0].name)))
    return pairs


def _stem(name: str) -> str:
    """torch adds ".1" to an input that is named as an output."""
    words = re.findall(r"[a-z]+|\d+", re.sub(r"\.\d+$|(?<=^[hc])n$", "", name.lower()))
    return " ".join(word for word in words if word not in _DIRECTIONS) or name
