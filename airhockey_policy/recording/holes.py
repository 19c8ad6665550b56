"""What a recorder lost while it was held up, and how its diagnostics tell the report of that."""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Collection, Mapping, Sequence
from datetime import datetime, timezone
from typing import NamedTuple

_HELD_UP = 0.25  # s between two takes
_SHORTEST = 0.1  # s between two messages
# What had queued in the sockets comes first, and the gap shows only after that.
_CATCHING_UP = 1.0  # s
# Each status repeats so many, since a status can be lost too.
_LISTED = 20
_KEY = "hole "


class Batch(NamedTuple):
    """One topic's new messages: when each was sent, in ns, and the sender's number of the last."""

    sent: Sequence[int]
    number: int | None = None
    filled_its_queue: bool = False


class Hole(NamedTuple):
    """`start` is system time in ns."""

    start: int
    text: str

    def __str__(self) -> str:
        start = datetime.fromtimestamp(self.start / 1e9, timezone.utc)
        return f"{start.isoformat(timespec='milliseconds')}: {self.text}"


def listed_holes(values: Mapping[str, str]) -> list[Hole]:
    """Read them back from the values of the recorder's status."""
    parts = (value.partition(": ") for key, value in values.items() if key.startswith(_KEY))
    return [Hole(round(1e9 * datetime.fromisoformat(t).timestamp()), text) for t, _, text in parts]


class HoleFinder:
    """Not every middleware numbers its messages, so this goes by the times of sending.

    A gap is a hole if the topic's queue had filled up, or if the topic is one of the `steady`
    ones, which never pause, and the recorder had been held up. It is none if the numbers show
    that the sender paused too.
    """

    def __init__(self, steady: Collection[str]) -> None:
        self.count = 0
        self.latest: deque[Hole] = deque(maxlen=_LISTED)
        self._steady = steady
        self._newest: dict[str, tuple[int, float]] = {}
        self._numbers: dict[str, int | None] = {}
        self._taken_at = math.inf
        self._held, self._resumed = 0.0, -math.inf

    @property
    def values(self) -> dict[str, object]:
        numbered = enumerate(self.latest, self.count - len(self.latest) + 1)
        return {"holes": self.count, **{f"{_KEY}{number}": hole for number, hole in numbered}}

    def take(self, batches: Mapping[str, Batch], now: float, epoch: int) -> list[Hole]:
        """Return the new holes. `now` is steady time in s, and `epoch` system time in ns."""
        full = any(batch.filled_its_queue for batch in batches.values())
        if now - self._taken_at > _HELD_UP or (full and now > self._taken_at):
            self._held, self._resumed = now - self._taken_at, now
        self._taken_at = now
        gaps = sorted(gap for topic in batches for gap in self._gaps(topic, batches[topic], now))
        holes = []
        while gaps:
            start, end, _ = gaps[0]
            together = [gap for gap in gaps if gap[0] < end]
            gaps = gaps[len(together) :]
            lost = ", ".join(f"{(b - a) / 1e9:.1f} s of {topic}" for a, b, topic in together)
            text = f"the bag lacks {lost}: the recorder was held up for {self._held:.1f} s"
            # The sender's clock may be far from ours.
            held_from = epoch - round(1e9 * (now - self._resumed + self._held))
            holes.append(Hole(start if held_from <= start <= epoch else held_from, text))
        self.latest += holes
        self.count += len(holes)
        return holes

    def _gaps(self, topic: str, batch: Batch, now: float) -> list[tuple[int, int, str]]:
        gaps, full = [], batch.filled_its_queue
        number, self._numbers[topic] = self._numbers.get(topic), batch.number
        whole = number is not None and batch.number == number + len(batch.sent)
        for index, time in enumerate(batch.sent):
            before, taken_at = self._newest.get(topic, (time, now))
            suspect = topic in self._steady and taken_at < self._resumed + _CATCHING_UP
            if (suspect or (full and not index)) and time - before > 1e9 * _SHORTEST:
                gaps.append((before, time, topic))
            if time >= before or now - taken_at > _CATCHING_UP:  # Or its clock was set back.
                self._newest[topic] = time, now
        return [] if whole else gaps
