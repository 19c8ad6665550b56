"""Training in rounds, which keeps the best one and can be resumed after each."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import torch

from airhockey_policy.common.files import write_atomically
from airhockey_policy.policy.contract import Contract
from airhockey_policy.training import archive
from airhockey_policy.training.run_settings import run_settings
from airhockey_policy.training.threads import use_one_thread
from airhockey_policy.world import Setup

Scores = Mapping[str, float]


class RoundTrainer(ABC):
    """`best` is the file from the round whose scores add up to most; of equals, the latest."""

    def __init__(
        self,
        kind: str,
        recipe: Any,
        rounds: int,
        modules: torch.nn.Module,
        optimiser: torch.optim.Optimizer,
        setup: Setup,
    ) -> None:
        self._kind, self._settings = kind, run_settings(vars(recipe), setup)
        self.rounds, self.setup = rounds, setup
        self._modules, self._optimiser = modules, optimiser
        self.history: list[Scores] = []
        self.best = b""

    @abstractmethod
    def _train(self, number: int, rng: np.random.Generator) -> tuple[Scores, bytes]:
        """Train one round. Return its scores on validation shots, and the file to keep of it."""

    @abstractmethod
    def _describe(self, number: int, scores: Scores) -> str:
        """Return the scores of a round, counted from 1, in words."""

    def train(self, output: Path, report: Callable[[str], None]) -> None:
        """Run the rounds that the checkpoint beside `output` lacks, and write the best there."""
        use_one_thread()
        for number, scores in self.run(output.with_suffix(".checkpoint.npz"), report):
            report(f"Round {number} of {self.rounds}: {self._describe(number, scores)}")
        write_atomically(output, self.best)

    def run_round(self) -> Scores:
        """Each round draws from its own seed, so a resumed run continues exactly."""
        number = len(self.history)
        rng = np.random.default_rng((self._settings["seed"], number))
        scores, content = self._train(number, rng)
        if all(sum(scores.values()) >= sum(earlier.values()) for earlier in self.history):
            self.best = content
        self.history.append(scores)
        return scores

    def run(self, checkpoint: Path, report: Callable[[str], None]) -> Iterator[tuple[int, Scores]]:
        """Yield the number, from 1, and the scores of each round that `checkpoint` lacks."""
        if checkpoint.exists():
            self._restore(checkpoint)
            report(f"Resuming after round {len(self.history)} from {checkpoint}")
        while len(self.history) < self.rounds:
            scores = self.run_round()
            self.save(checkpoint)
            yield len(self.history), scores

    def save(self, path: Path) -> None:
        arrays = archive.module_arrays(self._modules) | archive.optimiser_arrays(self._optimiser)
        arrays["best"] = np.frombuffer(self.best, np.uint8)
        archive.save(path, self._kind, arrays, settings=self._settings, history=self.history)

    def _contract(
        self, task: Contract, name: str, command: str, actor: torch.nn.Module
    ) -> Contract:
        """Return the contract of the model that this round gives."""
        provenance = {"method": command, **self._settings, "round": len(self.history)}
        parameters = sum(value.numel() for value in actor.parameters())
        return replace(task, name=name, parameters=parameters, provenance=provenance)

    def _restore(self, path: Path) -> None:
        arrays, details = archive.load(path, self._kind, self._settings)
        archive.restore_module(self._modules, arrays)
        archive.restore_optimiser(self._optimiser, arrays)
        self.best, self.history = arrays["best"].tobytes(), details["history"]
