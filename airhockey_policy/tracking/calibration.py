"""The map from a sensor's own coordinates to the table frame, and its file."""

from __future__ import annotations

import json
import math
import operator
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from airhockey_policy.common.errors import AirHockeyError
from airhockey_policy.common.files import MEGABYTE, read_text
from airhockey_policy.common.settings import updated
from airhockey_policy.table.geometry import Table
from airhockey_policy.tracking.camera.lens import Lens
from airhockey_policy.tracking.camera.settings import PIXELS, UNKNOWN, Look

FORMAT_VERSION = 3
IDENTITY = "identity"
UNITS = {"m": 1.0, "mm": 0.001}
_KIND = "airhockey_policy calibration"
_SHAPES = {"mocap": (3, 4), "camera": (3, 3)}
# The fields that each format has added.
_ADDED = {2: ("image_size", "paint"), 3: ("pixels", "lens", "table", "look", "empty_table")}
_UP_AXES = {"z": np.eye(3), "y": np.array([[1.0, 0, 0], [0, 0, -1], [0, 1, 0]])}


@dataclass(frozen=True)
class Calibration:
    """For `mocap`, a 3x4 matrix on (x, y, z, 1) that includes units and axes.

    For `camera`, a 3x3 homography on pixels (u, v, 1) that are free of distortion. `pixels` says
    which it was made in: raw ones, which `lens` undistorts, or those rectified by the projection
    of `lens`. `table` is the one that it was made for. The rest is there if pictures were seen:
    their `image_size`, the puck's `look`, and either the `empty_table` from above, or as `paint`
    the pixels that look like a puck on it. Both are encoded.
    """

    tracker: str
    matrix: list[list[float]]
    fit: dict[str, Any] = field(default_factory=dict)
    image_size: tuple[int, int] | None = None
    paint: str = ""
    pixels: str = UNKNOWN
    lens: Lens | None = None
    table: Table | None = None
    look: Look | None = None
    empty_table: str = ""

    def to_table(self, raw: Sequence[float]) -> tuple[float, float, float]:
        point = (*raw, 1.0)
        x, y, z = [sum(map(operator.mul, row, point)) for row in self.matrix]
        if self.tracker == "mocap":
            return x, y, z
        return (x / z, y / z, 0.0) if z else (math.nan, math.nan, 0.0)

    def to_json(self) -> str:
        """It is of the oldest format that can say it, so that earlier releases read it too."""
        version, fields = FORMAT_VERSION, asdict(self)
        while version > 1 and all(fields[name] in (None, "", UNKNOWN) for name in _ADDED[version]):
            fields = {name: value for name, value in fields.items() if name not in _ADDED[version]}
            version -= 1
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
    if data.get("format_version") not in (1, *_ADDED):
        raise ValueError(
            f"format_version is {data.get('format_version')!r} and this release reads "
            f"1 to {FORMAT_VERSION}"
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
    return Calibration(tracker, matrix.tolist(), fit, size and tuple(size), paint, **_camera(data))


def _camera(data: dict[str, Any]) -> dict[str, Any]:
    """Return the fields that format 3 has added."""
    pixels, empty = data.get("pixels", UNKNOWN), data.get("empty_table", "")
    if pixels not in PIXELS:
        raise ValueError(f"its pixels are {pixels!r:.20}, and not one of {', '.join(PIXELS)}")
    if not isinstance(empty, str) or (empty and not data.get("table")):
        raise ValueError("its empty_table is not text, or lacks its table")
    fields: dict[str, Any] = {"pixels": pixels, "empty_table": empty}
    try:
        if lens := dict(data.get("lens") or {}):
            model = str(lens.pop("model", ""))
            fields["lens"] = Lens(model, **{k: tuple(map(float, v)) for k, v in lens.items()})
        for name, kind in (("table", Table), ("look", Look)):
            if data.get(name):
                fields[name] = updated(kind(), dict(data[name]), f"key of its {name}")
    except AirHockeyError as error:
        raise ValueError(str(error)) from None
    return fields
