"""`airhockey train teacher`: play, learn, validate, and keep the best checkpoint."""

from __future__ import annotations

import math
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import torch

from airhockey_policy.common.arrays import Floats, Ints
from airhockey_policy.common.errors import AirHockeyError
from airhockey_policy.policy.defender import Defender
from airhockey_policy.policy.onnx_model import OnnxModel
from airhockey_policy.research import conditions
from airhockey_policy.research.dreamer.agent import Agent, Explorer, Wanderer
from airhockey_policy.research.recipes import TeacherRecipe
from airhockey_policy.research.sequences import Batch, Sequences, previous_actions
from airhockey_policy.simulation.episodes import Rollout, episodes_for, play, play_as_seen
from airhockey_policy.simulation.shots.sources import load_shots
from airhockey_policy.simulation.task import draw_episode
from airhockey_policy.tracking.faults import FaultSettings
from airhockey_policy.training import archive
from airhockey_policy.training.run_settings import run_settings
from airhockey_policy.training.threads import use_one_thread
from airhockey_policy.world import Setup
from airhockey_policy.world.driver import IDEAL

_KIND = "teacher checkpoint"
_VALIDATION_BLACKOUTS_MS = (0, 100, 200, 300, 400)
_RECENT_EPISODES = 1000
_RECENT_FAILURES = 300
_SORTED_BATCHES = 4
_SHORT_EPISODE = 64
_GRADIENT_NORM = 100.0


class Trainer:
    """Everything that a resumed run needs in order to continue exactly."""

    def __init__(self, recipe: TeacherRecipe, setup: Setup) -> None:
        if recipe.deterministic % recipe.blocks:
            raise AirHockeyError(
                f"deterministic is {recipe.deterministic}, expected a multiple of blocks "
                f"({recipe.blocks})"
            )
        torch.manual_seed(recipe.seed)
        self.recipe, self.setup = recipe, setup.behind(IDEAL)
        self._settings = run_settings(vars(recipe), setup)
        self.device = "cuda" if torch.cuda.is_available() else "cpu"
        self.agent = Agent(recipe).to(self.device)
        parts = (self.agent.world, self.agent.behaviour)
        self.optimiser = torch.optim.Adam(
            [{"params": [p for p in part.parameters() if p.requires_grad]} for part in parts],
            fused=True,
        )
        self.rng = np.random.default_rng(recipe.seed)
        self.shots = load_shots("train", setup)
        self.replay: Sequences | None = None
        self.updates = 0
        self.history: list[dict[str, Any]] = []
        self.best = b""

    @property
    def steps(self) -> int:
        # An episode's last row is its final observation, which no action follows.
        return self.replay.steps - len(self.replay) if self.replay else 0

    def run_until(self, steps: int) -> None:
        recipe = self.recipe
        torch.manual_seed(int(self.rng.integers(2**31)))
        while self.steps < recipe.random_steps:
            replay = self._gather(Wanderer(self.rng))
            self.agent.world.centre_on(replay.batch(np.arange(len(replay)), self.device))
        while self.steps < steps:
            replay = self._gather(Explorer(self.agent))
            while self.updates < (self.steps - recipe.random_steps) / recipe.steps_per_update:
                for episodes in self._draw_batches(replay):
                    self._update(replay.batch(episodes, self.device))

    def validate(self) -> dict[str, Any]:
        """Play the validation shots. The best save rate wins, then the return, then the earlier."""
        model = self.agent.export(
            method="airhockey train teacher", at_step=self.steps, **self._settings
        )
        teacher = OnnxModel.from_bytes(model)
        shots = load_shots("validation", self.setup, self.recipe.validation_shots)
        played = [
            list(play(teacher, episodes_for(shots, self.setup, FaultSettings(blackout_ms=length))))
            for length in _VALIDATION_BLACKOUTS_MS
        ]
        record = {
            "step": self.steps,
            "saves": [conditions.saves(group) for group in played],
            "return": float(np.mean([r.rewards.sum() for group in played for r in group])),
        }
        self.history.append(record)
        if record is max(self.history, key=lambda entry: (sum(entry["saves"]), entry["return"])):
            self.best = model
        return record

    def save(self, path: Path) -> None:
        assert self.replay is not None
        arrays = archive.module_arrays(self.agent) | archive.optimiser_arrays(self.optimiser)
        arrays |= self.replay.to_arrays() | {"best": np.frombuffer(self.best, np.uint8)}
        archive.save(
            path,
            _KIND,
            arrays,
            settings=self._settings,
            updates=self.updates,
            history=self.history,
            rng=self.rng.bit_generator.state,
        )

    def restore(self, path: Path) -> None:
        arrays, details = archive.load(path, _KIND, self._settings)
        archive.restore_module(self.agent, arrays)
        archive.restore_optimiser(self.optimiser, arrays)
        self.replay, self.best = Sequences.from_arrays(arrays), arrays["best"].tobytes()
        self.updates, self.history = details["updates"], details["history"]
        self.rng.bit_generator.state = details["rng"]

    def _gather(self, player: Defender) -> Sequences:
        episodes = [
            draw_episode(self.shots, self.rng, self.setup) for _ in range(2 * self.recipe.batch)
        ]
        new = Sequences.from_episodes(
            [_experience(rollout) for rollout in play_as_seen(player, episodes)]
        )
        self.replay = Sequences.join([self.replay, new]) if self.replay else new
        return self.replay

    def _draw_batches(self, replay: Sequences) -> list[Ints]:
        """Half of the episodes are recent, so that the model keeps up with the actor.

        Some of the others are failures, which soon become too rare to learn from. Several
        batches are drawn at once and the long episodes put together, because the longest
        episode of a batch sets its cost.
        """
        count = _SORTED_BATCHES * self.recipe.batch
        oldest = np.arange(count) % 2 * max(len(replay) - _RECENT_EPISODES, 0)
        episodes = self.rng.integers(oldest, len(replay))
        final_rewards = replay.columns["reward"][np.cumsum(replay.lengths) - 1]
        failures = np.flatnonzero(final_rewards < 1)[-_RECENT_FAILURES:]
        if len(failures):
            share = int(self.recipe.failure_share * count)
            episodes[: 2 * share : 2] = self.rng.choice(failures, share)
        episodes = self.rng.permutation(episodes)
        order = np.argsort(replay.lengths[episodes] > _SHORT_EPISODE, kind="stable")
        return list(self.rng.permutation(episodes[order].reshape(_SORTED_BATCHES, -1)))

    def _update(self, batch: Batch) -> None:
        recipe, world, behaviour = self.recipe, self.agent.world, self.agent.behaviour
        self.updates += 1
        self._set_rates()
        model_loss, features = world.loss(batch)
        alive = features[batch["continues"] > 0]
        starts = alive[torch.randint(len(alive), (recipe.rollouts,), device=self.device)]
        self.optimiser.zero_grad()
        (model_loss + behaviour.loss(world, starts)).backward()
        for group in self.optimiser.param_groups:
            torch.nn.utils.clip_grad_norm_(group["params"], _GRADIENT_NORM, foreach=True)
        self.optimiser.step()
        behaviour.update_slow_critic()

    def _set_rates(self) -> None:
        recipe = self.recipe
        progress = min(self.steps / recipe.steps, 1.0)
        decay = recipe.final_rate + (1 - recipe.final_rate) * (1 + math.cos(math.pi * progress)) / 2
        rates = (recipe.model_rate, recipe.agent_rate)
        for group, rate in zip(self.optimiser.param_groups, rates, strict=True):
            group["lr"] = rate * decay * min(self.updates / recipe.warm_up, 1.0)


