"""`airhockey study`: from nothing to the paper's tables and figures."""

from __future__ import annotations

import csv
import dataclasses
import fcntl
import hashlib
import io
import json
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import stable_baselines3  # noqa: F401  A missing extra must show now, not in a worker.

from airhockey_policy.errors import AirHockeyError
from airhockey_policy.files import write_atomically
from airhockey_policy.learning import archive
from airhockey_policy.study import design, figures
from airhockey_policy.study.budgets import Budget
from airhockey_policy.study.scheduler import Store, local_workers, ray_workers, run_jobs
from airhockey_policy.study.tables import Row, Tables

FORMAT_VERSION = 1
_KIND = "study manifest"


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
    with _opened(folder, settings) as store:
        with pool as workers:
            run_jobs(jobs, store, workers, report)
        if until is None:
            cpu_seconds = sum(store[job.name].details["cpu_seconds"] for job in jobs)
            _write_report(budget, store, folder, cpu_seconds)
            report(f"Tables, figures and models are in {folder}")


@contextmanager
def _opened(folder: Path, settings: dict[str, Any]) -> Iterator[Store]:
    manifest = folder / "jobs" / "manifest.npz"
    try:
        folder.mkdir(parents=True, exist_ok=True)
        if not manifest.parent.exists() and any(folder.iterdir()):
            raise AirHockeyError(f"{folder} holds other files, expected an empty folder or a study")
        manifest.parent.mkdir(exist_ok=True)
        lock = os.open(folder, os.O_RDONLY)
    except OSError as error:
        raise AirHockeyError(f"{folder}: cannot use it as a folder: {error.strerror}") from None
    try:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise AirHockeyError(f"another study is running in {folder}") from None
        if manifest.exists():
            archive.load(manifest, _KIND, settings)
        else:
            archive.save(manifest, _KIND, {}, settings=settings)
        yield Store(manifest.parent, settings)
    finally:
        os.close(lock)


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
    files |= {f"tables/{name}.csv": _csv(rows) for name, rows in tables.items()}
    files |= {f"figures/{name}.png": image for name, image in figures.draw(tables).items()}
    files |= {f"models/{n}.onnx": store[job].arrays["model"].tobytes() for n, job in chosen.items()}
    for name, content in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        write_atomically(folder / name, content)


def _csv(rows: list[Row]) -> bytes:
    text = io.StringIO()
    writer = csv.DictWriter(text, list(rows[0]), lineterminator="\n")
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue().encode()
