"""The map from a sensor's own coordinates to the table frame, and its file."""

from __future__ import annotations

import json
import math
import operator
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from airhockey_policy.common.errors import AirHockeyError
from airhockey_policy.common.files import MEGABYTE, read_text

FORMAT_VERSION = 2
IDENTITY = "identity"
UNITS = {"m": 1.0, "mm": 0.001}
_KIND = "airhockey_policy calibration"
_SHAPES = {"mocap": (3, 4), "camera": (3, 3)}
_UP_AXES = {"z": np.eye(3), "y": np.array([[1.0, 0, 0], [0, 0, -1], [0, 1, 0]])}


@dataclass(frozen=True)
class Calibration:
    """For `mocap`, a 3x4 matrix on (x, y, z, 1) that includes units and axes.

    For `camera`, a 3x3 homography on undistorted pixels (u, v, 1). If the empty table was seen,
    `image_size` is its width and height, and `paint` what looks like a puck on it, encoded.
    """

    tracker: str
    matrix: list[list[float]]
    fit: dict[str, Any] = field(default_factory=dict)
    image_size: tuple[int, int] | None = None
    paint: str = ""

    def to_table(self, raw: Sequence[float]) -> tuple[float, float, float]:
        point = (*raw, 1.0)
        x, y, z = [sum(map(operator.mul, row, point)) for row in self.matrix]
        if self.tracker == "mocap":
            return x, y, z
        return (x / z, y / z, 0.0) if z else (math.nan, math.nan, 0.0)

    def to_json(self) -> str:
        """It is of format 1 if that can say it, so that every release reads it."""
        version, fields = FORMAT_VERSION, dict(vars(self))
        if not self.image_size:
            version = 1
            del fields["image_size"], fields["paint"]
        return json.dumps({"kind": _KIND, "format_version": version} | fields, indent=2) + "\n"


def sensor_kind(tracker: str) -> str:
    """TF gives positions as motion capture does, so a calibration serves both."""
    return "mocap" if tracker == "tf" else tracker


def load_calibration(
    source: str, tracker: str, up_axis: str = "z", units: str = "m"
) -> Calibration | None:
    """Return the calibration in a file, `identity` with the given axes, or None for ""."""
    if not source:
        return None
    tracker = sensor_kind(tracker)
    if source == IDENTITY:
        if tracker != "mocap":
            raise AirHockeyError(
                "calibration identity cannot turn pixels into metres: expected a file from "
                "`airhockey calibrate --tracker camera`"
            )
        return Calibration(tracker, np.c_[UNITS[units] * _UP_AXES[up_axis], np.zeros(3)].tolist())
    inline = source.startswith("{")  # As `replay` passes the one that a bag holds.
    path = Path("calibration" if inline else source).expanduser()
    try:
        return parse_calibration(source if inline else read_text(path, MEGABYTE), tracker)
    except (ValueError, TypeError, RecursionError) as error:
        raise AirHockeyError(
            f"{path}: {error}; expected {IDENTITY} or a file from `airhockey calibrate`"
        ) from None


def parse_calibration(text: str, tracker: str) -> Calibration:
    """Return the calibration in a file's text, or raise a ValueError."""
    data, tracker = json.loads(text), sensor_kind(tracker)
    if not isinstance(data, dict) or data.get("kind") != _KIND:
        raise ValueError("not a calibration")
    if data.get("format_version") not in (1, FORMAT_VERSION):
        raise ValueError(
            f"format_version is {data.get('format_version')!r} and this release reads "
            f"1 and {FORMAT_VERSION}"
        )
    if data.get("tracker") != tracker:
        raise ValueError(f"made for the tracker {data.get('tracker')!r}, not {tracker}")
    matrix = np.array(data.get("matrix"), float)
    if matrix.shape != _SHAPES[tracker] or not np.isfinite(matrix).all():
        raise ValueError(f"its matrix is not {_SHAPES[tracker]} finite numbers")
    linear = matrix[:, :3]
    if np.linalg.matrix_rank(linear) < 3:
        raise ValueError("its matrix is singular")
    if tracker == "mocap":
        rigid = any(
            np.allclose(linear @ linear.T / s**2, np.eye(3), atol=0.01) for s in UNITS.values()
        )
        if not rigid or np.linalg.det(linear) < 0:
            raise ValueError("its matrix is not a rotation in metres or millimetres")
    fit, size, paint = data.get("fit"), data.get("image_size"), data.get("paint", "")
    if size is not None and ([type(n) for n in size] != [int, int] or not isinstance(paint, str)):
        raise ValueError("its image_size is not two whole numbers, or its paint is not text")
    fit = fit if isinstance(fit, dict) else {}
    return Calibration(tracker, matrix.tolist(), fit, size and tuple(size), paint)
