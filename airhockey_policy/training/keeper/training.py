"""`airhockey train keeper`: rounds of PPO in the planar simulator, and MuJoCo's verdict."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Iterator
from functools import cached_property
from pathlib import Path

import numpy as np
import torch
from torch import nn

from airhockey_policy.common.files import write_atomically
from airhockey_policy.policy.catalogue import load_defender
from airhockey_policy.simulation.episodes import score
from airhockey_policy.simulation.robot_protocol import RobotTable
from airhockey_policy.simulation.task import Episode
from airhockey_policy.table.geometry import Table
from airhockey_policy.training.conditions import HEADLINES
from airhockey_policy.training.keeper.episodes import draw_episodes
from airhockey_policy.training.keeper.improvement import improve, new_critic
from airhockey_policy.training.keeper.network import CONTRACT, keeper_from, new_keeper
from airhockey_policy.training.keeper.rollouts import Tables
from airhockey_policy.training.onnx_export import export
from airhockey_policy.training.recipes import SCRATCH, KeeperRecipe
from airhockey_policy.training.rounds import RoundTrainer, Scores
from airhockey_policy.training.soap import Soap
from airhockey_policy.training.threads import use_one_thread
from airhockey_policy.world import CHALLENGE, Setup, load_setup

_KIND = "keeper checkpoint"
_CRITIC_RATE = 3e-3
_CRITIC_WARM_UP = 10
_FINAL_DEVIATION = 0.4
VALIDATION_SEED = 65303
_VALIDATION_SHARE = 0.15
_UNBEATEN = "% of planar shots kept out"


class Trainer(RoundTrainer):
    """For the default setup it trains on any table and several robots, as the shipped keeper is."""

    def __init__(self, recipe: KeeperRecipe, setup: Setup = CHALLENGE) -> None:
        torch.manual_seed(recipe.seed)
        self.keeper = (
            new_keeper(recipe.seed) if recipe.start == SCRATCH else keeper_from(recipe.start)
        )
        self.recipe, self.critic = recipe, new_critic()
        networks = nn.ModuleList([self.keeper, self.critic])
        self.optimiser = Soap([{"params": network.parameters()} for network in networks])
        super().__init__(_KIND, recipe, networks, self.optimiser, setup)
        self._worlds = [setup]
        if setup == CHALLENGE:
            narrow = dataclasses.replace(load_setup("gantry"), table=Table(1.93, 0.86))
            self._worlds = [setup, setup, load_setup("ur5e"), narrow]

    def _episodes(self, rng: np.random.Generator) -> list[list[Episode]]:
        count, any_table = self.recipe.episodes // len(self._worlds), len(self._worlds) > 1
        return [draw_episodes(world, count, any_table, rng) for world in self._worlds]

    @cached_property
    def _validation(self) -> list[list[Episode]]:
        return self._episodes(np.random.default_rng(VALIDATION_SEED))

    def _train(self, number: int, rng: np.random.Generator) -> tuple[Scores, bytes]:
        recipe, seed = self.recipe, int(rng.integers(2**62))
        torch.manual_seed(seed)
        tables = Tables(recipe.tables, self._episodes(rng), seed)
        for iteration in range(number * recipe.iterations, (number + 1) * recipe.iterations):
            left = 1 - iteration / (recipe.rounds * recipe.iterations)
            deviation = recipe.deviation * (_FINAL_DEVIATION + (1 - _FINAL_DEVIATION) * left)
            rates = recipe.learning_rate * (iteration >= _CRITIC_WARM_UP), _CRITIC_RATE
            for group, rate in zip(self.optimiser.param_groups, rates, strict=True):
                group["lr"] = rate * (0.01 + 0.99 * left)
            play = tables.gather(self.keeper, deviation)
            improve(self.keeper, self.critic, self.optimiser, play, deviation, recipe.foresight)
        return {_UNBEATEN: self.validate()}, self._export(number)

    def validate(self) -> float:
        tables = Tables(self.recipe.tables, self._validation, VALIDATION_SEED)
        for _ in range(1 + int(_VALIDATION_SHARE * self.recipe.iterations)):
            tables.gather(self.keeper, 0.0)
        return round(100 * (1 - tables.goals / max(tables.shots, 1)), 2)

    def _export(self, number: int) -> bytes:
        provenance = {"method": "airhockey train keeper", **self._settings, "round": number}
        parameters = self.keeper.costs()["parameters"]
        contract = dataclasses.replace(
            CONTRACT, name="k0_keeper", parameters=parameters, provenance=provenance
        )
        return export(self.keeper.folded(), self.keeper.state_size, contract)


def train_keeper(
    recipe: KeeperRecipe, output: Path, report: Callable[[str], None], setup: Setup = CHALLENGE
) -> None:
    """Train, and write the round that let fewest planar validation shots in to `output`."""
    use_one_thread()
    trainer = Trainer(recipe, setup)
    for number, scores in trainer.run(recipe.rounds, output.with_suffix(".checkpoint.npz"), report):
        report(f"Round {number} of {recipe.rounds}: {scores[_UNBEATEN]:.2f}{_UNBEATEN}")
    write_atomically(output, trainer.best)


def compare(recipe: KeeperRecipe, trained: Path, setup: Setup) -> Iterator[str]:
    """Yield lines on how the first model and the new one do in MuJoCo, as the robot plays."""
    hard, saves = HEADLINES["hard"].on(setup), []
    shots = [episode.shot for episode in hard.episodes("wild_validation", recipe.validation_shots)]
    old = KeeperRecipe.start if recipe.start == SCRATCH else recipe.start
    for source in (old, trained):
        table = RobotTable(load_defender(source), hard.faults, recipe.seed, hard.drive, setup)
        result = score(table.play(shots))
        saves.append(result.saves - result.broken.total())
        yield f"{source}, under hard faults in MuJoCo: {result.summary()}"
    if saves[1] <= saves[0]:
        yield f"The new model is no better than {old} on these shots."
