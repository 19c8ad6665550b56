"""The defence task as Gymnasium environments. Importing this registers `AirHockeyDefence-v0`."""

from __future__ import annotations

import dataclasses
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np
from gymnasium.spaces import Box
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from airhockey_policy.common.arrays import Bools, Floats
from airhockey_policy.common.errors import unknown
from airhockey_policy.common.settings import updated
from airhockey_policy.policy.catalogue import load_model
from airhockey_policy.policy.contract import ACTION_SIZE, Contract
from airhockey_policy.rules.shot import Shot
from airhockey_policy.simulation.shots.sources import load_shots
from airhockey_policy.simulation.task import DefenceTask, Episode, draw_episode
from airhockey_policy.simulation.top_view import top_view
from airhockey_policy.table.geometry import PERIOD
from airhockey_policy.tracking.faults import FaultSettings
from airhockey_policy.world import Setup, load_setup
from airhockey_policy.world.driver import IDEAL

ENVIRONMENT_ID = "AirHockeyDefence-v0"
Info = dict[str, Any]
SetupSource = str | Path | Setup | None
ContractSource = str | Path | Contract | None
_RENDERING = {"render_modes": ["rgb_array"], "render_fps": round(1 / PERIOD)}


class Sampler:
    def __init__(self, shots: str | Sequence[Shot], faults: dict[str, float], setup: Setup) -> None:
        self.setup = setup
        named = isinstance(shots, str)
        self._shots: Any = load_shots(str(shots), setup) if named else shots
        self._faults = updated(FaultSettings(), faults, "fault")
        self._draw_blackout = "blackout_ms" not in faults

    def draw(self, rng: np.random.Generator) -> Episode:
        episode, faults = draw_episode(self._shots, rng, self.setup), self._faults
        if self._draw_blackout:
            faults = dataclasses.replace(faults, blackout_ms=episode.faults.blackout_ms)
        return dataclasses.replace(episode, faults=faults)


def task_contract(source: ContractSource, setup: Setup) -> Contract | None:
    """Return the contract that is given, or that of the model which is named."""
    if isinstance(source, str | Path):
        return load_model(source, setup).contract.bare()
    return source


def unit_box(size: int) -> gymnasium.Space[Any]:
    return Box(-1.0, 1.0, (size,), np.float32)


class DefenceEnv(gymnasium.Env[Floats, Floats]):
    """One table. Each episode is a shot drawn from `shots`, a split, CSV file or list.

    `faults` are fields of `FaultSettings`. Without `blackout_ms`, each episode draws one of 0 to
    400 ms. `reset(options={"episode": Episode(...)})` plays a given shot. `info` holds the true
    `puck` (x, y, vx, vy, spin) and the `outcome`, which is empty until the end. `setup` is the
    world that is simulated, and `contract` says what is observed of it: by default the paper's 19.
    It may be a model's name. The attribute's `to_json()` is what `airhockey wrap --contract` takes.
    `drive` is the paper's `ideal`, or `setup` for the setup's own driver.
    """

    metadata = _RENDERING

    def __init__(
        self,
        shots: str | Sequence[Shot] = "train",
        contract: ContractSource = None,
        setup: SetupSource = None,
        drive: str = IDEAL,
        render_mode: str | None = None,
        **faults: float,
    ) -> None:
        self._sampler = Sampler(shots, faults, load_setup(setup).behind(drive))
        self.contract = task_contract(contract, self._sampler.setup) or Contract()
        self._task = DefenceTask(1, self.contract, self._sampler.setup)
        self.render_mode = _checked(render_mode)
        self.observation_space = unit_box(self._task.observations.shape[1])
        self.action_space = unit_box(ACTION_SIZE)

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Floats, Info]:
        super().reset(seed=seed)
        episode = (options or {}).get("episode") or self._sampler.draw(self.np_random)
        return self._task.reset([episode])[0], self._info()

    def step(self, action: Floats) -> tuple[Floats, float, bool, bool, Info]:
        reward = float(self._task.step(np.asarray(action, float)[None])[0])
        terminated, truncated = (bool(flags[0]) for flags in _endings(self._task))
        return self._task.observations[0], reward, terminated, truncated, self._info()

    def render(self) -> Any:
        return _picture(self._task, 0) if self.render_mode else None

    def _info(self) -> Info:
        outcome = self._task.outcomes[0]
        return {"puck": self._task.world.puck[0], "outcome": outcome.value if outcome else ""}


class DefenceVectorEnv(VectorEnv[Floats, Floats, Any]):
    """`num_envs` tables stepped as one batch. An ended one restarts on the following step."""

    def __init__(
        self,
        num_envs: int = 1,
        shots: str | Sequence[Shot] = "train",
        contract: ContractSource = None,
        setup: SetupSource = None,
        drive: str = IDEAL,
        render_mode: str | None = None,
        **faults: float,
    ) -> None:
        self.metadata = {"autoreset_mode": AutoresetMode.NEXT_STEP, **_RENDERING}
        self.num_envs = num_envs
        self._sampler = Sampler(shots, faults, load_setup(setup).behind(drive))
        self.contract = task_contract(contract, self._sampler.setup) or Contract()
        self._task = DefenceTask(num_envs, self.contract, self._sampler.setup)
        self.render_mode = _checked(render_mode)
        self.single_observation_space = unit_box(self._task.observations.shape[1])
        self.single_action_space = unit_box(ACTION_SIZE)
        self.observation_space = batch_space(self.single_observation_space, num_envs)
        self.action_space = batch_space(self.single_action_space, num_envs)

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Floats, Info]:
        super().reset(seed=seed)
        self._restart(list(range(self.num_envs)))
        return self._task.observations, self._info()

    def step(self, actions: Floats) -> tuple[Floats, Floats, Bools, Bools, Info]:
        task = self._task
        ended = np.flatnonzero(~task.running).tolist()
        rewards = task.step(np.asarray(actions)) if task.running.any() else np.zeros(self.num_envs)
        if ended:
            self._restart(ended)
        return task.observations, rewards, *_endings(task), self._info()

    def render(self) -> Any:
        return (
            tuple(_picture(self._task, n) for n in range(self.num_envs))
            if self.render_mode
            else None
        )

    def _restart(self, rows: list[int]) -> None:
        self._task.reset([self._sampler.draw(self.np_random) for _ in rows], rows)

    def _info(self) -> Info:
        names = [outcome.value if outcome else "" for outcome in self._task.outcomes]
        everywhere = np.ones(self.num_envs, bool)
        return {
            "puck": self._task.world.puck,
            "_puck": everywhere,
            "outcome": np.array(names, object),
            "_outcome": everywhere,
        }


def _checked(render_mode: str | None) -> str | None:
    if render_mode not in (None, "rgb_array"):
        raise unknown("render_mode", render_mode, ["rgb_array"])
    return render_mode


def _picture(task: DefenceTask, row: int) -> Any:
    world, visible = task.world, not np.isnan(task.seen[row, 0])
    return top_view(world.setup.table, world.puck[row], world.pose.tip[row], visible)


def _endings(task: DefenceTask) -> tuple[Bools, Bools]:
    truncated = np.array([outcome is not None and outcome.timed_out for outcome in task.outcomes])
    return ~task.running & ~truncated, truncated


gymnasium.register(
    ENVIRONMENT_ID,
    entry_point=f"{__name__}:DefenceEnv",
    vector_entry_point=f"{__name__}:DefenceVectorEnv",
)
