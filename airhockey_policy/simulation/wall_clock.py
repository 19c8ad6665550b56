"""Keeping a simulation in step with the wall clock, on a machine that may hold it up."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterator
from typing import Generic, TypeVar

from airhockey_policy.table.geometry import PERIOD

T = TypeVar("T")
# A simulator that is further behind its commands skips ahead, or it might never catch up.
LONGEST_BACKLOG_S = 0.5


class WallClock(Generic[T]):
    """Sorts commands into cycles of `length` ms. Times are in seconds on the steady clock.

    A simulator that was held up alone catches up, since the commands of that time would
    otherwise run faster than they were sent. Time in which no commands came either is dropped.
    """

    def __init__(self, length: int, now: float) -> None:
        self._length, self._seconds = length, length / 1000
        self.reached, self._dropped = now, 0.0
        self._waiting: deque[tuple[float, T]] = deque()

    @property
    def due(self) -> float:
        """When the next cycle will have passed."""
        return self.reached + self._seconds

    def add(self, sent: float, command: T) -> None:
        # The threads that deliver commands were held up too, and may wake after us.
        regained = min(max(self.reached - sent, 0), self._dropped)
        self.reached, self._dropped = self.reached - regained, self._dropped - regained
        self._waiting.append((sent, command))

    def skip(self, now: float) -> T | None:
        """If too far behind, drop that time and its commands, and return the last of those."""
        if not self._waiting or now - self._waiting[0][0] <= LONGEST_BACKLOG_S:
            return None
        last = self._waiting.pop()[1]
        self._waiting.clear()
        self.reached, self._dropped = max(self.reached, now - self._seconds), 0.0
        return last

    def cycles(self, now: float) -> Iterator[list[tuple[int, T]]]:
        """Yield each cycle that has passed, as its commands and the ms at which each was sent."""
        backlog = sum(sent > self.due for sent, _ in self._waiting)
        if (excess := now - self.due - PERIOD * (backlog + 0.5)) > 0:
            self.reached, self._dropped = self.reached + excess, excess
        while self.due <= now:
            commands, step = [], 0
            while self._waiting and self._waiting[0][0] <= self.due:
                sent, command = self._waiting.popleft()
                step = max(round(1000 * (sent - self.reached)), step)
                commands.append((step, command))
            self.reached = self.due
            yield commands
