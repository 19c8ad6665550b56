"""Finding the puck in an overhead image."""

from __future__ import annotations

import math

import cv2
import numpy as np

from airhockey_policy.table.geometry import (
    CHALLENGE_TABLE,
    Point,
    Table,
)
from airhockey_policy.tracking.calibration import Calibration
from airhockey_policy.tracking.camera_settings import CameraSettings
from airhockey_policy.tracking.images import Lens, Pixels

_MIN_PIXELS = 12
_MAX_BLOBS = 30
# Relative to the puck's. Less is a puck partly covered, whose centre would be wrong; the mallet
# has 2.3.
_AREA_RANGE = (0.7, 1.6)
_MAX_ELONGATION = 1.7


class PuckFinder:
    """Looks for one round blob of the puck's colour. A calibration adds its size and place."""

    def __init__(
        self,
        settings: CameraSettings,
        calibration: Calibration | None,
        table: Table = CHALLENGE_TABLE,
    ) -> None:
        self._settings, self._calibration, self._table = settings, calibration, table
        cv2.setNumThreads(1)

    def find(self, image: Pixels, lens: Lens) -> Point | None:
        """Return the puck's centre in undistorted pixels, or None."""
        mask = self._mask(image)
        outlines, _ = cv2.findContours(mask, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
        boxes = [cv2.boundingRect(outline) for outline in outlines if len(outline) > 3]
        boxes = [box for box in boxes if max(box[2:]) <= min(mask.shape) / 4]
        candidates = []
        for left, top, width, height in sorted(boxes, key=lambda b: -b[2] * b[3])[:_MAX_BLOBS]:
            blob = cv2.moments(mask[top : top + height, left : left + width], binaryImage=True)
            if blob["m00"] < _MIN_PIXELS or not _is_round(blob):
                continue
            centre = np.array([left + blob["m10"] / blob["m00"], top + blob["m01"] / blob["m00"]])
            corners = lens.undistort(centre + np.array([[0, 0], [1, 0], [0, 1]])).tolist()
            misfit = self._misfit(corners, blob["m00"])
            if misfit is not None:
                candidates.append((misfit, corners[0]))
        # Before calibration nothing tells two blobs apart, and a guess would spoil the fit.
        if not candidates or (self._calibration is None and len(candidates) > 1):
            return None
        u, v = min(candidates)[1]
        return u, v

    def _mask(self, image: Pixels) -> Pixels:
        settings = self._settings
        if image.ndim == 2 or settings.puck_look != "colour":
            grey = image if image.ndim == 2 else cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)
            side = cv2.THRESH_BINARY if settings.puck_look == "bright" else cv2.THRESH_BINARY_INV
            return cv2.threshold(grey, settings.grey_threshold, 255, side)[1]
        hsv = cv2.cvtColor(image, cv2.COLOR_BGR2HSV)
        # OpenCV counts hue in units of two degrees, and red wraps around its end.
        low = (settings.puck_hue - settings.hue_tolerance) % 360 / 2
        high = (settings.puck_hue + settings.hue_tolerance) % 360 / 2
        floor = (255 * settings.min_saturation, 40.0)
        masks = [
            cv2.inRange(hsv, np.array([start, *floor]), np.array([end, 255.0, 255.0]))
            for start, end in ([(low, high)] if low <= high else [(0, high), (low, 180)])
        ]
        return masks[0] if len(masks) == 1 else cv2.bitwise_or(*masks)

    def _misfit(self, corners: list[list[float]], pixels: float) -> float | None:
        """How far a blob's area on the table is from the puck's; None if it cannot be the puck."""
        if self._calibration is None:
            return 0.0
        table = self._table
        (x, y, _), (x1, y1, _), (x2, y2, _) = map(self._calibration.to_table, corners)
        area = (
            pixels
            * abs((x1 - x) * (y2 - y) - (x2 - x) * (y1 - y))
            / (math.pi * table.puck_radius**2)
        )
        on_table = abs(x) < table.half_length + table.puck_radius and abs(y) < table.half_width
        return abs(area - 1) if on_table and _AREA_RANGE[0] < area < _AREA_RANGE[1] else None


def _is_round(blob: dict[str, float]) -> bool:
    """Whether the second moments are those of a filled, nearly circular ellipse."""
    mean = (blob["nu20"] + blob["nu02"]) / 2
    difference = math.hypot((blob["nu20"] - blob["nu02"]) / 2, blob["nu11"])
    filled = mean < 1.3 / (4 * math.pi)
    return filled and mean + difference <= _MAX_ELONGATION**2 * (mean - difference)
