"""`airhockey train attacker`: rounds of PPO in the planar simulator."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Iterator
from functools import cached_property
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from airhockey_policy.arm.settings import ArmSettings
from airhockey_policy.common.files import write_atomically
from airhockey_policy.policy.activity import ATTACKER
from airhockey_policy.policy.catalogue import load_attacker, load_defender
from airhockey_policy.rules.game import CLEARING_TICKS
from airhockey_policy.rules.outcomes import Outcome
from airhockey_policy.simulation.clearing import clear, summarise
from airhockey_policy.simulation.robot import SimulatedRobot
from airhockey_policy.simulation.shots.loose import loose_pucks
from airhockey_policy.tracking.faults import FaultSettings
from airhockey_policy.training.attacker.episodes import draw_episodes
from airhockey_policy.training.attacker.network import (
    CONTRACT,
    STATE_SIZE,
    Attacker,
    attacker_from,
    layers,
)
from airhockey_policy.training.attacker.rollouts import DECISIONS, TRUTH_SIZE, Tables, World
from airhockey_policy.training.onnx_export import export
from airhockey_policy.training.ppo import advantages, clipped_gain, descend
from airhockey_policy.training.recipes import SCRATCH, AttackerRecipe
from airhockey_policy.training.rounds import RoundTrainer, Scores
from airhockey_policy.training.soap import Soap
from airhockey_policy.training.threads import use_one_thread
from airhockey_policy.world import CHALLENGE, Setup, load_setup

_KIND = "attacker checkpoint"
_DISCOUNT_PER_TICK = 0.998
_LAMBDA = 0.9
_EPOCHS = 2
_BATCHES = 8
_CRITIC_RATE = 2e-3
_CRITIC_WARM_UP = 15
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


class Trainer(RoundTrainer):
    """For the default setup it trains on any table and several arms, as the shipped model is."""

    def __init__(self, recipe: AttackerRecipe, setup: Setup = CHALLENGE) -> None:
        torch.manual_seed(recipe.seed)
        self.attacker = Attacker() if recipe.start == SCRATCH else attacker_from(recipe.start)
        self.recipe, self.critic = recipe, layers(TRUTH_SIZE, 96, 64, 1)
        networks = nn.ModuleList([self.attacker, self.critic])
        self.optimiser = Soap([{"params": network.parameters()} for network in networks])
        super().__init__(_KIND, recipe, networks, self.optimiser, setup)

    def _worlds(self, rng: np.random.Generator) -> list[World]:
        arms = [(self.setup, CONTRACT.arm, 1.0)]
        if self.setup == CHALLENGE:  # The arm has the keeper's gains, which may be the paper's.
            others = [(load_setup(name), CONTRACT.arm, 0.125) for name in ("ur5e", "gantry")]
            arms = [(CHALLENGE, CONTRACT.arm, 0.625), (CHALLENGE, ArmSettings(), 0.125), *others]
        count, any_table = self.recipe.episodes, len(arms) > 1
        return [
            World(draw_episodes(setup, round(share * count), any_table, rng), arm, share)
            for setup, arm, share in arms
        ]

    @cached_property
    def _validation(self) -> list[World]:
        return self._worlds(np.random.default_rng(_VALIDATION_SEED))

    def _train(self, number: int, rng: np.random.Generator) -> tuple[Scores, bytes]:
        recipe, seed = self.recipe, int(rng.integers(2**62))
        torch.manual_seed(seed)
        tables = Tables(recipe.tables, self._worlds(rng), seed)
        final = min(_FINAL_DEVIATION, recipe.deviation)
        for iteration in range(number * recipe.iterations, (number + 1) * recipe.iterations):
            left = 1 - iteration / (recipe.rounds * recipe.iterations)
            deviation = final * (recipe.deviation / final) ** left
            rates = recipe.learning_rate * (iteration >= _CRITIC_WARM_UP), _CRITIC_RATE
            for group, rate in zip(self.optimiser.param_groups, rates, strict=True):
                group["lr"] = rate * (0.02 + 0.98 * left)
            hold = 1 + sum(deviation > bound for bound in _COARSE_DEVIATIONS)
            self._improve(tables.gather(self.attacker, deviation, hold), deviation, hold)
        return self.validate(), self._export(number)

    def _improve(self, play: dict[str, Tensor], deviation: float, hold: int) -> None:
        with torch.no_grad():
            values = self.critic(play["truth"])[..., 0]
        advantage = advantages(play, values, _DISCOUNT_PER_TICK**hold, _LAMBDA)
        play |= {"return": values[:-1] + advantage, "truth": play["truth"][:-1]}
        live = play["live"] > 0
        play["advantage"] = (advantage - advantage[live].mean()) / (advantage[live].std() + 1e-6)
        rows = {name: column.flatten(0, 1) for name, column in play.items()}
        chosen = live.flatten().nonzero()[:, 0]
        order = torch.cat([torch.randperm(len(chosen)) for _ in range(_EPOCHS)])
        for part in chosen[order].chunk(_EPOCHS * _BATCHES):
            batch = {name: column.index_select(0, part) for name, column in rows.items()}
            means = self.attacker.stroke(batch["features"])
            losses = (self.critic(batch["truth"])[:, 0] - batch["return"]).square()
            excess = (means.norm(dim=-1) - _LONGEST_STROKE).relu().square()
            losses += _STROKE_WEIGHT * excess - clipped_gain(means, batch, deviation)
            descend(self.optimiser, losses.mean())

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

    def _export(self, number: int) -> bytes:
        provenance = {"method": "airhockey train attacker", **self._settings, "round": number}
        parameters = sum(value.numel() for value in self.attacker.parameters())
        contract = dataclasses.replace(
            CONTRACT, name="k0_attacker", parameters=parameters, provenance=provenance
        )
        return export(self.attacker, STATE_SIZE, contract)


def train_attacker(
    recipe: AttackerRecipe, output: Path, report: Callable[[str], None], setup: Setup = CHALLENGE
) -> None:
    """Train, and write the round that did best on planar validation pucks to `output`."""
    use_one_thread()
    trainer = Trainer(recipe, setup)
    for number, scores in trainer.run(recipe.rounds, output.with_suffix(".checkpoint.npz"), report):
        report(
            f"Round {number} of {recipe.rounds}: {scores[_CLEARED]:.1f}% of planar pucks cleared, "
            f"{abs(scores[_OWN_GOALS]) / _OWN_GOAL_WEIGHT:.2f}% conceded, "
            f"threat {scores[_THREAT]:.1f} of 100, strain {-scores[_STRAIN]:.1f}"
        )
    write_atomically(output, trainer.best)


def compare(recipe: AttackerRecipe, trained: Path, setup: Setup) -> Iterator[str]:
    """Yield lines on how the first model and the new one do in MuJoCo, behind a real driver."""
    reach, keeper = setup.kinematics.playable, load_defender("k0_keeper")
    pucks = loose_pucks(recipe.validation_pucks, _VALIDATION_SEED, reach, setup.physics)
    for source in (ATTACKER if recipe.start == SCRATCH else recipe.start, trained):
        player = SimulatedRobot(
            keeper, FaultSettings(), 0, "lagging", setup, attacker=load_attacker(source)
        )
        yield f"{source}, in MuJoCo: {summarise(list(clear(player, pucks)))}"
