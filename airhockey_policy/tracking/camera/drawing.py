"""The table's outline and the puck, drawn over a camera's picture."""

from __future__ import annotations

from collections.abc import Sequence

import cv2
import numpy as np

from airhockey_policy.common.arrays import Floats
from airhockey_policy.table.geometry import Point
from airhockey_policy.tracking.camera.images import Pixels, in_colour, size_of
from airhockey_policy.tracking.camera.view import CameraView

Colour = tuple[int, int, int]
BLUE = (255, 120, 0)
GREEN = (0, 200, 0)
MAGENTA = (220, 0, 220)
ORANGE = (0, 140, 255)
YELLOW = (0, 255, 255)
_STEPS = 24
# In radii of the puck, so that the ring leaves the puck itself in sight.
_RING = 1.5
_FRACTION_BITS = 4
_FAR_OUTSIDE = 1e5  # pixels
_LEGEND_HEIGHT = 22  # pixels
_JPEG_QUALITY = 85


def outline(view: CameraView) -> list[Floats]:
    """Return the rims, the centre line and the robot's goal as lines of pixels."""
    table = view.table
    x, y, post = table.half_length, table.half_width, table.goal_half_width
    rims = [(-x, y), (x, y), (x, -y), (-x, -y), (-x, y)]
    goal = [(-x, post), (-x + post / 2, post), (-x + post / 2, -post), (-x, -post)]
    return [
        line(view, np.linspace(corners[:-1], corners[1:], _STEPS, axis=1).reshape(-1, 2))
        for corners in (np.array(rims), np.array([(0, y), (0, -y)]), np.array(goal))
    ]


def ring(view: CameraView, point: Point) -> Floats:
    angles = np.linspace(0, 2 * np.pi, _STEPS)
    circle = np.c_[np.cos(angles), np.sin(angles)]
    return line(view, point + _RING * view.table.puck_radius * circle)


def line(view: CameraView, points: Floats) -> Floats:
    """Return the pixels of those points of the table that have one."""
    pixels = view.pixels(points)
    drawable: Floats = pixels[(np.abs(pixels) < _FAR_OUTSIDE).all(1)]
    return drawable


class Sketch:
    """A copy of one of a view's images, perhaps shrunk, with the table's outline on it."""

    def __init__(self, image: Pixels, view: CameraView) -> None:
        self.pixels, self._view = in_colour(image), view
        self._scale = np.divide(size_of(image), view.size)
        self._thickness = max(round(max(size_of(image)) / 800), 1)
        self.draw(outline(view), MAGENTA)

    def draw(self, lines: Sequence[Floats], colour: Colour, bold: bool = False) -> None:
        scaled = ((pixels + 0.5) * self._scale - 0.5 for pixels in lines if len(pixels))
        fixed = [(pixels * 2**_FRACTION_BITS).astype(np.int32) for pixels in scaled]
        thickness = self._thickness + bold
        cv2.polylines(self.pixels, fixed, False, colour, thickness, cv2.LINE_AA, _FRACTION_BITS)

    def mark(self, point: Point, colour: Colour = GREEN) -> None:
        self.draw([ring(self._view, point)], colour, bold=True)


def with_legend(picture: Pixels, words: dict[str, Colour]) -> Pixels:
    """Return a BGR picture with a line of words under it."""
    legend, left = np.zeros((_LEGEND_HEIGHT, picture.shape[1], 3), np.uint8), 6
    font = cv2.FONT_HERSHEY_SIMPLEX, 0.4
    for word, colour in words.items():
        cv2.putText(legend, word, (left, 15), *font, colour, 1, cv2.LINE_AA)
        left += cv2.getTextSize(word, *font, 1)[0][0] + 14
    return np.vstack([picture, legend])


def png(picture: Pixels) -> bytes:
    return cv2.imencode(".png", picture)[1].tobytes()


def jpeg(picture: Pixels) -> bytes:
    return cv2.imencode(".jpg", picture, [cv2.IMWRITE_JPEG_QUALITY, _JPEG_QUALITY])[1].tobytes()
