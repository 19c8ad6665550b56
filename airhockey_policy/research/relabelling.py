"""`airhockey train student`: imitate a teacher, then learn from its labels on one's own play."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path

from airhockey_policy.common.files import write_atomically
from airhockey_policy.policy.catalogue import load_defender
from airhockey_policy.policy.contract import Contract
from airhockey_policy.policy.onnx_model import OnnxModel
from airhockey_policy.research import imitation
from airhockey_policy.research.recipes import Schedule, StudentRecipe
from airhockey_policy.research.sequences import Sequences
from airhockey_policy.simulation.task import Episode
from airhockey_policy.training import archive
from airhockey_policy.training.run_settings import run_settings
from airhockey_policy.training.threads import use_one_thread
from airhockey_policy.world import Setup

_KIND = "student checkpoint"
_SEED_STRIDE = 10**8


def train_student(
    recipe: StudentRecipe, output: Path, report: Callable[[str], None], setup: Setup
) -> None:
    """Train and write `output`. A checkpoint beside it lets a killed run resume at its round."""
    use_one_thread()
    # The teacher sees what the student will: the paper's table, onto which any other is stretched.
    teacher, schedule = load_defender(recipe.teacher, Contract().setup), Schedule(recipe.updates)
    settings, checkpoint = run_settings(vars(recipe), setup), output.with_suffix(".checkpoint.npz")

    def episodes(round_number: int) -> list[Episode]:
        first_seed = recipe.seed * _SEED_STRIDE + round_number * recipe.episodes
        return imitation.training_episodes(first_seed, recipe.episodes, setup)

    if checkpoint.exists():
        arrays, details = archive.load(checkpoint, _KIND, settings)
        data, first_round = Sequences.from_arrays(arrays), details["round"] + 1
        student = imitation.new_student(recipe.family, recipe.seed, data, schedule)
        archive.restore_module(student, arrays)
        report(f"Resuming after round {details['round']} from {checkpoint}")
    else:
        data, first_round = imitation.collect(teacher, teacher, episodes(0)), 0
        student = imitation.new_student(recipe.family, recipe.seed, data, schedule)

    for number in range(first_round, recipe.rounds + 1):
        if number:
            player = OnnxModel.from_bytes(imitation.export_student(student))
            data = Sequences.join([data, imitation.collect(player, teacher, episodes(number))])
        loss = imitation.fit(student, data, schedule, recipe.seed + number)
        arrays = archive.module_arrays(student) | data.to_arrays()
        archive.save(checkpoint, _KIND, arrays, settings=settings, round=number)
        report(f"Round {number} of {recipe.rounds}: {len(data)} episodes, offline loss {loss:.5f}")

    provenance = settings | {"method": "airhockey train student", "teacher": teacher.contract.name}
    write_atomically(output, imitation.export_student(student, **provenance))
    checkpoint.unlink()
