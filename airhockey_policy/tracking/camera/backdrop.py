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
_DEEPEST_SHADOW = 0.65
_BRIGHTEST_GLARE = 1.9
_MOST_TINT = 1.25
# By so much the light on a part of the table may differ from that on the rest.
_UNEVEN = 1.5
_NOISE = 0.12  # of the table's brightness
# Saturations of a table: up to the first it is white in a tinted light, from the second painted.
_TINTED = 0.35
_COLOURED = 0.55
_SAMPLES = 400
_JPEG_QUALITY = 92


class Backdrop:
    """`empty` is the plan of the empty table, if that is known."""

    def __init__(self, plan: Plan, empty: Pixels | None = None) -> None:
        self._cells = plan.surface.size
        self._samples = np.random.default_rng(0).choice(np.flatnonzero(plan.surface), _SAMPLES)
        self._usual: Floats | None = None
        self.empty = empty
        if empty is not None:
            self.empty, self._usual = self.relit(empty, self.colour(empty))

    def colour(self, picture: Pixels) -> Floats:
        """Return the table's colour in a plan, as one value or three."""
        samples = picture.reshape(self._cells, -1).take(self._samples, axis=0)
        middle: Floats = np.sort(samples, axis=0, kind="stable")[_SAMPLES // 2].astype(float)
        return middle

    def relit(self, picture: Pixels, colour: Floats) -> tuple[Pixels, Floats]:
        """Return a plan whose table has `colour`, and that colour, in the empty table's light.

        That light is white: a table that is only tinted is taken to be white itself.
        """
        if (usual := self._usual) is None:
            tint = 1 - colour.min() / max(colour.max(), 1)
            whitening = np.interp(tint, (_TINTED, _COLOURED), (1, 0))
            gains = ((colour.max() + 1) / (colour + 1)) ** whitening
        else:
            gain = usual.sum() / max(colour.sum(), 1)
            # A channel in which the table is dark says little about the light's tint.
            steady = usual.max() - usual + 1
            gains = gain * (usual + steady) / (gain * colour + steady)
        if picture.ndim == 2:
            return cv2.convertScaleAbs(picture, alpha=gains[0]), gains * colour
        # OpenCV takes three times as long over a matrix that is exactly diagonal.
        return cv2.transform(picture, np.diag(gains) + 1e-5), gains * colour

    def changed(self, picture: Pixels, colour: Floats, window: Window) -> Pixels | None:
        """Mask the cells of a window that are not as on the empty table, if that is known."""
        if self.empty is None:
            return None
        return _unlike(picture[window], np.atleast_3d(self.empty[window]), colour)


def marked(cells: Pixels, colour: Floats) -> Pixels:
    """Mask the cells that are not of the table's plain colour."""
    return _unlike(cells, colour, colour)


def _unlike(cells: Pixels, usual: Pixels, colour: Floats) -> Pixels:
    noise = np.float32(_NOISE * colour.max() + 1)
    ratios = ((np.atleast_3d(cells) + noise) / (usual + noise)).transpose(2, 0, 1).copy()
    low, high = ratios.min(0), ratios.max(0)
    light = min(max(np.sort(low, None)[low.size // 2], 1 / _UNEVEN), _UNEVEN)
    unlike: Pixels = (low < _DEEPEST_SHADOW * light) | (high > _BRIGHTEST_GLARE * light)
    unlike |= high > _MOST_TINT * low
    return unlike


class Paint:
    """The patches of an empty table that have the puck's look, at more than `level`."""

    def __init__(self, strength: Pixels, level: float) -> None:
        self.mask, self._level = 255 * (strength > level).astype(np.uint8), level
        edge = np.ones((3, 3), np.uint8)
        count, labels = cv2.connectedComponents(cv2.dilate(self.mask, edge))
        self._cells = np.flatnonzero(labels)
        self._labels: Pixels = labels.ravel()[self._cells]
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
