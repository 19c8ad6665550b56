"""`airhockey study`."""

from __future__ import annotations

from argparse import Namespace
from pathlib import Path

from airhockey_policy.cli.options import Parser, report, settings_from
from airhockey_policy.common.errors import AirHockeyError
from airhockey_policy.common.settings import Setting
from airhockey_policy.research.recipes import FBM_STUDY
from airhockey_policy.research.study.budgets import BUDGETS
from airhockey_policy.world import load_setup

_JOBS = Setting(0, "Local processes; 0 for one per core", high=1024)
_RIVALS = ("k0_robust", "gru64_robust", "kalman", "belief", "k0")
_WILD = ("wild_test", "wild_validation")


def register(commands: Parser) -> None:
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
    axes.add_argument("--shots", choices=_WILD, default="wild_test")
    axes.add_setting("count", Setting(400, "Shots at each point of an axis", low=1, high=1000), 400)
    headline = Setting(1000, "Shots in each headline condition", low=1, high=1000)
    axes.add_setting("headline_count", headline, 1000)
    axes.add_argument("--output", type=Path, default=Path("runs/robustness"), metavar="FOLDER")
    axes.add_setting("jobs", _JOBS, 0)
    axes.add_setup()

    fbm = study.command("fbm", "Compare FB-M with FB that has less memory or sees more", _fbm)
    fbm.add_settings(FBM_STUDY, without=("method",))
    fbm.add_setting("seeds", Setting(3, "Runs of each method", low=1, high=100), 3)
    fbm.add_argument("--shots", choices=_WILD, default="wild_test")
    fbm.add_setting("count", Setting(100, "Shots per task and condition", low=1, high=1000), 100)
    fbm.add_argument("--output", type=Path, default=Path("runs/fbm"), metavar="FOLDER")
    fbm.add_setting("jobs", _JOBS, 0)


def _study(options: Namespace) -> None:
    from airhockey_policy.research.study.run import run_study

    folder = options.output or Path("runs") / options.budget
    run_study(BUDGETS[options.budget], folder, options.jobs, options.ray, options.until, report)


def _robustness(options: Namespace) -> None:
    from airhockey_policy.research.study.robustness.run import run_robustness

    _refuse_paper_flags(options)
    setup, counts = load_setup(options.setup).check(), (options.count, options.headline_count)
    tables = run_robustness(
        options.policies, setup, options.shots, counts, options.output, options.jobs, report
    )
    for row in (*tables["headlines"], *tables["interquartile_mean"]):
        condition = row.get("condition", "interquartile mean")
        print(f"{row['policy']}, {condition}: {row['percent']}% ({row['low']} to {row['high']})")
    print(f"Tables and the figure are in {options.output}")


def _fbm(options: Namespace) -> None:
    from airhockey_policy.research.study.fbm.run import run_comparison

    _refuse_paper_flags(options)
    recipe, shots = settings_from(options, FBM_STUDY), (options.shots, options.count)
    tables = run_comparison(recipe, options.seeds, shots, options.output, options.jobs, report)
    for row in tables["methods"]:
        print("{method}, {condition}: {score} ({low} to {high})".format(**row))
    print(f"Tables and the figure are in {options.output}")


def _refuse_paper_flags(options: Namespace) -> None:
    if options.ray or options.until:
        raise AirHockeyError("--ray and --until belong to the paper's study only")
