"""The report's pictures, as inline SVG. They take their colours from the page's style sheet."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from airhockey_policy.common.arrays import Floats
from airhockey_policy.recording.shots import RecordedShot
from airhockey_policy.table.geometry import Table

_BINS = 40


def shot_plot(shot: RecordedShot) -> str:
    """The table from above, in millimetres, with the defended goal on the left."""
    known = np.flatnonzero(~np.isnan(shot.puck[:, 0]))
    strokes: dict[str, list[str]] = {"seen": [], "hidden": []}
    for start, end in zip(known.tolist(), known[1:].tolist(), strict=False):
        hidden = end > start + 1 or shot.hidden[end]
        strokes["hidden" if hidden else "seen"].append(path_data(shot.puck[[start, end]]))
    parts = [
        f'<path class="target" d="{path_data(shot.targets)}"/>',
        f'<path class="mallet" d="{path_data(shot.mallet)}"/>',
        *(f'<path class="{name}" d="{"".join(lines)}"/>' for name, lines in strokes.items()),
    ]
    samples = (1000 * shot.seen[~shot.hidden]).clip(-5000, 5000)
    dots = "".join(f"M{x:.0f} {-y:.0f}h0" for x, y in samples)
    parts.append(f'<path class="sample" d="{dots}"/>')
    if len(known):
        deepest = known[shot.puck[known, 0].argmin()]
        parts.append(_disc("mallet", shot.mallet[deepest], shot.table.mallet_radius))
        parts.append(_disc("puck", shot.puck[deepest], shot.table.puck_radius))
    return table_plot(shot.table, f"Shot {shot.number} from above", "".join(parts))


def table_plot(table: Table, label: str, content: str) -> str:
    halves = table.half_length, table.half_width, table.goal_half_width
    end, side, post = (round(1000 * size) for size in halves)
    return (
        f'<svg viewBox="{-end - 90} {-side - 20} {2 * end + 110} {2 * side + 40}" role="img" '
        f'aria-label="{label}"><rect class="table" x="{-end}" y="{-side}" width="{2 * end}" '
        f'height="{2 * side}" rx="40"/><path class="line" d="M0 {-side}V{side}"/>'
        f'<path class="goal" d="M{-end} {-post}V{post}"/>{content}</svg>'
    )


def histogram(milliseconds: Sequence[float]) -> str:
    """The last bar holds everything beyond the scale."""
    top = max(float(np.ceil(1.3 * np.percentile(milliseconds, 99))), 1.0)
    counts = np.histogram(np.minimum(milliseconds, top), _BINS, (0, top))[0]
    heights = np.ceil(100 * counts / counts.max())
    bars = "".join(
        f'<rect class="bar" x="{20 + 12 * index}" y="{105 - height:.0f}" width="11" '
        f'height="{height:.0f}"/>'
        for index, height in enumerate(heights)
    )
    labels = "".join(
        f'<text x="{20 + 12 * _BINS * share:.0f}" y="122">{top * share:g} ms</text>'
        for share in (0, 0.25, 0.5, 0.75, 1)
    )
    return (
        '<svg class="histogram" viewBox="0 0 530 130" role="img" '
        f'aria-label="Histogram of the delay from sample to target">{bars}{labels}</svg>'
    )


def path_data(path: Floats) -> str:
    points = (1000 * path[np.isfinite(path).all(1)]).clip(-5000, 5000)
    return "M" + "L".join(f"{x:.0f} {-y:.0f}" for x, y in points) if len(points) else ""


def _disc(name: str, centre: Floats, radius: float) -> str:
    if not np.isfinite(centre).all():
        return ""
    x, y = 1000 * centre
    return f'<circle class="{name}" cx="{x:.0f}" cy="{-y:.0f}" r="{1000 * radius:.0f}"/>'
