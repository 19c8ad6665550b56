"""A camera's stream of images: the puck in each, what is wrong with them, and a picture of it."""

from __future__ import annotations

from collections import deque
from typing import Any

import cv2
import numpy as np

from airhockey_policy.common.errors import AirHockeyError
from airhockey_policy.table.geometry import Point, Table
from airhockey_policy.topics import stamp_of
from airhockey_policy.tracking.arrivals import FrameLoss
from airhockey_policy.tracking.calibration import Calibration
from airhockey_policy.tracking.camera.colours import Colours
from airhockey_policy.tracking.camera.detector import PuckFinder
from airhockey_policy.tracking.camera.images import Lens, Pixels, decode
from airhockey_policy.tracking.camera.settings import CameraSettings

_MOST_LOST = 0.05
_BLUE = (255, 120, 0)
_GREEN = (0, 200, 0)
_ORANGE = (0, 140, 255)
_YELLOW = (0, 255, 255)


class CameraFeed:
    """Set `info` to the latest CameraInfo. `image` is the latest that could be used."""

    def __init__(
        self, settings: CameraSettings, calibration: Calibration | None, table: Table
    ) -> None:
        self.info: Any = None
        self.image: Pixels | None = None
        self.loss = FrameLoss()
        self._settings, self._calibration = settings, calibration
        self._finder = PuckFinder(settings, calibration, table)
        self._counts: deque[int] = deque([0], maxlen=30)

    @property
    def lens(self) -> Lens:
        return Lens(self.info, self._settings.rectified)

    @property
    def warning(self) -> str:
        if self._calibration and 2 * sum(count > 1 for count in self._counts) > len(self._counts):
            return (
                f"{max(self._counts)} blobs fit the puck, so none is followed: clear the table, or "
                "let `airhockey calibrate` see its paint"
            )
        if (share := self.loss.share) > _MOST_LOST:
            return f"{share:.0%} of the frames are lost: send them reliably, compressed or smaller"
        return ""

    def read(self, message: Any) -> Point | None:
        self.loss.add(stamp_of(message))
        image, lens = decode(message), self.lens
        size = image.shape[1::-1]
        calibrated = self._calibration and self._calibration.image_size
        for source, expected in (("its CameraInfo", lens.size), ("the calibration", calibrated)):
            if expected and all(expected) and size != expected:
                raise AirHockeyError(
                    f"the image is {size[0]}x{size[1]}, but {source} is for {expected[0]}x"
                    f"{expected[1]}: restore that resolution, or calibrate for this one"
                )
        self.image, position = image, self._finder.find(image, lens)
        self._counts.append(len(self._finder.candidates))
        return position

    def picture(self) -> bytes | None:
        return None if self.image is None else picture(self.image, self._finder, self._settings)


def picture(image: Pixels, finder: PuckFinder, settings: CameraSettings) -> bytes:
    """Return a PNG of what `finder` has just seen in `image`, with a legend."""
    canvas = cv2.cvtColor(image, cv2.COLOR_GRAY2BGR) if image.ndim == 2 else image.copy()
    canvas[Colours(image, settings).mask() > 0] = _YELLOW
    if finder.paint:
        canvas[finder.paint.mask > 0] = _BLUE
    colour = _GREEN if len(finder.candidates) == 1 else _ORANGE
    for centre in finder.candidates:
        cv2.drawMarker(canvas, centre.round().astype(int).tolist(), colour, thickness=2)
    legend = np.zeros((22, canvas.shape[1], 3), np.uint8)
    words = {"puck": _GREEN, "in doubt": _ORANGE, "its colour": _YELLOW, "known paint": _BLUE}
    for number, (word, colour) in enumerate(words.items()):
        cv2.putText(legend, word, (6 + 90 * number, 15), cv2.FONT_HERSHEY_SIMPLEX, 0.45, colour)
    return cv2.imencode(".png", np.vstack([canvas, legend]))[1].tobytes()
