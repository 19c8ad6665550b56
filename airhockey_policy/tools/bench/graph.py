"""From a sensor's sample to the joint command, through pipelines that take turns in each period."""

from __future__ import annotations

import os
import re
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager, suppress
from http.client import HTTPConnection, HTTPException
from pathlib import Path
from typing import Any

import numpy as np

from airhockey_policy.bringup.wiring import local_discovery
from airhockey_policy.common.arrays import Floats
from airhockey_policy.common.errors import AirHockeyError
from airhockey_policy.common.scheduling import SchedulingSettings, apply_scheduling, leave_realtime
from airhockey_policy.ros.transport import keeps_to_loopback
from airhockey_policy.table.geometry import PERIOD
from airhockey_policy.tools.bench.pipelines import Pipeline, Variant
from airhockey_policy.tools.bench.stopwatch import Lab, Probe, Trace, probing
from airhockey_policy.world import Setup

_LATE_MS = 1000 * PERIOD
HISTOGRAM_EDGES_MS = np.geomspace(0.1, _LATE_MS, 81)
_PRIORITY = 50
_RELAY = Variant(relay=True)
_NODES = Variant()
SCENARIOS = {
    "latency": {"nodes": _NODES, "relay": _RELAY, "composed": Variant(compose=True)},
    "load": {"nodes": _NODES, "relay": _RELAY, "loaded": Variant(loaded=True)},
    "joints": {"nodes": _NODES, "relay": _RELAY, "fast_joints": Variant(joint_rate=1000)},
    "busy": {"nodes": Variant(priority=_PRIORITY), "relay": Variant(True, priority=_PRIORITY)},
}


@contextmanager
def running(
    variants: Mapping[str, Variant], setup: Setup, lab: type[Lab] = Lab
) -> Iterator[tuple[Probe, dict[str, float]]]:
    """Yield the probe of these pipelines, armed, and the seconds that each took to get there."""
    if not keeps_to_loopback(os.environ):
        os.environ.update(local_discovery())
    with tempfile.TemporaryDirectory() as folder, probing() as loop, ExitStack() as stack:
        pipelines = [
            Pipeline(name, variant, Path(folder), setup) for name, variant in variants.items()
        ]
        probe, ready = Probe(loop, pipelines, lab), {}
        for pipeline in pipelines:
            stack.enter_context(pipeline.running())
            ready[pipeline.name] = probe.wait_until_ready(pipeline)
            if pipeline.variant.loaded:
                probe.run_until(lambda log=pipeline.log: _viewer_address(log))  # type: ignore[misc]
                address = _viewer_address(pipeline.log)
                threading.Thread(target=_watch, args=[address], daemon=True).start()
        if priority := max(variant.priority for variant in variants.values()):
            stack.enter_context(_every_core_busy(priority))
        yield probe, ready


def measure(variants: Mapping[str, Variant], ticks: int, setup: Setup) -> dict[str, Any]:
    with running(variants, setup) as (probe, ready):
        before = _processor_times()
        traces = probe.measure(ticks)
        spent = _processor_times() - before
    figures = {name: _figures(t) | {"ready_s": round(ready[name], 2)} for name, t in traces.items()}
    for own in figures.values():
        own["stolen_percent"] = round(100 * spent[-1] / spent.sum(), 2)
        for key in ("median", "p99", "p999"):
            own[f"{key}_to_relay"] = round(own[f"{key}_ms"] / figures["relay"][f"{key}_ms"], 2)
    return figures


def _processor_times() -> Floats:
    """The last is the time for which a virtual machine's host has kept its cores from it."""
    return np.array(Path("/proc/stat").read_text().split()[1:9], float)


def _figures(trace: Trace) -> dict[str, Any]:
    latencies = 1000 * np.array(trace.latencies)
    answered = latencies[np.isfinite(latencies)]
    median, p99, p999, largest = np.percentile(answered, [50, 99, 99.9, 100]).round(3).tolist()
    times, cpu, resident, proportional = np.array(trace.usage).T
    cpu_percent: Floats = 100 * np.diff(cpu) / np.diff(times)
    tenths = [float(np.median(part)) for part in np.array_split(answered, 10)]
    return {
        "ticks": len(latencies),
        "median_ms": median,
        "p99_ms": p99,
        "p999_ms": p999,
        "max_ms": largest,
        "late_or_unanswered": int((latencies > _LATE_MS).sum()),
        "cpu_percent": round(float(cpu_percent.mean()), 1),
        "resident_mb": round(resident[-1]),
        "proportional_mb": round(proportional[-1]),
        "swaps": trace.swaps,
        "first_and_last_tenth": {
            "median_ms": [round(tenths[0], 3), round(tenths[-1], 3)],
            "cpu_percent": cpu_percent[[0, -1]].round(1).tolist(),
            "resident_mb": resident[[1, -1]].round(1).tolist(),
        },
        "histogram": np.histogram(answered.clip(0.1, _LATE_MS), HISTOGRAM_EDGES_MS)[0].tolist(),
    }


@contextmanager
def _every_core_busy(priority: int) -> Iterator[None]:
    """The probe stands in for a sensor and a driver, so it gets their priority too."""
    spin = [sys.executable, "-c", f"import os\nwhile os.getppid() == {os.getpid()}: pass"]
    loops = [subprocess.Popen(spin) for _ in os.sched_getaffinity(0)]
    try:
        for refusal in apply_scheduling(SchedulingSettings(priority)):
            raise AirHockeyError(refusal)
        yield
    finally:
        leave_realtime()
        for loop in loops:
            loop.kill()
            loop.wait()


def _viewer_address(log: Path) -> str:
    found = re.search(r"Live view: http://(\S+)\n", log.read_text(errors="replace"))
    return found[1] if found else ""


def _watch(address: str) -> None:
    """Receive all that a browser would, until the viewer ends. Painting is the browser's work."""
    with closing(HTTPConnection(address)) as connection, suppress(OSError, HTTPException):
        while True:
            connection.request("GET", "/frame")
            connection.getresponse().read()
