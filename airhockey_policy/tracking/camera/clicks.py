"""Which points of the table a person has clicked on."""

from __future__ import annotations

import math

import numpy as np

from airhockey_policy.common.arrays import Floats
from airhockey_policy.table.geometry import Table
from airhockey_policy.tracking import calibration_fit
from airhockey_policy.tracking.camera.lens import transformed

LANDMARKS = 6


def places_of(clicks: Floats, table: Table) -> Floats:
    """Return the table point of each pixel, with NaN for the place along a rim.

    The first six are the corners at the robot's end, those at the far end and the ends of the
    centre line, each pair either way round. Any others are on whichever rim is nearest.
    """
    pairs = clicks[:LANDMARKS].reshape(3, 2, 2)
    along_u, along_v = pairs[1].mean(0) - pairs[0].mean(0)
    # Seen from above, with rows running downwards, this points to the robot's left.
    sides = np.where((pairs[:, 0] - pairs[:, 1]) @ (along_v, -along_u) > 0, 1, -1)
    x, y = table.half_length, table.half_width
    known = np.array(
        [
            (end, turn * side * y)
            for end, side in zip((-x, x, 0), sides, strict=True)
            for turn in (1, -1)
        ]
    )
    rough = calibration_fit.fit("camera", clicks[:LANDMARKS], known, table)
    rims = [
        (math.copysign(x, u), math.nan)
        if abs(u) / x > abs(v) / y
        else (math.nan, math.copysign(y, v))
        for u, v in transformed(np.array(rough.matrix), clicks[LANDMARKS:])
    ]
    return np.vstack([known, *rims])
