"""The report's pictures, as inline SVG. They take their colours from the page's style sheet."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from airhockey_policy.arrays import Floats
from airhockey_policy.recording.shots import RecordedShot
from airhockey_policy.table import geometry

_LENGTH, _WIDTH, _GOAL = (
    round(1000 * size)
    for size in (geometry.HALF_LENGTH, geometry.HALF_WIDTH, geometry.GOAL_HALF_WIDTH)
)
_TABLE = (
    f'<rect class="table" x="{-_LENGTH}" y="{-_WIDTH}" width="{2 * _LENGTH}" '
    f'height="{2 * _WIDTH}" rx="40"/><path class="line" d="M0 {-_WIDTH}V{_WIDTH}"/>'
    f'<path class="goal" d="M{-_LENGTH} {-_GOAL}V{_GOAL}"/>'
)
_BINS = 40


def shot_plot(shot: RecordedShot) -> str:
    """The table from above, in millimetres, with the defended goal on the left."""
    known = np.flatnonzero(~np.isnan(shot.puck[:, 0]))
    strokes: dict[str, list[str]] = {"seen": [], "hidden": []}
    for start, end in zip(known.tolist(), known[1:].tolist(), strict=False):
        hidden = end > start + 1 or shot.hidden[end]
        strokes["hidden" if hidden else "seen"].append(_line(shot.puck[[start, end]]))
    parts = [
        f'<path class="target" d="{_line(shot.targets)}"/>',
        f'<path class="mallet" d="{_line(shot.mallet)}"/>',
        *(f'<path class="{name}" d="{"".join(lines)}"/>' for name, lines in strokes.items()),
    ]
    if len(known):
        deepest = known[shot.puck[known, 0].argmin()]
        parts.append(_disc("mallet", shot.mallet[deepest], geometry.MALLET_RADIUS))
        parts.append(_disc("puck", shot.puck[deepest], geometry.PUCK_RADIUS))
    box = f"{-_LENGTH - 90} {-_WIDTH - 20} {2 * _LENGTH + 110} {2 * _WIDTH + 40}"
    label = f"Shot {shot.number} from above"
    return f'<svg viewBox="{box}" role="img" aria-label="{label}">{_TABLE}{"".join(parts)}</svg>'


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


def _line(path: Floats) -> str:
    points = (1000 * path[np.isfinite(path).all(1)]).clip(-5000, 5000)
    return "M" + "L".join(f"{x:.0f} {-y:.0f}" for x, y in points) if len(points) else ""


def _disc(name: str, centre: Floats, radius: float) -> str:
    if not np.isfinite(centre).all():
        return ""
    x, y = 1000 * centre
    return f'<circle class="{name}" cx="{x:.0f}" cy="{-y:.0f}" r="{1000 * radius:.0f}"/>'
