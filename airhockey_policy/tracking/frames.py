"""The puck's position from TF, through any chain of frames."""

from __future__ import annotations

import math
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from airhockey_policy.arm.chain import homogeneous
from airhockey_policy.common.arrays import Floats
from airhockey_policy.topics import stamp_of

Position = tuple[float, float, float]


class _Link(NamedTuple):
    parent: str
    transform: Any
    static: bool


def frame_name(text: str) -> str:
    """ROS 1 allowed a leading slash, which means nothing."""
    return text.strip().lstrip("/")


class FrameTree:
    """The latest transform of each frame, from TransformStamped as rclpy or a bag gives them."""

    def __init__(self) -> None:
        self._links: dict[str, _Link] = {}

    @property
    def frames(self) -> list[str]:
        return sorted({*self._links, *(link.parent for link in self._links.values())})

    def add(self, stamped: Any, static: bool) -> str:
        """Return the frame that has moved."""
        child = frame_name(stamped.child_frame_id)
        self._links[child] = _Link(frame_name(stamped.header.frame_id), stamped.transform, static)
        return child

    def carrier(self, puck: str, table: str) -> str | None:
        """Return the frame whose every move is a new sample: the moving link nearest the puck."""
        up, down = self._route(puck, table) or ([], [])
        return next((frame for frame in (*up, *down[::-1]) if not self._links[frame].static), None)

    def position(self, puck: str, table: str) -> Position | None:
        """Return one frame's origin in another, or in its root for "". None if nothing joins them.

        It is NaN while the sensor has lost a frame on the way.
        """
        route = self._route(puck, table)
        if route is None:
            return None
        up, down = route
        point = np.array([0.0, 0.0, 0.0, 1.0])
        for frame in up:
            # The puck's own orientation is not needed, and a single marker has none.
            point = _matrix(self._links[frame].transform, turned=frame != puck) @ point
        for frame in reversed(down):
            matrix = _matrix(self._links[frame].transform, turned=True)
            point[:3] = matrix[:3, :3].T @ (point[:3] - matrix[:3, 3])
        x, y, z = point[:3].tolist()
        return x, y, z

    def pose(self, frame: str) -> tuple[str, Floats]:
        """Return the root of a frame's chain, and the frame in it as a matrix, NaN if lost."""
        *chain, root = self._ancestry(frame)
        pose = np.eye(4)
        for link in chain:
            pose = _matrix(self._links[link].transform, turned=True) @ pose
        return root, pose

    def _route(self, puck: str, table: str) -> tuple[list[str], list[str]] | None:
        """Return the frames from each of the two up to, but without, the one that they share."""
        up = self._ancestry(puck)
        down = self._ancestry(table or up[-1])
        shared = next((frame for frame in up if frame in down), None)
        return None if shared is None else (up[: up.index(shared)], down[: down.index(shared)])

    def _ancestry(self, frame: str) -> list[str]:
        chain = [frame]
        while (link := self._links.get(chain[-1])) and link.parent not in chain:
            chain.append(link.parent)
        return chain


class FramePuck:
    """The puck in `table_frame` or, if that is empty, in the root of its chain."""

    def __init__(self, puck_frame: str, table_frame: str) -> None:
        self.tree, self.found = FrameTree(), False
        self._frames = frame_name(puck_frame), frame_name(table_frame)
        self._offset: Position | None = None
        self._position: Position | None = None

    def take(self, transforms: Iterable[Any], static: bool) -> tuple[int, Position | None] | None:
        """Return the stamp and the position, if these transforms have moved the puck."""
        moves = {self.tree.add(stamped, static): stamped for stamped in transforms}
        moved = moves.get(self.tree.carrier(*self._frames) or "")
        if moved is None:
            return None
        offset, self.found = moved.transform.translation, True
        # A lost puck's pose is repeated exactly, and the table's own noise must not hide that.
        if (offset.x, offset.y, offset.z) != self._offset or self._position is None:
            self._offset = offset.x, offset.y, offset.z
            self._position = self.tree.position(*self._frames)
        return stamp_of(moved), self._position

    def lack(self) -> str:
        """Say why nothing was found, of whatever holds the transforms."""
        tree, (puck, table) = self.tree, self._frames
        frames = f"Its TF has the frames {', '.join(tree.frames):.600}"
        for option, frame in (("puck_frame", puck), ("table_frame", table)):
            if frame and frame not in tree.frames:
                return f"has no {option} {frame!r}. {frames}"
        if tree.position(puck, table) is None:
            return f"has no chain of transforms between {puck} and {table}. {frames}"
        return f"never moves {puck} in {table or 'its root frame'}. {frames}"


def _matrix(transform: Any, turned: bool) -> Floats:
    offset, turn = transform.translation, transform.rotation
    quaternion = (turn.w, turn.x, turn.y, turn.z) if turned else (1.0, 0.0, 0.0, 0.0)
    position, norm = (offset.x, offset.y, offset.z), math.hypot(*quaternion)
    # Some drivers send zeros for a body that they have lost.
    if not (0 < norm < math.inf and math.isfinite(sum(position))) or (
        not any(position) and not any((turn.w, turn.x, turn.y, turn.z))
    ):
        return np.full((4, 4), np.nan)
    return homogeneous(position, [value / norm for value in quaternion])
