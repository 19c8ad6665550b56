"""`airhockey train attacker`: rounds of PPO in the planar simulator."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from airhockey_policy.arm.settings import ArmSettings
from airhockey_policy.policy.activity import ATTACK_MODEL, KEEPER
from airhockey_policy.policy.catalogue import load_attacker, load_defender
from airhockey_policy.rules.game import CLEARING_TICKS
from airhockey_policy.rules.outcomes import Outcome
from airhockey_policy.simulation.clearing import clear, summarise
from airhockey_policy.simulation.robot import SimulatedRobot
from airhockey_policy.simulation.shots.loose import loose_pucks
from airhockey_policy.training.attacker.episodes import draw_episodes
from airhockey_policy.training.attacker.network import CONTRACT, STATE_SIZE, Attacker, attacker_from
from airhockey_policy.training.attacker.rollouts import DECISIONS, TRUTH_SIZE, TableGroup, Tables
from airhockey_policy.training.onnx_export import export
from airhockey_policy.training.ppo import Play, Ppo, PpoSettings
from airhockey_policy.training.recipes import SCRATCH, AttackerRecipe
from airhockey_policy.training.rounds import RoundTrainer, Scores
from airhockey_policy.world import Setup, load_setup

PPO_SETTINGS = PpoSettings(
    (TRUTH_SIZE, 96, 64), critic_rate=2e-3, critic_warm_up=15, final_rate=0.02, trace=0.9
)
_KIND = "attacker checkpoint"
_DISCOUNT_PER_TICK = 0.998
_EPOCHS = 2
_BATCHES = 8
_FINAL_DEVIATION = 0.12
# Strokes are held for longer while the noise is wide, which explores further at less cost.
_COARSE_DEVIATIONS = 0.14, 0.3
_LONGEST_STROKE = 2.0
_STROKE_WEIGHT = 0.02
_VALIDATION_SEED = 65407
_OWN_GOAL_WEIGHT = 10
_CLEARED = "cleared"
_THREAT = "threat"
_STRAIN = "strain"
_OWN_GOALS = "own goals"


class AttackerTrainer(RoundTrainer):
    """It keeps the round that did best on planar validation pucks."""

    def __init__(self, recipe: AttackerRecipe, setup: Setup) -> None:
        torch.manual_seed(recipe.seed)
        self.attacker = Attacker() if recipe.start == SCRATCH else attacker_from(recipe.start)
        self.recipe, self._ppo = recipe, Ppo(self.attacker, PPO_SETTINGS)
        super().__init__(
            _KIND, recipe, recipe.rounds, self._ppo.networks, self._ppo.optimiser, setup
        )

    def _groups(self, rng: np.random.Generator) -> list[TableGroup]:
        recipe, arms = self.recipe, [(self.setup, CONTRACT.arm, 1.0)]
        if recipe.any_setup:  # The arm has the keeper's gains, which may be the paper's.
            others = [(load_setup(name), CONTRACT.arm, 0.125) for name in ("ur5e", "gantry")]
            arms = [(self.setup, CONTRACT.arm, 0.625), (self.setup, ArmSettings(), 0.125), *others]
        return [
            TableGroup(
                draw_episodes(setup, round(share * recipe.episodes), recipe.any_setup, rng),
                arm,
                share,
            )
            for setup, arm, share in arms
        ]

    @cached_property
    def _validation(self) -> list[TableGroup]:
        return self._groups(np.random.default_rng(_VALIDATION_SEED))

    def _train(self, number: int, rng: np.random.Generator) -> tuple[Scores, bytes]:
        recipe, seed = self.recipe, int(rng.integers(2**62))
        torch.manual_seed(seed)
        tables = Tables(recipe.tables, self._groups(rng), seed)
        final = min(_FINAL_DEVIATION, recipe.deviation)
        for iteration in range(number * recipe.iterations, (number + 1) * recipe.iterations):
            left = 1 - iteration / (recipe.rounds * recipe.iterations)
            deviation = final * (recipe.deviation / final) ** left
            self._ppo.set_rates(recipe.learning_rate, iteration, left)
            hold = 1 + sum(deviation > bound for bound in _COARSE_DEVIATIONS)
            play = tables.gather(self.attacker, deviation, hold)
            self._ppo.improve(play, _batches, self._act, deviation, _DISCOUNT_PER_TICK**hold)
        contract = self._contract(CONTRACT, ATTACK_MODEL, "airhockey train attacker", self.attacker)
        return self.validate(), export(self.attacker, STATE_SIZE, contract)

    def _act(self, batch: Play) -> tuple[Tensor, Tensor]:
        means = self.attacker.stroke(batch["features"])
        return means, _STROKE_WEIGHT * (means.norm(dim=-1) - _LONGEST_STROKE).relu().square().mean()

    def _describe(self, number: int, scores: Scores) -> str:
        return (
            f"{scores[_CLEARED]:.1f}% of planar pucks cleared, "
            f"{abs(scores[_OWN_GOALS]) / _OWN_GOAL_WEIGHT:.2f}% conceded, "
            f"threat {scores[_THREAT]:.1f} of 100, strain {-scores[_STRAIN]:.1f}"
        )

    def validate(self) -> Scores:
        """In percent. The round with the highest sum is kept, so costs are negative."""
        tables = Tables(self.recipe.tables, self._validation, _VALIDATION_SEED)
        for _ in range(min(self.recipe.iterations, 3 * CLEARING_TICKS // DECISIONS)):
            tables.gather(self.attacker, 0.0, 1)
        percent = 100 / max(tables.outcomes.total(), 1)
        return {
            _CLEARED: percent * tables.outcomes[Outcome.RETURNED],
            _THREAT: percent * tables.threat,
            _STRAIN: -percent * tables.strain,
            _OWN_GOALS: -_OWN_GOAL_WEIGHT * percent * tables.outcomes[Outcome.CONCEDED],
        }

    def compare(self, trained: Path) -> Iterator[str]:
        """Yield lines on how the first model and the new one do in MuJoCo, as the robot plays."""
        recipe, setup = self.recipe, self.setup
        reach, keeper = setup.kinematics.playable, load_defender(KEEPER, setup)
        pucks = loose_pucks(recipe.validation_pucks, _VALIDATION_SEED, reach, setup.physics)
        for source in (ATTACK_MODEL if recipe.start == SCRATCH else recipe.start, trained):
            robot = SimulatedRobot(keeper, setup, attacker=load_attacker(source))
            yield f"{source}, in MuJoCo: {summarise(list(clear(robot, pucks)))}"


def _batches(play: Play) -> Iterator[Play]:
    """The memory has no weights, so single decisions are drawn, from the live ones."""
    rows = {name: column.flatten(0, 1) for name, column in play.items()}
    chosen = rows["live"].nonzero()[:, 0]
    order = torch.cat([torch.randperm(len(chosen)) for _ in range(_EPOCHS)])
    for part in chosen[order].chunk(_EPOCHS * _BATCHES):
        yield {name: column.index_select(0, part) for name, column in rows.items()}
