"""A touch that cushions a puck, or sends it slowly to where the arm is strong.

Seen from the puck, the mallet comes head on, so its grip does not matter. Places and velocities
are x + iy.
"""

from __future__ import annotations

import numpy as np

from airhockey_policy.common.arrays import Complexes, Floats, Real
from airhockey_policy.policy.planning.book import StrokeBook
from airhockey_policy.policy.planning.course import TIMES, Course
from airhockey_policy.policy.planning.mallet import Mallet, Order, is_inside, point
from airhockey_policy.policy.planning.stroke import SLOW, WAITING_COST
from airhockey_policy.table.flight import glide
from airhockey_policy.table.geometry import PERIOD
from airhockey_policy.world import Setup

# The velocities that a puck may be left with, in m/s.
_RESULTS = np.r_[
    0, np.outer((0.12, 0.25, 0.42, 0.65), np.exp(2j * np.pi * np.arange(14) / 14)).flat
]
# Those of `TIMES` at which it may be met.
_MOMENTS = np.r_[5:16, 16:36:3]
# The soonest so many are compared.
_MOST_TRIED = 480
# The mallet moves evenly for long enough to close this gap, within these seconds.
_GAP = 0.035  # m
_EVENLY = 0.1, 0.35
_FOLLOW_THROUGH = 0.03  # s
_STARTING = 0.1  # s
_MOST_EFFORT = 0.9
# A puck that is nearer to a rim comes back at the mallet. The model has learnt to play those.
_OFF_THE_RIMS = 0.06  # m
# In the front of its workspace an arm is stretched out, and its mallet far from the goal.
_STRETCHED = 0.08  # m
# A rim's bounce is uncertain, so the puck must be seen for this many of `TIMES` after one.
_AFTER_A_BOUNCE = 4
# A stroke can follow between these seconds after the touch.
_WAITS = 0.1, 0.3, 0.3, 0.35, 0.35, 0.4, 0.4
_TOO_SOON = 3
# What the merit of that stroke is worth now, and what it loses for each m/s that the touch changes.
_SURENESS = 0.93
_VIOLENCE_COST = 0.3
# If the puck's course changes, the touch follows this far.
_ASTRAY = 0.06  # m


class Touch:
    """`worth` is that of the stroke which it prepares, and `seconds` the time until contact."""

    def __init__(
        self, setup: Setup, seconds: float, place: complex, result: complex, worth: float
    ) -> None:
        self.seconds, self.worth = seconds, worth
        self._setup, self._place, self._result = setup, place, result
        self._way = 0j, 0j, 0.0

    @classmethod
    def best(
        cls, book: StrokeBook, course: Course, mallet: Mallet, most: float, least: float
    ) -> Touch | None:
        """Return the best touch within `most` seconds, if any is worth at least `least`."""
        setup, (path, velocities) = book.setup, course.path
        table, arm = setup.table, setup.kinematics
        turned = np.abs(np.diff(velocities)) > 0.1 * np.abs(velocities[1:]) + 0.02
        bounced = np.convolve(turned, np.ones(_AFTER_A_BOUNCE))[_MOMENTS - 1] > 0
        # A shot is met on its way in. To wait for it to come off the end rim leaves the goal open.
        behind = np.logical_or.accumulate(path.real < table.home[0]) & (abs(velocities[0]) > SLOW)
        meetable = (course.is_ours & ~behind & (most >= TIMES))[_MOMENTS] & ~bounced
        moments = _MOMENTS[meetable, None]
        seconds, places, results = np.broadcast_arrays(
            TIMES[moments], path[moments], table.scale * _RESULTS
        )
        contacts, swings, evenly = _way(setup, places, velocities[moments], results)
        starts, ends = contacts - swings * evenly, contacts + swings * _FOLLOW_THROUGH
        travel = mallet.effort(starts - mallet.place) + mallet.detours(starts, course.place)
        spare = seconds - evenly - mallet.lag - travel - _STARTING
        sound = (spare > 0) & is_inside(arm, starts) & is_inside(arm, ends)
        sound &= mallet.effort(swings) < _MOST_EFFORT
        sound &= (
            np.maximum(starts.real, ends.real) < arm.playable.high[0] - _STRETCHED * table.scale
        )
        clear = _OFF_THE_RIMS * table.scale
        sound &= (places.real > clear - table.rim_x) & (abs(places.imag) < table.rim_y - clear)
        if not (tried := np.flatnonzero(sound)[:_MOST_TRIED]).size:
            return None
        change = abs(results - velocities[moments]).flat[tried]
        seconds, places, results, ends = (a.flat[tried] for a in (seconds, places, results, ends))
        worths = _SURENESS * _prospects(book, places, results, ends) - _VIOLENCE_COST * change
        worths -= WAITING_COST * table.scale * (seconds + sum(_WAITS[: _TOO_SOON + 2]))
        best = worths.argmax()
        if worths[best] < least * table.scale:
            return None
        return cls(setup, float(seconds[best]), places[best], results[best], float(worths[best]))

    def order(self, course: Course, mallet: Mallet) -> Order | None:
        """Call it on every tick. Returns None once it is over, or has become pointless."""
        seconds, self.seconds = self.seconds, self.seconds - PERIOD
        if seconds > 2 * PERIOD:
            place, velocity = course.after(seconds)
            if course.is_sure:
                if abs(place - self._place) > _ASTRAY + 0.1 * abs(velocity) and seconds > 0.2:
                    return None
                self._way = _way(self._setup, place, velocity, self._result)
        contact, swing, evenly = self._way
        if seconds < -3 * PERIOD or not swing:
            return None
        if (lead := mallet.lag - seconds) < -evenly:
            return Order(mallet.gently(mallet.towards(contact - swing * evenly, course)))
        return Order(point(contact + swing * min(lead, mallet.lag + _FOLLOW_THROUGH)))


def _way(setup: Setup, place: Real, velocity: Real, result: Real) -> tuple[Real, Real, Real]:
    """Return the mallet's place and velocity at contact, and for how long it has moved so."""
    bounce, change = setup.physics.mallet_restitution, result - velocity + 1e-9
    swing = (result + bounce * velocity) / (1 + bounce) + 1e-9
    evenly = np.clip(_GAP * (1 + bounce) / abs(change), *_EVENLY)
    return place - setup.table.reach * change / abs(change), swing, evenly


def _prospects(book: StrokeBook, places: Complexes, results: Complexes, ends: Complexes) -> Floats:
    """Return the mean merit along each puck's way. It is -inf if the puck nears our goal."""
    setup, table = book.setup, book.setup.table
    puck, merits = (places.real, places.imag, results.real, results.imag), []
    safe = np.ones(len(places), bool)
    for wait in _WAITS:
        x, y, vx, vy = puck = glide(puck, wait, setup.physics, table)
        safe &= (x > table.home[0]) | (np.abs(y) > table.goal_half_width + table.reach)
        safe &= abs(x + 1j * y - ends) > 0.9 * table.reach
        slow = (1.5 - np.hypot(vx, vy) / (SLOW * table.scale)).clip(0, 1)
        merits.append(book.prospect(x + 1j * y) * slow)
    return np.where(safe, np.mean(merits[_TOO_SOON:], axis=0), -np.inf)
