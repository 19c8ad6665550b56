"""Training in rounds, which keeps the best one and can be resumed after each."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import torch

from airhockey_policy.training import archive
from airhockey_policy.world import CHALLENGE, Setup

Scores = Mapping[str, float]


class RoundTrainer(ABC):
    """`best` is the file from the round whose scores add up to most; of equals, the latest."""

    def __init__(
        self,
        kind: str,
        recipe: Any,
        modules: torch.nn.Module,
        optimiser: torch.optim.Optimizer,
        setup: Setup = CHALLENGE,
    ) -> None:
        self._kind, self._settings = kind, archive.run_settings(recipe, setup)
        self.setup = setup
        self._modules, self._optimiser = modules, optimiser
        self.history: list[Scores] = []
        self.best = b""

    @abstractmethod
    def _train(self, number: int, rng: np.random.Generator) -> tuple[Scores, bytes]:
        """Train one round. Return its scores on validation shots, and the file to keep of it."""

    def run_round(self) -> Scores:
        """Each round draws from its own seed, so a resumed run continues exactly."""
        number = len(self.history)
        rng = np.random.default_rng((self._settings["seed"], number))
        scores, content = self._train(number, rng)
        if all(sum(scores.values()) >= sum(earlier.values()) for earlier in self.history):
            self.best = content
        self.history.append(scores)
        return scores

    def run(
        self, rounds: int, checkpoint: Path, report: Callable[[str], None]
    ) -> Iterator[tuple[int, Scores]]:
        """Yield the number, from 1, and the scores of each round that `checkpoint` lacks."""
        if checkpoint.exists():
            self._restore(checkpoint)
            report(f"Resuming after round {len(self.history)} from {checkpoint}")
        while len(self.history) < rounds:
            scores = self.run_round()
            self.save(checkpoint)
            yield len(self.history), scores

    def save(self, path: Path) -> None:
        arrays = archive.module_arrays(self._modules) | archive.optimiser_arrays(self._optimiser)
        arrays["best"] = np.frombuffer(self.best, np.uint8)
        archive.save(path, self._kind, arrays, settings=self._settings, history=self.history)

    def _restore(self, path: Path) -> None:
        arrays, details = archive.load(path, self._kind, self._settings)
        archive.restore_module(self._modules, arrays)
        archive.restore_optimiser(self._optimiser, arrays)
        self.best, self.history = arrays["best"].tobytes(), details["history"]
