"""One panel of save rates for each axis."""

from __future__ import annotations

import io
from typing import Any

from matplotlib.figure import Figure

from airhockey_policy.research.study.robustness.axes import AXES
from airhockey_policy.research.study.robustness.summary import ENVELOPE_PERCENT

_LOWEST = 30


def draw(rows: list[dict[str, Any]]) -> bytes:
    figure = Figure((13, 7.5), layout="constrained")
    panels = figure.subplots(3, 5, sharey=True).ravel()
    for panel, (name, axis) in zip(panels, AXES.items(), strict=False):
        panel.axvspan(*axis.trained, color="0.93", label="range of `train robust`")
        panel.axhline(ENVELOPE_PERCENT, color="0.5", linestyle=":", label="90%")
        for policy in dict.fromkeys(row["policy"] for row in rows):
            own = [r for r in rows if (r["policy"], r["axis"]) == (policy, name) and r["shots"]]
            x, y, low, high = ([r[key] for r in own] for key in ("value", "percent", "low", "high"))
            # Matplotlib would read $ as mathematics, and hide a label that starts with _.
            line = panel.plot(x, y, marker=".", label=" " + policy.replace("$", r"\$"))[0]
            panel.fill_between(x, low, high, color=line.get_color(), alpha=0.15, linewidth=0)
        panel.set_xlabel(axis.title)
    panels[0].set_ylim(min(_LOWEST, *(row["percent"] for row in rows)), 101)
    for panel in panels[len(AXES) :]:
        panel.set_axis_off()
    panels[len(AXES)].legend(*panels[0].get_legend_handles_labels(), loc="center left")
    figure.supylabel("Shots saved, %, with 95% intervals")
    image = io.BytesIO()
    figure.savefig(image, format="png", dpi=100)
    return image.getvalue()
