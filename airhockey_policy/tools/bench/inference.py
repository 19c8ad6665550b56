"""One step of a policy: ours, plain onnxruntime, and NumPy. Hot, and woken at 50 Hz."""

from __future__ import annotations

import time
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import numpy as np

from airhockey_policy.common.arrays import Floats
from airhockey_policy.policy.catalogue import shipped_models
from airhockey_policy.policy.onnx_model import OnnxModel
from airhockey_policy.policy.runtime import Policy
from airhockey_policy.table.geometry import PERIOD

_BLOCK = 200
Call = Callable[[], object]


def measure(ticks: int) -> dict[str, Any]:
    """Return median microseconds for each shipped model."""
    figures: dict[str, Any] = {}
    for name, path in shipped_models().items():
        model = OnnxModel.load(path)
        observation = np.array(model.contract.check_observations[0], np.float32)
        feed = {"observation": observation[None], **model.initial_memory(1)}
        rivals: dict[str, Call] = {
            "step": partial(Policy.load(path).step, observation),
            "run": partial(model.session.run, None, feed),
        }
        if name == "k0":
            rivals["numpy"] = partial(_NumpyK0().step, observation)
        hot = _alternate(rivals, max(ticks // 100, 2), _BLOCK, 0)
        woken = _alternate(rivals, max(ticks // (10 if name == "k0" else 50), 2), 1, PERIOD)
        figures[name] = {"hot_us": hot, "at_50_hz_us": woken}
        figures[name]["hot_ratio"] = round(hot["step"] / hot["run"], 2)
    return figures


def _alternate(
    rivals: Mapping[str, Call], turns: int, calls: int, pause: float
) -> dict[str, float]:
    times: dict[str, list[float]] = {name: [] for name in rivals}
    for _ in range(turns):
        for name, call in rivals.items():
            time.sleep(pause)
            start = time.perf_counter()
            for _ in range(calls):
                call()
            times[name].append(1e6 * (time.perf_counter() - start) / calls)
    return {name: round(float(np.median(values)), 1) for name, values in times.items()}


class _NumpyK0:
    """k0's arithmetic without any check. The time does not depend on the weights' values."""

    def __init__(self) -> None:
        rng = np.random.default_rng(0)
        shapes = ((64, 19), (32, 64), (64, 34), (64, 96), (2, 64))
        self._weights = [0.1 * rng.standard_normal(shape, np.float32) for shape in shapes]
        self._biases = [np.zeros(rows, np.float32) for rows, _ in shapes]
        self._decay = np.full(64, 0.9, np.float32)
        self._state: Floats = np.zeros(64, np.float32)
        self._action: Floats = np.zeros(2, np.float32)

    def step(self, observation: Floats) -> Floats:
        w, b = self._weights, self._biases
        features = _silu(w[1] @ _silu(w[0] @ observation + b[0]) + b[1])
        drive = w[2] @ np.concatenate([features, self._action]) + b[2]
        self._state = self._decay * self._state + drive
        hidden = _silu(w[3] @ np.concatenate([self._state, features]) + b[3])
        self._action = np.tanh(w[4] @ hidden + b[4])
        return self._action


def _silu(x: Floats) -> Floats:
    result: Floats = x / (1 + np.exp(-x))
    return result
