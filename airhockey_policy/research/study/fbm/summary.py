"""Interquartile means over tasks and seeds, with stratified bootstrap intervals."""

from __future__ import annotations

import io
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from airhockey_policy.common.arrays import Floats
from airhockey_policy.research.study.robustness.summary import interquartile_mean

_REPLICATES = 2000
Row = dict[str, Any]


def interval(scores: Floats) -> Row:
    """`scores` is (seeds, tasks). Seeds are drawn again within each task (Agarwal et al., 2021)."""
    seeds, tasks = scores.shape
    draws = np.random.default_rng(0).integers(seeds, size=(_REPLICATES, seeds, tasks))
    replicates = interquartile_mean(scores[draws, np.arange(tasks)].reshape(_REPLICATES, -1))
    values = interquartile_mean(scores.ravel()), *np.percentile(replicates, [2.5, 97.5])
    return {k: round(float(v), 1) for k, v in zip(("score", "low", "high"), values, strict=True)}


def tables(
    scores: Mapping[str, Floats], conditions: Sequence[str], tasks: Sequence[str]
) -> dict[str, list[Row]]:
    """Each method's scores are (seeds, conditions, tasks)."""
    return {
        "methods": [
            {"method": method, "condition": condition, **interval(own[:, index])}
            for method, own in scores.items()
            for index, condition in enumerate(conditions)
        ],
        "runs": [
            {"method": method, "run": run, "condition": conditions[index]}
            | dict(zip(tasks, own[run, index].round(1).tolist(), strict=True))
            for method, own in scores.items()
            for run, index in np.ndindex(own.shape[:2])
        ],
    }


def figure(rows: list[Row]) -> bytes:
    conditions = list(dict.fromkeys(row["condition"] for row in rows))
    drawing = Figure((12, 2.8), layout="constrained")
    panels = drawing.subplots(1, len(conditions), sharex=True, sharey=True)
    for panel, condition in zip(panels, conditions, strict=True):
        own = [row for row in rows if row["condition"] == condition]
        names, score, low, high = ([r[k] for r in own] for k in ("method", "score", "low", "high"))
        panel.hlines(names, low, high, linewidth=6, alpha=0.4)
        panel.plot(score, names, "o")
        panel.set_title(condition.replace("_", " "))
        panel.grid(axis="x", alpha=0.3)
    panels[0].invert_yaxis()
    drawing.supxlabel(
        "Last reward x 100: interquartile mean over tasks and seeds, with 95% intervals"
    )
    image = io.BytesIO()
    drawing.savefig(image, format="png", dpi=100)
    return image.getvalue()
