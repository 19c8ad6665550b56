"""What a camera's calibration learns from pictures: the empty table, and the puck on it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

from airhockey_policy.common.errors import AirHockeyError
from airhockey_policy.common.files import MEGABYTE, read_bytes
from airhockey_policy.table.geometry import Point, Table
from airhockey_policy.tracking.calibration import Calibration
from airhockey_policy.tracking.camera.detector import PuckFinder
from airhockey_policy.tracking.camera.feed import picture
from airhockey_policy.tracking.camera.images import Lens, Pixels, decode_file
from airhockey_policy.tracking.camera.settings import CameraSettings

_MAX_BYTES = 60 * MEGABYTE


class CameraSurvey:
    def __init__(self, settings: CameraSettings, table: Table) -> None:
        self._settings, self._table, self._lens = settings, table, Lens.ideal()
        self._finder = PuckFinder(settings, None, table)
        self._empty: Pixels | None = None
        self._latest: Pixels | None = None

    def read_empty_table(self, path: Path) -> None:
        content = read_bytes(path, _MAX_BYTES)
        try:
            self._empty = self._latest = decode_file(content)
        except AirHockeyError as error:
            raise AirHockeyError(f"{path}: {error}") from None

    def learn(self, images: Sequence[Pixels], lens: Lens) -> bytes:
        """Take what most of the images agree on as the empty table, and return that as a PNG."""
        if len({image.shape for image in images}) > 1:
            raise AirHockeyError("the camera's resolution changed meanwhile: begin again")
        self._empty, self._lens = np.median(images, axis=0).astype(np.uint8), lens
        self._finder.paint = self._finder.learn(self._empty, lens)
        return cv2.imencode(".png", self._empty)[1].tobytes()

    def locate(self, image: Pixels) -> Point:
        self._latest = image
        fits = self._empty is not None and image.shape == self._empty.shape
        if fits and (position := self._finder.find(image, self._lens)):
            return position
        raise AirHockeyError("The camera does not see exactly one puck")

    def completed(self, calibration: Calibration) -> Calibration:
        """Return it with the empty table, if that was seen."""
        if self._empty is None or self._latest is None:
            return calibration
        self._finder = finder = PuckFinder(self._settings, calibration, self._table)
        finder.paint, (height, width) = finder.learn(self._empty, self._lens), self._empty.shape[:2]
        finder.find(self._latest, self._lens)
        return replace(calibration, image_size=(width, height), paint=finder.paint.encode())

    def picture(self) -> bytes:
        assert self._latest is not None
        return picture(self._latest, self._finder, self._settings)