def train_teacher(
    recipe: TeacherRecipe, checkpoint: Path, report: Callable[[str], None], setup: Setup
) -> Trainer:
    """Train to the end, continuing from `checkpoint` if it exists."""
    use_one_thread()
    trainer = Trainer(recipe, setup)
    if checkpoint.exists():
        trainer.restore(checkpoint)
        report(f"Resuming at step {trainer.steps} from {checkpoint}")
    started, first_step = time.monotonic(), trainer.steps
    while trainer.steps < recipe.steps:
        done = max(trainer.steps, recipe.random_steps) // recipe.checkpoint_steps
        trainer.run_until(min((done + 1) * recipe.checkpoint_steps, recipe.steps))
        saves = trainer.validate()["saves"]
        trainer.save(checkpoint)
        pace = (time.monotonic() - started) / (trainer.steps - first_step)
        report(
            f"Step {trainer.steps} of {recipe.steps}: saves {saves} of {recipe.validation_shots} "
            f"at {_VALIDATION_BLACKOUTS_MS} ms; "
            f"{pace * max(recipe.steps - trainer.steps, 0) / 60:.0f} min left"
        )
    return trainer


def _experience(rollout: Rollout) -> dict[str, Floats]:
    """One row per observation, with the action and reward that led to it.

    A timeout ends the episode like any other outcome: a save that comes later earns nothing.
    """
    return {
        "observation": rollout.observations,
        "previous_action": previous_actions(rollout.actions),
        "puck": rollout.puck[:, :4],
        "reward": np.r_[0.0, rollout.rewards],
        "continues": np.r_[np.ones(len(rollout.rewards)), 0.0],
    }
