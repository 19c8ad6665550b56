"""`airhockey train fbm`: learn from reward-free play, in rounds that can be resumed."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
from torch import nn

from airhockey_policy.research.families import FB_METHODS
from airhockey_policy.research.fbm.base_model import BaseModel, new_networks
from airhockey_policy.research.fbm.decisions import TRAINING_FAULTS, decisions
from airhockey_policy.research.fbm.learner import Learner
from airhockey_policy.research.fbm.places import Places
from airhockey_policy.research.fbm.play import gather
from airhockey_policy.research.fbm.tasks import TASKS
from airhockey_policy.research.recipes import FbmRecipe, PlanarFbmRecipe
from airhockey_policy.research.sequences import Sequences
from airhockey_policy.simulation.shots.sources import load_shots
from airhockey_policy.simulation.task import Episode
from airhockey_policy.training import archive
from airhockey_policy.training.rounds import RoundTrainer, Scores
from airhockey_policy.training.run_settings import run_settings
from airhockey_policy.training.threads import use_one_thread
from airhockey_policy.world import Setup
from airhockey_policy.world.driver import IDEAL

_KIND = "FB-M checkpoint"
_PLAY_KIND = "record of play"
_PLANAR_KIND = "planar FB-M checkpoint"
_WARM_UP = 50


class Trainer(RoundTrainer):
    def __init__(self, recipe: FbmRecipe, play: Sequences | None, setup: Setup) -> None:
        """Without `play`, each round gathers its own."""
        torch.manual_seed(recipe.seed)
        self.recipe, self.play, self.learner = recipe, play, Learner(new_networks(recipe))
        modules = nn.ModuleList([self.learner.networks, self.learner.targets])
        super().__init__(
            _PLANAR_KIND if play is None else _KIND,
            recipe,
            recipe.rounds,
            modules,
            self.learner.optimiser,
            setup,
        )

    def _train(self, number: int, rng: np.random.Generator) -> tuple[Scores, bytes]:
        """Train on newly drawn faults, and score each task."""
        recipe = self.recipe
        torch.manual_seed(int(rng.integers(2**63)))
        data = self._decisions(rng)
        self.learner.places = Places(recipe.dimension) if self.play is None else None
        for update in range(number * recipe.updates, (number + 1) * recipe.updates):
            left = 1 - update / (recipe.rounds * recipe.updates)
            rate = recipe.learning_rate * min((update + 1) / _WARM_UP, 1, 2 * left)
            chosen = rng.choice(len(data), min(recipe.batch, len(data)), replace=False)
            self.learner.update(data.batch(chosen), rate)
        base = BaseModel.sampled(recipe, self.learner.networks, data, rng)
        episodes = _validation(recipe.validation_shots, self.setup)
        scores = {
            name: round(100 * float(base.perform(reward, episodes).mean()), 1)
            for name, reward in TASKS.items()
        }
        return scores, base.encode()

    def _describe(self, number: int, scores: Scores) -> str:
        return f"scores {scores}"

    def _decisions(self, rng: np.random.Generator) -> Sequences:
        method = FB_METHODS[self.recipe.method]
        if self.play is not None:
            return decisions(self.play, method, TRAINING_FAULTS, rng)
        from airhockey_policy.research.fbm.planar_play import gather_planar  # Numba loads slowly.

        return decisions(gather_planar(self.recipe.episodes, rng, self.setup), method, (), rng)


def _validation(count: int, setup: Setup) -> list[Episode]:
    choices = np.random.default_rng(0).integers(len(TRAINING_FAULTS), size=count)
    shots, ideal = load_shots("wild_validation", setup, count), setup.behind(IDEAL)
    return [Episode(shot, ideal, TRAINING_FAULTS[choices[i]], i) for i, shot in enumerate(shots)]


def train_fbm(recipe: FbmRecipe, output: Path, report: Callable[[str], None], setup: Setup) -> None:
    """Train, and write the round whose tasks scored most on wild_validation to `output`."""
    use_one_thread()
    planar = isinstance(recipe, PlanarFbmRecipe)
    trainer = Trainer(recipe, None if planar else _recorded(recipe, output, report, setup), setup)
    trainer.train(output, report)


def _recorded(
    recipe: FbmRecipe, output: Path, report: Callable[[str], None], setup: Setup
) -> Sequences:
    record = output.with_suffix(".play.checkpoint.npz")
    settings = run_settings({"episodes": recipe.episodes}, setup)
    if not record.exists():
        report(f"Recording {recipe.episodes} episodes of play in {record}")
        arrays = gather(recipe.episodes, setup).to_arrays()
        archive.save(record, _PLAY_KIND, arrays, settings=settings)
    return Sequences.from_arrays(archive.load(record, _PLAY_KIND, settings)[0])
