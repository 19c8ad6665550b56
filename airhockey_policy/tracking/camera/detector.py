"""Finding the puck in an overhead image."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import NamedTuple

import cv2
import numpy as np

from airhockey_policy.common.arrays import Floats
from airhockey_policy.table.geometry import Point, Table
from airhockey_policy.tracking.calibration import Calibration
from airhockey_policy.tracking.camera.colours import Colours, Paint, without_lines
from airhockey_policy.tracking.camera.images import Lens, Pixels
from airhockey_policy.tracking.camera.settings import CameraSettings

_MIN_PIXELS = 12
_MAX_BLOBS = 30
# Relative to the puck's. Less is a puck partly covered, whose centre would be wrong; the mallet
# has 2.3.
_AREA_RANGE = (0.7, 1.6)
_MAX_ELONGATION = 1.7
# Of a blurred puck, in its diameters. It fades towards its ends, as half of a mallet does not.
_STREAK_WIDTH = (0.55, 1.3)
_STREAK_LENGTH = 3.6
_FADED = 0.85
# In radii of the puck: a painted line that is thinner is erased.
_LINE_WIDTH = 0.8
_STILL_LINE_WIDTH = 1.2
_LEAST_BESIDE_PAINT = 0.3


class _Blob(NamedTuple):
    """In the image's own pixels. `length` and `width` are those of an ellipse like it."""

    centre: Floats
    area: float
    length: float
    width: float
    filled: bool
    box: tuple[slice, slice]

    @property
    def is_round(self) -> bool:
        return self.filled and self.length <= _MAX_ELONGATION * self.width


