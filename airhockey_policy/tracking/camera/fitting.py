"""Fitting a camera to points of the table, and its lens too if nothing else describes that."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from airhockey_policy.common.arrays import Floats
from airhockey_policy.table.geometry import Table
from airhockey_policy.tracking import calibration_fit
from airhockey_policy.tracking.calibration import Calibration
from airhockey_policy.tracking.camera.lens import DIVISION, Lens, transformed
from airhockey_policy.tracking.camera.settings import RAW, RECTIFIED, UNKNOWN

# Nobody clicks closer than this, so a coarse picture is allowed more than a fine one.
_CLICK_ERROR = 3.0  # pixels
# A fit with less, as rms, has left nothing for a lens to explain.
_STRAIGHT = 0.7  # pixels
# How far a lens's axis usually is from the picture's middle, in halves of its longer side.
_OFF_AXIS = 0.07
_LEAST_FOR_A_LENS = 6


@dataclass(frozen=True)
class CameraPoints:
    """`pixels` (n, 2) show `places` (n, 2) of the table, with NaN for "anywhere along a rim".

    `kind` says which pixels they are. `size` is their image's, and `lens` its CameraInfo's.
    """

    pixels: Floats
    places: Floats
    table: Table
    kind: str = UNKNOWN
    size: tuple[int, int] | None = None
    lens: Lens | None = None

    def fit(self, least_limit_mm: float) -> Calibration:
        """Points that do not say what they are count as raw only if nothing else fits them."""
        if self._has_lens:
            return self._through(self.lens)
        # Pixels without distortion need only the CameraInfo's matrices.
        straight = self._through(None)
        if self.kind == RECTIFIED and self.lens:
            flat = replace(self, pixels=self.lens.on_sensor(self.pixels))._through(None)
            return replace(flat, lens=self.lens)
        if self.kind == RAW or (self.kind == UNKNOWN and self.worst(straight, least_limit_mm)):
            return self._bent(straight) or straight
        return straight

    def worst(self, calibration: Calibration, limit_mm: float, exact: bool = False) -> str:
        """Say which point is further off than the limit, and what may be why, if any is.

        Unless it is `exact`, the limit grows where the pixels are coarse.
        """
        residuals = np.array(calibration.fit["residuals_mm"])
        limits = np.maximum(limit_mm, 0 if exact else _CLICK_ERROR * self._pixel_mm(calibration))
        if residuals[point := np.argmax(residuals / limits)] <= limits[point]:
            return ""
        found = (
            f"point {point + 1} is {residuals[point]:.1f} mm off, expected at most "
            f"{limits[point]:.3g} (--max-residual-mm)"
        )
        if self._has_lens:
            alone = replace(self, lens=None)
            if not alone.worst(own := alone.fit(limit_mm), limit_mm, exact):
                return (
                    f"{found}. Without the CameraInfo the points fit to {own.fit['rms_mm']:.1f} mm "
                    "rms, so it is likely another camera's, as usb_cam's stock one is: calibrate "
                    "the camera, or give --fit-lens"
                )
        return f"{found}: check it and the setup's table, or add points on the rims for a wide lens"

    @property
    def _has_lens(self) -> bool:
        return self.kind == RAW and self.lens is not None and self.lens.is_calibrated

    def _through(self, lens: Lens | None) -> Calibration:
        flat = lens.undistort(self.pixels) if lens else self.pixels
        fitted = calibration_fit.fit("camera", flat, self.places, self.table)
        if np.isnan(self.places).any():
            matrix = self._refined(fitted, flat, bending=False)[0]
            fitted = replace(fitted, matrix=matrix.tolist())
            fitted = calibration_fit.with_residuals(fitted, flat, self.places)
        return replace(fitted, pixels=self.kind, lens=lens, table=self.table, image_size=self.size)

    def _bent(self, straight: Calibration) -> Calibration | None:
        """Return the fit with a lens of its own, if that explains the points best."""
        if len(self.pixels) < _LEAST_FOR_A_LENS or self._rms(straight) < _STRAIGHT:
            return None
        matrix, lens = self._refined(straight, self.pixels, bending=True)
        bent = replace(straight, matrix=matrix.tolist(), pixels=RAW, lens=lens)
        bent = calibration_fit.with_residuals(bent, lens.undistort(self.pixels), self.places)
        # A lens could be bent to suit one misplaced point, and would then hide it.
        for point in range(len(self.pixels)):
            others = replace(
                self,
                pixels=np.delete(self.pixels, point, 0),
                places=np.delete(self.places, point, 0),
            )
            rest = replace(straight, matrix=others._refined(straight, others.pixels)[0].tolist())
            rest = calibration_fit.with_residuals(rest, others.pixels, others.places)
            if others._rms(rest) < max(self._rms(bent), _STRAIGHT):
                return None
        return bent if self._rms(bent) < self._rms(straight) / 2 else None

    def _refined(
        self, start: Calibration, pixels: Floats, bending: bool = False
    ) -> tuple[Floats, Lens]:
        """Return the homography, and the lens in front of it, that miss by the fewest pixels."""
        from scipy.optimize import least_squares  # It is slow to import.

        middle = (np.array(self.size) - 1) / 2 if self.size else pixels.mean(0)
        half = float(max(self.size or np.ptp(pixels, axis=0))) / 2
        scaling = np.array([[half, 0, middle[0]], [0, half, middle[1]], [0, 0, 1]])
        pixel = np.median(self._pixel_mm(start)) / 1000

        def model(values: Floats) -> tuple[Floats, Lens]:
            bend, u, v = values[8:].tolist() if bending else (0.0, 0.0, 0.0)
            matrix = (half, 0.0, middle[0] + half * u, 0.0, half, middle[1] + half * v, 0, 0, 1)
            lens = Lens(DIVISION, (bend,), tuple(map(float, matrix)))
            return np.append(values[:8], 1).reshape(3, 3) @ np.linalg.inv(scaling), lens

        def misses(values: Floats) -> Floats:
            matrix, lens = model(values)
            errors = transformed(matrix, lens.undistort(pixels)) - self.places
            return np.append(errors[np.isfinite(self.places)] / pixel, values[9:] / _OFF_AXIS)

        first = np.array(start.matrix) @ scaling
        values = np.append(first.ravel()[:8] / first[2, 2], np.zeros(3 * bending))
        return model(least_squares(misses, values).x)

    def _pixel_mm(self, calibration: Calibration) -> Floats:
        """Return how much of the table one pixel covers at each point."""
        lens = calibration.lens if calibration.pixels == RAW else None
        here, right, below = (
            transformed(
                np.array(calibration.matrix), (lens or Lens()).undistort(self.pixels + step)
            )
            for step in ((0, 0), (1, 0), (0, 1))
        )
        sizes: Floats = 1000 * np.linalg.norm([right - here, below - here], axis=2).max(0)
        return sizes

    def _rms(self, calibration: Calibration) -> float:
        """In pixels."""
        return float(calibration.fit["rms_mm"] / np.median(self._pixel_mm(calibration)))
