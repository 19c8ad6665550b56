"""Where shots begin and end, found from puck samples alone."""

from __future__ import annotations

import math
from collections import deque
from dataclasses import dataclass
from itertools import pairwise

from airhockey_policy.settings import setting
from airhockey_policy.table.geometry import HALF_LENGTH, PERIOD, Point, ticks
from airhockey_policy.table.outcomes import RETURN_LINE_X, TIMEOUT_STEPS
from airhockey_policy.table.shot_files import MAX_SPEED

# How many ticks before its detection a shot may have begun.
LOOK_BACK = 60
_MIN_TRAVEL = 0.04
_MAX_START_SAMPLES = 12
_FLICKER_TICKS, _LINE_TOLERANCE = 3, 0.06
_LAST_START_X = -0.85
_RETREAT = 0.06
_REST_TICKS, _REST_RADIUS = 20, 0.02

_Seen = tuple[int, float, float]


@dataclass(frozen=True)
class ShotSettings:
    min_shot_speed: float = setting(
        0.4, "Slowest approach that counts as a shot", unit="m/s", low=0.2, high=5
    )
    lost_timeout_ms: float = setting(
        800.0, "A shot ends when the puck stays hidden for longer", unit="ms", low=20, high=2500
    )


class ShotDetector:
    """Fed one sample per tick, it numbers the ticks of each shot from its launch."""

    def __init__(self, settings: ShotSettings) -> None:
        self._settings = settings
        self._tick = -1
        self._seen: deque[_Seen] = deque(maxlen=_REST_TICKS + 1)
        self._start: int | None = None
        self._deepest = math.inf

    def reset(self) -> None:
        """End the shot, if there is one. Only two samples can still be part of the next."""
        self._start = None
        while len(self._seen) > 2:
            self._seen.popleft()

    def update(self, sample: Point | None) -> int | None:
        """Return this tick's step within the shot, or None between shots.

        A shot is recognised a few ticks late, so its first step returned is 2 or more. At least
        one None separates two shots.
        """
        self._tick += 1
        if sample is not None:
            self._seen.append((self._tick, *sample))
        if self._start is not None:
            if self._has_ended(self._tick - self._start):
                self.reset()
        elif sample is not None:
            self._start, self._deepest = self._find_start(), sample[0]
        return None if self._start is None else self._tick - self._start

    def _find_start(self) -> int | None:
        seen = [s for s in self._seen if self._tick - s[0] <= LOOK_BACK][-_MAX_START_SAMPLES:]
        if len(seen) < 3 or seen[-1][1] < _LAST_START_X:
            return None
        # Walk back for as long as the puck was approaching. That leaves out a rest before the
        # strike, and a jump from wherever the puck was before it was lost.
        first, speeds = seen[-1], list[float]()
        for later, earlier in pairwise(reversed(seen)):
            speed = (earlier[1] - later[1]) / (PERIOD * (later[0] - earlier[0]))
            typical = sum(speeds) / len(speeds) if speeds else speed
            if not (_reachable(earlier, later) and 0 < 0.3 * typical <= speed <= 3.5 * typical):
                break
            if later[0] - earlier[0] > _FLICKER_TICKS and not _in_line(earlier, later, seen[-1]):
                break
            first = earlier
            speeds.append(speed)
        travel, duration = first[1] - seen[-1][1], PERIOD * (self._tick - first[0])
        enough = max(_MIN_TRAVEL, self._settings.min_shot_speed * duration)
        return first[0] if len(speeds) >= 2 and travel >= enough else None

    def _has_ended(self, step: int) -> bool:
        previous, (tick, x, y) = self._seen[-2], self._seen[-1]
        if step >= TIMEOUT_STEPS or self._tick - tick > ticks(self._settings.lost_timeout_ms):
            return True
        # A lone false detection must not end a shot, so a sample counts only near the one before.
        if tick < self._tick or not _reachable(previous, self._seen[-1]):
            return False
        self._deepest = min(self._deepest, max(x, previous[1]))
        nearer = min(x, previous[1])
        scored = max(x, previous[1]) < -HALF_LENGTH
        gone_back = nearer >= RETURN_LINE_X and nearer - self._deepest >= _RETREAT
        resting = len(self._seen) > _REST_TICKS and all(
            math.hypot(x - old_x, y - old_y) < _REST_RADIUS for _, old_x, old_y in self._seen
        )
        return scored or gone_back or resting


def _in_line(earlier: _Seen, later: _Seen, latest: _Seen) -> bool:
    """Whether the motion since a gap, run backwards, leads to the sample before it."""
    if latest is later:
        return False
    share = (later[0] - earlier[0]) / (latest[0] - later[0])
    expected = [a + share * (a - b) for a, b in zip(later[1:], latest[1:], strict=True)]
    return math.dist(expected, earlier[1:]) < _LINE_TOLERANCE + 0.2 * math.dist(expected, later[1:])


def _reachable(earlier: _Seen, later: _Seen) -> bool:
    return math.dist(earlier[1:], later[1:]) <= 1.2 * MAX_SPEED * PERIOD * (later[0] - earlier[0])
