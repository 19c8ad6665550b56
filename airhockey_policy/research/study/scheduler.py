"""Running a graph of jobs on local processes or Ray, keeping each result as it is finished.

A job gets the results that it needs and returns its own. Only the driver touches the study's
folder, so a cluster needs no shared file system.
"""

from __future__ import annotations

import multiprocessing
import os
import signal
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ProcessPoolExecutor, wait
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from airhockey_policy.common.errors import AirHockeyError
from airhockey_policy.common.files import write_atomically
from airhockey_policy.training import archive
from airhockey_policy.training.threads import use_one_thread

_KIND = "study result"


class Result(NamedTuple):
    arrays: archive.Arrays
    details: dict[str, Any]


@dataclass(frozen=True)
class Job:
    """`work(*results of needs)` runs once `needs` and `after` are done. `cost` is rough seconds."""

    name: str
    work: Callable[..., Result]
    cost: float
    needs: Sequence[str] = ()
    after: Sequence[str] = ()


class Workers(NamedTuple):
    size: int
    submit: Callable[..., Future[bytes]]


class Store:
    """One file for each finished job, stamped with the study's settings."""

    def __init__(self, folder: Path, settings: dict[str, Any]) -> None:
        self.folder, self.settings = folder, settings

    def path(self, name: str) -> Path:
        return self.folder / f"{name}.npz"

    def __getitem__(self, name: str) -> Result:
        return Result(*archive.load(self.path(name), _KIND, self.settings))


def execute(job: Job, inputs: list[Result], settings: dict[str, Any]) -> bytes:
    use_one_thread()
    started = time.process_time()
    arrays, details = job.work(*inputs)
    timing = {"cpu_seconds": time.process_time() - started}
    return archive.encode(_KIND, arrays, **(timing | details), settings=settings)


def run_jobs(
    jobs: Sequence[Job], store: Store, workers: Workers, report: Callable[[str], None]
) -> None:
    """Run what is not yet in the store, earlier jobs first."""
    done = {job.name for job in jobs if store.path(job.name).exists() and store[job.name]}
    waiting = [job for job in jobs if job.name not in done]
    report(f"{len(done)} of {len(jobs)} jobs are done already; {workers.size} run at a time")
    running: dict[Future[bytes], tuple[Job, float]] = {}
    spent, expected = 0.0, 0.0
    while waiting or running:
        ready = [job for job in waiting if done.issuperset([*job.needs, *job.after])]
        for job in ready[: workers.size - len(running)]:
            waiting.remove(job)
            inputs = [store[name] for name in job.needs]
            running[workers.submit(job, inputs, store.settings)] = job, time.monotonic()
        for future in wait(running, return_when=FIRST_COMPLETED).done:
            job, started = running.pop(future)
            write_atomically(store.path(job.name), future.result())
            done.add(job.name)
            spent, expected = spent + time.monotonic() - started, expected + job.cost
            left = sum(j.cost for j in jobs if j.name not in done) * spent / expected
            minutes = left / workers.size / 60
            report(f"[{len(done)}/{len(jobs)}] {job.name}; about {minutes:.0f} min left")


@contextmanager
def local_workers(count: int) -> Iterator[Workers]:
    count = count or len(os.sched_getaffinity(0))
    os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")
    others = set(multiprocessing.active_children())
    pool = ProcessPoolExecutor(count, multiprocessing.get_context("spawn"), _follow_parent)
    try:
        yield Workers(count, lambda *arguments: pool.submit(execute, *arguments))
    except BrokenProcessPool:
        raise AirHockeyError("a worker died, perhaps out of memory: run again to resume") from None
    finally:
        for worker in set(multiprocessing.active_children()) - others:
            worker.terminate()
        pool.shutdown(cancel_futures=True)


@contextmanager
def ray_workers(address: str, count: int) -> Iterator[Workers]:
    """Every node of the cluster needs this package with its `study` extra."""
    import ray

    try:
        ray.init(address, logging_level="error")
    except (ConnectionError, ValueError, RuntimeError) as error:
        raise AirHockeyError(f"cannot join the Ray cluster at {address}: {error}") from None
    try:
        remote = ray.remote(execute)
        count = count or max(int(ray.cluster_resources().get("CPU", 1)), 1)
        yield Workers(count, lambda *arguments: remote.remote(*arguments).future())
    except ray.exceptions.RayTaskError as error:
        raise error.cause from error
    finally:
        ray.shutdown()


def _follow_parent() -> None:
    """Leave Ctrl-C to the driver, and end with it even if it is killed."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    parent = multiprocessing.parent_process()

    def watch() -> None:
        if parent is not None:
            parent.join()
            os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
