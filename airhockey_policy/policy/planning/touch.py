"""A touch that cushions a puck, or sends it slowly to where the arm is strong.

Seen from the puck, the mallet comes head on, so its grip does not matter. Places and velocities
are x + iy.
"""

from __future__ import annotations

import numpy as np

from airhockey_policy.common.arrays import Bools, Complexes, Floats, Ints, Real
from airhockey_policy.policy.planning.book import StrokeBook
from airhockey_policy.policy.planning.course import TIMES, Course
from airhockey_policy.policy.planning.mallet import Mallet, Order, is_inside, point
from airhockey_policy.policy.planning.stroke import SLOW, WAITING_COST
from airhockey_policy.table.flight import glide
from airhockey_policy.table.geometry import PERIOD, Table
from airhockey_policy.world import Setup

# The velocities that a puck may be left with, in m/s.
_HEADINGS = np.exp(2j * np.pi * np.arange(14) / 14)
_RESULTS = np.r_[0, np.outer((0.12, 0.25, 0.42, 0.65), _HEADINGS).flat]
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
# The puck's way after the touch is looked at in steps of these seconds. The first so many are too
# soon for a stroke.
_WAITS = 0.1, 0.3, 0.3, 0.35, 0.35, 0.4, 0.4
_TOO_SOON = 3
# What the merit of that stroke is worth now, and what it loses for each m/s that the touch changes.
_SURENESS = 0.93
_VIOLENCE_COST = 0.3
# If the puck's course changes, the touch follows this far, plus the puck's way in so many seconds.
_ASTRAY = 0.06  # m
_ASTRAY_SECONDS = 0.1
# This near to the touch, it is too late for another.
_COMMITTED = 0.2  # s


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
        table, moments = setup.table, _moments(setup.table, course, most)[:, None]
        seconds, places, results = np.broadcast_arrays(
            TIMES[moments], path[moments], table.scale * _RESULTS
        )
        contacts, swings, evenly = _way(setup, places, velocities[moments], results)
        starts, ends = contacts - swings * evenly, contacts + swings * _FOLLOW_THROUGH
        travel = mallet.effort(starts - mallet.place) + mallet.detours(starts, course.place)
        sound = seconds > evenly + mallet.lag + travel + _STARTING
        sound &= _is_handy(setup, starts) & _is_handy(setup, ends)
        sound &= mallet.effort(swings) < _MOST_EFFORT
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
                astray = abs(place - self._place) > _ASTRAY + _ASTRAY_SECONDS * abs(velocity)
                if astray and seconds > _COMMITTED:
                    return None
                self._way = _way(self._setup, place, velocity, self._result)
        contact, swing, evenly = self._way
        if seconds < -3 * PERIOD or not swing:
            return None
        if (lead := mallet.lag - seconds) < -evenly:
            return Order(mallet.gently(mallet.towards(contact - swing * evenly, course)))
        return Order(point(contact + swing * min(lead, mallet.lag + _FOLLOW_THROUGH)))


def _moments(table: Table, course: Course, most: float) -> Ints:
    """Return those at which the puck may be met."""
    (path, velocities), clear = course.path, _OFF_THE_RIMS * table.scale
    turned = np.abs(np.diff(velocities)) > 0.1 * np.abs(velocities[1:]) + 0.02
    bounced = np.convolve(turned, np.ones(_AFTER_A_BOUNCE))[_MOMENTS - 1] > 0
    # A shot is met on its way in. To wait for it to come off the end rim leaves the goal open.
    behind = np.logical_or.accumulate(path.real < table.home[0]) & (abs(velocities[0]) > SLOW)
    free = (path.real > clear - table.rim_x) & (abs(path.imag) < table.rim_y - clear)
    moments: Ints = _MOMENTS[
        (course.is_ours & free & ~behind & (most >= TIMES))[_MOMENTS] & ~bounced
    ]
    return moments


def _is_handy(setup: Setup, places: Complexes) -> Bools:
    front = setup.kinematics.playable.high[0] - _STRETCHED * setup.table.scale
    return is_inside(setup.kinematics, places) & (places.real < front)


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
