"""Everything in one picture that could be the puck, and how unlike a puck each is."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import NamedTuple

import cv2
import numpy as np

from airhockey_policy.common.arrays import Floats
from airhockey_policy.table.geometry import Point
from airhockey_policy.tracking.camera.backdrop import Backdrop, Paint
from airhockey_policy.tracking.camera.blobs import Blob, blobs_in
from airhockey_policy.tracking.camera.images import Pixels
from airhockey_policy.tracking.camera.plan import Plan
from airhockey_policy.tracking.camera.settings import Look
from airhockey_policy.tracking.camera.strength import Strength, above, disc

# A misfit under this needs no path to be believed.
CONVINCING = 0.5
# Areas, relative to the puck's. A mallet has 1.5 to 2.5.
_LEAST_AREA = 0.3
_MOST_AREA = 1.7
_MOST_TO_SPLIT = 30.0
# A blurred puck, in its diameters. It fades towards its ends, as half of a mallet does not.
_NARROWEST_STREAK = 0.55
_WIDEST_STREAK = 1.3
_LONGEST_STREAK = 3.6
_LEAST_ELONGATION = 1.25
_FADED = 0.85
# What each flaw adds to the misfit, for each unit of its logarithm or its share.
_TOO_LARGE = 1.3
_OVAL = 0.8
_RAGGED = 5.0
_TOUCHING = 0.7
_BLURRED = 0.15
_CUT_OUT = 0.1
_FREE_ELONGATION = 1.15
# Relative to the strength at the puck's edge.
_PALE = 0.5
# In radii of the puck: a disc of this size fits into a mallet, and not into the puck.
_FAT = 1.25
_HALO = 0.4
_SURROUNDINGS = 0.9


class Sighting(NamedTuple):
    """`misfit` is 0 for a free disc of the puck's size, and infinite for what is too large.

    `area` is relative to the puck's.
    """

    point: Point
    misfit: float
    area: float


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
        if empty is not None:
            paint = strength.of(empty, self._backdrop.colour(empty).max())
        self.mask, self.brightness = np.zeros_like(plan.seen), 0.0
        paint = self.mask if paint is None else strength.solid(paint & plan.seen)
        self.paint = Paint(paint, _PALE * strength.edge)

    def find(self, picture: Pixels) -> list[Sighting]:
        colour = self._backdrop.colour(picture)
        self.brightness, edge = float(colour.max()), self._strength.edge
        self._picture, self._colour = picture, colour = self._backdrop.relit(picture, colour)
        self._raw = self._strength.of(picture, colour.max()) & self._plan.seen
        self._solid = self._strength.solid(self._raw)
        fresh = self.paint.erased_from(self._solid)
        self.mask, sightings = above(fresh, edge), list[Sighting]()
        for blob in self._blobs(self.mask):
            sightings.append(sighting := self._judge(blob))
            if math.isinf(sighting.misfit) and sighting.area < _MOST_TO_SPLIT:
                sightings += self._within(blob, fresh)
        # A fast puck is paler than its edge at rest.
        for blob in self._blobs(above(fresh, _PALE * edge)):
            if self._is_streak(blob):
                sightings.append(self._judge(blob))
        return self._distinct(sightings)

    def _blobs(self, mask: Pixels) -> Iterator[Blob]:
        return blobs_in(mask, _LEAST_AREA * self._area, self._margin)

    def _within(self, large: Blob, fresh: Pixels) -> Iterator[Sighting]:
        """Look for a puck that touches a paler hand, or a mallet of its own colour."""
        stronger = above(fresh[large.window], (255 + self._strength.edge) / 2) & large.mask
        fat = cv2.morphologyEx(large.mask, cv2.MORPH_OPEN, disc(_FAT * self._radius))
        slim = cv2.morphologyEx(large.mask & ~fat, cv2.MORPH_OPEN, self._halo)
        for part in (stronger, slim):
            if _LEAST_AREA * self._area < cv2.countNonZero(part) < large.area - self._area / 2:
                mask = np.zeros_like(fresh)
                mask[large.window] = part
                for blob in self._blobs(mask):
                    if math.isfinite((sighting := self._judge(blob)).misfit):
                        yield sighting._replace(misfit=sighting.misfit + _CUT_OUT)

    def _judge(self, blob: Blob) -> Sighting:
        area, centre = blob.area / self._area, blob.centre
        size = max(-math.log(area), _TOO_LARGE * math.log(area))
        shape = _OVAL * max(math.log(blob.length / blob.width / _FREE_ELONGATION), 0)
        misfit = size + shape if area < _MOST_AREA else math.inf
        if streak := self._is_streak(blob):
            misfit = min(misfit, _BLURRED + abs(math.log(blob.width / (2 * self._radius))) / 2)
        if math.isfinite(misfit):
            misfit += _RAGGED * blob.raggedness
            covered = self._backdrop.covered(self._picture, self._colour, blob.window)
            near, halo = cv2.dilate(blob.mask, self._near), cv2.dilate(blob.mask, self._halo)
            ring, painted = (
                near > halo,
                (self._solid[blob.window] & self.paint.mask[blob.window]) > 0,
            )
            touching = np.count_nonzero(covered & ring & ~painted) / max(np.count_nonzero(ring), 1)
            # Without the empty table, what seems to touch the puck may be a print on it.
            trust = 0.5 if self._backdrop.empty is None else 1.0
            if area < 1 and not streak and (touching or (painted & ring).any()):
                centre, unexplained = self._completed(blob, covered | painted)
                if touching < 0.1:  # The rest of it lies on paint, and that is no flaw.
                    misfit = min(misfit, CONVINCING * (1.5 - area) + 2 * unexplained)
            misfit += trust * _TOUCHING * touching
        x, y = self._plan.to_table(centre).tolist()
        return Sighting((x, y), misfit, area)

    def _is_streak(self, blob: Blob) -> bool:
        width, length = blob.width / (2 * self._radius), blob.length / (2 * self._radius)
        narrow = _NARROWEST_STREAK < width < _WIDEST_STREAK
        if not (narrow and max(_LEAST_ELONGATION * width, 1) < length < _LONGEST_STREAK):
            return False
        cells, inside = np.atleast_3d(self._picture[blob.window]).astype(np.float32), blob.mask > 0
        contrast = np.sort(np.linalg.norm(cells[inside] - self._colour, axis=1))
        return bool(contrast.mean() < _FADED * contrast[-len(contrast) // 20])

    def _completed(self, blob: Blob, hidden: Pixels) -> tuple[Floats, float]:
        """Fit a whole puck over a blob and what may hide the rest of it.

        Returns its centre, and the share of it and the blob that still disagree.
        """
        puck, own = disc(self._radius - 0.3).astype(np.float32), blob.mask > 0
        evidence = own.astype(np.float32) - (~own & ~hidden)
        scores = cv2.filter2D(evidence, -1, puck, borderType=cv2.BORDER_CONSTANT)
        best = np.argwhere(scores >= scores.max() - self._radius / 2).mean(0)
        corner = [side.start for side in blob.window]
        return np.add(best, corner)[::-1], float(1 - scores.max() / blob.area)

    def _distinct(self, sightings: list[Sighting]) -> list[Sighting]:
        """Keep the best of those in one place, and none whose centre is beyond a rim."""
        table, kept = self._plan.view.table, list[Sighting]()
        for sighting in sorted(sightings, key=lambda sighting: sighting.misfit):
            x, y = sighting.point
            inside = abs(x) < table.half_length + table.puck_radius and abs(y) < table.half_width
            if inside and all(math.dist((x, y), s.point) > 1.5 * table.puck_radius for s in kept):
                kept.append(sighting)
        return kept
