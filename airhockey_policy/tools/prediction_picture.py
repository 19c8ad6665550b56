"""`airhockey identify`'s picture: recorded paths beside those that two setups predict."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from airhockey_policy.recording.identification.prediction import HORIZON, Flight, predict
from airhockey_policy.tools.report.plots import path_data, table_plot
from airhockey_policy.world import Setup

_COLUMNS = 2
_ROWS = 2
_PER_PANEL = 4
_WIDTH = 560
_TITLE = 40
_STYLE = """
text{font:15px sans-serif;fill:#111827} path{fill:none;stroke-linejoin:round}
.table{fill:#f1f5f9;stroke:#64748b;stroke-width:10} .line{stroke:#cbd5e1;stroke-width:5}
.goal{stroke:#111827;stroke-width:22} .recorded{stroke:#94a3b8;stroke-width:22}
.new{stroke:#1d4ed8;stroke-width:8} .old{stroke:#ea580c;stroke-width:8;stroke-dasharray:18 12}"""


def picture(flights: Sequence[Flight], new: Setup, old: Setup) -> str:
    """Return an SVG of flights from all through the recordings, half of them with a bounce."""
    half, chosen = _COLUMNS * _ROWS * _PER_PANEL // 2, list[Flight]()
    for bounced in (False, True):
        kind = [flight for flight in flights if flight.bounced == bounced]
        chosen += kind[:: max(len(kind) // half, 1)][:half]
    height, panels = round(_WIDTH * (new.table.width + 0.1) / (new.table.length + 0.11)), []
    for number in range(min(_COLUMNS * _ROWS, len(chosen))):
        some = chosen[number :: _COLUMNS * _ROWS]
        states = np.array([flight.state for flight in some])
        paths = {"recorded": [flight.path for flight in some]}
        paths |= {"old": list(predict(states, old)), "new": list(predict(states, new))}
        content = "".join(
            f'<path class="{name}" d="{"".join(map(path_data, lines))}"/>'
            for name, lines in paths.items()
        )
        content += "".join(
            f'<circle cx="{1000 * x:.0f}" cy="{-1000 * y:.0f}" r="16"/>' for x, y in states[:, :2]
        )
        row, column = divmod(number, _COLUMNS)
        place = (
            f'x="{column * _WIDTH}" y="{_TITLE + row * height}" width="{_WIDTH}" height="{height}"'
        )
        panels.append(f"<svg {place}>{table_plot(new.table, 'Paths from above', content)}</svg>")
    size = f'width="{_COLUMNS * _WIDTH}" height="{_TITLE + _ROWS * height}"'
    return f"""<svg xmlns="http://www.w3.org/2000/svg" {size}><style>{_STYLE}</style>
<rect width="100%" height="100%" fill="white"/>
<text x="24" y="26">The {1000 * HORIZON:.0f} ms from each dot:
<tspan fill="#64748b">recorded (wide)</tspan>,
<tspan fill="#1d4ed8">predicted by the measured setup (solid)</tspan> and
<tspan fill="#ea580c">by the setup before (dashed)</tspan></text>
{"".join(panels)}</svg>
"""
