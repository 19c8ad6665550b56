"""One stroke: winding up, waiting for the puck, and striking. Places are x + iy."""

from __future__ import annotations

import numpy as np

from airhockey_policy.arm.swing import Stance
from airhockey_policy.policy.planning.aim import Aim, meeting
from airhockey_policy.policy.planning.book import StrokeBook, follow_through, full_effort, run_up
from airhockey_policy.policy.planning.course import TIMES, Course
from airhockey_policy.policy.planning.mallet import Mallet, Order, point
from airhockey_policy.table.geometry import PERIOD

# A faster puck cannot be timed well enough.
SLOW = 0.35  # m/s
# What the merit of a stroke loses for each m/s of the puck's drift, and each second of waiting.
_DRIFT_COST = 1.5
WAITING_COST = 0.15
# The arm winds up at this share of its joints' speeds, and then needs so long to be still.
_WINDING = 0.6
_SETTLING = 0.3  # s
_AT_THE_START = 0.012  # m
# The puck is struck this near to the planned place, or it has gone another way.
_IN_PLACE = 0.012  # m
_ASTRAY = 0.035  # m
# From the first touch until the puck has its direction.
_CONTACT = 0.008  # s
# By then the samples show whether the puck was hit.
_BRAKING_TICKS = 5
_LEAST_MERIT = 1.5  # m/s


class Stroke:
    """`worth` is in the merit's units. `struck_at` is set once the mallet has left its `start`."""

    def __init__(self, book: StrokeBook, place: complex, worth: float) -> None:
        self.worth, self._book, self._place = worth, book, place
        self.struck_at: complex | None = None
        row, strokes = book.cell(place), book.strokes
        self._posture, self._speed = strokes.posture[row], float(strokes.speed[row])
        contact, line = meeting(book.setup, place)
        length = run_up(book.setup, contact, line)
        self.start = self._contact = self._end = complex(contact - length * line)
        longer = float(length - strokes.run_up[row]) / self._speed
        self._seconds = self._due = float(strokes.seconds[row]) + longer + _CONTACT
        self._past, self._braked = -1.0, 0

    @classmethod
    def best(cls, book: StrokeBook, course: Course, mallet: Mallet, most: float) -> Stroke | None:
        """Return the best stroke at a place that the puck passes within `most` seconds, if any."""
        setup, (places, velocities) = book.setup, course.path
        table, rows = setup.table, book.cell(places)
        strokes, (contacts, lines) = book.strokes, meeting(setup, places)
        lengths = run_up(setup, contacts, lines)
        starts = contacts - lengths * lines
        winding = np.abs(strokes.posture[rows] - mallet.joints.position) / setup.robot.chain.speeds
        ready = winding.max(-1) / _WINDING + mallet.detours(starts, course.place) + _SETTLING
        merits = strokes.merit[rows] * np.sqrt((lengths / (strokes.run_up[rows] + 1e-9)).clip(0, 1))
        worths = merits - _DRIFT_COST * abs(velocities) - WAITING_COST * table.scale * TIMES
        sound = (ready + strokes.seconds[rows] <= TIMES) & (most >= TIMES) & course.is_ours
        sound &= (abs(velocities) < SLOW * table.scale) & (merits > _LEAST_MERIT * table.scale)
        # The puck must not run into the mallet that waits for it.
        nearest = np.minimum.accumulate(abs(places[:, None] - starts), axis=0).diagonal()
        sound &= nearest > table.reach + _IN_PLACE
        best = np.where(sound, worths, -np.inf).argmax()
        return cls(book, complex(places[best]), float(worths[best])) if sound[best] else None

    def order(self, course: Course, mallet: Mallet, aim: Aim, pace: float) -> Order | None:
        """Call it on every tick. Returns None once it is over, or has become pointless."""
        setup = self._book.setup
        if self.struck_at is None:
            self._due = max(self._seconds / pace + aim.late, PERIOD)
            place, velocity = course.after(self._due)
            off, later = abs(place - self._place), course.path[0][self._due <= TIMES]
            if abs(later - self._place).min(initial=off) > _ASTRAY:
                return None
            passing = abs(place + velocity * PERIOD - self._place) >= off and off < _ASTRAY
            ready = mallet.stands and abs(mallet.place - self.start) < _AT_THE_START
            if not (ready and course.is_seen and (off < _IN_PLACE or passing)):
                return Order(mallet.towards(self.start, course), Stance(self._posture))
            self._strike(place, velocity / (pace * self._speed), aim)
        if self._past <= 0:
            self._follow(mallet, aim)
        stance = Stance(effort=pace * full_effort(setup))
        if self._past <= 0:
            return Order(point(self._end), stance)
        self._braked += 1
        return Order(setup.table.home, stance) if self._braked <= _BRAKING_TICKS else None

    def _follow(self, mallet: Mallet, aim: Aim) -> None:
        """Note how far the mallet is past the contact, and how late it got there."""
        line = (self._end - self.start) / abs(self._end - self.start)
        before, self._past = self._past, ((mallet.place - self._contact) / line).real
        if self._past > 0:
            aim.time(_CONTACT - self._due - PERIOD * self._past / (self._past - before))
        self._due -= PERIOD

    def _strike(self, place: complex, drift: complex, aim: Aim) -> None:
        setup = self._book.setup
        contact, _ = meeting(setup, place, drift, aim.turn(setup.table, place))
        line = (contact - self.start) / abs(contact - self.start)
        self.struck_at, self._contact = place, complex(contact)
        self._end = complex(contact + line * follow_through(setup, contact, line))
