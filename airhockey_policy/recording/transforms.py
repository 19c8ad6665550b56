"""A puck's positions from the TF in a bag."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from airhockey_policy.common.errors import AirHockeyError
from airhockey_policy.recording import messages
from airhockey_policy.recording.bag_reader import Bag
from airhockey_policy.tracking.frames import FramePuck, FrameTree


class Reading(NamedTuple):
    """Times are in ns. `position` is in the sensor's own coordinates, or None for no puck."""

    arrived: int
    stamp: int
    position: Sequence[float] | None


class Transforms:
    def __init__(self, bag: Bag) -> None:
        self._bag = bag
        self.topics = [name for name, kind in bag.topics.items() if kind == messages.TF]
        self._static = [name for name in self.topics if name.endswith("tf_static")]

    def describe(self) -> str:
        """List the frames, for an error."""
        return f"Its TF has the frames {', '.join(self._tree(self.topics).frames):.600}"

    def readings(self, puck_frame: str, table_frame: str) -> Iterator[Reading]:
        """Yield the puck in `table_frame` or, if that is empty, in the root of its chain."""
        puck = FramePuck(puck_frame, table_frame)
        # A recorder may hear the latched transforms after the first of the others.
        puck.tree = self._tree(self._static)
        for arrived, static, transforms in self._read(self.topics):
            if reading := puck.take(transforms, static):
                yield Reading(arrived, *reading)
        if not puck.found:
            empty = "holds no TF, so leave out the options puck_frame and table_frame"
            raise AirHockeyError(f"{self._bag.path} {puck.lack() if puck.tree.frames else empty}")

    def _tree(self, topics: list[str]) -> FrameTree:
        tree = FrameTree()
        for _, static, transforms in self._read(topics):
            for stamped in transforms:
                tree.add(stamped, static)
        return tree

    def _read(self, topics: list[str]) -> Iterator[tuple[int, bool, list[Any]]]:
        for entry in self._bag.entries(topics) if topics else ():
            transforms = self._bag.decode(entry).transforms
            yield entry.arrived, entry.topic in self._static, transforms
