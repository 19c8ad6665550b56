"""`airhockey study`: from nothing to the paper's tables and figures."""

from __future__ import annotations

import dataclasses
import hashlib
import json
from collections.abc import Callable
from pathlib import Path

import stable_baselines3  # noqa: F401  A missing extra must show now, not in a worker.

from airhockey_policy.research.study import design, figures
from airhockey_policy.research.study.budgets import Budget
from airhockey_policy.research.study.folder import opened, table_files, write_files
from airhockey_policy.research.study.scheduler import Store, local_workers, ray_workers, run_jobs
from airhockey_policy.research.study.tables import Tables

FORMAT_VERSION = 1


def run_study(
    budget: Budget,
    folder: Path,
    processes: int,
    ray_address: str | None,
    until: str | None,
    report: Callable[[str], None],
) -> None:
    """Run every job that `folder` lacks, then write the report and the chosen models there."""
    settings = dataclasses.asdict(budget)
    checkpoint = folder / "jobs" / "teacher.checkpoint.npz"
    if ray_address:  # A worker's own disk, under a name that other settings cannot share.
        digest = hashlib.sha256(json.dumps(settings).encode()).hexdigest()[:16]
        checkpoint = Path("~/.cache/airhockey_policy") / f"teacher_{digest}.checkpoint.npz"
    jobs = list(design.teacher_jobs(budget, checkpoint))
    if until != "teacher":
        jobs += design.student_jobs(budget)
    if until is None:
        jobs += list(design.test_jobs(budget, [job.name for job in jobs]))
    pool = ray_workers(ray_address, processes) if ray_address else local_workers(processes)
    with opened(folder, settings) as store:
        with pool as workers:
            run_jobs(jobs, store, workers, report)
        if until is None:
            cpu_seconds = sum(store[job.name].details["cpu_seconds"] for job in jobs)
            _write_report(budget, store, folder, cpu_seconds)
            report(f"Tables, figures and models are in {folder}")


def _write_report(budget: Budget, store: Store, folder: Path, cpu_seconds: float) -> None:
    source = Tables(budget, store)
    tables, chosen = source.all(), source.chosen()
    summary = {
        "format_version": FORMAT_VERSION,
        "settings": store.settings,
        "cpu_minutes": round(cpu_seconds / 60, 1),
        "chosen": chosen,
        "tables": tables,
    }
    files = {"results.json": json.dumps(summary, indent=1).encode()}
    files |= table_files(tables)
    files |= {f"figures/{name}.png": image for name, image in figures.draw(tables).items()}
    files |= {f"models/{n}.onnx": store[job].arrays["model"].tobytes() for n, job in chosen.items()}
    write_files(folder, files)
