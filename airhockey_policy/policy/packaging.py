"""Writing a contract into an ONNX graph. This needs `onnx`, which no node imports."""

from __future__ import annotations

import dataclasses
import json
import math
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import onnx

from airhockey_policy.arrays import Floats
from airhockey_policy.errors import AirHockeyError, unknown
from airhockey_policy.files import MEGABYTE, read_bytes, read_text
from airhockey_policy.policy.contract import METADATA_KEY, Contract, StateTensor, contract_for
from airhockey_policy.policy.observation import Observer
from airhockey_policy.policy.onnx_model import MAX_MODEL_BYTES, OnnxModel, open_session
from airhockey_policy.setups import CHALLENGE, Setup, load_setup
from airhockey_policy.setups.reading import from_dict
from airhockey_policy.table.geometry import PERIOD

_CHECK_STEPS, _CHECK_VISIBLE_STEPS = 8, 5


def attach_contract(graph: onnx.ModelProto, contract: Contract) -> bytes:
    """Return the graph as a model file whose contract includes a recorded check sequence."""
    observations = _check_observations(contract)
    actions = OnnxModel(open_session(graph.SerializeToString()), contract).play(observations)
    contract = dataclasses.replace(
        contract,
        check_observations=tuple(map(tuple, observations.tolist())),
        check_actions=tuple(map(tuple, actions.tolist())),
    )
    entries = {entry.key: entry.value for entry in graph.metadata_props}
    onnx.helper.set_model_props(graph, entries | {METADATA_KEY: contract.to_json()})
    content: bytes = graph.SerializeToString()
    return content


def wrap(
    path: Path, states: Sequence[str], fields: Path | None = None, setup: Setup = CHALLENGE
) -> bytes:
    """Return a user's graph as a model file. `states` are "input:output" pairs of tensor names.

    `fields` is a JSON file with the contract fields that differ from the paper's task on `setup`.
    """
    read_bytes(path, MAX_MODEL_BYTES)
    try:
        graph = onnx.load(path, format="protobuf")  # This also brings in any external data.
    except Exception as error:  # protobuf's and onnx's errors share no narrower base class.
        raise AirHockeyError(f"{path}: not a complete ONNX model: {error}") from None
    if graph.ByteSize() > MAX_MODEL_BYTES:
        raise AirHockeyError(f"{path}: over the limit of {MAX_MODEL_BYTES // MEGABYTE} MB")
    weights = [w for w in graph.graph.initializer if w.data_type == onnx.TensorProto.FLOAT]
    contract = Contract(
        name=path.stem,
        parameters=sum(math.prod(weight.dims) for weight in weights),
        states=tuple(_state_tensor(graph, pair) for pair in states),
        provenance={"method": "airhockey wrap", "source": path.name},
    )
    contract = contract_for(setup, None, contract)
    if fields:
        contract = _with_fields(contract, fields)
    try:
        return attach_contract(graph, contract)
    except AirHockeyError as error:
        raise AirHockeyError(f"{path}: {error}") from None


def _state_tensor(graph: onnx.ModelProto, pair: str) -> StateTensor:
    shapes = {tensor.name: tensor.type.tensor_type.shape.dim for tensor in graph.graph.input}
    source, _, result = pair.partition(":")
    if not result:
        raise AirHockeyError(f"--state is {pair!r}, expected INPUT:OUTPUT")
    if not shapes.get(source):
        raise unknown("input", source, shapes)
    return StateTensor(source, result, shapes[source][-1].dim_value)


def _with_fields(contract: Contract, path: Path) -> Contract:
    text = read_text(path, MEGABYTE)
    try:
        fields = {**json.loads(text)}
        given = fields.pop("setup", contract.setup)
        setup = from_dict(given) if isinstance(given, dict) else load_setup(given)
        contract = contract_for(setup, fields.pop("observation_layout", None), contract)
        return Contract.from_json(json.dumps(contract.to_dict() | fields))
    except (ValueError, TypeError, RecursionError) as error:
        raise AirHockeyError(f"{path}: expected one JSON object: {error}") from None
    except AirHockeyError as error:
        raise AirHockeyError(f"{path}: {error}") from None


def _check_observations(contract: Contract) -> Floats:
    """The start of an ordinary shot, and of its blackout, seen from home."""
    time = PERIOD * np.arange(_CHECK_STEPS)[:, None]
    puck = np.array([0.55, 0.015]) + time * np.array([-2.2, -0.15])
    puck[_CHECK_VISIBLE_STEPS:] = np.nan
    arm = contract.setup.kinematics
    joints, mallet = (np.tile(values, (_CHECK_STEPS, 1)) for values in (arm.home, arm.table.home))
    return Observer(contract).observe(joints, 0 * joints, mallet, puck)
