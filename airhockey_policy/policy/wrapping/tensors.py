"""Which of a graph's tensors are the observation, the action and the recurrent state."""

from __future__ import annotations

import math
import re
from collections.abc import Iterable, Sequence
from itertools import accumulate, combinations, pairwise, permutations
from typing import NamedTuple

import onnx

from airhockey_policy.common.errors import AirHockeyError, unknown
from airhockey_policy.policy.contract import ACTION_SIZE
from airhockey_policy.policy.features import VISIBILITY
from airhockey_policy.policy.onnx_model import PREVIOUS_ACTION
from airhockey_policy.policy.wrapping.flags import WrapOptions

_OBSERVATIONS = ("obs", "observation", "observations")
_ACTIONS = ("action", "actions", "mu", "mus", "mean", "deterministicaction")
_PREVIOUS = (PREVIOUS_ACTION, "prev_action", "prev_actions", "last_action")
_DIRECTIONS = {"in", "input", "out", "output", "next", "new", "prev", "n", "0"}
_START = re.compile("start|done|reset|first", re.IGNORECASE)
# Among more inputs than this, the parts of an observation are not searched for.
_MOST_PARTS = 8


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
    """`observation` is the inputs that share the features, in the features' order.

    `starts` flag the first step of an episode. They are fed zeros, as the state then is.
    """

    observation: list[Tensor]
    action: Tensor
    states: list[tuple[Tensor, Tensor]]
    previous_action: Tensor | None
    starts: list[Tensor]


def find_roles(
    graph: onnx.GraphProto, layout: Sequence[str], pairs: Sequence[str], options: WrapOptions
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
        observation = _observation(inputs, outputs, layout, options)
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


def _observation(
    inputs: dict[str, Tensor],
    outputs: dict[str, Tensor],
    layout: Sequence[str],
    options: WrapOptions,
) -> list[Tensor]:
    given, features, size = options.observation, len(layout), len(layout) * options.history
    if "," in given and given not in inputs:
        return _given_parts(inputs, features, options)
    try:
        return [_chosen(inputs, size, given, _OBSERVATIONS, "input", "--observation")]
    except AirHockeyError as error:
        if any(tensor.size == size for tensor in inputs.values()):
            raise
        problem = str(error)
    free = {name: tensor for name, tensor in inputs.items() if name not in _PREVIOUS}
    _paired(free, dict(outputs), by_name=True)
    if parts := _adding_up(list(free.values()), features, options.history):
        orders = [o for o in permutations(parts) if _named_as(o, layout, options.history)]
        if len(orders) == 1 and not given:
            return [inputs.pop(part.name) for part in orders[0]]
        raise AirHockeyError(
            f"{problem}. If several make up the observation, name them in the order of its "
            f"features, as in --observation {','.join(part.name for part in parts)}; otherwise "
            "give its observation_layout in --contract"
        )
    frames = [t.size // features for t in inputs.values() if not t.size % features]
    stacked, rest = divmod(sum(tensor.size for tensor in free.values()), features)
    frames += [stacked] if stacked and not rest else []
    remedy = f"--history {frames[0]}, or " if frames else ""
    raise AirHockeyError(f"{problem}: give {remedy}its observation_layout in --contract")


def _given_parts(inputs: dict[str, Tensor], features: int, options: WrapOptions) -> list[Tensor]:
    parts = []
    for name in map(str.strip, options.observation.split(",")):
        if name not in inputs:
            raise AirHockeyError(f"--observation names {name!r} twice, or it is no input")
        parts.append(inputs.pop(name))
    if not _is_whole(parts, features, options.history):
        raise AirHockeyError(
            f"--observation has {' + '.join(str(part.size) for part in parts)} values, expected "
            f"{features} for each frame of --history {options.history}: name every part, or give "
            "its observation_layout in --contract"
        )
    return parts


def _is_whole(parts: Sequence[Tensor], features: int, history: int) -> bool:
    sizes = [part.size for part in parts]
    return sum(sizes) == features * history and not any(size % history for size in sizes)


def _adding_up(tensors: list[Tensor], features: int, history: int) -> Sequence[Tensor]:
    """Return the most tensors that together have the size of the observation, or none."""
    counts = range(len(tensors), 1, -1) if len(tensors) <= _MOST_PARTS else ()
    choices = (parts for count in counts for parts in combinations(tensors, count))
    return next((parts for parts in choices if _is_whole(parts, features, history)), ())


def _named_as(parts: Sequence[Tensor], layout: Sequence[str], history: int) -> bool:
    """Whether each part that is named as features are, such as `puck`, would get just those.

    The graph's own order says nothing: Gymnasium sorts the keys of a dictionary.
    """
    words = [feature.partition("_")[0] for feature in layout]
    bounds = pairwise(accumulate((part.size // history for part in parts), initial=0))
    return all(
        set(words[start:end]) in ({part.name}, {part.name, VISIBILITY})
        for part, (start, end) in zip(parts, bounds, strict=True)
        if part.name in words
    )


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
