"""From a torch module to one ONNX file with its contract."""

from __future__ import annotations

import dataclasses
import io
import warnings

import numpy as np
import onnx
import torch

from airhockey_policy.common.errors import AirHockeyError
from airhockey_policy.policy.contract import ACTION_SIZE, Contract, StateTensor
from airhockey_policy.policy.onnx_model import PREVIOUS_ACTION, OnnxModel
from airhockey_policy.policy.packaging import attach_contract

# onnxruntime reads these from release 1.6 on.
OPSET = 13
IR_VERSION = 7


def export(module: torch.nn.Module, state_size: int, contract: Contract) -> bytes:
    """Return the model file of a one-step module, after checking it against torch.

    The module maps (observation, previous_action, state) to (action, next_state), or without a
    state (observation, previous_action) to (action,).
    """
    states = (StateTensor(size=state_size),) if state_size else ()
    inputs = {"observation": len(contract.observation_layout), PREVIOUS_ACTION: ACTION_SIZE}
    inputs |= {state.input: state.size for state in states}
    outputs = {"action": ACTION_SIZE} | {state.output: state.size for state in states}
    buffer = io.BytesIO()
    with warnings.catch_warnings():
        # Only the tracing exporter still writes an opset this old, and it warns of its age.
        warnings.simplefilter("ignore")
        torch.onnx.export(
            module,
            tuple(torch.zeros(1, size) for size in inputs.values()),
            buffer,  # type: ignore[arg-type]
            input_names=list(inputs),
            output_names=list(outputs),
            dynamic_axes={name: {0: "batch"} for name in (*inputs, *outputs)},
            opset_version=OPSET,
            dynamo=False,
        )
    graph = onnx.load_from_string(buffer.getvalue())
    graph.ir_version = IR_VERSION
    # The tracer drops an unused input and may lose a width; every model keeps one interface.
    for tensors, sizes in ((graph.graph.input, inputs), (graph.graph.output, outputs)):
        del tensors[:]
        tensors.extend(
            onnx.helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, ["batch", size])
            for name, size in sizes.items()
        )
    content = attach_contract(graph, dataclasses.replace(contract, states=states))
    _compare(module, OnnxModel.from_bytes(content), state_size)
    return content


@torch.no_grad()
def _compare(module: torch.nn.Module, exported: OnnxModel, state_size: int) -> None:
    contract = exported.contract
    carried = [torch.zeros(1, size) for size in (ACTION_SIZE, state_size) if size]
    for observation, action in zip(
        contract.check_observations, contract.check_actions, strict=True
    ):
        carried = module(torch.tensor([observation]), *carried)
        if not np.allclose(carried[0][0].numpy(), action, atol=2e-4):
            raise AirHockeyError(f"the export gives {action}, but torch gives {carried[0][0]}")
