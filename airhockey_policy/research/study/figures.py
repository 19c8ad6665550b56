"""The study's figures, drawn from its tables."""

from __future__ import annotations

import io
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from airhockey_policy.research.families import FAMILIES
from airhockey_policy.research.study.design import NOISE_FAMILIES
from airhockey_policy.research.study.tables import Row

# Okabe and Ito's colours, which stay apart for colour-blind readers.
_PALETTE = ("#000000", "#999999", "#CC79A7", "#D55E00", "#E69F00", "#56B4E9", "#009E73", "#0072B2")
_COLOURS = dict(zip(("teacher", *FAMILIES), _PALETTE, strict=True))
_RATE = "Shots saved (%)"


def draw(tables: dict[str, list[Row]]) -> dict[str, bytes]:
    """Return each figure as PNG, by name."""
    images = {}
    for panels in (_save_rates, _noise_and_cost, _controls):
        figure = Figure(figsize=(10, 3.8), layout="constrained")
        panels(tables, *figure.subplots(1, 2))
        for axes in figure.axes:
            axes.spines[["top", "right"]].set_visible(False)
            axes.grid(alpha=0.25)
        buffer = io.BytesIO()
        figure.savefig(buffer, format="png", dpi=110)
        images[panels.__name__.lstrip("_")] = buffer.getvalue()
    return images


def _select(rows: list[Row], **wanted: Any) -> list[Row]:
    return [row for row in rows if all(row[name] == value for name, value in wanted.items())]


def _curve(axes: Axes, rows: list[Row], x: str, y: str, label: str, band: bool = True) -> None:
    xs, colour = [row[x] for row in rows], _COLOURS.get(label)
    (line,) = axes.plot(xs, [row[y] for row in rows], "o-", color=colour, label=label, ms=4)
    if band:
        low, high = ([row[f"{y}_{end}"] for row in rows] for end in ("low", "high"))
        axes.fill_between(xs, low, high, color=line.get_color(), alpha=0.12, linewidth=0)


def _save_rates(tables: dict[str, list[Row]], everyone: Axes, recurrent: Axes) -> None:
    for name in _COLOURS:
        rows = _select(tables["save_rates"], policy=name)
        _curve(everyone, rows, "blackout_ms", "save_rate", name)
        if name not in ("feedforward", "stack10"):
            _curve(recurrent, rows, "blackout_ms", "save_rate", name, band=name == "k0")
    everyone.set(title="Principal split, 95% intervals", xlabel="Blackout (ms)", ylabel=_RATE)
    recurrent.set(title="With memory, and k0's interval", xlabel="Blackout (ms)")
    everyone.legend(ncols=2, frameon=False)


def _noise_and_cost(tables: dict[str, list[Row]], noise: Axes, cost: Axes) -> None:
    for name in ("teacher", *NOISE_FAMILIES):
        rows = _select(tables["noise"], policy=name, blackout_ms=400, shots="all")
        _curve(noise, rows, "noise_mm", "save_rate", name)
    noise.set(title="Noise split, 400 ms blackout", xlabel="Noise (mm)", ylabel=_RATE)
    noise.legend(frameon=False)
    for row in tables["efficiency"]:
        name = row["policy"]
        (rate,) = _select(tables["save_rates"], policy=name, blackout_ms=400)
        cost.plot(row["multiply_adds"], rate["save_rate"], "o", color=_COLOURS[name], label=name)
    cost.set(title="Principal split, 400 ms blackout", xlabel="Multiply-adds per step")
    cost.legend(ncols=2, frameon=False)


def _controls(tables: dict[str, list[Row]], memory: Axes, training: Axes) -> None:
    labels = {"teacher": "teacher", "erased": "teacher, state erased", "ppo": "memoryless PPO"}
    for column, label in labels.items():
        _curve(memory, tables["memory_controls"], "blackout_ms", column, label)
    memory.set(title="Is memory needed? Test split", xlabel="Blackout (ms)", ylabel=_RATE)
    memory.legend(frameon=False)
    _curve(training, tables["teacher_training"], "step", "validation_save_rate", "teacher", False)
    training.set(title="The teacher on validation shots", xlabel="Control steps played")
