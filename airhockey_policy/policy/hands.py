"""Telling a puck that a hand holds from one that is free. The hand itself is never seen."""

from __future__ import annotations

import math
import statistics
from collections import deque
from itertools import islice
from typing import NamedTuple

from airhockey_policy.rules.threat import REST_RADIUS
from airhockey_policy.table.geometry import PERIOD, Point
from airhockey_policy.world import Setup

# A change of motion is looked for over so many samples: a jerk, a turn, and a slow push.
_SPANS = 6, 15, 50
_NOISE_SAMPLES = 30
_LEAST_NOISE = 0.0005  # m
_STAMP_JITTER = 0.0015  # s
# In standard errors: for a surprise, which is tested on every tick, and for other evidence.
_SURPRISE = 5.0
_EVIDENCE = 3.0
_TILT = 0.08  # m/s², that a table which is not quite level explains
_LEAST_BEND = 0.006  # m, by which a path must leave a straight line
_STILL = 0.03  # m/s
_LEAST_DRAG = 0.01  # m/s²
# By then the beginning of an abrupt stop has shown itself to be more than drag.
_GLIDING_TICKS = 15
_TOO_FAST_TO_HOLD = 2.2  # m/s
_NEAR = 0.015  # m


class _Motion(NamedTuple):
    """A parabola through the latest samples, at their middle. Places are x + iy.

    The two `doubt`s are standard errors for each metre of noise.
    """

    samples: int
    seconds: float
    velocity: complex
    acceleration: complex
    velocity_doubt: float
    acceleration_doubt: float


