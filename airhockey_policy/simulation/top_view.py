"""A table from above as an RGB array. It needs no graphics driver."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from airhockey_policy.common.arrays import Floats
from airhockey_policy.table.geometry import Table

_PIXEL = 0.004
_RIM = 0.04
_WOOD = (90, 90, 100)
_SURFACE = (240, 243, 246)
_LINE = (200, 205, 212)
_MALLET = (30, 100, 200)
_PUCK = (210, 40, 40)
_HIDDEN = (235, 190, 190)


def top_view(table: Table, puck: Floats, mallet: Floats, visible: bool) -> NDArray[np.uint8]:
    """The defended goal is on the left, and a hidden puck is pale. Both sides are even."""
    columns, rows = (
        round((side + _RIM) / _PIXEL) for side in (table.half_length, table.half_width)
    )
    y, x = (_PIXEL * (axis + 0.5) for axis in np.ogrid[-rows:rows, -columns:columns])
    image, y = np.full((2 * rows, 2 * columns, 3), _WOOD, np.uint8), -y
    surface = (abs(x) < table.half_length) & (abs(y) < table.half_width)
    image[surface | (abs(y) < table.goal_half_width)] = _SURFACE
    image[surface & (abs(x) < _PIXEL)] = _LINE
    image[np.hypot(x - mallet[0], y - mallet[1]) < table.mallet_radius] = _MALLET
    image[np.hypot(x - puck[0], y - puck[1]) < table.puck_radius] = _PUCK if visible else _HIDDEN
    return image
