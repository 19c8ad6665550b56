"""Finding a puck that was put in a few places, before anything says where the table is."""

from __future__ import annotations

from collections.abc import Sequence

import cv2
import numpy as np

from airhockey_policy.common.errors import AirHockeyError
from airhockey_policy.table.geometry import Point
from airhockey_policy.tracking.camera.blobs import Blob, blobs_in
from airhockey_policy.tracking.camera.images import Pixels
from airhockey_policy.tracking.camera.learning import looks_to_try, median, worth
from airhockey_policy.tracking.camera.settings import CameraSettings, Look
from airhockey_policy.tracking.camera.strength import Strength, above

_LEAST_AREA = 12  # pixels
_MOST_ELONGATION = 1.7
_MOST_RAGGEDNESS = 0.1
# Of the table's brightness: a pixel that differs by more from the empty table has changed.
_CHANGE = 0.15
# The rest of a puck may lie on paint of its colour.
_LEAST_CHANGED = 0.3
# Of the picture's shorter side.
_LARGEST_RADIUS = 1 / 20
# In the radii of what is round: lines that are wider still are erased to find its centre.
_STILL_LINE_WIDTH = 1.2


class PlacedPuck:
    """`empty` is what most of the images agree on. The puck is the round thing that differs."""

    def __init__(self, images: Sequence[Pixels], settings: CameraSettings) -> None:
        if len({image.shape for image in images}) > 1:
            raise AirHockeyError("the camera's resolution changed meanwhile: begin again")
        self.empty = median(images)
        self._brightness = float(np.median(np.atleast_3d(self.empty).max(2)))
        self._look = max(
            looks_to_try(settings, self.empty.ndim == 3),
            key=lambda look: worth(look) * sum(len(self._find(i, look)) == 1 for i in images),
        )

    def locate(self, image: Pixels) -> Point:
        """Return its pixel."""
        blobs = self._find(image, self._look) if image.shape == self.empty.shape else []
        if len(blobs) != 1:
            raise AirHockeyError("The camera does not see exactly one puck")
        u, v = blobs[0].centre.tolist()
        return u, v

    def _find(self, image: Pixels, look: Look) -> list[Blob]:
        """Erase ever wider lines until something round is left, and then all that it outlasts."""
        largest = _LARGEST_RADIUS * min(image.shape[:2])
        strength, gain = (
            Strength(look, image.ndim == 3, largest),
            self.empty.mean() / (image.mean() + 1e-3),
        )
        difference = cv2.absdiff(cv2.convertScaleAbs(image, alpha=gain), self.empty)
        changed = above(np.max(cv2.split(difference), axis=0), _CHANGE * self._brightness)
        values = strength.of(image, self._brightness)
        if np.count_nonzero(above(values, strength.edge) & changed) < _LEAST_AREA:
            return []

        def round_blobs(line_width: float) -> list[Blob]:
            mask = above(strength.solid(values, line_width), strength.edge)
            return [
                blob
                for blob in blobs_in(mask, _LEAST_AREA)
                if blob.length <= min(_MOST_ELONGATION * blob.width, 4 * largest)
                and blob.raggedness < _MOST_RAGGEDNESS
                and np.count_nonzero(changed[blob.window] & blob.mask) > _LEAST_CHANGED * blob.area
            ]

        line_width = 2.0
        while line_width < largest:
            if blobs := round_blobs(line_width):
                return round_blobs(_STILL_LINE_WIDTH * max(blob.width for blob in blobs) / 2)
            line_width *= 2
        return []
