"""The research's `airhockey train` commands, by their recipes."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path

from airhockey_policy.common.files import write_atomically
from airhockey_policy.research.dreamer.training import train_teacher
from airhockey_policy.research.fbm.training import train_fbm
from airhockey_policy.research.recipes import FbmRecipe, RobustRecipe, StudentRecipe, TeacherRecipe
from airhockey_policy.research.relabelling import train_student
from airhockey_policy.research.robust.training import Trainer
from airhockey_policy.world import Setup

Recipe = StudentRecipe | TeacherRecipe | RobustRecipe | FbmRecipe


def train(recipe: Recipe, output: Path, report: Callable[[str], None], setup: Setup) -> None:
    """Write `output`, resuming from the checkpoint beside it."""
    if isinstance(recipe, StudentRecipe):
        train_student(recipe, output, report, setup)
    elif isinstance(recipe, TeacherRecipe):
        trainer = train_teacher(recipe, output.with_suffix(".checkpoint.npz"), report, setup)
        write_atomically(output, trainer.best)
    elif isinstance(recipe, RobustRecipe):
        Trainer(recipe, setup).train(output, report)
    else:
        train_fbm(recipe, output, report, setup)
