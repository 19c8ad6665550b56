"""Our batched environments behind Stable-Baselines3's own vector interface."""

from __future__ import annotations

from typing import Any

import numpy as np
from gymnasium.vector import VectorEnv
from stable_baselines3.common.vec_env import VecEnv

from airhockey_policy.common.arrays import Floats


class Batch(VecEnv):
    """What every batch of tables answers alike. It has no separate environments."""

    render_mode = None

    def step_async(self, actions: Floats) -> None:
        self._actions = actions

    def close(self) -> None:
        """There is nothing to release."""

    def get_attr(self, attr_name: str, indices: Any = None) -> list[Any]:
        return [getattr(self, attr_name)] * self.num_envs

    def set_attr(self, attr_name: str, value: Any, indices: Any = None) -> None:
        setattr(self, attr_name, value)

    def env_method(self, method_name: str, *args: Any, **kwargs: Any) -> list[Any]:
        raise AttributeError(f"the batched task has no separate environments to call {method_name}")

    def env_is_wrapped(self, wrapper_class: Any, indices: Any = None) -> list[bool]:
        return [False] * self.num_envs


class ForStableBaselines(Batch):
    """A table restarts a step after its shot has ended, and only then is it reported as done.

    So the first observation of each episode is that of the new shot, as a frame stack needs.
    """

    def __init__(self, envs: VectorEnv[Any, Any, Any]) -> None:
        self._envs, self._ended = envs, np.zeros(envs.num_envs, bool)
        super().__init__(envs.num_envs, envs.single_observation_space, envs.single_action_space)

    def reset(self) -> Any:
        self._ended[:] = False
        self._last = self._envs.reset(seed=self._seeds[0])[0]
        return self._last

    def step_wait(self) -> Any:
        observations, rewards, terminated, truncated, _ = self._envs.step(self._actions)
        done, self._ended = self._ended, terminated | truncated
        infos = [
            {"terminal_observation": o} if d else {} for o, d in zip(self._last, done, strict=True)
        ]
        self._last = observations
        return observations, rewards, done, infos
