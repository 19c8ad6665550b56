"""Which of a picture's sightings is the puck, given where each has come from."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum

from airhockey_policy.rules.shot import MAX_SPEED
from airhockey_policy.table.geometry import Point, Table
from airhockey_policy.tracking.camera.detector import CONVINCING, HOPELESS, Sighting

# The largest misfit that will do on the puck's own path. For a moment, a part of it is enough.
_PASSABLE = 0.75
_MOMENT = 0.2  # s
_MEMORY = 0.25  # s
# For so long, what was seen beside the puck or was too large must look better than it did then.
_SUSPICION = 1.0  # s
_BETTER = 0.25
_STILL_MEMORY = 10.0  # s
# Taken off a misfit, to choose between several.
_FOLLOWED = 0.12
_HAS_MOVED = 0.25
_CLEAR_LEAD = 0.1
# In radii of the puck.
_NEAR = 1.5
_MAX_PATHS = 40


class Miss(Enum):
    """Why a picture shows no puck."""

    TOO_DARK = "the picture is too dark"
    NOTHING = "no blob has its look"
    MISSHAPEN = "no blob of its look has its size and shape"
    SEVERAL = "several blobs fit it"


@dataclass(eq=False)
class _Path:
    sighting: Sighting
    time: float
    start: Point
    velocity: Point = (0.0, 0.0)
    has_moved: bool = False
    sure: float = -math.inf
    suspected: float = -math.inf
    bar: float = CONVINCING

    def suspect(self, time: float) -> None:
        bar = min(self.sighting.misfit, CONVINCING) - _BETTER
        self.bar = bar if math.isinf(self.suspected) else (self.bar + bar) / 2
        self.suspected = time

    @property
    def is_fixture(self) -> bool:
        """Such as paint that the calibration does not know."""
        return math.isfinite(self.suspected) and not self.has_moved and self.bar < _BETTER


class Follower:
    """Keeps the path of everything that has the puck's look. `rivals` counts those that fit."""

    def __init__(self, table: Table) -> None:
        self._table, self._near = table, _NEAR * table.puck_radius
        self._paths: list[_Path] = []
        self._puck: _Path | None = None
        self.rivals = 0

    def choose(self, sightings: Sequence[Sighting], time: float) -> Point | Miss:
        """`time` is in seconds."""
        seen, expected = self._extend(sightings, time)
        puck = self._puck if self._puck in expected else None
        if puck and puck.sighting.misfit >= (HOPELESS if time - puck.sure < _MOMENT else _PASSABLE):
            puck = None
        # While the puck is in view, the others may contest it: it could be the wrong one.
        fitting = [
            path
            for path in seen
            if path is puck
            or path.sighting.misfit < (CONVINCING if puck else self._bar(path, time))
        ]
        ranks = sorted((self._rank(path, puck), n) for n, path in enumerate(fitting))
        self.rivals = len(fitting)
        if len(ranks) > 1 and ranks[1][0] - ranks[0][0] < _CLEAR_LEAD:
            chosen = puck
        else:
            chosen = fitting[ranks[0][1]] if ranks else None
        certain = chosen is not None and chosen.sighting.misfit < CONVINCING
        for path in seen:
            if path is not chosen and (certain or self._is_a_mallet(path.sighting)):
                path.suspect(time)
        if chosen is None:
            return Miss.SEVERAL if fitting else Miss.MISSHAPEN if seen else Miss.NOTHING
        self._puck, chosen.suspected = chosen, -math.inf
        if chosen.sighting.misfit < _PASSABLE:
            chosen.sure = time
        return chosen.sighting.point

    def _is_a_mallet(self, sighting: Sighting) -> bool:
        """What is too large and over a rim is a hand, and may be putting the puck down."""
        x, y = sighting.point
        on_the_table = abs(x) < self._table.rim_x and abs(y) < self._table.rim_y
        return math.isinf(sighting.misfit) and on_the_table

    def _bar(self, path: _Path, time: float) -> float:
        return path.bar if time - path.suspected < _SUSPICION or path.is_fixture else CONVINCING

    def _rank(self, path: _Path, puck: _Path | None) -> float:
        return path.sighting.misfit - _FOLLOWED * (path is puck) - _HAS_MOVED * path.has_moved

    def _extend(
        self, sightings: Sequence[Sighting], time: float
    ) -> tuple[list[_Path], list[_Path]]:
        """Return the path of each sighting, and those that went on as expected."""
        paths = [
            path
            for path in self._paths[-_MAX_PATHS:]
            if 0 <= time - path.time < (_STILL_MEMORY if path.is_fixture else _MEMORY)
        ]
        pairs = sorted(
            (self._surprise(path, sighting, time), p, s)
            for p, path in enumerate(paths)
            for s, sighting in enumerate(sightings)
        )
        taken, expected = dict[int, _Path](), list[_Path]()
        for surprise, p, s in pairs:
            if math.isfinite(surprise) and s not in taken and paths[p] not in taken.values():
                taken[s] = paths[p]
                self._advance(paths[p], sightings[s], time)
                expected += [paths[p]] * (surprise <= 1)
        new = [_Path(s, time, s.point) for n, s in enumerate(sightings) if n not in taken]
        self._paths = paths + new
        return [*taken.values(), *new], expected

    def _surprise(self, path: _Path, sighting: Sighting, time: float) -> float:
        """At most 1 for a sighting where the path leads, and infinite where it cannot."""
        if path is self._puck and math.isinf(sighting.misfit):
            return math.inf
        (x, y), (vx, vy), elapsed = path.sighting.point, path.velocity, time - path.time
        end, side = self._table.half_length, self._table.rim_y
        ahead = min(max(x + vx * elapsed, -end), end), min(max(y + vy * elapsed, -side), side)
        slack = math.dist((x, y), ahead) / 2
        if path is self._puck and sighting.misfit >= CONVINCING:
            slack = min(slack, self._near)  # Or a part of a mallet would do.
        surprise = math.dist(ahead, sighting.point) / (self._near + slack)
        # Only what looks like a puck before and after can have been struck.
        struck = (
            max(path.sighting.misfit, sighting.misfit) < CONVINCING
            and not path.is_fixture
            and math.dist((x, y), sighting.point) < MAX_SPEED * elapsed
        )
        return surprise if surprise <= 1 or struck else math.inf

    def _advance(self, path: _Path, sighting: Sighting, time: float) -> None:
        (x, y), (last_x, last_y) = sighting.point, path.sighting.point
        if (elapsed := time - path.time) > 0:
            path.velocity = (x - last_x) / elapsed, (y - last_y) / elapsed
        path.sighting, path.time = sighting, time
        path.has_moved |= math.dist(path.start, sighting.point) > self._near
