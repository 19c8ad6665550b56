"""Whether a tracked table still stands where it stood. The arm's base does not follow it."""

from __future__ import annotations

from collections import deque

import numpy as np

from airhockey_policy.common.arrays import Floats
from airhockey_policy.table.geometry import Table
from airhockey_policy.tracking.frames import FrameTree, frame_name

LOOK_INTERVAL = 0.02  # s
_SLID = 0.006  # m
_SLIDE_LOOKS = 25
# A person who hides some of a real table's markers tilts its pose by centimetres, for seconds.
_LIFTED = 0.010  # m
_LIFT_LOOKS = 51
_LOOKS_PER_LIFT_LOOK = 10
_FIRST_LOOKS = 51
# Of the limit. A table that stands just at the limit would stop the arm again and again.
_PUT_BACK = 0.5


class _Drift:
    """How far the median of the latest `looks` at some points is from that of the first ones."""

    def __init__(self, limit: float, looks: int) -> None:
        self.moved, self.distance = False, 0.0
        self.shift: Floats = np.zeros(0)
        self._limit, self._count = limit, looks
        self._looks: deque[Floats] = deque(maxlen=_FIRST_LOOKS)
        self._start: Floats | None = None

    def add(self, points: Floats) -> None:
        """`points` has a column for each."""
        self._looks.append(points)
        if len(self._looks) != self._looks.maxlen:
            return
        median = np.sort(np.array(self._looks), axis=0)[len(self._looks) // 2]
        if self._start is None:
            self._start, self._looks = median, deque(self._looks, self._count)
        self.shift = median - self._start
        self.distance = float(np.square(self.shift).sum(axis=0).max()) ** 0.5
        self.moved = self.distance > self._limit * (_PUT_BACK if self.moved else 1)


class TableMotion:
    """Watches the corners of the robot's half, so that a turn or a tilt counts by what it does."""

    def __init__(self, tree: FrameTree, table_frame: str, table: Table) -> None:
        self._tree, self._frame = tree, frame_name(table_frame)
        sides = -table.half_width, table.half_width
        self._corners = np.array([(x, y, 0, 1) for x in (-table.half_length, 0) for y in sides]).T
        self._begin("", np.eye(4))

    @property
    def moved(self) -> bool:
        return self._slide.moved or self._lift.moved

    @property
    def fault(self) -> str:
        """Why the arm must not move, and how to go on. Empty while the table is in its place."""
        if not self.moved:
            return ""
        if self._slide.moved:
            x, y = (round(1000 * float(shift)) for shift in self._slide.shift.mean(axis=1))
            how = f"{1000 * self._slide.distance:.0f} mm (the robot's half by x {x}, y {y} mm)"
        else:
            how = f"{1000 * self._lift.distance:.0f} mm in height, or its markers are hidden"
        within = 1000 * _PUT_BACK * (_SLID if self._slide.moved else _LIFTED)
        return (
            f"since the launch the table has moved by up to {how}, and the arm's base does not "
            f"follow it. With the arm in its own safety stop, put the table back to within "
            f"{within:.0f} mm, or measure the base again for the setup and launch again"
        )

    def look(self) -> None:
        """Call this every `LOOK_INTERVAL`."""
        root, pose = self._tree.pose(self._frame)
        if not np.isfinite(pose).all():
            return
        if root != self._root:  # The transforms of a chain arrive one by one.
            if self.moved:
                return
            self._begin(root, pose)
        corners = self._axes @ pose[:3] @ self._corners
        self._slide.add(corners[:2])
        if not self._looks % _LOOKS_PER_LIFT_LOOK:
            self._lift.add(corners[2:])
        self._looks += 1

    def _begin(self, root: str, pose: Floats) -> None:
        self._root, self._axes, self._looks = root, pose[:3, :3].T, 0
        self._slide, self._lift = _Drift(_SLID, _SLIDE_LOOKS), _Drift(_LIFTED, _LIFT_LOOKS)