class PuckFinder:
    """Looks for one blob of the puck's colour. A calibration adds its size and place.

    After `find`, `candidates` holds the image's own pixels of all that could be the puck.
    `paint` is the empty table's, by default as the calibration has it.
    """

    def __init__(
        self,
        settings: CameraSettings,
        calibration: Calibration | None,
        table: Table,
        paint: Paint | None = None,
    ) -> None:
        self._settings, self._calibration, self._table = settings, calibration, table
        if paint is None and calibration and calibration.paint:
            paint = Paint.decode(calibration.paint, calibration.image_size)
        self.paint, self.candidates = paint, list[Floats]()
        cv2.setNumThreads(1)

    def find(self, image: Pixels, lens: Lens) -> Point | None:
        """Return the puck's centre in undistorted pixels, or None unless there is just one."""
        colours, usual = Colours(image, self._settings), self._settings.min_saturation
        for saturation in (usual, (1 + usual) / 2, usual / 2)[: 3 if colours.by_colour else 1]:
            mask = colours.mask(saturation)
            if self._calibration:
                self.candidates = self._sized(image, mask, lens, pale=saturation < usual)
            elif saturation >= usual:
                self.candidates = self._unsized(mask)
            if self.candidates:
                break
        if len(self.candidates) != 1:
            return None
        u, v = lens.undistort(self.candidates[0][None])[0].tolist()
        return u, v

    def learn(self, empty_table: Pixels, lens: Lens) -> Paint:
        """Return the paint in a picture without a puck. Once calibrated, lines need no keeping."""
        mask = Colours(empty_table, self._settings).mask()
        return Paint(self._without_lines(mask, lens) if self._calibration else mask)

    def _without_lines(self, mask: Pixels, lens: Lens) -> Pixels:
        radius = self._place(np.array(mask.shape[::-1]) / 2, lens)[1]
        return without_lines(mask, _LINE_WIDTH * radius if radius < min(mask.shape) / 8 else 0)

    def _sized(self, image: Pixels, mask: Pixels, lens: Lens, pale: bool) -> list[Floats]:
        solid = self._without_lines(mask, lens)
        fresh = self.paint.erased_from(solid) if self.paint else solid
        pucks, streaks = list[Floats](), list[Floats]()
        for blob in _blobs(fresh):
            on_table, radius = self._place(blob.centre, lens)
            area = blob.area / (math.pi * radius**2)
            if not on_table or area < _LEAST_BESIDE_PAINT:
                continue
            if _is_streak(blob, radius, image, fresh) and (area > _AREA_RANGE[0]):
                (pucks if blob.is_round and not pale else streaks).append(blob.centre)
            elif pale or area > _AREA_RANGE[1]:
                continue
            elif not np.array_equal(solid[_around(blob, 2)], fresh[_around(blob, 2)]):
                pucks += _over_paint(blob, radius, solid, fresh)
            elif blob.is_round and area > _AREA_RANGE[0]:
                pucks.append(blob.centre)
        return pucks or streaks

    def _unsized(self, mask: Pixels) -> list[Floats]:
        """Erase ever wider lines until something round is left, and then all that it outlasts."""

        def round_blobs(line_width: float) -> list[_Blob]:
            solid = without_lines(mask, line_width)
            fresh = cv2.subtract(solid, self.paint.mask) if self.paint else solid
            return [
                blob
                for blob in _blobs(solid)
                if blob.is_round
                and cv2.countNonZero(fresh[blob.box]) > _LEAST_BESIDE_PAINT * blob.area
            ]

        for line_width in range(3, min(mask.shape) // 16, 2):
            if blobs := round_blobs(line_width):
                widest = max(blob.width for blob in blobs)
                return [blob.centre for blob in round_blobs(_STILL_LINE_WIDTH * widest / 2)]
        return []

    def _place(self, pixel: Floats, lens: Lens) -> tuple[bool, float]:
        """Return whether a pixel is on the table, and the puck's radius there in pixels."""
        assert self._calibration is not None
        table, corners = self._table, lens.undistort(pixel + np.array([[0, 0], [1, 0], [0, 1]]))
        (x, y, _), (x1, y1, _), (x2, y2, _) = map(self._calibration.to_table, corners.tolist())
        area = abs((x1 - x) * (y2 - y) - (x2 - x) * (y1 - y))
        on_table = abs(x) < table.half_length + table.puck_radius and abs(y) < table.half_width
        return on_table, table.puck_radius / math.sqrt(area + 1e-30)


def _blobs(mask: Pixels) -> Iterator[_Blob]:
    outlines, _ = cv2.findContours(mask, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
    # The outline of a hole runs the other way round.
    boxes = [cv2.boundingRect(o) for o in outlines if cv2.contourArea(o, oriented=True) < 0]
    boxes = [box for box in boxes if max(box[2:]) <= min(mask.shape) / 4]
    for left, top, width, height in sorted(boxes, key=lambda b: -b[2] * b[3])[:_MAX_BLOBS]:
        box = np.s_[top : top + height, left : left + width]
        moments = cv2.moments(mask[box], binaryImage=True)
        if (area := moments["m00"]) >= _MIN_PIXELS:
            mean = (moments["nu20"] + moments["nu02"]) / 2
            difference = math.hypot((moments["nu20"] - moments["nu02"]) / 2, moments["nu11"])
            long, short = mean + difference, max(mean - difference, 0)
            centre = np.array([left + moments["m10"] / area, top + moments["m01"] / area])
            filled = math.sqrt(long * short) < 1.3 / (4 * math.pi)
            yield _Blob(
                centre, area, 4 * (area * long) ** 0.5, 4 * (area * short) ** 0.5, filled, box
            )


def _around(blob: _Blob, margin: int) -> tuple[slice, ...]:
    return tuple(slice(max(side.start - margin, 0), side.stop + margin) for side in blob.box)


def _is_streak(blob: _Blob, radius: float, image: Pixels, mask: Pixels) -> bool:
    width, length = blob.width / (2 * radius), blob.length / (2 * radius)
    shaped = _STREAK_WIDTH[0] < width < _STREAK_WIDTH[1] and 1.25 * width < length < _STREAK_LENGTH
    if not (shaped and blob.filled):
        return False
    window = _around(blob, round(radius))
    pixels, inside = np.atleast_3d(image[window]).astype(float), mask[window] > 0
    contrast = np.linalg.norm(pixels[inside] - np.median(pixels[~inside], axis=0), axis=1)
    return bool(contrast.mean() < _FADED * np.percentile(contrast, 95))


def _over_paint(blob: _Blob, radius: float, solid: Pixels, fresh: Pixels) -> list[Floats]:
    """Return the centre of the disc that covers what is new, and nothing of the bare table."""
    window, reach = _around(blob, round(2 * radius)), round(radius)
    disc = (np.hypot(*np.ogrid[-reach : reach + 1, -reach : reach + 1]) <= radius).astype(
        np.float32
    )
    gain = cv2.filter2D((fresh[window] > 0).astype(np.float32), -1, disc)
    bare = cv2.filter2D((solid[window] == 0).astype(np.float32), -1, disc)
    scores = gain - 2 * bare
    best = np.argwhere(scores >= scores.max() - radius / 2)
    if bare[tuple(best[0])] > 0.2 * disc.sum() or gain[tuple(best[0])] < 0.8 * blob.area:
        return []
    return [np.add(best.mean(0), [side.start for side in window])[::-1]]
