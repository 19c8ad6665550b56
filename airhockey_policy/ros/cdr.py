"""The few messages of the control path, read and written in their serialised form.

Building and converting rclpy's message objects is a large part of a tick. These layouts have not
changed in any ROS 2 release, and the tests compare them with rclpy's own serialisation.
"""

from __future__ import annotations

import math
import struct
from collections.abc import Sequence

from airhockey_policy.table.geometry import TABLE_FRAME, Point

_START = b"\0\1\0\0"  # Plain CDR, little-endian. Alignment counts from after these four bytes.
_FRAME = TABLE_FRAME.encode()
_NO_POSE = struct.Struct("<4siII8sI")
_ONE_POSE = struct.Struct("<4siII8sI7d")
_POINT = struct.Struct("<4siII12s3d")
_SECOND = 1_000_000_000


def _aligned(offset: int, size: int) -> int:
    return offset + (len(_START) - offset) % size


def _header(data: bytes) -> tuple[str, int, int]:
    """Return the byte order, the stamp in ns, and the offset at which the header ends."""
    order = "<" if data[1] & 1 else ">"
    seconds, nanoseconds, length = struct.unpack_from(order + "iII", data, 4)
    return order, seconds * _SECOND + nanoseconds, 16 + length


def read_clock(data: bytes) -> int:
    """Return the time of a rosgraph_msgs/Clock in ns."""
    seconds, nanoseconds = struct.unpack_from("<iI" if data[1] & 1 else ">iI", data, 4)
    return int(seconds * _SECOND + nanoseconds)


def read_point(data: bytes) -> tuple[int, str, tuple[float, ...]]:
    """Return stamp, frame and (x, y, z) of a PointStamped or a PoseStamped."""
    order, stamp, end = _header(data)
    point = struct.unpack_from(order + "3d", data, _aligned(end, 8))
    return stamp, data[16 : end - 1].decode(errors="replace"), point


def write_point(stamp: int, point: Sequence[float]) -> bytes:
    """Return a PointStamped in the table frame."""
    return _POINT.pack(_START, *divmod(stamp, _SECOND), len(_FRAME) + 1, _FRAME, *point)


def read_puck(data: bytes) -> tuple[int, Point | None]:
    """Return the stamp of a PoseArray and its first pose, None if absent or not finite."""
    order, stamp, end = _header(data)
    end = _aligned(end, 4)
    if not struct.unpack_from(order + "I", data, end)[0]:
        return stamp, None
    x, y = struct.unpack_from(order + "2d", data, _aligned(end + 4, 8))
    return stamp, (x, y) if math.isfinite(x) and math.isfinite(y) else None


def write_puck(stamp: int, puck: Point | None) -> bytes:
    """Return a PoseArray in the table frame, with one pose or none."""
    header = _START, *divmod(stamp, _SECOND), len(_FRAME) + 1, _FRAME
    if puck is None:
        return _NO_POSE.pack(*header, 0)
    return _ONE_POSE.pack(*header, 1, *puck, 0, 0, 0, 0, 1)


class TrajectoryWriter:
    """Writes a JointTrajectory of one point, with or without velocities."""

    def __init__(self, names: Sequence[str], with_velocity: bool) -> None:
        # After the stamp: an empty frame, the names, and the count of the points and of positions.
        middle, start = struct.pack("<I4xI", 1, len(names)), len(_START) + 8
        for name in map(str.encode, names):
            middle += struct.pack(f"<I{len(name) // 4 * 4 + 4}s", len(name) + 1, name)
        middle += struct.pack("<II", 1, len(names))
        self._middle = middle.ljust(_aligned(start + len(middle), 8) - start, b"\0")
        self._count = len(names) * with_velocity
        velocities = f"4x{self._count}d" if with_velocity else ""
        self._layout = struct.Struct(f"<4siI{len(self._middle)}s{len(names)}dI{velocities}8xiI")

    def write(
        self, stamp: int, positions: Sequence[float], velocities: Sequence[float], duration: int
    ) -> bytes:
        """`stamp` and `duration` are in ns."""
        header = _START, *divmod(stamp, _SECOND), self._middle
        return self._layout.pack(
            *header, *positions, self._count, *velocities, *divmod(duration, _SECOND)
        )


class JointStateParser:
    """Decodes the names only when they differ from those of the message before."""

    def __init__(self) -> None:
        self._encoded_names = b""
        self._names: list[str] = []

    def parse(self, data: bytes) -> tuple[int, list[str], Sequence[float], Sequence[float]]:
        """Return stamp, names, positions and velocities."""
        order, stamp, end = _header(data)
        start = _aligned(end, 4)
        if not self._encoded_names or not data.startswith(self._encoded_names, start):
            self._read_names(data, order, start)
        positions, end = _doubles(data, order, start + len(self._encoded_names))
        return stamp, self._names, positions, _doubles(data, order, end)[0]

    def _read_names(self, data: bytes, order: str, start: int) -> None:
        names, end = [], start + 4
        for _ in range(struct.unpack_from(order + "I", data, start)[0]):
            begin = _aligned(end, 4) + 4
            end = begin + struct.unpack_from(order + "I", data, begin - 4)[0]
            names.append(data[begin : end - 1].decode(errors="replace"))
        self._names, self._encoded_names = names, data[start:end]


def _doubles(data: bytes, order: str, offset: int) -> tuple[Sequence[float], int]:
    offset = _aligned(offset, 4) + 4
    count = struct.unpack_from(order + "I", data, offset - 4)[0]
    if not count:
        return (), offset
    offset = _aligned(offset, 8)
    return struct.unpack_from(f"{order}{count}d", data, offset), offset + 8 * count
