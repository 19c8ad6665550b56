"""`airhockey train robust`: rounds of rehearsal, then of reinforcement, resumable after each."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import torch
from torch import nn

from airhockey_policy.common.arrays import Floats
from airhockey_policy.common.files import write_atomically
from airhockey_policy.policy.defender import Defender
from airhockey_policy.policy.interception import FREE_CONTRACT
from airhockey_policy.policy.onnx_model import OnnxModel
from airhockey_policy.research.robust import rehearsal, reinforcement
from airhockey_policy.research.robust.explorer import Explorer
from airhockey_policy.simulation.episodes import BATCH, Rollout, play_as_seen, score
from airhockey_policy.simulation.task import Episode
from airhockey_policy.training.conditions import HEADLINES
from airhockey_policy.training.curriculum import Curriculum
from airhockey_policy.training.onnx_export import export
from airhockey_policy.training.recipes import RobustRecipe
from airhockey_policy.training.rounds import RoundTrainer, Scores
from airhockey_policy.training.sequences import Batch
from airhockey_policy.training.soap import Soap
from airhockey_policy.training.students import Student
from airhockey_policy.training.threads import use_one_thread
from airhockey_policy.world import CHALLENGE, Setup

_KIND = "robust checkpoint"
_REHEARSAL_RATE = 6e-3
_CRITIC_RATE = 3e-3
_CRITIC_WARM_UP = 6
_REPLAYED_SHARE = 0.2

Played = tuple[Episode, Rollout, bool]


class Trainer(RoundTrainer):
    def __init__(self, recipe: RobustRecipe, setup: Setup = CHALLENGE) -> None:
        torch.manual_seed(recipe.seed)
        self.recipe, self.curriculum = recipe, Curriculum(recipe.seed, setup)
        self.student = Student(recipe.family, recipe.seed)
        self.rehearsal = rehearsal.Rehearsal(self.curriculum, recipe.paths, recipe.seed)
        self.rehearsal.prepare(self.student)
        self.critic = reinforcement.new_critic()
        self.networks = nn.ModuleList([self.student, self.critic])
        self.optimiser = Soap([{"params": n.parameters()} for n in self.networks])
        super().__init__(_KIND, recipe, self.networks, self.optimiser, setup)

    def _train(self, number: int, rng: np.random.Generator) -> tuple[Scores, bytes]:
        recipe = self.recipe
        if number < recipe.rehearsal_rounds:
            self._rehearse(number, rehearsal.batches(self.rehearsal.gather(6, rng), rng))
        else:
            batches = rehearsal.batches(self.rehearsal.gather(2, rng), rng)
            self._reinforce(number - recipe.rehearsal_rounds, batches, rng)
        content = self._export(number)
        model = OnnxModel.from_bytes(content)
        saves = {
            name: score(
                condition.on(self.setup).play(model, "wild_validation", recipe.validation_shots)
            ).saves
            for name, condition in HEADLINES.items()
        }
        return saves, content

    def _rehearse(self, number: int, batches: Iterator[Batch]) -> None:
        recipe = self.recipe
        for update in range(number * recipe.updates, (number + 1) * recipe.updates):
            left = 1 - update / (recipe.rehearsal_rounds * recipe.updates)
            self.optimiser.param_groups[0]["lr"] = _REHEARSAL_RATE * min((update + 1) / 100, left)
            self.optimiser.zero_grad()
            rehearsal.loss(self.student, next(batches)).backward()
            nn.utils.clip_grad_norm_(self.student.parameters(), 1.0)
            self.optimiser.step()

    def _reinforce(self, number: int, batches: Iterator[Batch], rng: np.random.Generator) -> None:
        recipe, failures = self.recipe, list[Episode]()
        for iteration in range(number * recipe.iterations, (number + 1) * recipe.iterations):
            left = 1 - iteration / (recipe.reward_rounds * recipe.iterations)
            deviation = recipe.deviation * (0.5 + 0.5 * left)
            rates = recipe.learning_rate * (iteration >= _CRITIC_WARM_UP), _CRITIC_RATE
            for group, rate in zip(self.optimiser.param_groups, rates, strict=True):
                group["lr"] = rate * (0.1 + 0.9 * left)
            episodes = failures[: int(_REPLAYED_SHARE * recipe.reward_episodes)]
            fresh = [
                self.curriculum.draw(rng) for _ in range(len(episodes), recipe.reward_episodes)
            ]
            episodes = [*episodes, *fresh]
            episodes = [episodes[index] for index in rng.permutation(len(episodes))]
            gathered, failures = self._gather(episodes, deviation, rng)
            failures = [episode for episode in failures if episode in fresh]
            reinforcement.improve(
                self.student, self.critic, self.optimiser, gathered, batches, deviation, rng
            )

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

    def _export(self, number: int) -> bytes:
        student = self.student
        provenance = {"method": "airhockey train robust", **self._settings, "round": number}
        contract = dataclasses.replace(
            FREE_CONTRACT,
            name=f"{student.family}_robust",
            parameters=student.costs()["parameters"],
            provenance=provenance,
        )
        return export(student.folded(), student.state_size, contract)


def train_robust(
    recipe: RobustRecipe, output: Path, report: Callable[[str], None], setup: Setup = CHALLENGE
) -> None:
    """Train, and write the round that saved most on wild_validation to `output`."""
    use_one_thread()
    trainer, checkpoint = Trainer(recipe, setup), output.with_suffix(".checkpoint.npz")
    rounds = recipe.rehearsal_rounds + recipe.reward_rounds
    for number, saves in trainer.run(rounds, checkpoint, report):
        kind = "rehearsal" if number <= recipe.rehearsal_rounds else "reward"
        report(f"Round {number} of {rounds} ({kind}): saves {saves} of {recipe.validation_shots}")
    write_atomically(output, trainer.best)


def _play(player: Defender, episodes: list[Episode]) -> Iterator[Played]:
    """Play batches on the lagging and the ideal drive in turn."""
    for number, start in enumerate(range(0, len(episodes), BATCH)):
        batch, lagging = episodes[start : start + BATCH], number % 2 == 0
        rollouts = play_as_seen(player, batch, "lagging" if lagging else "ideal")
        yield from ((e, rollout, lagging) for e, rollout in zip(batch, rollouts, strict=True))
