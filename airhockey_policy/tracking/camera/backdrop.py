"""The table without the puck: its light, its paint, and where it lies bare."""

from __future__ import annotations

import base64

import cv2
import numpy as np

from airhockey_policy.common.arrays import Floats
from airhockey_policy.common.errors import AirHockeyError
from airhockey_policy.tracking.camera.blobs import Window
from airhockey_policy.tracking.camera.images import Pixels, decode_file
from airhockey_policy.tracking.camera.plan import Plan

# A spot of which less is in view is under the arm, or was a mallet that has moved since.
_PRESENT = 0.55
# The puck shows on paint of its colour if it is so much stronger.
_STRONGER = 1.4
# Bare table, as ratios to its usual colour: in a shadow, under glare, and between its channels.
_DEEPEST_SHADOW = 0.55
_BRIGHTEST_GLARE = 1.9
_MOST_TINT = 1.25
_NOISE = 0.12  # of the table's brightness
_SAMPLES = 400
_JPEG_QUALITY = 92


class Backdrop:
    """`empty` is the plan of the empty table, if that is known."""

    def __init__(self, plan: Plan, empty: Pixels | None = None) -> None:
        self.empty, self._surface = empty, plan.surface
        rows, columns = np.nonzero(plan.surface)
        chosen = np.random.default_rng(0).integers(len(rows), size=_SAMPLES)
        self._samples = rows[chosen], columns[chosen]
        self._usual = None if empty is None else self.colour(empty)

    def colour(self, picture: Pixels) -> Floats:
        """Return the table's colour in a plan, as one value or three."""
        ordered = np.sort(picture[self._samples].reshape(_SAMPLES, -1), axis=0)
        middle: Floats = ordered[_SAMPLES // 2].astype(float)
        return middle

    def relit(self, picture: Pixels, colour: Floats) -> tuple[Pixels, Floats]:
        """Return a plan whose table has `colour`, and that colour, in the empty table's light."""
        if (usual := self._usual) is None:
            return picture, colour
        gain = usual.sum() / max(colour.sum(), 1)
        # A channel in which the table is dark says little about the light's tint.
        steady = usual.max() / 4 + 1
        gains = gain * (usual + steady) / (gain * colour + steady)
        if picture.ndim == 2:
            return cv2.convertScaleAbs(picture, alpha=gains[0]), gains * colour
        return cv2.transform(picture, np.diag(gains)), gains * colour

    def covered(self, picture: Pixels, colour: Floats, window: Window) -> Pixels:
        """Return which cells of a window show something that is on or over the table."""
        noise = np.float32(_NOISE * colour.max() + 1)
        cells, bare = np.atleast_3d(picture[window]) + noise, ~self._surface[window]
        # The arm may have stood in the picture of the empty table, so its plain colour counts too.
        for usual in (
            colour,
            *(() if self.empty is None else (np.atleast_3d(self.empty[window]),)),
        ):
            ratios = np.moveaxis(cells / (usual + noise), 2, 0).copy()
            low, high = ratios.min(0), ratios.max(0)
            bare |= (low > _DEEPEST_SHADOW) & (high < _BRIGHTEST_GLARE) & (high < _MOST_TINT * low)
        return ~bare


class Paint:
    """The patches of an empty table that have the puck's look, at more than `level`."""

    def __init__(self, strength: Pixels, level: float) -> None:
        self.mask, self._level = 255 * (strength > level).astype(np.uint8), level
        edge = np.ones((3, 3), np.uint8)
        count, labels = cv2.connectedComponents(cv2.dilate(self.mask, edge))
        self._cells = np.flatnonzero(labels)
        self._labels = labels.ravel()[self._cells]
        self._inner = self.mask.ravel()[self._cells] > 0
        self._areas = np.bincount(self._labels, self._inner, count)
        self._ceiling = _STRONGER * cv2.dilate(strength, edge).ravel()[self._cells]

    def erased_from(self, strength: Pixels) -> Pixels:
        if not len(self._cells):
            return strength
        fresh, values = strength.copy(), strength.ravel()[self._cells]
        showing = np.bincount(self._labels, self._inner & (values > self._level), len(self._areas))
        present = showing >= _PRESENT * self._areas
        fresh.ravel()[self._cells[present[self._labels] & (values <= self._ceiling)]] = 0
        return fresh


def encode_plan(picture: Pixels) -> str:
    """As a JPEG in base 64. `replay` passes a calibration as one argument, so it must be small."""
    return _text(cv2.imencode(".jpg", picture, [cv2.IMWRITE_JPEG_QUALITY, _JPEG_QUALITY])[1])


def encode_mask(mask: Pixels) -> str:
    return _text(cv2.imencode(".png", mask, [cv2.IMWRITE_PNG_BILEVEL, 1])[1])


def decode_picture(text: str) -> Pixels:
    try:
        return decode_file(base64.b64decode(text))
    except (ValueError, AirHockeyError):
        raise AirHockeyError(
            "the calibration's picture of the empty table is damaged: calibrate again"
        ) from None


def _text(content: Pixels) -> str:
    return base64.b64encode(content.tobytes()).decode()
