"""`airhockey train keeper`: rounds of PPO in the planar simulator, and MuJoCo's verdict."""

from __future__ import annotations

import dataclasses
import math
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path

import numpy as np
import torch

from airhockey_policy.policy.activity import KEEPER
from airhockey_policy.policy.catalogue import load_defender
from airhockey_policy.rules.shot import Shot
from airhockey_policy.simulation.episodes import score
from airhockey_policy.simulation.robot import SimulatedRobot
from airhockey_policy.simulation.robot_protocol import play_shots
from airhockey_policy.simulation.shots.sources import load_shots
from airhockey_policy.simulation.task import Episode
from airhockey_policy.table.geometry import Table
from airhockey_policy.tracking.faults import HARD_FAULTS, FaultSettings
from airhockey_policy.training.keeper.episodes import FAST_RANGE, draw_episodes
from airhockey_policy.training.keeper.improvement import PPO_SETTINGS, imitate, improve
from airhockey_policy.training.keeper.network import CONTRACT, for_export, keeper_from, new_keeper
from airhockey_policy.training.keeper.players import Players
from airhockey_policy.training.keeper.rollouts import Tables
from airhockey_policy.training.keeper.teacher import Teacher
from airhockey_policy.training.networks import MEMORY
from airhockey_policy.training.onnx_export import export
from airhockey_policy.training.ppo import Ppo
from airhockey_policy.training.recipes import SCRATCH, KeeperRecipe
from airhockey_policy.training.rounds import RoundTrainer, Scores
from airhockey_policy.world import Setup, load_setup

_KIND = "keeper checkpoint"
_FINAL_DEVIATION = 0.4
VALIDATION_SEED = 65303
_SLOW = "% of slow planar shots kept out"
_FAST = "% of fast ones"
# Of the iterations in a round.
_VALIDATION_SHARES = {_SLOW: 0.1, _FAST: 0.04}
_BLACKOUT_MS = 400


class KeeperTrainer(RoundTrainer):
    """It keeps the round that let fewest planar validation shots in.

    With `players`, half of the shots are like theirs, and it is judged on those kept aside.
    """

    def __init__(self, recipe: KeeperRecipe, setup: Setup, players: Players | None = None) -> None:
        torch.manual_seed(recipe.seed)
        self.keeper = (
            new_keeper(recipe.seed) if recipe.start == SCRATCH else keeper_from(recipe.start)
        )
        self.recipe, self._ppo = recipe, Ppo(self.keeper, PPO_SETTINGS)
        super().__init__(
            _KIND, recipe, recipe.rounds, self._ppo.networks, self._ppo.optimiser, setup
        )
        self._players, self.setups = players, [setup]
        if players:
            self._settings["shots"] = players.digest
        if recipe.any_setup:
            narrow = dataclasses.replace(load_setup("gantry"), table=Table(1.93, 0.86))
            self.setups = [setup, setup, load_setup("ur5e"), narrow]

    def _episodes(self, rng: np.random.Generator) -> list[list[Episode]]:
        count, any_table = self.recipe.episodes // len(self.setups), self.recipe.any_setup
        return [draw_episodes(setup, count, any_table, rng, self._players) for setup in self.setups]

    @cached_property
    def _validation(self) -> dict[str, list[list[Episode]]]:
        """Slow shots are long and their goals rare, so each kind has tables of its own."""
        drawn = self._episodes(np.random.default_rng(VALIDATION_SEED))
        return {
            name: [[e for e in some if _is_fast(e.shot) == (name == _FAST)] for some in drawn]
            for name in (_SLOW, _FAST)
        }

    def _train(self, number: int, rng: np.random.Generator) -> tuple[Scores, bytes]:
        recipe, seed = self.recipe, int(rng.integers(2**62))
        torch.manual_seed(seed)
        tables, teacher = Tables(recipe.tables, self._episodes(rng), seed), Teacher(self.setup)
        for iteration in range(number * recipe.iterations, (number + 1) * recipe.iterations):
            left = 1 - iteration / (recipe.rounds * recipe.iterations)
            deviation = recipe.deviation * (_FINAL_DEVIATION + (1 - _FINAL_DEVIATION) * left)
            if iteration < recipe.imitation:
                self._ppo.set_rates(recipe.learning_rate, PPO_SETTINGS.critic_warm_up, left)
                imitate(self._ppo, self.keeper, tables.gather(self.keeper, deviation, teacher))
                continue
            self._ppo.set_rates(recipe.learning_rate, iteration - recipe.imitation, left)
            play = tables.gather(self.keeper, deviation)
            improve(self._ppo, self.keeper, play, deviation, recipe.foresight)
        contract = self._contract(CONTRACT, KEEPER, "airhockey train keeper", self.keeper)
        return self.validate(), export(for_export(self.keeper), MEMORY, contract)

    def _describe(self, number: int, scores: Scores) -> str:
        return ", and ".join(f"{share:.2f}{name}" for name, share in scores.items())

    def validate(self) -> Scores:
        shares = {}
        for name, episodes in self._validation.items():
            tables = Tables(self.recipe.tables, episodes, VALIDATION_SEED)
            for _ in range(1 + int(_VALIDATION_SHARES[name] * self.recipe.iterations)):
                tables.gather(self.keeper, 0.0)
            shares[name] = round(100 * (1 - tables.goals / max(tables.shots, 1)), 2)
        return shares

    def compare(self, trained: Path) -> Iterator[str]:
        """Yield lines on how the first model and the new one do in MuJoCo, as the robot plays."""
        recipe, setup = self.recipe, self.setup
        old = KEEPER if recipe.start == SCRATCH else recipe.start
        saves = dict.fromkeys((old, str(trained)), 0)
        for name, (shots, faults) in self._trials().items():
            for source in saves:
                robot = SimulatedRobot(load_defender(source, setup), setup, faults, recipe.seed)
                result = score(play_shots(robot, shots))
                saves[source] += result.saves - result.broken.total()
                yield f"{source}, {name} in MuJoCo: {result.summary()}"
        if saves[str(trained)] <= saves[old]:
            yield f"The new model is no better than {old} on these shots."

    def _trials(self) -> dict[str, tuple[Sequence[Shot], FaultSettings]]:
        half = math.ceil(self.recipe.validation_shots / 2)
        if self._players:
            aside = self._players.aside[:half]
            return {
                "on the shots kept aside,": (aside, FaultSettings()),
                "on those with a blackout,": (aside, FaultSettings(blackout_ms=_BLACKOUT_MS)),
            }
        return {
            f"on {split} under hard faults": (load_shots(split, self.setup, half), HARD_FAULTS)
            for split in ("wild_validation", "fast_validation")
        }


def _is_fast(shot: Shot) -> bool:
    return math.hypot(shot.vx, shot.vy) > FAST_RANGE[0]
