"""Everything in one picture that could be the puck, and how unlike a puck each is."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import NamedTuple

import cv2
import numpy as np

from airhockey_policy.common.arrays import Floats
from airhockey_policy.table.geometry import Point
from airhockey_policy.tracking.camera.backdrop import Backdrop, Paint, marked
from airhockey_policy.tracking.camera.blobs import Blob, blobs_in
from airhockey_policy.tracking.camera.images import Pixels
from airhockey_policy.tracking.camera.plan import Plan
from airhockey_policy.tracking.camera.settings import Look
from airhockey_policy.tracking.camera.strength import Strength, above, disc

# A misfit under this needs no path to be believed.
CONVINCING = 0.5
# And one over this is not believed even on the puck's path.
HOPELESS = 1.5
# Areas, relative to the puck's. A mallet has 1.5 to 2.5.
_LEAST_AREA = 0.3
_MOST_AREA = 1.7
_TWO = 3.0
_MOST_TO_SPLIT = 30.0
# A blurred puck, in its diameters. It fades towards its ends, as half of a mallet does not.
_NARROWEST_STREAK = 0.55
_WIDEST_STREAK = 1.3
_LONGEST_STREAK = 3.6
_LEAST_ELONGATION = 1.25
_FADED = 0.85
_MOST_SPREAD = 3.5  # times the strength at its edge, over its area
# What each flaw adds to the misfit, for each unit of its logarithm or its share.
_TOO_SMALL = 0.8
_TOO_LARGE = 1.3
_OVAL = 0.8
_RAGGED = 5.0
_TOUCHING = 0.7
_BLURRED = 0.15
_CUT_OUT = 0.1
_ON_PAINT = 0.4
_FAINT = 0.5
_FREE_ELONGATION = 0.12
_EDGE_ERROR = 0.3  # pixels
# Shares of a blob: what must differ from the empty table, and what a whole puck may leave open.
_NEW = 0.25
_EXPLAINED = 0.12
_FIT_NOISE = 3.0  # cells
# Relative to the strength at the puck's edge.
_PALE = 0.5
# In radii of the puck: a disc of this size fits into a mallet, and not into the puck.
_FAT = 1.25
_HALO = 0.4
_SURROUNDINGS = 0.9
_NEIGHBOURS = np.ones((3, 3), np.uint8)


class Sighting(NamedTuple):
    """`misfit` is 0 for a free disc of the puck's size, and infinite for what is too large.

    `size` is its radius over the puck's, and for a streak its width over the puck's.
    """

    point: Point
    misfit: float
    size: float


class _Surroundings(NamedTuple):
    """`touching` is a share of a blob's edge, and `off_the_table` one of its area.

    `hiding` masks what may cover the rest of it, in its window.
    """

    touching: float
    off_the_table: float
    on_paint: bool
    unchanged: bool
    hiding: Pixels


class PuckFinder:
    """Takes plans, in colour or not. `paint` masks known paint, where `empty` is not known.

    After `find`, `mask` holds what has the puck's look, and `brightness` is the table's.
    """

    def __init__(
        self,
        plan: Plan,
        look: Look,
        in_colour: bool,
        empty: Pixels | None = None,
        paint: Pixels | None = None,
    ) -> None:
        cv2.setNumThreads(1)
        self._plan, self._backdrop = plan, Backdrop(plan, empty)
        self._radius = radius = (look.puck_radius or plan.view.table.puck_radius) / plan.cell
        self._area, self._margin = math.pi * radius**2, round(1.5 * radius)
        self._strength = strength = Strength(look, in_colour, radius)
        self._halo, self._near = disc(_HALO * radius), disc(_SURROUNDINGS * radius)
        if (empty := self._backdrop.empty) is not None:
            paint = strength.of(empty, self._backdrop.colour(empty).max())
        self.mask, self.brightness = np.zeros_like(plan.seen), 0.0
        paint = self.mask if paint is None else strength.solid(paint & plan.seen)
        self.paint = Paint(paint, _PALE * strength.edge)

    def find(self, picture: Pixels) -> list[Sighting]:
        colour = self._backdrop.colour(picture)
        self.brightness, edge = float(colour.max()), self._strength.edge
        self._picture, self._colour = picture, colour = self._backdrop.relit(picture, colour)
        self._raw: Pixels = self._strength.of(picture, colour.max()) & self._plan.seen
        self._solid = self._strength.solid(self._raw)
        fresh = self.paint.erased_from(self._solid)
        self.mask, sightings = above(fresh, edge), list[Sighting]()
        settled = []
        for blob in self._blobs(self.mask):
            sightings.append(sighting := self._judge(blob))
            if sighting.misfit < _BLURRED or math.isinf(sighting.misfit):
                settled.append(blob.centre.round().astype(int).tolist())
            if self._strength.by_colour and _MOST_AREA < sighting.size**2 < _MOST_TO_SPLIT:
                sightings += self._within(blob, fresh)
        # A fast puck is paler than its edge at rest, and so is one under glare.
        pale = above(fresh, _PALE * edge)
        for column, row in settled:
            if pale[row, column]:
                cv2.floodFill(pale, None, (column, row), (0,))  # type: ignore[call-overload]
        for blob in self._blobs(pale):
            if (sighting := self._judge(blob, handicap=_FAINT)).misfit < HOPELESS:
                sightings.append(sighting)
        return self._distinct(sightings)

    def _blobs(self, mask: Pixels) -> Iterator[Blob]:
        return blobs_in(mask, _LEAST_AREA * self._area, self._margin)

    def _within(self, large: Blob, fresh: Pixels) -> Iterator[Sighting]:
        """Look for a puck that touches a paler hand, or a mallet of its own colour."""
        if large.length < _LEAST_ELONGATION * large.width and large.area < _TWO * self._area:
            return  # A mallet on its own.
        stronger = above(fresh[large.window], (255 + self._strength.edge) / 2) & large.mask
        fat = cv2.morphologyEx(large.mask, cv2.MORPH_OPEN, disc(_FAT * self._radius))
        slim = cv2.morphologyEx(cv2.subtract(large.mask, fat), cv2.MORPH_OPEN, self._halo)
        for part in (stronger, slim):
            if _LEAST_AREA * self._area < np.count_nonzero(part) < large.area - self._area / 2:
                mask = np.zeros_like(fresh)
                mask[large.window] = part
                for blob in self._blobs(mask):
                    if (sighting := self._judge(blob, handicap=_CUT_OUT)).misfit < HOPELESS:
                        yield sighting

    def _judge(self, blob: Blob, handicap: float = 0.0) -> Sighting:
        """`handicap` is added to the misfit of all but a streak."""
        area, centre, streak = blob.area / self._area, blob.centre, self._is_streak(blob)
        width = blob.width / (2 * self._radius)
        # Where the puck is a few pixels wide, its area and its shape are known only roughly.
        vague = 2 * _EDGE_ERROR * self._plan.coarseness(centre) / self._radius
        size = (_TOO_LARGE if area > 1 else _TOO_SMALL) * _beyond(abs(math.log(area)), vague)
        shape = _OVAL * _beyond(math.log(blob.length / blob.width), _FREE_ELONGATION + vague / 2)
        misfit = size + shape + handicap if area < _MOST_AREA else math.inf
        if streak:
            misfit = min(misfit, _BLURRED + abs(math.log(width)) / 2)
        misfit += _RAGGED * blob.raggedness
        beside_paint = self._strength.by_colour and area < 1 and self.paint.mask[blob.window].any()
        if misfit < HOPELESS or beside_paint:
            around = self._around(blob)
            if area < 1 and not streak and (around.touching or around.on_paint):
                centre, unexplained = self._completed(blob, around.hiding)
                # The rest of it lies on paint of its colour, and that is no flaw.
                if beside_paint and around.on_paint and unexplained < _EXPLAINED:
                    misfit = min(misfit, _ON_PAINT * (1 - area) + _BLURRED + handicap)
            elif not around.on_paint:
                centre = _middle(blob, self._cover(blob))
            # A blurred puck is in free flight, so what touches a streak speaks twice against it.
            misfit += _TOUCHING * around.touching * (1 + streak) + around.off_the_table
            misfit += HOPELESS * around.unchanged
        x, y = self._plan.to_table(centre).tolist()
        return Sighting((x, y), float(misfit), width if streak else math.sqrt(area))

    def _around(self, blob: Blob) -> _Surroundings:
        window, own = blob.window, blob.mask > 0
        near, surface = cv2.dilate(blob.mask, self._near) > 0, self._plan.surface[window]
        ring = near & (cv2.dilate(blob.mask, self._halo) == 0)
        painted = (self._solid[window] > self._strength.edge) & (self.mask[window] == 0)
        marks = marked(self._picture[window], self._colour) & surface
        changed = self._backdrop.changed(self._picture, self._colour, window)
        on_ring = marks & ring & ~(painted & self._strength.by_colour)
        marks_near = np.count_nonzero(on_ring)
        # The arm may have stood in the picture of the empty table, so only a mark is new.
        new = marks_near / 2 if changed is None else np.count_nonzero(on_ring & changed)
        # Much is dark besides the puck, so without a colour it must stand clear of all marks.
        touching = new if self._strength.by_colour else new + marks_near
        return _Surroundings(
            float(touching / (np.count_nonzero(ring) or 1)),
            np.count_nonzero(own & ~surface) / blob.area,
            bool((painted & ring).any()),
            changed is not None and bool(np.count_nonzero(changed & near) < _NEW * blob.area),
            painted | (marks if changed is None else marks & changed),
        )

    def _is_streak(self, blob: Blob) -> bool:
        width, length = blob.width / (2 * self._radius), blob.length / (2 * self._radius)
        narrow = _NARROWEST_STREAK < width < _WIDEST_STREAK
        if not (narrow and max(_LEAST_ELONGATION * width, 1) < length < _LONGEST_STREAK):
            return False
        # Blur spreads the puck's contrast, and adds none.
        total = cv2.mean(self._raw[blob.window], blob.mask)[0] * blob.area / self._area
        if _RAGGED * blob.raggedness > CONVINCING or (
            total > _MOST_SPREAD * self._strength.edge and not self._strength.by_colour
        ):
            return False
        cells, inside = np.atleast_3d(self._picture[blob.window]).astype(np.float32), blob.mask > 0
        contrast = np.sort(np.linalg.norm(cells[inside] - self._colour, axis=1))
        return bool(contrast.mean() < _FADED * contrast[-len(contrast) // 20])

    def _cover(self, blob: Blob) -> Floats:
        """Return how much of each cell of its window it covers, by the strength at its edge."""
        cover: Floats = (self._raw[blob.window] / self._strength.edge - _PALE).clip(0, 1)
        cover[cv2.erode(blob.mask, _NEIGHBOURS) > 0] = 1
        cover[cv2.dilate(blob.mask, _NEIGHBOURS) == 0] = 0
        return cover

    def _completed(self, blob: Blob, hidden: Pixels) -> tuple[Floats, float]:
        """Fit a whole puck over a blob and what may hide the rest of it.

        Returns its centre, and by what share of the blob the two still disagree.
        """
        visible = (~hidden | (blob.mask > 0)).astype(float)
        cover, reach = self._cover(blob) * visible, math.ceil(self._radius + 1)
        distances = np.hypot(*np.ogrid[-reach : reach + 1, -reach : reach + 1])
        puck = (self._radius + 0.5 - distances).clip(0, 1)
        shared, whole = (
            cv2.filter2D(cells, -1, kernel, borderType=cv2.BORDER_CONSTANT)
            for cells, kernel in ((cover, puck), (visible, puck**2))
        )
        # The sum of squared differences, for a puck at each cell.
        errors = np.square(cover).sum() - 2 * shared + whole
        likelihood = np.exp((errors.min() - errors) / _FIT_NOISE)
        return _middle(blob, likelihood), float(errors.min() / blob.area)

    def _distinct(self, sightings: list[Sighting]) -> list[Sighting]:
        """Keep the best of those in one place, and none whose centre is beyond a rim."""
        table, kept = self._plan.view.table, list[Sighting]()
        for sighting in sorted(sightings, key=lambda sighting: sighting.misfit):
            x, y = sighting.point
            inside = abs(x) < table.half_length + table.puck_radius and abs(y) < table.half_width
            if inside and all(math.dist((x, y), s.point) > 1.5 * table.puck_radius for s in kept):
                kept.append(sighting)
        return kept


def _middle(blob: Blob, weights: Floats) -> Floats:
    """Return the centre of `weights`, which cover its window."""
    moments, (top, left) = cv2.moments(weights), (side.start for side in blob.window)
    if not (total := moments["m00"]):
        return blob.centre
    return np.array([left + moments["m10"] / total, top + moments["m01"] / total])


def _beyond(value: float, allowance: float) -> float:
    return max(value - allowance, 0.0)
