"""The robustness study's jobs, tables and files."""

from __future__ import annotations

import json
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from airhockey_policy.common.arrays import Bools
from airhockey_policy.common.files import read_bytes
from airhockey_policy.policy.baselines import BASELINES
from airhockey_policy.policy.catalogue import load_defender, model_path
from airhockey_policy.policy.onnx_model import MAX_MODEL_BYTES
from airhockey_policy.research.conditions import HEADLINES
from airhockey_policy.research.study.folder import opened, table_files, write_files
from airhockey_policy.research.study.robustness import figure, jobs, summary
from airhockey_policy.research.study.robustness.axes import AXES
from airhockey_policy.research.study.robustness.names import result_name
from airhockey_policy.research.study.scheduler import Job, Result, local_workers, run_jobs
from airhockey_policy.rules.outcomes import Outcome
from airhockey_policy.training.run_settings import run_settings
from airhockey_policy.world import Setup

FORMAT_VERSION = 1
_SECONDS_PER_SHOT = 0.01
Row = dict[str, Any]


def run_robustness(
    sources: Sequence[str],
    setup: Setup,
    split: str,
    counts: tuple[int, int],
    folder: Path,
    processes: int,
    report: Callable[[str], None],
) -> dict[str, list[Row]]:
    """`counts` are the shots at each point of an axis, and in each headline condition.

    Results are kept under each policy's content, so a rerun plays only what is new.
    """
    policies = {source: _content(source, setup) for source in sources}
    points = {
        (name, value): (axis.condition(value), split, counts[0])
        for name, axis in AXES.items()
        for value in axis.values
    }
    headlines = {name: (condition, split, counts[1]) for name, condition in HEADLINES.items()}
    misses = {name: (HEADLINES[name], "wild_miss", counts[1]) for name in ("clean", "hard")}
    work = {
        result_name(policy, setup, trial): (partial(jobs.outcomes, policy, setup, *trial), trial[2])
        for trial in (*headlines.values(), *misses.values(), *points.values())
        for policy in policies.values()
    }
    with opened(folder, run_settings({"study": "robustness"}, setup)) as store:
        with local_workers(processes) as workers:
            queue = [Job(name, job, _SECONDS_PER_SHOT * size) for name, (job, size) in work.items()]
            run_jobs(queue, store, workers, report)
        tables: dict[str, list[Row]] = {}
        for source, policy in policies.items():
            groups = [
                {name: store[result_name(policy, setup, trial)] for name, trial in trials.items()}  # type: ignore[attr-defined]
                for trials in (points, headlines, misses)
            ]
            for name, rows in _tables(*groups).items():
                tables.setdefault(name, []).extend({"policy": source, **row} for row in rows)
        text = json.dumps({"format_version": FORMAT_VERSION, "split": split, "tables": tables})
        files = {"results.json": text.encode(), "robustness.png": figure.draw(tables["axes"])}
        write_files(folder, files | table_files(tables))
    return tables


def _content(source: str, setup: Setup) -> str | bytes:
    load_defender(source, setup)
    return source if source in BASELINES else read_bytes(model_path(source), MAX_MODEL_BYTES)


def _saved(result: Result) -> Bools:
    return np.array([Outcome(name).saved for name in result.arrays["outcomes"]], bool)


def _tables(
    points: dict[Any, Result], headlines: dict[Any, Result], misses: dict[Any, Result]
) -> dict[str, list[Row]]:
    def row(result: Result) -> Row:
        return summary.rate(_saved(result)) | {"broken": result.details["broken"]}

    axes = [{"axis": axis, "value": value, **row(r)} for (axis, value), r in points.items()]
    percents = {name: [r["percent"] for r in axes if r["axis"] == name] for name in AXES}
    motion = ("peak_acceleration", "peak_acceleration_percent", "peak_jerk", "rms_jerk")
    return {
        "headlines": [{"condition": name, **row(result)} for name, result in headlines.items()],
        "own_goals": [
            {"condition": name, **summary.rate(result.arrays["outcomes"] == Outcome.CONCEDED.value)}
            for name, result in misses.items()
        ],
        "smoothness": [
            {"condition": name, **{key: _rounded(result.details.get(key)) for key in motion}}
            for name, result in headlines.items()
        ],
        "axes": axes,
        "interquartile_mean": [summary.overall([_saved(result) for result in points.values()])],
        "envelopes": [
            {"axis": name, "above_90_percent": summary.envelope(axis.values, percents[name])}
            for name, axis in AXES.items()
        ],
    }


def _rounded(value: float | None) -> float | None:
    return None if value is None else round(value, 1)
