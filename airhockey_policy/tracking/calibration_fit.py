"""Fitting a calibration to pucks placed at known points of the table."""

from __future__ import annotations

import math
from dataclasses import replace
from pathlib import Path

import numpy as np

from airhockey_policy.common.arrays import Floats
from airhockey_policy.common.errors import AirHockeyError
from airhockey_policy.common.spreadsheet import Layout, each_row
from airhockey_policy.table.geometry import (
    Point,
    Table,
)
from airhockey_policy.tracking.calibration import UNITS, Calibration


def places(table: Table) -> dict[str, Point]:
    """Left and right as the robot sees them. The rims put the puck at most without a ruler."""
    x, y = table.rim_x, table.rim_y
    return {
        "in the robot's left corner, touching both rims": (-x, y),
        "in the robot's right corner, touching both rims": (-x, -y),
        "in the far corner on the robot's right, touching both rims": (x, -y),
        "in the far corner on the robot's left, touching both rims": (x, y),
        "on the centre line, touching the rim on the robot's left": (0.0, y),
        "on the centre spot": (0.0, 0.0),
    }


SENSOR_COLUMNS = {"mocap": ("sensor_x", "sensor_y", "sensor_z"), "camera": ("sensor_x", "sensor_y")}
TABLE_COLUMNS = ("table_x", "table_y")
# One more than the fit needs, or the residuals could not show a misplaced puck.
_MIN_POINTS = {"mocap": 4, "camera": 5}
_MIN_SPREAD = 0.05
_MAX_TILT_DEGREES = 20
_ROUNDING = 0.001  # m


def read_points(path: Path, tracker: str) -> tuple[Floats, Floats]:
    """Return the sensor's readings and the table points (n, 2) in a CSV file.

    A camera's point that is just somewhere on a rim has NaN for its place along that rim.
    """
    sensor, rows = SENSOR_COLUMNS[tracker], []
    names, open_ended = (*sensor, *TABLE_COLUMNS), TABLE_COLUMNS * (tracker == "camera")
    for line, cells in each_row(path, Layout(names, any_unit=sensor, may_be_empty=open_ended)):
        if not cells.keys() & TABLE_COLUMNS:
            raise AirHockeyError(f"{path}: line {line} has neither {' nor '.join(TABLE_COLUMNS)}")
        rows.append([cells.get(name, math.nan) for name in names])
    values = np.array(rows)
    return values[:, :-2], values[:, -2:]


def points_text(tracker: str, sensor: Floats, table: Floats) -> bytes:
    """Return the file from which `read_points` reads them."""
    rows = (("" if math.isnan(n) else f"{n:.9g}" for n in row) for row in np.c_[sensor, table])
    header = *SENSOR_COLUMNS[tracker], *TABLE_COLUMNS
    return "".join(",".join(cells) + "\n" for cells in (header, *rows)).encode()


def fit(tracker: str, sensor: Floats, table: Floats, size: Table) -> Calibration:
    """Fit sensor readings to table points, or refuse points that cannot fix the fit."""
    known = np.isfinite(table).all(1)
    readings, points = sensor[known], table[known]
    distinct = len(np.unique(points.round(3), axis=0))
    if distinct < _MIN_POINTS[tracker]:
        raise AirHockeyError(
            f"{distinct} distinct points, expected at least {_MIN_POINTS[tracker]}"
        )
    if (np.abs(table) > np.add((size.half_length, size.half_width), _ROUNDING)).any():
        raise AirHockeyError(
            f"a table point is off the table, expected metres within ±{size.half_length} and "
            f"±{size.half_width} of its centre"
        )
    if _spreads(points)[1] < _MIN_SPREAD:
        raise AirHockeyError("the table points lie on one line: spread them over the table")
    spreads = _spreads(readings)
    if spreads[1] <= 0.02 * spreads[0]:
        raise AirHockeyError("the sensor's readings lie on one line or point: is it tracking?")
    matrix = _rigid(readings, points) if tracker == "mocap" else _homography(readings, points)
    return with_residuals(Calibration(tracker, matrix.tolist()), sensor, table)


def with_residuals(calibration: Calibration, sensor: Floats, table: Floats) -> Calibration:
    """Return it with a record of how well it takes the readings to the table points."""
    mapped = np.array([calibration.to_table(reading) for reading in sensor.tolist()])
    wanted = np.c_[table, np.zeros(len(table))]
    residuals = 1000 * np.linalg.norm(np.where(np.isnan(wanted), 0, mapped - wanted), axis=1)
    details = {
        "sensor": sensor.tolist(),
        "table": [[None if math.isnan(n) else n for n in row] for row in table.tolist()],
        "residuals_mm": residuals.round(3).tolist(),
        "rms_mm": round(float(np.sqrt(np.mean(residuals**2))), 3),
    }
    return replace(calibration, fit=details)


def _spreads(points: Floats) -> Floats:
    spreads: Floats = np.linalg.svd(points - points.mean(0), compute_uv=False) / len(points) ** 0.5
    return spreads


def _rigid(sensor: Floats, table: Floats) -> Floats:
    """Kabsch's fit. The unit is whichever of metres and millimetres matches the spread."""
    table = np.c_[table, np.zeros(len(table))]
    ratio = np.linalg.norm(_spreads(table)) / np.linalg.norm(_spreads(sensor))
    scale = min(UNITS.values(), key=lambda unit: abs(np.log(ratio / unit)))
    if not 0.7 < ratio / scale < 1.4:
        raise AirHockeyError(f"one sensor unit is {ratio:.3g} m, expected metres or millimetres")
    u, _, vt = np.linalg.svd((table - table.mean(0)).T @ (sensor - sensor.mean(0)))
    rotation = u @ np.diag([1, 1, np.linalg.det(u @ vt)]) @ vt
    # Points in a plane fit just as well mirrored, with the table upside down.
    if rotation[2, 1:].max() < np.cos(np.radians(_MAX_TILT_DEGREES)):
        raise AirHockeyError(
            f"the table's up comes out as {rotation[2].round(2).tolist()} in the sensor's frame, "
            "expected +z or +y: are left and right swapped? +y is to the robot's left"
        )
    linear = scale * rotation
    return np.column_stack([linear, table.mean(0) - linear @ sensor.mean(0)])


def _homography(pixels: Floats, table: Floats) -> Floats:
    import cv2  # Only the camera extra has it.

    for left_out in range(len(table)):
        if _spreads(np.delete(table, left_out, axis=0))[1] < _MIN_SPREAD / 5:
            raise AirHockeyError("all table points but one lie on a line: spread them out")
    matrix, _ = cv2.findHomography(pixels, table)
    if matrix is None or not np.isfinite(matrix).all():
        raise AirHockeyError("no perspective maps these pixels to these table points")
    depths = np.c_[pixels, np.ones(len(pixels))] @ matrix[2]
    # Rows of an image run downwards, so a view from above reverses the sense of rotation.
    if (np.linalg.det(matrix) * depths >= 0).any():
        raise AirHockeyError(
            "the points are mirrored or out of order for a camera above the table: "
            "are left and right swapped? +y is to the robot's left"
        )
    return np.asarray(matrix, float)
