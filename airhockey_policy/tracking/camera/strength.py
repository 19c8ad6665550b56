"""How strongly each pixel has the puck's look, whatever the light."""

from __future__ import annotations

from functools import cache

import cv2
import numpy as np

from airhockey_policy.tracking.camera.images import Pixels
from airhockey_policy.tracking.camera.settings import BRIGHT, COLOUR, Look

# What is darker than this share of the table has little colour to tell, and much noise.
_DIM = 0.5
# A white puck on a black table is about so many times as bright.
_WHITE = 6.0
# In radii of the puck: the table's own grey is looked for this far around, past any mallet.
_SURROUNDINGS = 2.2
_LINE_WIDTH = 0.8
# A highlight or a sticker on the puck is at most this wide.
_HOLE_WIDTH = 1.4


class Strength:
    """0 to 255: saturation within the hue's range, or without colour the contrast to the table.

    `edge` is its value at the puck's edge. `radius` is the puck's, in pixels.
    """

    def __init__(self, look: Look, in_colour: bool, radius: float) -> None:
        self._look, self._radius = look, radius
        self.by_colour = in_colour and look.puck_look == COLOUR
        self.edge = max(255 * (look.min_saturation if self.by_colour else look.min_contrast), 1)
        # OpenCV counts hue in units of two degrees.
        apart = np.abs((2 * np.arange(256) - look.puck_hue + 180) % 360 - 180)
        self._hues = 255 * (apart <= look.hue_tolerance).astype(np.uint8)
        self._around = np.ones((2 * round(_SURROUNDINGS * radius) + 1,) * 2, np.uint8)

    def of(self, picture: Pixels, brightness: float) -> Pixels:
        """`brightness` is that of the table."""
        if self.by_colour:
            hue, saturation, value = cv2.split(cv2.cvtColor(picture, cv2.COLOR_BGR2HSV))
            trust = cv2.convertScaleAbs(value, alpha=255 / max(_DIM * brightness, 1))
            weight = cv2.bitwise_and(cv2.LUT(hue, self._hues), trust)
            return cv2.multiply(saturation, weight, scale=1 / 255)
        grey = cv2.cvtColor(picture, cv2.COLOR_BGR2GRAY) if picture.ndim == 3 else picture
        bright = self._look.puck_look == BRIGHT
        if self._look.grey_threshold:
            side = cv2.THRESH_BINARY if bright else cv2.THRESH_BINARY_INV
            return cv2.threshold(grey, self._look.grey_threshold, 255, side)[1]
        if bright:
            room = max(min(_WHITE * brightness, 255) - brightness, 1)
            excess = cv2.morphologyEx(grey, cv2.MORPH_TOPHAT, self._around)
            return cv2.convertScaleAbs(excess, alpha=255 / room)
        table = cv2.morphologyEx(grey, cv2.MORPH_CLOSE, self._around)
        floor = np.uint8(max(_DIM * brightness, 1))
        return cv2.divide(cv2.subtract(table, grey), np.maximum(table, floor), scale=255)

    def solid(self, strength: Pixels, line_width: float | None = None) -> Pixels:
        """Fill small holes, and erase painted lines. `line_width` is in pixels."""
        width = _LINE_WIDTH * self._radius if line_width is None else line_width
        filled, widest = strength.copy(), width * _HOLE_WIDTH / _LINE_WIDTH + 2
        for outline in cv2.findContours(
            above(strength, self.edge), cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE
        )[0]:
            # The outline of a hole runs the other way round.
            is_hole = cv2.contourArea(outline, oriented=True) > 0
            if is_hole and max(cv2.boundingRect(outline)[2:]) <= widest:
                cv2.fillPoly(filled, [outline], (min(2 * self.edge, 255),))
        return cv2.morphologyEx(filled, cv2.MORPH_OPEN, disc(round(width / 2)))


def above(strength: Pixels, level: float) -> Pixels:
    return cv2.threshold(strength, level, 255, cv2.THRESH_BINARY)[1]


@cache
def disc(radius: float) -> Pixels:
    """Return a square of ones and zeros with a disc that fills it."""
    reach = round(radius)
    distance = np.hypot(*np.ogrid[-reach : reach + 1, -reach : reach + 1])
    inside: Pixels = (distance <= radius + 0.3).astype(np.uint8)
    return inside
