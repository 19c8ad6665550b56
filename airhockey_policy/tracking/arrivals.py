"""How a sensor's samples arrive: how often, whether in bursts, and how many never do."""

from __future__ import annotations

import math
import statistics
from collections import deque
from itertools import pairwise

LONGEST_GAP = 0.12  # s
_SLOWEST_INTERVAL = 1 / 30  # s
_SHORTEST_PAUSE = 0.012  # s
_PAUSE_FACTOR = 1.6
_REVIEW_INTERVAL = 0.1  # s


class Arrivals:
    """`pause` is the longest recent wait between two bursts, or 0 for samples that come singly."""

    def __init__(self) -> None:
        self.interval, self.pause = _SLOWEST_INTERVAL, 0.0
        self._latest: deque[float] = deque(maxlen=15)
        self._gaps: deque[float] = deque(maxlen=96)
        self._arrival = self._reviewed = -math.inf

    def add(self, now: float) -> None:
        gap, self._arrival = now - self._arrival, now
        if gap >= LONGEST_GAP:
            return
        self._latest.append(gap)
        self._gaps.append(gap)
        if now - self._reviewed >= _REVIEW_INTERVAL:
            self._reviewed, total = now, sum(self._gaps)
            shortest = max(_PAUSE_FACTOR * total / len(self._gaps), _SHORTEST_PAUSE)
            pauses = [gap for gap in self._gaps if gap > shortest]
            self.pause = max(pauses) if len(pauses) > 1 and 2 * sum(pauses) > total else 0.0
            self.interval = total / len(self._gaps)
        if not self.pause:
            self.interval = statistics.median(self._latest)


class FrameLoss:
    """Reads from a camera's stamps how many of its frames were lost on the way."""

    def __init__(self) -> None:
        self._stamps: deque[int] = deque(maxlen=61)

    def add(self, stamp: int) -> None:
        if self._stamps and not 0 < stamp - self._stamps[-1] < 1e9:
            self._stamps.clear()
        self._stamps.append(stamp)

    @property
    def share(self) -> float:
        """Of about the last 60 frames, once there are 20."""
        gaps = sorted(b - a for a, b in pairwise(self._stamps))
        if len(gaps) < 20:
            return 0.0
        return max(
            1 - len(gaps) / sum(max(round(gap / gaps[len(gaps) // 4]), 1) for gap in gaps), 0
        )
