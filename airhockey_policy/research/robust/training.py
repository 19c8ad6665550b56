"""`airhockey train robust`: rounds of rehearsal, then of reinforcement, resumable after each."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterator

import numpy as np
import torch

from airhockey_policy.common.arrays import Floats
from airhockey_policy.policy.defender import Defender
from airhockey_policy.policy.interception import FREE_CONTRACT
from airhockey_policy.policy.onnx_model import OnnxModel
from airhockey_policy.research.conditions import HEADLINES, saves
from airhockey_policy.research.recipes import RobustRecipe
from airhockey_policy.research.robust import rehearsal, reinforcement
from airhockey_policy.research.robust.curriculum import Curriculum
from airhockey_policy.research.robust.explorer import Explorer
from airhockey_policy.research.sequences import Batch
from airhockey_policy.research.students import Student
from airhockey_policy.simulation.episodes import BATCH, Rollout, play_as_seen
from airhockey_policy.simulation.task import Episode
from airhockey_policy.training.onnx_export import export
from airhockey_policy.training.ppo import Ppo
from airhockey_policy.training.rounds import RoundTrainer, Scores
from airhockey_policy.world import Setup
from airhockey_policy.world.driver import IDEAL

_KIND = "robust checkpoint"
_REHEARSAL_RATE = 6e-3
_REPLAYED_SHARE = 0.2

Played = tuple[Episode, Rollout, bool]


class Trainer(RoundTrainer):
    """It keeps the round that saved most on wild_validation."""

    def __init__(self, recipe: RobustRecipe, setup: Setup) -> None:
        torch.manual_seed(recipe.seed)
        self.recipe, self.curriculum = recipe, Curriculum(recipe.seed, setup)
        self.student = Student(recipe.family, recipe.seed)
        self.rehearsal = rehearsal.Rehearsal(self.curriculum, recipe.paths, recipe.seed)
        self.rehearsal.prepare(self.student)
        self._ppo = Ppo(self.student, reinforcement.PPO_SETTINGS)
        rounds = recipe.rehearsal_rounds + recipe.reward_rounds
        super().__init__(_KIND, recipe, rounds, self._ppo.networks, self._ppo.optimiser, setup)

    def _train(self, number: int, rng: np.random.Generator) -> tuple[Scores, bytes]:
        recipe = self.recipe
        if number < recipe.rehearsal_rounds:
            self._rehearse(number, rehearsal.batches(self.rehearsal.gather(6, rng), rng))
        else:
            batches = rehearsal.batches(self.rehearsal.gather(2, rng), rng)
            self._reinforce(number - recipe.rehearsal_rounds, batches, rng)
        content = self._export()
        model = OnnxModel.from_bytes(content)
        shots = self.setup, "wild_validation", recipe.validation_shots
        return {name: saves(own.play(model, *shots)) for name, own in HEADLINES.items()}, content

    def _describe(self, number: int, scores: Scores) -> str:
        kind = "rehearsal" if number <= self.recipe.rehearsal_rounds else "reward"
        return f"{kind}, saves {scores} of {self.recipe.validation_shots}"

    def _rehearse(self, number: int, batches: Iterator[Batch]) -> None:
        recipe = self.recipe
        for update in range(number * recipe.updates, (number + 1) * recipe.updates):
            left = 1 - update / (recipe.rehearsal_rounds * recipe.updates)
            rate = _REHEARSAL_RATE * min((update + 1) / 100, left)
            self._ppo.optimiser.param_groups[0]["lr"] = rate
            self._ppo.descend(rehearsal.loss(self.student, next(batches)))

    def _reinforce(self, number: int, batches: Iterator[Batch], rng: np.random.Generator) -> None:
        recipe, failures = self.recipe, list[Episode]()
        for iteration in range(number * recipe.iterations, (number + 1) * recipe.iterations):
            left = 1 - iteration / (recipe.reward_rounds * recipe.iterations)
            deviation = recipe.deviation * (0.5 + 0.5 * left)
            self._ppo.set_rates(recipe.learning_rate, iteration, left)
            episodes = failures[: int(_REPLAYED_SHARE * recipe.reward_episodes)]
            fresh = [
                self.curriculum.draw(rng) for _ in range(len(episodes), recipe.reward_episodes)
            ]
            episodes = [*episodes, *fresh]
            episodes = [episodes[index] for index in rng.permutation(len(episodes))]
            gathered, failures = self._gather(episodes, deviation, rng)
            failures = [episode for episode in failures if episode in fresh]
            reinforcement.improve(self._ppo, self.student, gathered, batches, deviation, rng)

    def _gather(
        self, episodes: list[Episode], deviation: float, rng: np.random.Generator
    ) -> tuple[list[dict[str, Floats]], list[Episode]]:
        player, gathered, failures = Explorer(self.student, deviation, rng), [], []
        for index, (episode, rollout, lagging) in enumerate(_play(player, episodes)):
            means = np.array([step[index % BATCH] for step in player.means[: len(rollout.actions)]])
            gathered.append(reinforcement.experience(episode, rollout, means, lagging))
            if reinforcement.cost(episode, rollout):
                failures.append(episode)
        return gathered, failures

    def _export(self) -> bytes:
        student, name = self.student, f"{self.student.family}_robust"
        contract = self._contract(FREE_CONTRACT, name, "airhockey train robust", student)
        return export(student.folded(), student.state_size, contract)


def _play(player: Defender, episodes: list[Episode]) -> Iterator[Played]:
    """Play batches behind the setup's driver and the ideal drive in turn."""
    for number, start in enumerate(range(0, len(episodes), BATCH)):
        batch, lagging = episodes[start : start + BATCH], number % 2 == 0
        if not lagging:
            ideal = batch[0].setup.behind(IDEAL)
            rollouts = play_as_seen(player, [dataclasses.replace(e, setup=ideal) for e in batch])
        else:
            rollouts = play_as_seen(player, batch)
        yield from ((e, rollout, lagging) for e, rollout in zip(batch, rollouts, strict=True))
