"""The puck's latest samples, and how fast they say that it moves."""

from __future__ import annotations

from collections import deque
from typing import NamedTuple

from airhockey_policy.rules.threat import is_reachable
from airhockey_policy.table.geometry import PERIOD, Point

_LENGTH = 21


class Sighting(NamedTuple):
    tick: int
    x: float
    y: float

    def could_lead_to(self, later: Sighting) -> bool:
        return is_reachable(self[1:], later[1:], later.tick - self.tick)


class Trail:
    """Fed one sample per tick. `seen` leaves out a lone sample that no puck could have reached."""

    def __init__(self) -> None:
        self.tick = -1
        self.seen: deque[Sighting] = deque(maxlen=_LENGTH)
        self._doubted: Sighting | None = None

    @property
    def age(self) -> int:
        """Ticks since the latest sighting. There must be one."""
        return self.tick - self.seen[-1].tick

    def add(self, sample: Point | None) -> None:
        self.tick += 1
        if sample is None:
            return
        new, doubted, self._doubted = Sighting(self.tick, *sample), self._doubted, None
        if not self.seen or self.seen[-1].could_lead_to(new):
            self.seen.append(new)
        elif doubted and doubted.could_lead_to(new):
            self.seen.clear()
            self.seen.extend((doubted, new))
        else:
            self._doubted = new

    def velocity(self, span: int, since: int = 0) -> Point:
        """Return the mean over the last `span` ticks that were seen, but none before `since`."""
        first = last = self.seen[-1]
        for sighting in reversed(self.seen):
            if sighting.tick < since or last.tick - first.tick >= span:
                break
            first = sighting
        seconds = PERIOD * max(last.tick - first.tick, 1)
        return (last.x - first.x) / seconds, (last.y - first.y) / seconds

    def mean(self, count: int) -> Point:
        """Return the mean of the latest `count` sightings."""
        _, x, y = zip(*list(self.seen)[-count:], strict=True)
        return sum(x) / len(x), sum(y) / len(y)
