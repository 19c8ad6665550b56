"""Teacher-labelled data, and fitting a student to it."""

from __future__ import annotations

import copy
import math
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any

import numpy as np
import torch
from torch import Tensor

from airhockey_policy.common.arrays import Floats, Ints
from airhockey_policy.policy.contract import Contract
from airhockey_policy.policy.defender import Defender
from airhockey_policy.policy.onnx_model import PREVIOUS_ACTION
from airhockey_policy.research.recipes import Schedule
from airhockey_policy.research.sequences import Batch, Sequences, previous_actions
from airhockey_policy.research.students import Student
from airhockey_policy.simulation.episodes import Rollout, play_as_seen
from airhockey_policy.simulation.shots.sources import load_shots
from airhockey_policy.simulation.task import Episode, draw_episode
from airhockey_policy.training.onnx_export import export
from airhockey_policy.world import Setup
from airhockey_policy.world.driver import IDEAL

_LABEL_BATCH = 128
# Inputs that barely vary in the data, such as joint 7, must not be magnified without bound.
_MIN_SPREAD = 0.15


def training_episodes(first_seed: int, count: int, setup: Setup) -> list[Episode]:
    """Return episodes of the train split. Episode i is drawn with the seed `first_seed + i`."""
    shots, ideal = load_shots("train", setup), setup.behind(IDEAL)
    return [draw_episode(shots, np.random.default_rng(first_seed + i), ideal) for i in range(count)]


def collect(player: Defender, teacher: Defender, episodes: Sequence[Episode]) -> Sequences:
    """Let `player` play, and label each of its steps with what `teacher` would have done."""
    rollouts, parts = play_as_seen(player, episodes), []
    while chunk := list(islice(rollouts, _LABEL_BATCH)):
        labels = [r.actions for r in chunk] if player is teacher else shadow(teacher, chunk)
        labelled = [
            {
                "observation": rollout.observations[:-1],
                "previous_action": previous_actions(rollout.actions)[:-1],
                "label": label,
            }
            for rollout, label in zip(chunk, labels, strict=True)
        ]
        parts.append(Sequences.from_episodes(labelled))
    return Sequences.join(parts)


def shadow(teacher: Defender, rollouts: Sequence[Rollout]) -> list[Floats]:
    """Run the teacher beside another player, telling it that player's previous actions."""
    lengths = [len(rollout.actions) for rollout in rollouts]

    def padded(columns: list[Floats]) -> Floats:
        return np.stack([np.pad(c, ((0, max(lengths) + 1 - len(c)), (0, 0))) for c in columns], 1)

    observations = padded([rollout.observations for rollout in rollouts])
    previous = padded([previous_actions(rollout.actions) for rollout in rollouts])
    pucks = padded([rollout.puck for rollout in rollouts])
    memory, labels = teacher.initial_memory(len(rollouts)), []
    for step in range(max(lengths)):
        if PREVIOUS_ACTION in memory:
            memory[PREVIOUS_ACTION] = previous[step]
        actions, memory = teacher.act(observations[step], memory, pucks[step])
        labels.append(actions.clip(-1, 1))
    stacked = np.stack(labels, axis=1)
    return [stacked[row, :length] for row, length in enumerate(lengths)]


def new_student(family: str, seed: int, data: Sequences, schedule: Schedule) -> Student:
    student = Student(family, seed)
    if schedule.accelerated:
        observations = torch.from_numpy(data.columns["observation"])
        student.condition(observations.mean(0), observations.std(0).clamp(min=_MIN_SPREAD))
    return student


def fit(student: Student, data: Sequences, schedule: Schedule, seed: int) -> float:
    """Train on episodes 0 to 7 of every ten and keep the weights that do best on the eighths.

    Returns that lowest offline validation loss. The ninths are held back.
    """
    optimiser = torch.optim.AdamW(student.parameters(), schedule.learning_rate, weight_decay=1e-5)
    batches = _shuffled(fold(data, range(8)), schedule.batch, np.random.default_rng(seed))
    best_loss, best_weights, stale = math.inf, student.state_dict(), 0
    for update in range(1, schedule.updates + 1):
        if schedule.accelerated:
            optimiser.param_groups[0]["lr"] = schedule.learning_rate * _cycle(update, schedule)
        optimiser.zero_grad()
        _loss(student, data.batch(next(batches))).backward()
        torch.nn.utils.clip_grad_norm_(student.parameters(), 1.0)
        optimiser.step()
        if update * schedule.checks % schedule.updates < schedule.checks:
            loss = offline_loss(student, data, fold(data, [8]))
            stale = 0 if loss < best_loss - 1e-6 else stale + 1
            if not stale:
                best_loss, best_weights = loss, copy.deepcopy(student.state_dict())
            if stale == schedule.patience:
                break
    student.load_state_dict(best_weights)
    return best_loss


def fold(data: Sequences, remainders: Sequence[int]) -> Ints:
    """Return the episodes whose index ends in one of the given digits."""
    return np.flatnonzero(np.isin(np.arange(len(data)) % 10, remainders))


@torch.no_grad()
def offline_loss(student: Student, data: Sequences, episodes: Ints) -> float:
    chunks = np.array_split(episodes, math.ceil(len(episodes) / 512))
    return sum(float(_loss(student, data.batch(c))) * len(c) for c in chunks) / len(episodes)


def export_student(student: Student, **provenance: Any) -> bytes:
    contract = Contract(student.family, student.costs()["parameters"], provenance=provenance)
    return export(student.folded(), student.state_size, contract)


def _loss(student: Student, batch: Batch) -> Tensor:
    """Mean squared action error, with every step counted and every episode weighing the same."""
    errors = (student.unroll(batch) - batch["label"]).square().mean(-1)
    return (errors / batch.lengths).sum() / batch.sizes[0]


def _cycle(update: int, schedule: Schedule) -> float:
    progress = update / schedule.updates
    return min(progress / 0.1, 0.5 + 0.5 * math.cos(math.pi * progress)) + 1e-3


def _shuffled(episodes: Ints, size: int, rng: np.random.Generator) -> Iterator[Ints]:
    while True:
        yield from np.array_split(rng.permutation(episodes), max(len(episodes) // size, 1))
