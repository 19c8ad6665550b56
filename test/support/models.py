"""Model files that are wrong in one way each."""

import json
import time

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from airhockey_policy.policy.contract import METADATA_KEY, Contract
from airhockey_policy.policy.onnx_model import OnnxModel
from support.paths import ROOT

K0 = ROOT / "models" / "k0.onnx"


def with_contract(path, **fields):
    model = onnx.load(K0)
    contract = json.loads(model.metadata_props[0].value) | fields
    helper.set_model_props(model, {METADATA_KEY: json.dumps(contract)})
    onnx.save(model, path)
    return path


def graph(nodes, inputs, outputs, weights):
    def tensors(sizes):
        return [
            helper.make_tensor_value_info(n, TensorProto.FLOAT, ["b", s]) for n, s in sizes.items()
        ]

    initialisers = [numpy_helper.from_array(value, name) for name, value in weights.items()]
    body = helper.make_graph(nodes, "policy", tensors(inputs), tensors(outputs), initialisers)
    return helper.make_model(body, ir_version=7, opset_imports=[helper.make_opsetid("", 13)])


def slow_model(path, always):
    """About 40 ms a step on this machine: always, or only while the puck is on our half."""

    def save(size):
        make = helper.make_node
        nodes = [
            make("MatMul", ["observation", "nearer"], ["depth"]),
            make("Relu", ["depth"], ["inside"]),
            make("Sign", ["inside"], ["ours"]),
            make("Mul", ["ours", "extra"], ["seen"]),
            make("Add", ["seen", "least"], ["size"]),
            make("Reshape", ["size", "two"], ["flat"]),
            make("Cast", ["flat"], ["shape"], to=TensorProto.INT64),
            make("ConstantOfShape", ["shape"], ["zeros"]),
            make("MatMul", ["zeros", "zeros"], ["square"]),
            make("ReduceSum", ["square"], ["zero"], keepdims=0),
            make("Mul", ["seen", "zero"], ["action"]),
        ]
        weights = {"nearer": np.zeros((19, 2), "f4"), "two": np.array([2])}
        weights["nearer"][16] = -1
        weights["extra"] = np.array([0 if always else size], "f4")
        weights["least"] = np.array([size if always else 1], "f4")
        model = graph(nodes, {"observation": 19}, {"action": 2}, weights)
        contract = Contract(check_observations=((0.0,) * 19,), check_actions=((0.0, 0.0),))
        helper.set_model_props(model, {METADATA_KEY: contract.to_json()})
        onnx.save(model, path)

    save(800)
    model, times = OnnxModel.load(path), []
    for _ in range(5):
        start = time.thread_time()
        model.play(-np.ones((1, 19)))
        times.append(time.thread_time() - start)
    save(round(800 * (0.04 / min(times)) ** (1 / 3)))
    return path


def _scaled(path, factor):
    model = onnx.load(K0)
    for weight in model.graph.initializer:
        if len(weight.dims) == 2:
            weight.CopyFrom(
                numpy_helper.from_array(numpy_helper.to_array(weight) * factor, weight.name)
            )
    onnx.save(model, path)


def _narrow(path):
    node = helper.make_node("MatMul", ["observation", "w"], ["action"])
    model = graph([node], {"observation": 18}, {"action": 2}, {"w": np.ones((18, 2), "f4")})
    model.metadata_props.extend(onnx.load(K0).metadata_props)
    onnx.save(model, path)


def _bare(path):
    model = onnx.load(K0)
    del model.metadata_props[:]
    onnx.save(model, path)


def _external(path):
    onnx.save(
        onnx.load(K0), path, save_as_external_data=True, location="gone.data", size_threshold=0
    )
    (path.parent / "gone.data").unlink()


def _future_runtime(path):
    model = onnx.load(K0)
    model.ir_version = 99
    path.write_bytes(model.SerializeToString())


def _huge(path):
    with path.open("wb") as stream:
        stream.truncate(33_000_000)


# How to make each, and what its refusal must say.
BAD_MODELS = {
    "missing": (lambda path: None, "No such file"),
    "empty": (lambda path: path.write_bytes(b""), "empty"),
    "cut_short": (lambda path: path.write_bytes(K0.read_bytes()[:9000]), "expected one complete"),
    "too_large": (_huge, "33.0 MB is over the limit of 32 MB"),
    "too_new": (lambda path: with_contract(path, format_version=3), "is 3, expected 1 or 2"),
    "too_new_for_the_runtime": (_future_runtime, "99"),
    "no_contract": (_bare, "has no contract"),
    "wrong_shape": (_narrow, "['b', 18], expected [batch, 19]"),
    "wrong_period": (lambda path: with_contract(path, period_s=0.01), "0.01, expected 0.02"),
    "no_external_data": (_external, "with its weights inside"),
    "nan": (lambda path: _scaled(path, np.float32("nan")), "gives NaN"),
    "changed_weights": (lambda path: _scaled(path, np.float32(0.5)), "check sequence"),
}
