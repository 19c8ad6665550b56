"""The benchmark's figures as text, and its latencies as a picture."""

from __future__ import annotations

import io
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np


def lines(figures: Mapping[str, Any], indent: str = "") -> Iterator[str]:
    plain = {k: v for k, v in figures.items() if not isinstance(v, dict) and k != "histogram"}
    if plain:
        yield indent + ", ".join(f"{name} {value}" for name, value in plain.items())
    for name, value in figures.items():
        if isinstance(value, dict):
            yield f"{indent}{name}:"
            yield from lines(value, indent + "  ")


def histogram(pipelines: Mapping[str, Any]) -> bytes:
    from matplotlib.figure import Figure

    from airhockey_policy.tools.bench.graph import HISTOGRAM_EDGES_MS

    figure = Figure((8, 3.6), layout="constrained")
    axes = figure.subplots()
    for name, own in pipelines.items():
        label = f"{name}: median {own['median_ms']:.2f} ms, 99th percentile {own['p99_ms']:.2f} ms"
        axes.stairs(np.array(own["histogram"]), HISTOGRAM_EDGES_MS, label=label, linewidth=1.8)
    marks = (0.1, 0.2, 0.5, 1, 2, 5, 10, 20)
    axes.set(xscale="log", yscale="log", ylabel="Ticks")
    axes.set_xlabel("Sensor sample published to joint command received, ms")
    axes.set_xticks(marks, [f"{mark:g}" for mark in marks])
    figure.legend(loc="outside upper center", fontsize=9)
    image = io.BytesIO()
    figure.savefig(image, format="png", dpi=110)
    return image.getvalue()
