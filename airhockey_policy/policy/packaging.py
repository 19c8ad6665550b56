"""Writing a contract into an ONNX graph. This needs `onnx`, which no node imports."""

from __future__ import annotations

import dataclasses
import json
import math
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import onnx

from airhockey_policy.common.arrays import Floats
from airhockey_policy.common.errors import AirHockeyError
from airhockey_policy.common.files import MEGABYTE, read_bytes, read_text
from airhockey_policy.policy.activity import ATTACK_MODEL
from airhockey_policy.policy.catalogue import load_model, robot_choices
from airhockey_policy.policy.contract import METADATA_KEY, Contract, contract_for
from airhockey_policy.policy.observation import Observer
from airhockey_policy.policy.onnx_model import MAX_MODEL_BYTES, OnnxModel, open_session
from airhockey_policy.policy.wrapping.adapting import adapt
from airhockey_policy.policy.wrapping.flags import WrapOptions
from airhockey_policy.policy.wrapping.pruning import prune
from airhockey_policy.policy.wrapping.tensors import find_roles
from airhockey_policy.table.geometry import PERIOD
from airhockey_policy.world import CHALLENGE, Setup, load_setup
from airhockey_policy.world.reading import from_dict

_FLOATS = onnx.TensorProto.FLOAT, onnx.TensorProto.DOUBLE, onnx.TensorProto.FLOAT16
_CHECK_STEPS = 8
_CHECK_VISIBLE_STEPS = 5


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
    path: Path,
    states: Sequence[str],
    fields: Path | None,
    setup: Setup,
    options: WrapOptions | None = None,
) -> bytes:
    """Return a user's graph as a model file. `states` are "input:output" pairs of tensor names.

    `fields` is a JSON file with the contract fields that differ from the paper's task on `setup`,
    or a model whose contract is to be taken.
    """
    options, model = options or WrapOptions(), _read_graph(path)
    contract = contract_for(setup, None, Contract(name=path.stem))
    contract = _with_fields(contract, fields) if fields else contract
    states = states or [f"{state.input}:{state.output}" for state in contract.states]
    try:
        roles = find_roles(model.graph, contract.observation_layout, states, options)
        roles = prune(model.graph, roles, options.history)
        weights = [w for w in model.graph.initializer if w.data_type in _FLOATS]
        provenance = {"method": "airhockey wrap", "source": path.name, **vars(options)}
        contract = dataclasses.replace(
            contract,
            parameters=contract.parameters or sum(math.prod(weight.dims) for weight in weights),
            provenance=contract.provenance or provenance,
        )
        content = attach_contract(*adapt(model, roles, contract, options))
        OnnxModel.from_bytes(content)
    except AirHockeyError as error:
        raise AirHockeyError(f"{path}: {error}") from None
    return content


def _read_graph(path: Path) -> onnx.ModelProto:
    content = read_bytes(path, MAX_MODEL_BYTES)
    try:
        model = onnx.load_from_string(content)
        outside = filter(onnx.external_data_helper.uses_external_data, model.graph.initializer)
        size = len(content) + sum(4 * math.prod(weight.dims) for weight in outside)
        if size <= MAX_MODEL_BYTES:
            onnx.load_external_data_for_model(model, str(path.parent))
    except Exception as error:  # protobuf's and onnx's errors share no narrower base class.
        raise AirHockeyError(f"{path}: not a complete ONNX model: {error}") from None
    if max(size, model.ByteSize()) > MAX_MODEL_BYTES:
        raise AirHockeyError(f"{path}: over the limit of {MAX_MODEL_BYTES // MEGABYTE} MB")
    return model


def _with_fields(contract: Contract, path: Path) -> Contract:
    if str(path) in (*robot_choices(), ATTACK_MODEL) or path.suffix.lower() == ".onnx":
        task = load_model(path, contract.setup).contract
        return dataclasses.replace(task.bare(), name=contract.name)
    text = read_text(path, MEGABYTE)
    try:
        fields = {**json.loads(text)}
        given = fields.pop("setup", CHALLENGE if "format_version" in fields else contract.setup)
        setup = from_dict(given) if isinstance(given, dict) else load_setup(given)
        contract = contract_for(setup, fields.pop("observation_layout", None), contract)
        fields["name"] = fields.get("name") or contract.name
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
