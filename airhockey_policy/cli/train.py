"""`airhockey train`."""

from __future__ import annotations

from argparse import Namespace

from airhockey_policy.cli.options import Parser, new_output, report, settings_from
from airhockey_policy.common.files import write_atomically
from airhockey_policy.training.recipes import (
    FBM_PRESETS,
    TEACHER_PRESETS,
    AttackerRecipe,
    FbmRecipe,
    KeeperRecipe,
    RobustRecipe,
    StudentRecipe,
    TeacherRecipe,
)
from airhockey_policy.world import Setup, load_setup


def register(commands: Parser) -> None:
    train = commands.command("train", "Train a policy")
    student = train.command("student", "Distil a teacher into a small policy", _student)
    teacher = train.command("teacher", "Train the DreamerV3 teacher", _teacher)
    teacher.add_argument("--preset", choices=TEACHER_PRESETS, default="laptop")
    robust = train.command("robust", "Train a small policy for a real table", _robust)
    fbm = train.command("fbm", "Train a base model for `airhockey task`", _fbm)
    fbm.add_argument("--preset", choices=FBM_PRESETS, default="mujoco", help="where it plays")
    keeper = train.command("keeper", "Adapt the keeper to your table, in minutes", _keeper)
    attacker = train.command("attacker", "Adapt the attacker to your table", _attacker)
    recipes = {student: StudentRecipe, teacher: TeacherRecipe, robust: RobustRecipe}
    recipes |= {fbm: FbmRecipe, keeper: KeeperRecipe, attacker: AttackerRecipe}
    for parser, recipe in recipes.items():
        parser.add_output(f"the {'.npz' if parser is fbm else 'ONNX'} file to write")
        parser.add_settings(recipe)
        parser.add_setup()


def _setup(options: Namespace) -> Setup:
    return load_setup(options.setup).check()


def _student(options: Namespace) -> None:
    from airhockey_policy.research.relabelling import train_student

    train_student(
        settings_from(options, StudentRecipe()), new_output(options), report, _setup(options)
    )
    print(f"Wrote {options.output}")


def _robust(options: Namespace) -> None:
    from airhockey_policy.research.robust.training import train_robust

    train_robust(
        settings_from(options, RobustRecipe()), new_output(options), report, _setup(options)
    )
    print(f"Wrote {options.output}")


def _keeper(options: Namespace) -> None:
    from airhockey_policy.training.keeper.training import compare, train_keeper

    recipe, setup = settings_from(options, KeeperRecipe()), _setup(options)
    train_keeper(recipe, new_output(options, inputs=[recipe.start]), report, setup)
    print(f"Wrote {options.output}", flush=True)
    for line in compare(recipe, options.output, setup):
        print(line, flush=True)


def _attacker(options: Namespace) -> None:
    from airhockey_policy.training.attacker.training import compare, train_attacker

    recipe, setup = settings_from(options, AttackerRecipe()), _setup(options)
    train_attacker(recipe, new_output(options, inputs=[recipe.start]), report, setup)
    print(f"Wrote {options.output}", flush=True)
    for line in compare(recipe, options.output, setup):
        print(line, flush=True)


def _teacher(options: Namespace) -> None:
    from airhockey_policy.research.dreamer.training import train_teacher

    recipe, output = settings_from(options, TEACHER_PRESETS[options.preset]), new_output(options)
    trainer = train_teacher(recipe, output.with_suffix(".checkpoint.npz"), report, _setup(options))
    write_atomically(output, trainer.best)
    print(f"Wrote {options.output}")


def _fbm(options: Namespace) -> None:
    from airhockey_policy.research.fbm.training import train_fbm

    recipe = settings_from(options, FBM_PRESETS[options.preset])
    train_fbm(recipe, new_output(options), report, _setup(options))
    print(f"Wrote {options.output}")
