"""Where shots begin, found from puck samples alone."""

from __future__ import annotations

import math
from dataclasses import dataclass
from itertools import pairwise

from airhockey_policy.common.settings import setting
from airhockey_policy.rules.threat import Threat, is_reachable
from airhockey_policy.table.geometry import PERIOD, Point, Table
from airhockey_policy.tracking.trail import Sighting, Trail

# How many ticks before its detection a shot may have begun.
LOOK_BACK = 60
_MIN_TRAVEL = 0.04  # m
_MAX_START_SAMPLES = 12
_FLICKER_TICKS = 3
_LINE_TOLERANCE = 0.06  # m
_DEFENCE_GAP = 0.07585  # m
# A hand dribbles and carries below this speed, and a stroke of a dribble is shorter than this.
HAND_SPEED = 1.2  # m/s
_HAND_STROKE = 0.3  # m
# A puck on the far half needs an answer once it is this many seconds from the mallet.
WARNING = 0.6
# Spans in ticks: for the speed right now, and for one that noise must not decide.
_BRIEF = 4
_STEADY = 10


@dataclass(frozen=True)
class ShotSettings:
    min_shot_speed: float = setting(
        0.4, "Slowest approach that counts as a shot", unit="m/s", low=0.2, high=5
    )
    lost_timeout_ms: float = setting(
        800.0, "A shot ends when the puck stays hidden for longer", unit="ms", low=20, high=2500
    )


class ShotDetector:
    """Fed one sample per tick, it numbers the ticks of each shot from its launch.

    A dribble begins as a shot does. So a launch is only `confirmed` once the puck needs an
    answer, and is dropped if the puck stops coming before then.
    """

    def __init__(self, settings: ShotSettings, table: Table) -> None:
        self._settings, self._table = settings, table
        self._defence_x = table.ahead(_DEFENCE_GAP * table.scale)
        self._hand_speed = HAND_SPEED * table.scale
        self.confirmed: bool = False
        self.reset()

    @property
    def approach_speed(self) -> float:
        """Towards our goal, in m/s, when the puck was last seen in this shot."""
        return -self._trail.velocity(_STEADY, self._launch.tick)[0] if self._launch else 0.0

    @property
    def speed(self) -> float:
        """In any direction, in m/s, over the last few ticks in which the puck was seen."""
        return math.hypot(*self._trail.velocity(_BRIEF, self._launch.tick)) if self._launch else 0.0

    @property
    def in_shot(self) -> bool:
        return self._launch is not None

    def reset(self) -> None:
        """End the shot, if there is one, and forget every sample."""
        self._trail = Trail()
        self._begin(None)

    def update(self, sample: Point | None, before: Point | None = None) -> int | None:
        """Return this tick's step within the shot, or None between shots.

        A shot is recognised a few ticks late, so its first step returned is 1 or more. At least
        one None separates two shots. A sample that comes with `Tracked.before` is step 1 at once.
        """
        if self._launch is None and sample and before and is_reachable(before, sample, 1):
            self._trail = Trail()
            self._trail.add(before)
            self._begin(self._trail.seen[0])
        self._trail.add(sample)
        if self._launch is None:
            if launch := self._find_launch():
                self._begin(launch)
                self._threat.update(sample)
        elif self._threat.update(sample) or self._has_faltered(self._launch):
            self._begin(None)
            while len(self._trail.seen) > 2:  # Only these can still be part of the next shot.
                self._trail.seen.popleft()
        if self._launch is None:
            return None
        self.confirmed = self.confirmed or self._needs_an_answer(self._launch)
        return self._trail.tick - self._launch.tick

    def _begin(self, launch: Sighting | None) -> None:
        self._launch, self._threat = launch, Threat(self._settings.lost_timeout_ms, self._table)
        self.confirmed = False
        self._carried = False

    def _find_launch(self) -> Sighting | None:
        trail = self._trail
        if not trail.seen or trail.age > 1 or trail.seen[-1].x < self._defence_x:
            return None
        seen = [s for s in trail.seen if trail.tick - s.tick <= LOOK_BACK][-_MAX_START_SAMPLES:]
        # Walk back for as long as the puck was approaching. That leaves out a rest before the
        # strike, and a jump from wherever the puck was before it was lost.
        first, last, speeds = seen[-1], seen[-1], list[float]()
        for later, earlier in pairwise(reversed(seen)):
            speed = (earlier.x - later.x) / (PERIOD * (later.tick - earlier.tick))
            typical = sum(speeds) / len(speeds) if speeds else speed
            if not 0 < 0.3 * typical <= speed <= 3.5 * typical:
                break
            if later.tick - earlier.tick > _FLICKER_TICKS and not _in_line(earlier, later, last):
                break
            first = earlier
            speeds.append(speed)
        travel, duration = first.x - last.x, PERIOD * (last.tick - first.tick)
        if not speeds or travel < self._settings.min_shot_speed * duration:
            return None
        if len(speeds) >= 2 and travel >= _MIN_TRAVEL * self._table.scale:
            return first
        # Two samples of a fast puck must do when the third is hidden, or would come too late.
        pressed = trail.age > 0 or (last.x < 0 and not self._was_seen_before(first))
        return first if pressed and travel >= self._hand_speed * duration else None

    def _was_seen_before(self, first: Sighting) -> bool:
        return any(0 < first.tick - s.tick <= _FLICKER_TICKS for s in self._trail.seen)

    def _has_faltered(self, launch: Sighting) -> bool:
        if self.confirmed or self._trail.seen[-1].tick - launch.tick < _BRIEF:
            return False
        return self.approach_speed < self._settings.min_shot_speed / 2

    def _needs_an_answer(self, launch: Sighting) -> bool:
        trail, last = self._trail, self._trail.seen[-1]
        vx, vy = trail.velocity(_BRIEF, launch.tick)
        x = last.x + vx * PERIOD * trail.age
        if math.hypot(vx, vy) < self._hand_speed:
            # A gliding puck never gains speed.
            steps = last.tick - launch.tick
            if steps > _STEADY:
                mean_speed = (launch.x - last.x) / (PERIOD * steps)
                self._carried |= self.approach_speed > 1.2 * mean_speed + 0.05
            if self._carried or launch.x - x < _HAND_STROKE * self._table.scale:
                return False
        return x < 0 or x + vx * WARNING < self._defence_x


def _in_line(earlier: Sighting, later: Sighting, latest: Sighting) -> bool:
    """Whether the motion since a gap, run backwards, leads to the sample before it."""
    if latest is later:
        return False
    share = (later.tick - earlier.tick) / (latest.tick - later.tick)
    expected = [a + share * (a - b) for a, b in zip(later[1:], latest[1:], strict=True)]
    return math.dist(expected, earlier[1:]) < _LINE_TOLERANCE + 0.2 * math.dist(expected, later[1:])
