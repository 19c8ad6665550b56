"""The study's jobs that make models and data. None of them touches a test split."""

from __future__ import annotations

import sys
from pathlib import Path
from typing import Any

import numpy as np

from airhockey_policy.policy.onnx_model import OnnxModel
from airhockey_policy.research import imitation
from airhockey_policy.research.dreamer.training import train_teacher
from airhockey_policy.research.recipes import Schedule, TeacherRecipe
from airhockey_policy.research.sequences import Sequences
from airhockey_policy.research.study.scheduler import Result
from airhockey_policy.world import CHALLENGE


def model_of(result: Result) -> OnnxModel:
    return OnnxModel.from_bytes(result.arrays["model"].tobytes())


def _with_model(content: bytes, **details: Any) -> Result:
    return Result({"model": np.frombuffer(content, np.uint8)}, details)


def teacher(recipe: TeacherRecipe, checkpoint: Path) -> Result:
    checkpoint = checkpoint.expanduser()
    checkpoint.parent.mkdir(parents=True, exist_ok=True)
    trainer = train_teacher(
        recipe, checkpoint, lambda text: print("teacher:", text, file=sys.stderr), CHALLENGE
    )
    return _with_model(trainer.best, history=trainer.history)


def ppo(steps: int, seed: int) -> Result:
    from airhockey_policy.research.memoryless_ppo import train_ppo

    return _with_model(train_ppo(steps, seed))


def dataset(first_seed: int, count: int, labeller: Result, player: Result | None = None) -> Result:
    """The teacher's own play or, with `player`, a shadow round."""
    model = model_of(labeller)
    episodes = imitation.training_episodes(first_seed, count, CHALLENGE)
    data = imitation.collect(model_of(player) if player else model, model, episodes)
    return Result(data.to_arrays(), {"steps": data.steps})


def student(family: str, seed: int, schedule: Schedule, origin: str, *datasets: Result) -> Result:
    data = Sequences.join([Sequences.from_arrays(part.arrays) for part in datasets])
    network = imitation.new_student(family, seed, data, schedule)
    losses = {"validation_mse": imitation.fit(network, data, schedule, seed)}
    losses["held_back_mse"] = imitation.offline_loss(network, data, imitation.fold(data, [9]))
    content = imitation.export_student(
        network, method=origin, teacher="DreamerV3", seed=seed, episodes=len(data), **vars(schedule)
    )
    return _with_model(content, **losses, **network.costs())
