"""`airhockey train` and `airhockey study`."""

from __future__ import annotations

from argparse import Namespace
from pathlib import Path

from airhockey_policy.cli.options import Parser, report, settings_from
from airhockey_policy.errors import AirHockeyError
from airhockey_policy.files import check_writable, write_atomically
from airhockey_policy.learning.recipes import (
    TEACHER_PRESETS,
    RobustRecipe,
    StudentRecipe,
    TeacherRecipe,
)
from airhockey_policy.settings import Setting
from airhockey_policy.study.budgets import BUDGETS

_JOBS = Setting(0, "Local processes; 0 for one per core", high=1024)
_RIVALS = ("k0_robust", "gru64_robust", "kalman", "k0")


def register(commands: Parser) -> None:
    train = commands.command("train", "Train a policy")
    student = train.command("student", "Distil a teacher into a small policy", _student)
    teacher = train.command("teacher", "Train the DreamerV3 teacher", _teacher)
    teacher.add_argument("--preset", choices=TEACHER_PRESETS, default="laptop")
    robust = train.command("robust", "Train a small policy for a real table", _robust)
    recipes = {student: StudentRecipe, teacher: TeacherRecipe, robust: RobustRecipe}
    for parser, recipe in recipes.items():
        parser.add_argument("--output", type=Path, required=True, help="the ONNX file to write")
        parser.add_argument("--force", action="store_true", help="replace an existing output")
        parser.add_settings(recipe)

    study = commands.command("study", "Reproduce the paper's tables and figures", _study)
    study.add_argument("--budget", choices=BUDGETS, default="laptop")
    study.add_argument("--output", type=Path, metavar="FOLDER", help="default: runs/BUDGET")
    study.add_setting("jobs", _JOBS, 0)
    study.add_argument("--ray", metavar="ADDRESS", help="run the jobs on this Ray cluster")
    study.add_argument(
        "--until", choices=("teacher", "models"), help="stop there, before any test split is opened"
    )

    axes = study.command("robustness", "Push policies through faults and physics", _robustness)
    axes.add_argument("--policies", nargs="+", default=_RIVALS, metavar="P", help="%(default)s")
    axes.add_argument("--shots", choices=("wild_test", "wild_validation"), default="wild_test")
    axes.add_setting("count", Setting(400, "Shots at each point of an axis", low=1, high=1000), 400)
    headline = Setting(1000, "Shots in each headline condition", low=1, high=1000)
    axes.add_setting("headline_count", headline, 1000)
    axes.add_argument("--output", type=Path, default=Path("runs/robustness"), metavar="FOLDER")
    axes.add_setting("jobs", _JOBS, 0)


def _output(options: Namespace) -> Path:
    output: Path = options.output
    check_writable(output)
    if output.exists() and not options.force:
        raise AirHockeyError(f"{output} exists: give another --output, or --force to replace it")
    return output


def _student(options: Namespace) -> None:
    from airhockey_policy.learning.relabelling import train_student

    train_student(settings_from(options, StudentRecipe()), _output(options), report)
    print(f"Wrote {options.output}")


def _robust(options: Namespace) -> None:
    from airhockey_policy.learning.robust.training import train_robust

    train_robust(settings_from(options, RobustRecipe()), _output(options), report)
    print(f"Wrote {options.output}")


def _teacher(options: Namespace) -> None:
    from airhockey_policy.learning.dreamer.training import train_teacher

    recipe, output = settings_from(options, TEACHER_PRESETS[options.preset]), _output(options)
    trainer = train_teacher(recipe, output.with_suffix(".checkpoint.npz"), report)
    write_atomically(output, trainer.best)
    print(f"Wrote {options.output}")


def _study(options: Namespace) -> None:
    from airhockey_policy.study.run import run_study

    folder = options.output or Path("runs") / options.budget
    run_study(BUDGETS[options.budget], folder, options.jobs, options.ray, options.until, report)


def _robustness(options: Namespace) -> None:
    from airhockey_policy.study.robustness.run import run_robustness

    if options.ray or options.until:
        raise AirHockeyError("--ray and --until belong to the paper's study, not to robustness")
    counts = options.count, options.headline_count
    tables = run_robustness(
        options.policies, options.shots, counts, options.output, options.jobs, report
    )
    for row in (*tables["headlines"], *tables["interquartile_mean"]):
        condition = row.get("condition", "interquartile mean")
        print(f"{row['policy']}, {condition}: {row['percent']}% ({row['low']} to {row['high']})")
    print(f"Tables and the figure are in {options.output}")
