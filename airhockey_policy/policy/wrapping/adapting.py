"""Nodes around a graph that give it our tensors, and the observation that it was trained on.

A history of frames and the puck's last position become state, so nothing else knows of them.
"""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np
import onnx
from numpy.typing import ArrayLike
from onnx import TensorProto, helper, numpy_helper

from airhockey_policy.policy.contract import ACTION_SIZE, Contract, StateTensor
from airhockey_policy.policy.features import PUCK_XY, VISIBILITY
from airhockey_policy.policy.observation import Observer
from airhockey_policy.policy.onnx_model import PREVIOUS_ACTION
from airhockey_policy.policy.wrapping.flags import WrapOptions
from airhockey_policy.policy.wrapping.tensors import Roles, Tensor

_INNER = "inner/"
# Without clipping, the contract's own bounds are so many times the usual ones.
_WIDER = 8


class _Builder:
    def __init__(self) -> None:
        self.nodes: list[onnx.NodeProto] = []
        self.states: list[StateTensor] = []

    def add(self, operator: str, *inputs: str, name: str = "", **attributes: Any) -> str:
        name = name or f"wrap/{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, inputs, [name], **attributes))
        return name

    def constant(self, values: ArrayLike, kind: type = np.float32) -> str:
        return self.add("Constant", value=numpy_helper.from_array(np.array(values, kind)))

    def state(self, name: str, size: int) -> StateTensor:
        self.states.append(StateTensor(name, f"next_{name}", size))
        return self.states[-1]

    def columns(self, source: str, columns: ArrayLike) -> str:
        return self.add("Gather", source, self.constant(columns, np.int64), axis=1)

    def feed(self, source: str, tensor: Tensor, size: int) -> None:
        """Any free axis but a leading batch has the length 1."""
        shape = [length or 1 for length in tensor.shape] if tensor.size == size else [1, size]
        shape[:1] = [-1] if tensor.shape[:1] == (0,) and len(shape) > 1 else shape[:1]
        shaped = self.add("Reshape", source, self.constant(shape, np.int64))
        self.add("Cast", shaped, to=tensor.element, name=_INNER + tensor.name)

    def emit(self, tensor: Tensor, name: str, size: int) -> None:
        floats = self.add("Cast", _INNER + tensor.name, to=TensorProto.FLOAT)
        self.add("Reshape", floats, self.constant([-1, size], np.int64), name=name)


def adapt(
    model: onnx.ModelProto, roles: Roles, contract: Contract, options: WrapOptions
) -> tuple[onnx.ModelProto, Contract]:
    """`contract` says what one frame of the graph's own observation is."""
    build, outer = _Builder(), _outer_contract(contract, options)
    frame, size = _frame(build, contract, outer, options), len(contract.observation_layout)
    _feed_observation(build, _stacked(build, frame, size, options), roles, size, options.history)
    inputs = {"observation": len(outer.observation_layout)}
    if roles.previous_action:
        inputs[PREVIOUS_ACTION] = ACTION_SIZE
        build.feed(PREVIOUS_ACTION, roles.previous_action, ACTION_SIZE)
    for flag in roles.starts:
        build.feed(build.constant([0]), flag, 1)
    own = [build.state(f"state_{n}", source.size) for n, (source, _) in enumerate(roles.states, 1)]
    for state, (source, _) in zip(own, roles.states, strict=True):
        build.feed(state.input, source, state.size)
    inner = onnx.compose.add_prefix_graph(model.graph, _INNER)
    build.nodes += inner.node
    build.emit(roles.action, "action", ACTION_SIZE)
    for state, (_, result) in zip(own, roles.states, strict=True):
        build.emit(result, state.output, state.size)
    inputs |= {state.input: state.size for state in build.states}
    outputs = {"action": ACTION_SIZE} | {state.output: state.size for state in build.states}
    graph = helper.make_graph(
        build.nodes, "policy", _infos(inputs), _infos(outputs), inner.initializer
    )
    model.graph.CopyFrom(graph)
    model.ir_version = max(model.ir_version, 4)  # Before, every weight had to be an input too.
    return model, replace(outer, states=tuple(build.states))