class HandWatch:
    """A puck is held once it starts, speeds up, turns or stops with no rim or mallet to explain it.

    It is free again when it rests, or slows as only drag slows it. A hand that keeps a puck still
    looks like none. `free_ticks` is how long the puck has been free, as far as can be told.
    """

    def __init__(self, setup: Setup) -> None:
        self._table, self._physics = setup.table, setup.physics
        self._tick, self._free_since, self._surprised_at = 0, -math.inf, -math.inf
        # The samples since the last contact or surprise, the latest first.
        self._leg: deque[tuple[int, complex]] = deque(maxlen=_SPANS[-1])
        self._bends: deque[float] = deque(maxlen=_NOISE_SAMPLES)
        self._rested_at: complex | None = None
        self._held = self._carried = False
        self._slowing_ticks = 0

    @property
    def free_ticks(self) -> float:
        return self._tick - self._free_since

    @property
    def noise(self) -> float:
        """The deviation of the samples, in metres."""
        return max(statistics.median(self._bends or [0]), _LEAST_NOISE)

    def put_down(self) -> None:
        """The next sample is of a puck that may have come from anywhere."""
        self._held, self._carried = True, False
        self._begin_leg()

    def see(self, sample: Point | None, near_mallet: bool) -> None:
        """Call this on every tick. `near_mallet` says whether our own may have touched the puck."""
        self._tick += 1
        if sample is None:
            return
        if near_mallet:
            self._carried = False
            self._begin_leg()
        self._add(complex(*sample))
        if not (motions := self._motions()) or len(self._bends) < _SPANS[0]:
            return
        noise = self.noise
        if odd := next((motion for motion in motions if self._surprises(motion, noise)), None):
            self._explain(odd)
        elif self._has_left_its_rest():
            self._grasp()
        else:
            self._look_for_freedom(motions[:2][-1], motions[-1], noise)

    def _add(self, place: complex) -> None:
        leg = self._leg
        leg.appendleft((self._tick, place))
        if len(leg) > 2 and leg[2][0] == self._tick - 2:
            # The median size of this second difference is 2.9 deviations of white noise.
            self._bends.append(abs(place - 2 * leg[1][1] + leg[2][1]) / 2.9)

    def _begin_leg(self) -> None:
        self._leg.clear()
        self._rested_at, self._slowing_ticks = None, 0

    def _grasp(self) -> None:
        """The next few samples show no motion yet, so they count as held."""
        self._held, self._free_since = True, self._tick + _SPANS[0]
        self._begin_leg()

    def _surprises(self, motion: _Motion, noise: float) -> bool:
        """A setup's drag may be far off, so none at all and twice as much both pass."""
        speed = abs(motion.velocity)
        drag = self._physics.drag * speed + self._physics.dry_drag
        along = motion.acceleration / (motion.velocity / speed if speed else 1)
        unexplained = math.hypot(max(along.real, -along.real - 2 * drag, 0), along.imag)
        doubt = _SURPRISE * (noise + _STAMP_JITTER * speed) * motion.acceleration_doubt
        return unexplained > max(_TILT + doubt, 8 * _LEAST_BEND / motion.seconds**2)

    def _explain(self, motion: _Motion) -> None:
        if self._is_a_bounce(motion):
            self._carried = False
            self._begin_leg()
        else:
            # A mallet's blow is over at once. A second surprise on the way is a hand's.
            self._carried |= self._held and self._tick - self._surprised_at < _SPANS[1]
            self._surprised_at = self._tick
            self._grasp()

    def _is_a_bounce(self, motion: _Motion) -> bool:
        """A rim explains a change that points away from it, in a puck that came towards it."""
        change = motion.acceleration * motion.seconds
        start, near = motion.velocity - change / 2, PERIOD * (abs(motion.velocity) + abs(change))
        if self._rested_at is not None and abs(start) < _STILL:
            return False
        # Just after another contact, too few samples show how it came.
        unknown = len(self._leg) == _SPANS[0] and not self._held
        return any(
            abs(at) > rim - near - _NEAR
            and (at * push < 0 and abs(push) > abs(change) / 3)
            and (at * came > 0 or unknown)
            for _, place in islice(self._leg, motion.samples)
            for at, rim, push, came in (
                (place.real, self._table.rim_x, change.real, start.real),
                (place.imag, self._table.rim_y, change.imag, start.imag),
            )
        )

    def _has_left_its_rest(self) -> bool:
        """Distance shows a start that is too slow for noise to let a speed show it."""
        rest = self._rested_at
        return rest is not None and abs(self._leg[0][1] - rest) > 2 * REST_RADIUS

    def _look_for_freedom(self, recent: _Motion, whole: _Motion, noise: float) -> None:
        speed, place = abs(recent.velocity), self._leg[0][1]
        doubt = _EVIDENCE * noise * recent.velocity_doubt
        if speed > _TOO_FAST_TO_HOLD + doubt and place.real > 0:  # The other player's shot.
            self._held, self._carried, self._free_since = False, False, -math.inf
        elif speed < _STILL + doubt:
            if whole.samples == _SPANS[-1] and abs(whole.velocity) < _STILL:
                self._held = self._carried = False
                self._rested_at = self._leg[-1][1]
        elif self._held and whole.velocity:
            slowing = -(whole.acceleration / whole.velocity).real * abs(whole.velocity)
            least = _LEAST_DRAG + _EVIDENCE * noise * whole.acceleration_doubt
            self._carried |= slowing < -least
            self._slowing_ticks = (self._slowing_ticks + 1) * (slowing > least)
            self._held = self._carried or self._slowing_ticks < _GLIDING_TICKS
            # A puck that has slowed ever since it set off has been free for all that time.
            all_along = not self._held and whole.samples < _SPANS[-1]
            self._free_since = self._leg[-1][0] if all_along else self._tick + _SPANS[0]

    def _motions(self) -> list[_Motion]:
        """Fit each span, the shortest first. Sums of plain numbers keep this out of the latency."""
        motions: list[_Motion] = []
        t1 = t2 = t3 = t4 = 0.0
        p0 = p1 = p2 = 0j
        for n, (tick, place) in enumerate(self._leg, 1):
            t = PERIOD * (tick - self._tick)
            square = t * t
            t1, t2, t3, t4 = t1 + t, t2 + square, t3 + square * t, t4 + square * square
            p0, p1, p2 = p0 + place, p1 + t * place, p2 + square * place
            if n in _SPANS or _SPANS[0] < n == len(self._leg):
                line, mixed, bend = t2 - t1 * t1 / n, t3 - t1 * t2 / n, t4 - t2 * t2 / n
                velocity, bend = (p1 - t1 * p0 / n) / line, bend - mixed * mixed / line
                acceleration = 2 * (p2 - t2 * p0 / n - mixed * velocity) / bend
                motions.append(_Motion(n, -t, velocity, acceleration, line**-0.5, 2 * bend**-0.5))
        return motions
