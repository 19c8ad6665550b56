"""How a lens bends rays: as a CameraInfo says, or as a calibration has fitted it."""

from __future__ import annotations

from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np

from airhockey_policy.common.arrays import Floats
from airhockey_policy.common.errors import AirHockeyError, unknown

Numbers = tuple[float, ...]
# Fitzgibbon's model, with one coefficient. It suits fisheyes too, and has an exact inverse.
DIVISION = "division"
_FISHEYE = "equidistant"
# Drivers pad their coefficients with zeros or cut them short. OpenCV takes these many.
_SIZES = {"plumb_bob": 14, "rational_polynomial": 14, _FISHEYE: 4, DIVISION: 1}
_IDENTITY = (1.0, 0.0, 0.0, 0.0, 1.0, 0.0, 0.0, 0.0, 1.0)
_LENGTHS = {"matrix": 9, "projection": 9, "binning": 2, "offset": 2, "size": 2}
# OpenCV's five steps leave a wide lens's corners several pixels off.
_UNDISTORTING_STEPS = 50
# Where a formula turns back is looked for at so many angles from the axis.
_ANGLES = 60
_WIDEST_ANGLE = 1.5  # rad


def transformed(matrix: Floats, points: Floats) -> Floats:
    """Apply a 3x3 homography to (n, 2) points."""
    mapped = points @ matrix[:, :2].T + matrix[:, 2]
    result: Floats = mapped[:, :2] / mapped[:, 2:]
    return result


@dataclass(frozen=True)
class Lens:
    """Maps between an image's pixels and rays, which are (x / z, y / z) in the camera's frame.

    `matrix` is a CameraInfo's K and `projection` its P times R, row by row, both for the whole
    sensor. `size` is the images' width and height, or zeros if that is not stated.
    """

    model: str = ""
    coefficients: Numbers = ()
    matrix: Numbers = _IDENTITY
    projection: Numbers = _IDENTITY
    binning: Numbers = (1, 1)
    offset: Numbers = (0, 0)
    size: Numbers = (0, 0)

    def __post_init__(self) -> None:
        numbers = [*self.coefficients, *(n for name in _LENGTHS for n in getattr(self, name))]
        shaped = all(len(getattr(self, name)) == length for name, length in _LENGTHS.items())
        if not (shaped and np.isfinite(numbers).all() and min(self.binning) >= 1):
            raise AirHockeyError("the lens has numbers that are missing or not finite")
        if not (np.linalg.det(self.k) and np.linalg.det(self.p)):
            raise AirHockeyError("the lens has a singular matrix: calibrate the camera again")

    @staticmethod
    def of(info: Any) -> Lens:
        """Read a CameraInfo. One from a ROS 1 bag has its matrices in capitals."""
        k, d, r, p = (tuple(getattr(info, n, getattr(info, n.upper(), ()))) for n in "kdrp")
        binning = max(info.binning_x, 1), max(info.binning_y, 1)
        sides = (getattr(info.roi, s, 0) or getattr(info, s, 0) for s in ("width", "height"))
        size = tuple(side // bins for side, bins in zip(sides, binning, strict=True))
        offset = info.roi.x_offset, info.roi.y_offset
        return _described(info.distortion_model, k, d, r, p, binning, offset, size)

    @property
    def is_calibrated(self) -> bool:
        return self.matrix != _IDENTITY

    @property
    def k(self) -> Floats:
        return np.reshape(self.matrix, (3, 3))

    @property
    def p(self) -> Floats:
        return np.reshape(self.projection, (3, 3))

    def fits(self, size: tuple[int, int]) -> bool:
        return not all(self.size) or self.size == size

    def on_sensor(self, pixels: Floats) -> Floats:
        """Undo binning and the region of interest."""
        return (pixels + 0.5) * self.binning - 0.5 + self.offset

    def in_image(self, pixels: Floats) -> Floats:
        return (pixels - self.offset + 0.5) / self.binning - 0.5

    def undistort(self, pixels: Floats) -> Floats:
        """Return raw pixels as an ideal camera with the same matrix would have them."""
        return transformed(self.k, self.rays(pixels))

    def rays(self, pixels: Floats) -> Floats:
        """Return the rays of (n, 2) raw pixels."""
        import cv2  # A calibration is read without it.

        bent = transformed(np.linalg.inv(self.k), self.on_sensor(pixels))
        if not (self.model or self.coefficients):
            return bent
        d = self._padded()
        if self.model == DIVISION:
            rays = bent / (1 + d[0] * np.square(bent).sum(1, keepdims=True))
        elif self.model == _FISHEYE:
            rays = cv2.fisheye.undistortPoints(bent[:, None], np.eye(3), d)
        else:
            steps, eye = (cv2.TERM_CRITERIA_COUNT, _UNDISTORTING_STEPS, 0.0), np.eye(3)
            rays = cv2.undistortPointsIter(bent[:, None], eye, d, eye, eye, steps)
        return np.reshape(rays, (-1, 2))

    def pixels(self, rays: Floats) -> Floats:
        """The inverse of `rays`. It is NaN so far out that the lens's formula turns back."""
        if self.model or self.coefficients:
            radii = np.linalg.norm(rays, axis=1)
            steps = np.tan(np.linspace(0, _WIDEST_ANGLE, _ANGLES))
            turned = np.diff(self._bent(np.c_[steps, 0 * steps])[:, 0]) <= 0
            rays = self._bent(rays)
            rays[radii > steps[:-1][turned].min(initial=np.inf)] = np.nan
        return self.in_image(transformed(self.k, rays))

    def _bent(self, rays: Floats) -> Floats:
        import cv2

        d = self._padded()
        if self.model == DIVISION:
            room = 1 - 4 * d[0] * np.square(rays).sum(1, keepdims=True)
            bent = 2 * rays / (1 + np.sqrt(np.maximum(room, 0)))
        elif self.model == _FISHEYE:
            bent = cv2.fisheye.distortPoints(rays[:, None], np.eye(3), d)
        else:
            still = np.zeros(3)
            bent = cv2.projectPoints(np.c_[rays, np.ones(len(rays))], still, still, np.eye(3), d)[0]
        return np.reshape(bent, (-1, 2))

    def _padded(self) -> Floats:
        if self.model not in _SIZES:
            raise unknown("distortion model", self.model, _SIZES)
        if len(self.coefficients) > (size := _SIZES[self.model]):
            raise AirHockeyError(
                f"{self.model} has {len(self.coefficients)} coefficients that count, expected at "
                f"most {size}"
            )
        return np.pad(np.array(self.coefficients, float), (0, size - len(self.coefficients)))


@lru_cache(maxsize=1)  # The same CameraInfo comes with every image.
def _described(
    model: str, k: Numbers, d: Numbers, r: Numbers, p: Numbers, *window: Numbers
) -> Lens:
    if not k[0]:  # It marks an uncalibrated camera.
        return Lens("", (), _IDENTITY, _IDENTITY, *window)
    projection = np.reshape(p, (3, 4))[:, :3] if any(p) else np.reshape(k, (3, 3))
    projection = projection @ np.reshape(r, (3, 3)) if any(r) else projection
    numbers = (tuple(map(float, values)) for values in (np.trim_zeros(d, "b"), k, projection.flat))
    return Lens(model if any(d) or model == _FISHEYE else "", *numbers, *window)
