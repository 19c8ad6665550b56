"""Which pixels look like the puck, and which of those are paint on the empty table."""

from __future__ import annotations

import base64

import cv2
import numpy as np

from airhockey_policy.common.errors import AirHockeyError
from airhockey_policy.tracking.camera.images import Pixels, decode_file
from airhockey_policy.tracking.camera.settings import CameraSettings

# A spot of which less is in view is under the arm, or was a mallet that has moved since.
_PRESENT = 0.55
_MAX_SPOTS = 64


class Colours:
    """One image's masks. Skin is paler than a puck, and so is a puck that is blurred."""

    def __init__(self, image: Pixels, settings: CameraSettings) -> None:
        self._settings = settings
        self.by_colour = image.ndim == 3 and settings.puck_look == "colour"
        conversion = cv2.COLOR_BGR2HSV if self.by_colour else cv2.COLOR_BGR2GRAY
        self._pixels = cv2.cvtColor(image, conversion) if image.ndim == 3 else image

    def mask(self, saturation: float | None = None) -> Pixels:
        settings = self._settings
        if not self.by_colour:
            side = cv2.THRESH_BINARY if settings.puck_look == "bright" else cv2.THRESH_BINARY_INV
            return cv2.threshold(self._pixels, settings.grey_threshold, 255, side)[1]
        # OpenCV counts hue in units of two degrees, and red wraps around its end.
        low = (settings.puck_hue - settings.hue_tolerance) % 360 / 2
        high = (settings.puck_hue + settings.hue_tolerance) % 360 / 2
        floor = (255 * (saturation or settings.min_saturation), 40.0)
        masks = [
            cv2.inRange(self._pixels, np.array([start, *floor]), np.array([end, 255.0, 255.0]))
            for start, end in ([(low, high)] if low <= high else [(0, high), (low, 180)])
        ]
        return masks[0] if len(masks) == 1 else cv2.bitwise_or(*masks)


def without_lines(mask: Pixels, width: float) -> Pixels:
    """Fill small holes, such as a highlight on the puck, and erase all that is thinner."""
    side, mask = max(int(width / 2) * 2 + 1, 1), mask.copy()
    outlines, family = cv2.findContours(mask, cv2.RETR_CCOMP, cv2.CHAIN_APPROX_SIMPLE)
    for outline, links in zip(outlines, family[0] if outlines else (), strict=True):
        if links[3] >= 0 and max(cv2.boundingRect(outline)[2:]) <= 2 * side:
            cv2.fillPoly(mask, [outline], (255,))
    return cv2.morphologyEx(mask, cv2.MORPH_OPEN, np.ones((side, side), np.uint8))


class Paint:
    """The patches on an empty table that look like the puck."""

    def __init__(self, mask: Pixels) -> None:
        self.mask, self._spots = mask, list[tuple[tuple[slice, slice], Pixels, Pixels, int]]()
        _, labels, boxes, _ = cv2.connectedComponentsWithStats(mask)
        for label in 1 + np.argsort(-boxes[1:, 4])[:_MAX_SPOTS]:
            left, top, width, height, area = boxes[label].tolist()
            box = np.s_[max(top - 1, 0) : top + height + 1, max(left - 1, 0) : left + width + 1]
            spot = 255 * (labels[box] == label).astype(np.uint8)
            self._spots.append((box, spot, cv2.dilate(spot, np.ones((3, 3), np.uint8)), area))

    def erased_from(self, mask: Pixels) -> Pixels:
        fresh = mask.copy()
        for box, spot, with_edge, area in self._spots:
            if np.count_nonzero(mask[box] & spot) >= _PRESENT * area:
                fresh[box] &= ~with_edge
        return fresh

    def encode(self) -> str:
        """As a PNG in base 64."""
        png = cv2.imencode(".png", self.mask, [cv2.IMWRITE_PNG_BILEVEL, 1])[1]
        return base64.b64encode(png.tobytes()).decode()

    @classmethod
    def decode(cls, text: str, size: tuple[int, int] | None) -> Paint:
        try:
            mask = decode_file(base64.b64decode(text))
        except (ValueError, AirHockeyError):
            mask = np.empty(0)
        if mask.shape[::-1] != size:
            raise AirHockeyError("the calibration's paint is damaged: calibrate again")
        return cls(mask)
