"""The paper's memoryless PPO control, trained by Stable-Baselines3."""

from __future__ import annotations

from typing import Any

import numpy as np
from gymnasium.spaces import Box
from stable_baselines3 import PPO
from torch import Tensor, nn

from airhockey_policy.common.arrays import Floats
from airhockey_policy.policy.contract import ACTION_SIZE, OBSERVATION_SIZE, Contract
from airhockey_policy.research.conditions import PAPER_SETUP
from airhockey_policy.simulation.shots.sources import load_shots
from airhockey_policy.simulation.task import DefenceTask, Episode
from airhockey_policy.tracking.faults import FaultSettings
from airhockey_policy.training.onnx_export import export
from airhockey_policy.training.sb3_env import Batch
from airhockey_policy.training.threads import use_one_thread

_ENVIRONMENTS = 8
_BLACKOUTS_MS = (0.0, 0.0, 0.0, 0.0, 100.0, 200.0, 300.0, 400.0)


class _Tables(Batch):
    """The batched task behind SB3's own vector interface, which resets within the same step."""

    def __init__(self, seed: int) -> None:
        self._task = DefenceTask(_ENVIRONMENTS, Contract(), PAPER_SETUP)
        self._shots, self._rng = load_shots("train", PAPER_SETUP), np.random.default_rng(seed)
        spaces = (Box(-1.0, 1.0, (size,), np.float32) for size in (OBSERVATION_SIZE, ACTION_SIZE))
        super().__init__(_ENVIRONMENTS, *spaces)

    def reset(self) -> Floats:
        return self._task.reset([self._draw() for _ in range(self.num_envs)])

    def step_wait(self) -> Any:
        task = self._task
        rewards = task.step(self._actions)
        dones, infos = ~task.running, list[dict[str, Any]]()
        for observation, outcome in zip(task.observations, task.outcomes, strict=True):
            truncated = outcome is not None and outcome.timed_out
            infos.append({"terminal_observation": observation, "TimeLimit.truncated": truncated})
        if ended := np.flatnonzero(dones).tolist():
            task.reset([self._draw() for _ in ended], ended)
        return task.observations, rewards, dones, infos

    def _draw(self) -> Episode:
        shot = self._shots[int(self._rng.integers(len(self._shots)))]
        faults = FaultSettings(blackout_ms=float(self._rng.choice(_BLACKOUTS_MS)))
        return Episode(shot, PAPER_SETUP, faults)


class _MeanAction(nn.Module):
    def __init__(self, model: PPO) -> None:
        super().__init__()
        self.layers = nn.Sequential(model.policy.mlp_extractor.policy_net, model.policy.action_net)

    def forward(self, observation: Tensor, previous_action: Tensor) -> tuple[Tensor]:
        return (self.layers(observation).clamp(-1, 1),)


def train_ppo(steps: int, seed: int) -> bytes:
    """Train with the paper's settings and return the final mean policy as a model file."""
    use_one_thread()
    model = PPO(
        "MlpPolicy",
        _Tables(seed),
        n_steps=256,
        batch_size=1024,
        ent_coef=0.01,
        policy_kwargs={"net_arch": {"pi": [256, 256], "vf": [256, 256]}},
        seed=seed,
        device="cpu",
    )
    actor = _MeanAction(model.learn(steps))
    parameters = sum(value.numel() for value in actor.parameters())
    provenance = {"method": "airhockey study", "steps": steps, "seed": seed}
    return export(actor, 0, Contract("ppo", parameters, provenance=provenance))
