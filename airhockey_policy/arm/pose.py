"""Where an arm's links and its tip are."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from airhockey_policy.common.arrays import Floats

_NEXT = np.array([1, 2, 0])
_AFTER_NEXT = np.array([2, 0, 1])


class Pose(NamedTuple):
    """Where the arm is: `links` (..., n, 4, 4) are homogeneous frames, `tip` is (..., 3)."""

    links: Floats
    tip: Floats

    def jacobian(self) -> Floats:
        """Return the tip's position Jacobian, (..., 3, n), if every joint turns."""
        return cross(self.links[..., :3, 2], self.tip[..., None, :] - self.links[..., :3, 3])


def cross(axes: Floats, levers: Floats) -> Floats:
    """As columns, (..., 3, n). It is spelt out because np.cross costs three times as much."""
    columns = axes.take(_NEXT, -1) * levers.take(_AFTER_NEXT, -1)
    columns -= axes.take(_AFTER_NEXT, -1) * levers.take(_NEXT, -1)
    return columns.swapaxes(-1, -2)
