"""`airhockey train keeper`: rounds of PPO in the planar simulator, and MuJoCo's verdict."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

import numpy as np
import torch

from airhockey_policy.policy.activity import KEEPER
from airhockey_policy.policy.catalogue import load_defender
from airhockey_policy.simulation.episodes import score
from airhockey_policy.simulation.robot import SimulatedRobot
from airhockey_policy.simulation.robot_protocol import play_shots
from airhockey_policy.simulation.shots.sources import load_shots
from airhockey_policy.simulation.task import Episode
from airhockey_policy.table.geometry import Table
from airhockey_policy.tracking.faults import HARD_FAULTS
from airhockey_policy.training.keeper.episodes import draw_episodes
from airhockey_policy.training.keeper.improvement import PPO_SETTINGS, improve
from airhockey_policy.training.keeper.network import CONTRACT, keeper_from, new_keeper
from airhockey_policy.training.keeper.rollouts import Tables
from airhockey_policy.training.networks import MEMORY
from airhockey_policy.training.onnx_export import export
from airhockey_policy.training.ppo import Ppo
from airhockey_policy.training.recipes import SCRATCH, KeeperRecipe
from airhockey_policy.training.rounds import RoundTrainer, Scores
from airhockey_policy.world import Setup, load_setup

_KIND = "keeper checkpoint"
_FINAL_DEVIATION = 0.4
VALIDATION_SEED = 65303
_VALIDATION_SHARE = 0.15
_UNBEATEN = "% of planar shots kept out"


class KeeperTrainer(RoundTrainer):
    """It keeps the round that let fewest planar validation shots in."""

    def __init__(self, recipe: KeeperRecipe, setup: Setup) -> None:
        torch.manual_seed(recipe.seed)
        self.keeper = (
            new_keeper(recipe.seed) if recipe.start == SCRATCH else keeper_from(recipe.start)
        )
        self.recipe, self._ppo = recipe, Ppo(self.keeper, PPO_SETTINGS)
        super().__init__(
            _KIND, recipe, recipe.rounds, self._ppo.networks, self._ppo.optimiser, setup
        )
        self.setups = [setup]
        if recipe.any_setup:
            narrow = dataclasses.replace(load_setup("gantry"), table=Table(1.93, 0.86))
            self.setups = [setup, setup, load_setup("ur5e"), narrow]

    def _episodes(self, rng: np.random.Generator) -> list[list[Episode]]:
        count = self.recipe.episodes // len(self.setups)
        return [draw_episodes(setup, count, self.recipe.any_setup, rng) for setup in self.setups]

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
            self._ppo.set_rates(recipe.learning_rate, iteration, left)
            play = tables.gather(self.keeper, deviation)
            improve(self._ppo, self.keeper, play, deviation, recipe.foresight)
        contract = self._contract(CONTRACT, KEEPER, "airhockey train keeper", self.keeper)
        return {_UNBEATEN: self.validate()}, export(self.keeper.folded(), MEMORY, contract)

    def _describe(self, number: int, scores: Scores) -> str:
        return f"{scores[_UNBEATEN]:.2f}{_UNBEATEN}"

    def validate(self) -> float:
        tables = Tables(self.recipe.tables, self._validation, VALIDATION_SEED)
        for _ in range(1 + int(_VALIDATION_SHARE * self.recipe.iterations)):
            tables.gather(self.keeper, 0.0)
        return round(100 * (1 - tables.goals / max(tables.shots, 1)), 2)

    def compare(self, trained: Path) -> Iterator[str]:
        """Yield lines on how the first model and the new one do in MuJoCo, as the robot plays."""
        recipe, setup, saves = self.recipe, self.setup, []
        shots = load_shots("wild_validation", setup, recipe.validation_shots)
        old = KEEPER if recipe.start == SCRATCH else recipe.start
        for source in (old, trained):
            robot = SimulatedRobot(load_defender(source, setup), setup, HARD_FAULTS, recipe.seed)
            result = score(play_shots(robot, shots))
            saves.append(result.saves - result.broken.total())
            yield f"{source}, under hard faults in MuJoCo: {result.summary()}"
        if saves[1] <= saves[0]:
            yield f"The new model is no better than {old} on these shots."
