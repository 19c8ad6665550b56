"""Keeping of a graph only what the action needs, and refusing what no robot can use."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

import onnx

from airhockey_policy.common.errors import AirHockeyError
from airhockey_policy.policy.wrapping.tensors import Roles

_RANDOM = ("Random", "Multinomial", "Bernoulli")
# Where each recurrent operator takes its first state.
_FIRST_STATES = {"LSTM": (5, 6), "GRU": (5,), "RNN": (5,)}


def prune(graph: onnx.GraphProto, roles: Roles, history: int) -> Roles:
    """Drop the critic and its state, say. Return the roles that are left."""
    outputs, states = {roles.action.name}, []
    while True:
        needed = _ancestors(graph, outputs)
        states = [(source, result) for source, result in roles.states if source.name in needed]
        if outputs >= (fed_back := {result.name for _, result in states}):
            break
        outputs |= fed_back
    for entries, kept in (
        (graph.node, [node for node in graph.node if needed.intersection(node.output)]),
        (graph.initializer, [weight for weight in graph.initializer if weight.name in needed]),
        (graph.output, [tensor for tensor in graph.output if tensor.name in outputs]),
        (graph.value_info, []),
    ):
        del entries[:]
        entries.extend(kept)
    carried = {source.name for source, _ in states}
    for node in _all_nodes(graph.node):
        if node.op_type.startswith(_RANDOM):
            raise AirHockeyError(
                f"it samples its action ({node.op_type}): export it as deterministic, with the mean"
            )
        # Over a history of frames, a memory may well begin anew.
        for place in _FIRST_STATES.get(node.op_type, ()) if history == 1 else ():
            if not carried & _ancestors(graph, node.input[place : place + 1]):
                raise AirHockeyError(
                    f"its {node.op_type}'s state is not exposed, so its memory would be cleared on "
                    "every step: export it with the state as inputs and the next state as outputs"
                )
    return roles._replace(states=states)


def _ancestors(graph: onnx.GraphProto, names: Iterable[str]) -> set[str]:
    """With themselves. A graph's nodes are sorted so that each follows its inputs."""
    found = set(names)
    for node in reversed(graph.node):
        if found.intersection(filter(None, node.output)):
            found.update(name for inner in _all_nodes([node]) for name in inner.input)
    return found - {""}


def _all_nodes(nodes: Iterable[onnx.NodeProto]) -> Iterator[onnx.NodeProto]:
    """With those in their branches and loops."""
    for node in nodes:
        yield node
        for attribute in node.attribute:
            yield from _all_nodes(attribute.g.node)
