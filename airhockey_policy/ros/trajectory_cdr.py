"""As `cdr`, for what goes to a trajectory controller and what comes back."""

from __future__ import annotations

import struct
from collections.abc import Sequence
from types import SimpleNamespace
from typing import NamedTuple

from airhockey_policy.arm.trajectory import Receipt
from airhockey_policy.common.arrays import Floats
from airhockey_policy.ros import cdr

_ARRAYS_OF_A_POINT = "positions", "velocities", "accelerations", "effort"


class _Time(NamedTuple):
    sec: int
    nanosec: int


class TrajectoryWriter:
    """Writes a JointTrajectory. `frame` must have a multiple of eight bytes."""

    def __init__(self, names: Sequence[str]) -> None:
        self.frame = b""
        # The zero that ends the frame is padded to four bytes.
        self._names = struct.pack("<4xI", len(names))
        for name in map(str.encode, names):
            self._names += struct.pack(f"<I{len(name) // 4 * 4 + 4}s", len(name) + 1, name)
        # Only the first positions may need padding: a point's size keeps the later ones aligned.
        self._padding = bytes((len(self._names) + 4) % 8)
        self._count = struct.pack("<I", len(names))

    def write(
        self,
        stamp: int,
        times: Sequence[float],
        points: Sequence[Floats],
        velocity: Floats | None = None,
    ) -> bytes:
        """`stamp` is in ns, and `times` in seconds. A `velocity` is for a single point."""
        header = struct.pack("<iII", *divmod(stamp, cdr.SECOND), len(self.frame) + 1)
        parts = [cdr.START, header, self.frame, self._names, struct.pack("<I", len(times))]
        count, padding = self._count, self._padding
        speeds = bytes(4) if velocity is None else count + bytes(4) + _doubles(velocity)
        for time, point in zip(times, points, strict=True):
            ending = struct.pack("<8xiI", *divmod(round(time * 1e9), cdr.SECOND))
            parts += count, padding, _doubles(point), speeds, ending
            padding = b""
        return b"".join(parts)


def read_message(data: bytes) -> SimpleNamespace:
    """Return a JointTrajectory's fields. rclpy is slow to build an object for each point."""
    order, stamp, end = cdr.read_header(data)
    names, end = cdr.read_strings(data, order, cdr.at_list(data, end))
    end, points = cdr.at_list(data, end) + 4, []
    for _ in range(struct.unpack_from(order + "I", data, end - 4)[0]):
        point = SimpleNamespace()
        for name in _ARRAYS_OF_A_POINT:
            vars(point)[name], end = cdr.read_doubles(data, order, end)
        point.time_from_start, end = _Time(*struct.unpack_from(order + "iI", data, end)), end + 8
        points.append(point)
    header = SimpleNamespace(stamp=_Time(*divmod(stamp, cdr.SECOND)))
    return SimpleNamespace(header=header, joint_names=names, points=points)


class ReceiptParser:
    """Reads a JointTrajectoryControllerState or, if the points are `listed`, a JointTrajectory.

    Both begin with a header, the joints' names and two points, the reference and the feedback.
    """

    def __init__(self, listed: bool) -> None:
        self._listed, self._size = listed, 0
        self._times = struct.Struct("")

    def parse(self, data: bytes) -> Receipt:
        order, stamp, end = cdr.read_header(data)
        if len(data) != self._size:
            self._size, self._times = len(data), self._layout(data, order, end)
        seconds, nanoseconds, *feedback = self._times.unpack_from(data)
        elapsed, scaled = feedback[0] * cdr.SECOND + feedback[1], seconds * cdr.SECOND + nanoseconds
        return Receipt(
            stamp / 1e9, (stamp - elapsed) / 1e9, (elapsed - scaled) / 1e9 * bool(scaled)
        )

    def _layout(self, data: bytes, order: str, end: int) -> struct.Struct:
        end = cdr.read_strings(data, order, cdr.at_list(data, end))[1]
        if self._listed:
            end = cdr.at_list(data, end) + 4
        layout, done = order, 0
        for _ in ("reference", "feedback"):
            for _ in _ARRAYS_OF_A_POINT:
                end = cdr.read_doubles(data, order, end)[1]
            layout += f"{end - done}xiI"
            done = end = end + 8
        return struct.Struct(layout)


def _doubles(values: Floats) -> bytes:
    return values.astype("<f8", copy=False).tobytes()
