"""The jobs of `airhockey study fbm`: one record of play, and each method with each seed."""

from __future__ import annotations

import json
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from airhockey_policy.research.conditions import PAPER_SETUP, Condition
from airhockey_policy.research.families import FB_METHODS
from airhockey_policy.research.fbm.base_model import LAST_STATES, BaseModel
from airhockey_policy.research.fbm.decisions import BLACKOUT, FLICKER, NOISE, decisions
from airhockey_policy.research.fbm.play import gather
from airhockey_policy.research.fbm.tasks import TASKS
from airhockey_policy.research.fbm.training import Trainer
from airhockey_policy.research.recipes import FbmRecipe
from airhockey_policy.research.sequences import Sequences
from airhockey_policy.research.study.fbm import summary
from airhockey_policy.research.study.folder import opened, table_files, write_files
from airhockey_policy.research.study.scheduler import Job, Result, local_workers, run_jobs
from airhockey_policy.training import archive

FORMAT_VERSION = 1
CONDITIONS = {
    "noise": Condition(NOISE),
    "flicker": Condition(FLICKER),
    "blackout": Condition(BLACKOUT),
    "physics_inside": Condition(),
    "physics_outside": Condition(physics={"drag": 1.0, "rim_restitution": 0.92}),
}
_SECONDS_PER_EPISODE = 0.015
_SECONDS_PER_UPDATE = 0.04


def run_comparison(
    recipe: FbmRecipe,
    seeds: int,
    shots: tuple[str, int],
    folder: Path,
    processes: int,
    report: Callable[[str], None],
) -> dict[str, list[dict[str, Any]]]:
    """`shots` names a wild split, and how many of its shots each task plays in each condition."""
    jobs = [Job("play", partial(_play, recipe.episodes), _SECONDS_PER_EPISODE * recipe.episodes)]
    training = _SECONDS_PER_UPDATE * recipe.rounds * recipe.updates
    testing = _SECONDS_PER_EPISODE * shots[1] * len(TASKS) * len(CONDITIONS)
    tests: dict[str, list[str]] = {method: [] for method in FB_METHODS}
    for seed in range(recipe.seed, recipe.seed + seeds):
        for method in FB_METHODS:
            name, own = f"{method}_{seed}", replace(recipe, method=method, seed=seed)
            tests[method].append(f"{name}_{shots[0]}_{shots[1]}")
            jobs.append(Job(name, partial(_train, own), training, ["play"]))
            jobs.append(Job(tests[method][-1], partial(_test, *shots), testing, ["play", name]))
    with opened(folder, {"study": "fbm", **vars(recipe)}) as store:
        with local_workers(processes) as workers:
            run_jobs(jobs, store, workers, report)
        scores = {
            method: np.array([store[name].arrays["scores"] for name in names])
            for method, names in tests.items()
        }
        tables = summary.tables(scores, list(CONDITIONS), list(TASKS))
        text = json.dumps({"format_version": FORMAT_VERSION, "split": shots[0], "tables": tables})
        files = {"results.json": text.encode(), "fbm.png": summary.figure(tables["methods"])}
        write_files(folder, files | table_files(tables))
    return tables


def _play(episodes: int) -> Result:
    return Result(gather(episodes, PAPER_SETUP).to_arrays(), {})


def _train(recipe: FbmRecipe, play: Result) -> Result:
    trainer = Trainer(recipe, Sequences.from_arrays(play.arrays), PAPER_SETUP)
    for _ in range(recipe.rounds):
        trainer.run_round()
    return Result({"base": np.frombuffer(trainer.best, np.uint8)}, {"history": trainer.history})


def _test(split: str, count: int, play: Result, trained: Result) -> Result:
    """Return scores (conditions, tasks). z is inferred through each condition's own faults."""
    best = BaseModel.from_parts(*archive.decode(trained.arrays["base"].tobytes()))
    method = FB_METHODS[best.recipe.method]
    whole, rng, scores = Sequences.from_arrays(play.arrays), np.random.default_rng(0), []
    record = Sequences.from_episodes([whole.episode(i) for i in range(len(whole))[:LAST_STATES]])
    for condition in CONDITIONS.values():
        seen = decisions(record, method, [condition.faults], rng)
        base = BaseModel.sampled(best.recipe, best.networks, seen, rng)
        episodes = condition.episodes(PAPER_SETUP, split, count)
        scores.append([100 * base.perform(reward, episodes).mean() for reward in TASKS.values()])
    return Result({"scores": np.array(scores)}, {})
