"""The Challenge's 2025 PPO baseline, run from its own source without JAX and without unpickling.

Its files of weights are pickles. `pickletools` only lists their contents, and executes nothing.
"""

import base64
import json
import pickletools
import sys
import zipfile
from unittest.mock import Mock

import numpy as np

# Stable-Baselines3's defaults, which that agent was trained with, and its action space.
EPSILON = 1e-8
LARGEST_INPUT = 10
LARGEST_ACTION = 30
# SciPy asks of any imported JAX whether an array is one of its own.
sys.modules.update(jax=Mock(Array=Mock), sbx=Mock())


def arrays_after(blob, word, count, dtype):
    """Return the first long byte strings that follow the text `word`."""
    items = [item for _, item, _ in pickletools.genops(blob)]
    later = (i for i in items[items.index(word) :] if isinstance(i, bytes | bytearray))
    return [np.frombuffer(i, dtype) for i in [i for i in later if len(i) >= 24][:count]]


class Network:
    """Stands for both of the agent's loaded objects: its normaliser and its model."""

    def __init__(self, folder):
        data = json.loads(zipfile.ZipFile(folder / "best_model.zip").read("data"))
        policy = base64.b64decode(data["policy"][":serialized:"])
        arrays = arrays_after(policy, "Dense_0", 6, "<f4")
        self.layers = [
            (w.reshape(-1, len(b)), b) for b, w in (arrays[n : n + 2] for n in (0, 2, 4))
        ]
        normaliser = (folder / "vecnormalize.pkl").read_bytes()
        self.mean, self.variance = arrays_after(normaliser, "obs_rms", 2, "<f8")

    def normalize_obs(self, values):
        values = (values - self.mean) / np.sqrt(self.variance + EPSILON)
        return values.clip(-LARGEST_INPUT, LARGEST_INPUT)

    def predict(self, values, deterministic):
        for weights, bias in self.layers[:-1]:
            values = np.tanh(values @ weights + bias)
        weights, bias = self.layers[-1]
        return (values @ weights + bias).clip(-LARGEST_ACTION, LARGEST_ACTION), None


def build(env_info):
    from baseline.ppo_baseline_agent import agent

    def load(self, env_info, path):
        self.env_info = env_info
        self.model = self.normalizer = Network(path)

    agent.PPOAgent.__init__, agent.pickle = load, None
    return agent.PPOBaselineAgent(env_info, 2)
