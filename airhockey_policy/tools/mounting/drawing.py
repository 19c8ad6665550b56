"""A mount from above and from the side, with the dimensions to measure. The unit is 1 mm."""

from __future__ import annotations

import html
import math

import numpy as np
from numpy.typing import ArrayLike

from airhockey_policy.arm.collisions import Box, striker_capsules, table_boxes
from airhockey_policy.common.arrays import Floats
from airhockey_policy.world import Setup

_MARGIN = 330
_STYLE = """
text{font:46px sans-serif;fill:#111827} .title{font-size:56px;font-weight:bold}
.slab{fill:#e2e8f0} .rim{fill:#64748b} .obstacle{fill:#a8a29e;opacity:.6}
.puck{fill:#bbf7d0} .mallet{fill:#4ade80} .goal{stroke:#111827;stroke-width:24}
.link{stroke:#f97316;stroke-linecap:round} .arm{opacity:.75}
.axis{stroke:#475569;stroke-width:3;stroke-dasharray:24 14}
.measure{stroke:#1d4ed8;stroke-width:5;marker-start:url(#tip);marker-end:url(#tip)}
.figure{fill:#1d4ed8;font-weight:bold;paint-order:stroke;stroke:white;stroke-width:12}"""
_ABOVE = 1
_SIDE = 2


def drawing(setup: Setup) -> str:
    """Return an SVG of the arm at home."""
    arm, (x, y, z), table = setup.kinematics, setup.robot.base, setup.table
    links = np.vstack([arm.pose(arm.home).links, arm.base[None]])
    capsules = [*setup.robot.chain.capsules, *striker_capsules(arm)]
    ends = np.array([[(links[c.joint] @ (*p, 1))[:3] for p in (c.start, c.end)] for c in capsules])
    slab = np.divide(table_boxes(table)[0].size, 2)
    points = 1000 * np.vstack([*ends, slab, -slab, setup.robot.base])
    low, high = points.min(0) - _MARGIN, points.max(0) + _MARGIN
    views, top = [], 0.0
    for axis, title in ((_ABOVE, "From above"), (_SIDE, "From the side")):
        rods = (
            _line(pair[:, [0, axis]], "link", f'stroke-width="{2000 * capsule.radius:.0f}"')
            for capsule, pair in zip(capsules, ends, strict=True)
        )
        content = _surroundings(setup, axis) + f'<g class="arm">{"".join(rods)}</g>'
        content += _dimensions(setup, axis, (low[axis] + 0.65 * _MARGIN) / 1000)
        views.append(
            f'<text class="title" x="{low[0] + 40:.0f}" y="{top + 90:.0f}">{title}</text>'
            f'<g transform="translate(0 {top + high[axis]:.0f})">{content}</g>'
        )
        top += high[axis] - low[axis]
    notes = [
        f"The {setup.robot.name} at home. Its base link is at ({x:g}, {y:g}, {z:g}) m, turned by "
        f"{math.degrees(setup.robot.base_yaw):.0f}° anticlockwise.",
        "Measure from the inner face of the end rim, the centre line and the playing surface.",
        "Dark green: where the mallet's centre goes. Light green: where it can play a puck.",
    ]
    views += [
        f'<text x="{low[0] + 40:.0f}" y="{top + 70 * row:.0f}">{html.escape(note)}</text>'
        for row, note in enumerate(notes)
    ]
    frame = f'x="{low[0]:.0f}" width="100%" height="100%"'
    box = f"{low[0]:.0f} 0 {max(high[0] - low[0], 2300):.0f} {top + 70 * len(notes):.0f}"
    return f"""<svg xmlns="http://www.w3.org/2000/svg" viewBox="{box}"><style>{_STYLE}</style>
<marker id="tip" viewBox="0 0 10 10" refX="10" refY="5" markerWidth="5" markerHeight="5"
orient="auto-start-reverse"><path d="M0 0 10 5 0 10z" fill="#1d4ed8"/></marker>
<rect {frame} fill="white"/>{"".join(views)}</svg>
"""


def _surroundings(setup: Setup, axis: int) -> str:
    (slab, *rims), table = table_boxes(setup.table), setup.table
    parts = [_box(box, axis, "obstacle") for box in setup.obstacles] + [_box(slab, axis, "slab")]
    if axis == _ABOVE:
        low, high = setup.kinematics.workspace
        beyond, rim = (
            setup.kinematics.playable.front - high[0],
            (table.half_length, table.half_width),
        )
        parts.append(
            _rectangle(
                np.maximum(low - beyond, np.negative(rim)), np.minimum(high + beyond, rim), "puck"
            )
        )
        parts.append(_rectangle(low, high, "mallet"))
    parts += [_box(rim, axis, "rim") for rim in rims]
    if axis == _ABOVE:
        posts = np.array([(-table.half_length, side * table.goal_half_width) for side in (-1, 1)])
        parts += [_line(end * posts, "goal") for end in (-1, 1)]
    return "".join(parts)


def _dimensions(setup: Setup, axis: int, floor: float) -> str:
    (x, *_), across, rim = setup.robot.base, setup.robot.base[axis], -setup.table.half_length
    back = min(x, rim) - 0.2
    parts = [_line([(back, 0), (-rim, 0)], "axis"), _line([(back, across), (x, across)], "axis")]
    parts += [_line([(x, across), (x, floor)], "axis"), _line([(rim, 0), (rim, floor)], "axis")]
    parts.append(_line([(x, floor), (rim, floor)], "measure"))
    parts.append(_figure(min(x, rim), floor - 0.07, x - rim, ("behind the rim", "before the rim")))
    if abs(across) > 0.05:
        parts.append(_line([(back, 0), (back, across)], "measure"))
    words = ("right", "left") if axis == _ABOVE else ("below", "above")
    parts.append(_figure(back - 0.1, max(across, 0) + 0.03, across, words))
    return "".join(parts) + f'<circle cx="{1000 * x:.0f}" cy="{-1000 * across:.0f}" r="16"/>'


def _figure(x: float, y: float, value: float, words: tuple[str, str]) -> str:
    text = f"{1000 * abs(value):.0f} mm {words[value > 0] if value else ''}"
    return f'<text class="figure" x="{1000 * x:.0f}" y="{-1000 * y:.0f}">{text}</text>'


def _line(ends: ArrayLike, kind: str, more: str = "") -> str:
    (a, b), (c, d) = np.multiply(ends, (1000, -1000)).round().tolist()
    return f'<path class="{kind}" d="M{a:g} {b:g} {c:g} {d:g}" {more}/>'


def _box(box: Box, axis: int, kind: str) -> str:
    centre, half = np.take(box.centre, [0, axis]), np.take(box.size, [0, axis]) / 2
    return _rectangle(centre - half, centre + half, kind)


def _rectangle(low: Floats, high: Floats, kind: str) -> str:
    (width, height), x, y = 1000 * (high - low), 1000 * low[0], -1000 * high[1]
    return (
        f'<rect class="{kind}" x="{x:.0f}" y="{y:.0f}" width="{width:.0f}" height="{height:.0f}"/>'
    )