def _feed_observation(build: _Builder, stack: str, roles: Roles, size: int, history: int) -> None:
    """Each of several inputs gets its own features of every frame, as VecFrameStack does it."""
    if len(roles.observation) == 1:
        build.feed(stack, roles.observation[0], size * history)
        return
    places, start = np.arange(size * history).reshape(history, size), 0
    for part in roles.observation:
        end = start + part.size // history
        build.feed(build.columns(stack, places[:, start:end].ravel()), part, part.size)
        start = end


def _infos(sizes: dict[str, int]) -> list[onnx.ValueInfoProto]:
    describe = helper.make_tensor_value_info
    return [describe(name, TensorProto.FLOAT, ["batch", size]) for name, size in sizes.items()]


def _outer_contract(contract: Contract, options: WrapOptions) -> Contract:
    layout = contract.observation_layout
    if options.while_hidden == "last_seen" and VISIBILITY not in layout:
        contract = replace(contract, observation_layout=(*layout, VISIBILITY))
    if options.clip:
        return contract
    usual = contract.observing(contract.observation_layout, contract.setup)
    low, high = np.array([usual.observation_low, usual.observation_high])
    margin = (_WIDER - 1) * (high - low) / 2
    wide = replace(
        contract,
        observation_low=tuple((low - margin).tolist()),
        observation_high=tuple((high + margin).tolist()),
    )
    own = Observer(contract)
    hidden = Observer(wide).scale.normalise(own.scale.physical(own.hidden)).tolist()
    by_name = dict(zip(contract.observation_layout, hidden, strict=True))
    return replace(wide, hidden_puck=tuple(by_name.get(name, 0.0) for name in PUCK_XY))


def _frame(build: _Builder, contract: Contract, outer: Contract, options: WrapOptions) -> str:
    layout, own, given = contract.observation_layout, Observer(contract), Observer(outer).scale
    size, frame = len(layout), "observation"
    if outer != contract:
        factor = given.half_range[:size] / own.scale.half_range
        shift = (given.centre[:size] - own.scale.centre) / own.scale.half_range
        frame = build.add("Mul", build.columns(frame, range(size)), build.constant(factor))
        frame = build.add("Add", frame, build.constant(shift))
    if options.while_hidden != "last_seen":
        return frame
    # The state is how far the last sighting was from what a hidden puck reads.
    state = build.state("last_seen", size)
    visible = build.columns("observation", [outer.observation_layout.index(VISIBILITY)])
    held = build.add("Mul", state.input, build.add("Sub", build.constant(1), visible))
    frame = build.add("Add", frame, held)
    offset = build.add("Sub", frame, build.constant(own.hidden))
    build.add("Mul", offset, build.constant(np.isin(layout, PUCK_XY)), name=state.output)
    return frame


def _stacked(build: _Builder, frame: str, size: int, options: WrapOptions) -> str:
    if options.history == 1:
        return frame
    state = build.state("frames", size * (options.history - 1))
    earlier, places = state.input, np.arange(size * options.history).reshape(-1, size)
    if options.history_padding == "repeat":
        begun = build.state("begun", 1)
        fresh = build.add("Sub", build.constant(1), begun.input)
        build.add("Add", begun.input, fresh, name=begun.output)
        copies = build.columns(frame, places[1:].ravel() % size)
        earlier = build.add("Add", earlier, build.add("Mul", copies, fresh))
    stack = build.add("Concat", earlier, frame, axis=1)
    build.add("Identity", build.columns(stack, places[1:].ravel()), name=state.output)
    oldest_first = options.history_order == "oldest_first"
    return stack if oldest_first else build.columns(stack, places[::-1].ravel())
