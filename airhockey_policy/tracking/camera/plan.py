"""The table as seen from straight above, where the puck has one size everywhere."""

from __future__ import annotations

import math

import cv2
import numpy as np

from airhockey_policy.common.arrays import Floats
from airhockey_policy.common.errors import AirHockeyError
from airhockey_policy.table.geometry import Table
from airhockey_policy.tracking.camera.images import Pixels, size_of
from airhockey_policy.tracking.camera.view import CameraView

CELLS_PER_RADIUS = 5
# The lens is worked out for every so many cells, as doing all would hold up the first frame.
_STRIDE = 4
# In radii of the puck: how far it is followed into a goal, and how far off a rim may be clicked.
_GOAL_MARGIN = 2.0
_RIM_MARGIN = 0.4
_COARSEST = 0.4  # pixels in a cell
_LEAST_IN_VIEW = 0.05


def cell_size(table: Table) -> float:
    """In metres."""
    return table.puck_radius / CELLS_PER_RADIUS


class Plan:
    """A grid of cells with the table's centre in its middle. Columns run along x, rows against y.

    `seen` masks the cells in view that a puck can be on, and `surface` those between the rims.
    """

    def __init__(self, view: CameraView) -> None:
        self.view, table = view, view.table
        self.cell = cell_size(table)
        reach = (
            table.half_length + _GOAL_MARGIN * table.puck_radius,
            table.half_width + _RIM_MARGIN * table.puck_radius,
        )
        columns, rows = (2 * math.ceil(side / self.cell) + 1 for side in reach)
        self.size = columns, rows
        self._middle = (np.array(self.size) - 1) / 2
        self._pixels, in_front = self._project()
        self._maps: dict[tuple[int, int], tuple[Pixels, Pixels]] = {}
        width, height = view.size
        in_view = cv2.inRange(self._pixels, np.zeros(2), np.array([width - 1.0, height - 1.0]))
        self.seen: Pixels = cv2.bitwise_and(in_view, in_front)
        x, y = (np.abs(np.arange(n) - (n - 1) / 2) * self.cell for n in self.size)
        behind = x > table.half_length + _RIM_MARGIN * table.puck_radius
        self.seen[behind & ~table.between_posts(y)[:, None]] = 0
        self.surface = (self.seen > 0) & (x < table.half_length) & (y[:, None] < table.half_width)
        if self.surface.mean() < _LEAST_IN_VIEW:
            raise AirHockeyError(
                f"by the calibration, the table is outside this {width}x{height} image: is it "
                "another camera's?"
            )

    def to_table(self, cells: Floats) -> Floats:
        """Return the points of the table at (column, row)."""
        points: Floats = (cells - self._middle) * (self.cell, -self.cell)
        return points

    def to_cells(self, points: Floats) -> Floats:
        cells: Floats = points / (self.cell, -self.cell) + self._middle
        return cells

    def coarseness(self, cell: Floats) -> float:
        """Return over how many cells one of the camera's pixels is spread there, at most."""
        column, row = min(int(cell[0]), self.size[0] - 2), min(int(cell[1]), self.size[1] - 2)
        (here, right), (below, _) = self._pixels[row : row + 2, column : column + 2].tolist()
        return 1 / max(min(math.dist(here, right), math.dist(here, below)), _COARSEST)

    def of(self, image: Pixels) -> Pixels:
        """Return the plan of one of the view's images, which may have been shrunk."""
        if (size := size_of(image)) not in self._maps:
            pixels = (self._pixels + 0.5) * np.divide(size, self.view.size) - 0.5
            u, v = cv2.split(pixels.astype(np.float32))
            self._maps[size] = cv2.convertMaps(u, v, cv2.CV_16SC2)
        whole, fraction = self._maps[size]
        return cv2.remap(image, whole, fraction, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)

    def adopt(self, picture: Pixels, table: Table) -> Pixels:
        """Return a plan that was made for another table's cells on this one's."""
        scale = cell_size(table) / self.cell
        shift = self._middle - scale * (np.array(size_of(picture)) - 1) / 2
        matrix = np.c_[scale * np.eye(2), shift]
        return cv2.warpAffine(picture, matrix, self.size, borderMode=cv2.BORDER_REPLICATE)

    def _project(self) -> tuple[Pixels, Pixels]:
        """Return each cell's pixel, and a mask of those that are in front of the lens."""
        columns, rows = (side // _STRIDE + 2 for side in self.size)
        cells = _STRIDE * np.indices((columns, rows), float).T.reshape(-1, 2)
        pixels = self.view.pixels(self.to_table(cells)).reshape(rows, columns, 2)
        down, across = (np.asarray(np.gradient(pixels, axis=axis)) for axis in (0, 1))
        upright = across[..., 0] * down[..., 1] > across[..., 1] * down[..., 0]
        spread = np.eye(2, 3) * _STRIDE
        return (
            cv2.warpAffine(np.nan_to_num(pixels, nan=-1).astype(np.float32), spread, self.size),
            cv2.warpAffine(
                255 * upright.astype(np.uint8), spread, self.size, flags=cv2.INTER_NEAREST
            ),
        )
