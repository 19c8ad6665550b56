"""The few messages of the control path, read and written in their serialised form.

Building and converting rclpy's message objects is a large part of a tick. These layouts have not
changed in any ROS 2 release, and the tests compare them with rclpy's own serialisation.
"""

from __future__ import annotations

import math
import struct
from collections.abc import Sequence

from airhockey_policy.common.errors import AirHockeyError
from airhockey_policy.table.geometry import TABLE_FRAME, Point

START = b"\0\1\0\0"  # Plain CDR, little-endian. Alignment counts from after these four bytes.
_FRAME = TABLE_FRAME.encode()
_NO_POSE = struct.Struct("<4siII8sI")
_ONE_POSE = struct.Struct("<4siII8sI7d")
_TWO_POSES = struct.Struct("<4siII8sI14d")
_POSE_SIZE = 56  # bytes
_POINT = struct.Struct("<4siII12s3d")
SECOND = 1_000_000_000
# By a message's first two bytes: plain CDR and XCDR2, which aligns doubles to four bytes.
_ORDERS = {b"\0\0": ">", b"\0\1": "<", b"\0\6": ">", b"\0\7": "<"}
_XCDR2 = 4  # The bit of the second byte.


def _order(data: bytes) -> str:
    if order := _ORDERS.get(data[:2]):
        return order
    raise AirHockeyError(
        f"a message is encoded as 0x{data[:2].hex()}, expected plain CDR or XCDR2: "
        "its publisher must declare the type final, as ROS does"
    )


def _aligned(offset: int, size: int) -> int:
    return offset + (len(START) - offset) % size


def _at_double(data: bytes, offset: int) -> int:
    return _aligned(offset, 4 if data[1] & _XCDR2 else 8)


def at_list(data: bytes, offset: int) -> int:
    """Of strings or structures, before whose count XCDR2 puts their size."""
    return _aligned(offset, 4) + (4 if data[1] & _XCDR2 else 0)


def read_header(data: bytes) -> tuple[str, int, int]:
    """Return the byte order, the stamp in ns, and the offset at which the header ends."""
    order = _order(data)
    seconds, nanoseconds, length = struct.unpack_from(order + "iII", data, 4)
    return order, seconds * SECOND + nanoseconds, 16 + length


def read_clock(data: bytes) -> int:
    """Return the time of a rosgraph_msgs/Clock in ns."""
    seconds, nanoseconds = struct.unpack_from(_order(data) + "iI", data, 4)
    return int(seconds * SECOND + nanoseconds)


def read_point(data: bytes) -> tuple[int, str, tuple[float, ...]]:
    """Return stamp, frame and (x, y, z) of a PointStamped or a PoseStamped."""
    order, stamp, end = read_header(data)
    point = struct.unpack_from(order + "3d", data, _at_double(data, end))
    return stamp, data[16 : end - 1].decode(errors="replace"), point


def write_point(stamp: int, point: Sequence[float]) -> bytes:
    """Return a PointStamped in the table frame."""
    return _POINT.pack(START, *divmod(stamp, SECOND), len(_FRAME) + 1, _FRAME, *point)


def read_puck(data: bytes) -> tuple[int, Point | None, Point | None]:
    """Return the stamp of a PoseArray and its first two poses, None if absent or not finite."""
    order, stamp, end = read_header(data)
    end = at_list(data, end)
    count, first = struct.unpack_from(order + "I", data, end)[0], _at_double(data, end + 4)
    puck = _place(data, order, first) if count else None
    return stamp, puck, _place(data, order, first + _POSE_SIZE) if puck and count > 1 else None


def _place(data: bytes, order: str, offset: int) -> Point | None:
    x, y = struct.unpack_from(order + "2d", data, offset)
    return (x, y) if math.isfinite(x) and math.isfinite(y) else None


def write_puck(stamp: int, puck: Point | None, before: Point | None = None) -> bytes:
    """Return a PoseArray in the table frame: the puck if seen, and then where it was `before`."""
    header = START, *divmod(stamp, SECOND), len(_FRAME) + 1, _FRAME
    if puck is None:
        return _NO_POSE.pack(*header, 0)
    if before is None:
        return _ONE_POSE.pack(*header, 1, *puck, 0, 0, 0, 0, 1)
    return _TWO_POSES.pack(*header, 2, *puck, 0, 0, 0, 0, 1, *before, 0, 0, 0, 0, 1)


class JointStateParser:
    """Decodes the names only when they differ from those of the message before."""

    def __init__(self) -> None:
        self._encoded_names = b""
        self._names: list[str] = []

    def parse(self, data: bytes) -> tuple[int, list[str], Sequence[float], Sequence[float]]:
        """Return stamp, names, positions and velocities."""
        order, stamp, end = read_header(data)
        start = at_list(data, end)
        if not self._encoded_names or not data.startswith(self._encoded_names, start):
            self._names, end = read_strings(data, order, start)
            self._encoded_names = data[start:end]
        positions, end = read_doubles(data, order, start + len(self._encoded_names))
        return stamp, self._names, positions, read_doubles(data, order, end)[0]


def read_strings(data: bytes, order: str, start: int) -> tuple[list[str], int]:
    """Return the list whose count is at `start`, and the offset at which it ends."""
    names, end = [], start + 4
    for _ in range(struct.unpack_from(order + "I", data, start)[0]):
        begin = _aligned(end, 4) + 4
        end = begin + struct.unpack_from(order + "I", data, begin - 4)[0]
        names.append(data[begin : end - 1].decode(errors="replace"))
    return names, end


def read_doubles(data: bytes, order: str, offset: int) -> tuple[Sequence[float], int]:
    offset = _aligned(offset, 4) + 4
    count = struct.unpack_from(order + "I", data, offset - 4)[0]
    if not count:
        return (), offset
    offset = _at_double(data, offset)
    return struct.unpack_from(f"{order}{count}d", data, offset), offset + 8 * count
