"""Where each point of the table is in a camera's images."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from airhockey_policy.common.arrays import Floats
from airhockey_policy.common.errors import AirHockeyError
from airhockey_policy.table.geometry import Point, Table
from airhockey_policy.tracking.calibration import Calibration
from airhockey_policy.tracking.camera.lens import DIVISION, Lens, transformed
from airhockey_policy.tracking.camera.settings import RAW, RECTIFIED, UNKNOWN, CameraSettings

# Two readings of a calibration that differ by less are both right.
_HARMLESS_DOUBT = 0.005  # m


def made_in(calibration: Calibration, settings: CameraSettings) -> str:
    """Return which pixels it was made in."""
    return settings.calibration_pixels if calibration.pixels == UNKNOWN else calibration.pixels


def needs_camera_info(calibration: Calibration, settings: CameraSettings) -> bool:
    """A calibration is complete for the kind of pixels that it was made in."""
    return made_in(calibration, settings) != (RECTIFIED if settings.rectified else RAW)


class CameraView:
    """For images of `size`. `lens` is their CameraInfo's, if they have one."""

    def __init__(
        self,
        calibration: Calibration,
        settings: CameraSettings,
        table: Table,
        size: tuple[int, int],
        lens: Lens | None = None,
    ) -> None:
        self.size, self.table = size, table
        self._calibration, self._rectified = calibration, settings.rectified
        self._pixels, self._inverse = (
            made_in(calibration, settings),
            np.linalg.inv(calibration.matrix),
        )
        self._converts = needs_camera_info(calibration, settings)
        self._lens, self._own = lens or Lens(), calibration.lens or Lens()
        if self._converts and not self._lens.fits(size):
            raise _another_size(size, "its CameraInfo", self._lens.size)
        if calibration.image_size not in (None, size):
            raise _another_size(size, "the calibration", calibration.image_size or ())
        if self._pixels == UNKNOWN:
            self._refuse_doubt()
        elif lens and lens.fits(size) and self._own.is_calibrated and self._own.model != DIVISION:
            self._own = replace(self._own, offset=lens.offset)  # A region of interest may move.

    def reading(self, point: Point) -> Point:
        """Return what the calibration takes to this point of the table."""
        u, v = transformed(self._inverse, np.array([point]))[0].tolist()
        return u, v

    def pixels(self, points: Floats) -> Floats:
        """Return the image's own pixels of (n, 2) points of the table."""
        flat, lens, own = transformed(self._inverse, points), self._lens, self._own
        if self._pixels == RAW:
            raw = own.pixels(transformed(np.linalg.inv(own.k), flat))
            if not self._converts:
                return raw
            rays = lens.rays(raw)
        elif self._pixels == RECTIFIED:
            if not (own.is_calibrated and lens.is_calibrated and lens.fits(self.size)):
                if not self._converts:
                    return own.in_image(flat)
                flat, own = lens.on_sensor(own.in_image(flat)), lens
            rays = transformed(np.linalg.inv(own.p), flat)
        else:
            rays = transformed(np.linalg.inv(lens.k), flat)
        return lens.in_image(transformed(lens.p, rays)) if self._rectified else lens.pixels(rays)

    def _refuse_doubt(self) -> None:
        x, y = self.table.rim_x, self.table.rim_y
        corners = np.array([(x, y), (x, -y), (-x, y), (-x, -y)])
        homography, lens = np.array(self._calibration.matrix), self._lens
        misread = homography @ lens.k @ np.linalg.inv(lens.p) @ self._inverse
        doubt = np.linalg.norm(transformed(misread, corners) - corners, axis=1).max()
        if doubt > _HARMLESS_DOUBT:
            raise AirHockeyError(
                "the calibration does not say which pixels it was made in, and with this lens that "
                f"moves the puck by {1000 * doubt:.0f} mm: calibrate again, or set "
                "calibration_pixels to rectified if it was made from image_rect, or to undistorted "
                "if it was made live from raw images"
            )


def _another_size(size: tuple[int, int], source: str, other: tuple[float, ...]) -> AirHockeyError:
    return AirHockeyError(
        f"the image is {size[0]}x{size[1]}, but {source} is for {other[0]:g}x{other[1]:g}: restore "
        "that resolution, or calibrate for this one"
    )
