"""Which touch or stroke comes next."""

from __future__ import annotations

import math

from airhockey_policy.policy.loose_puck import LoosePuck
from airhockey_policy.policy.planning.aim import Aim, far_side
from airhockey_policy.policy.planning.book import stroke_book
from airhockey_policy.policy.planning.course import Course
from airhockey_policy.policy.planning.mallet import Mallet, Order, point
from airhockey_policy.policy.planning.stroke import Stroke
from airhockey_policy.policy.planning.touch import Touch
from airhockey_policy.table.geometry import PERIOD, ticks
from airhockey_policy.world import Setup

# A stroke is planned for no later than this, from the attack's beginning. A puck that was put down
# is then still over the centre line within 7 s, even if the model has to finish.
_PATIENCE = 4.6  # s
_AFTER_A_TOUCH = 1.7  # s
# A move that has begun may go on until then, as it must at a low `speed_scale`.
_LONGEST_TICKS = ticks(10_000)
# With more noise than this, in metres, plans keep going astray and the model does better.
_NOISIEST = 0.006
# A loose puck is left to the model unless a touch promises a stroke of this merit, in m/s.
_WORTH_A_TOUCH = 1.3
# Less far before our home, in metres, the mallet cannot get behind a puck without brushing it.
_DEEP = 0.07
# A shot that is faster, in m/s, is left to the keeper.
_CUSHIONED = 3.0
# A faster puck, in m/s, may soon be somewhere better, if it is in reach after so many seconds.
_DRIFTING = 0.12
_SOON = 1.0
# An arm that stands for this long, this far from its goal, is held back by a limit or the puck.
_STUCK_TICKS = ticks(400)
_SHORT = 0.01  # m
# A puck that is faster along the table after a stroke has been hit.
_SENT_OFF = 0.5  # m/s
# Of the far half. A shot is judged once it has come this far.
_WATCHED = 0.55


class Planner:
    """Call `see` on every tick. A move ends with the first tick on which it is not asked for."""

    def __init__(self, setup: Setup, puck: LoosePuck, aim: Aim) -> None:
        self._setup, self._book, self._puck, self._aim = setup, stroke_book(setup), puck, aim
        self._move: Stroke | Touch | None = None
        self._course: Course | None = None
        self._struck_at: complex | None = None
        self._ordered, self._stuck = False, 0

    def see(self, mallet: Mallet) -> None:
        self._mallet, self._course = mallet, None
        self._move, self._ordered = self._move if self._ordered else None, False
        if not self._puck.settled:
            self._struck_at = None
        elif self._struck_at and self._puck.sample and not self._move:
            self._watch_the_shot(self._struck_at)

    @property
    def course(self) -> Course:
        """The puck must have been seen."""
        self._course = self._course or Course(self._puck.trail, self._puck.noise, self._setup)
        return self._course

    def cushion(self, is_free: bool) -> Order | None:
        """Return None unless a puck that is on its way can be met in good time."""
        if isinstance(self._move, Touch) and (order := self._go_on()):
            return order
        course, scale = self.course, self._setup.table.scale
        coming = course.velocity.real < -_DRIFTING * scale
        if not (course.is_sure and coming and abs(course.velocity) < _CUSHIONED * scale):
            return None
        if not (is_free or course.place.real > 0) or self._puck.noise > _NOISIEST:
            return None
        self._move = Touch.best(self._book, course, self._mallet, math.inf, 0.0)
        return self._go_on()

    def attack(self, age: int, pace: float) -> Order | None:
        """`age` is the attack's, in ticks. Returns None if it has no move to make."""
        if age > _LONGEST_TICKS:
            return None
        if order := self._go_on(pace):
            return order
        course, mallet, left = self.course, self._mallet, _PATIENCE - PERIOD * age
        if self._struck_at and course.velocity.real > _SENT_OFF * self._setup.table.scale:
            return Order(self._setup.table.home)
        if left < 0 or self._stuck > _STUCK_TICKS or self._puck.noise > _NOISIEST:
            self._stuck = 0
            return None
        if course.is_sure:
            stroke = Stroke.best(self._book, course, mallet, left)
            touch = self._nudge(left - _AFTER_A_TOUCH)
            self._move = touch if touch and not (stroke and stroke.worth > touch.worth) else stroke
        if order := self._go_on(pace):
            return order
        waits = not course.is_sure or (left > _AFTER_A_TOUCH and self._may_come_right())
        return Order(point(mallet.place)) if waits else None

    def _nudge(self, most: float) -> Touch | None:
        table = self._setup.table
        if self.course.place.real < table.home[0] + _DEEP * table.scale:
            return None
        return Touch.best(self._book, self.course, self._mallet, most, _WORTH_A_TOUCH)

    def _may_come_right(self) -> bool:
        drifts = abs(self.course.velocity) > _DRIFTING * self._setup.table.scale
        return drifts and bool(self._book.prospect(self.course.after(_SOON)[0]))

    def _go_on(self, pace: float = 1.0) -> Order | None:
        move, mallet, order = self._move, self._mallet, None
        if isinstance(move, Touch):
            order, self._struck_at = move.order(self.course, mallet), None
        elif move:
            order = move.order(self.course, mallet, self._aim, pace)
            self._struck_at = move.struck_at
        if order:
            goal = complex(*order.target)
            if isinstance(move, Stroke) and move.struck_at is None:
                goal = move.start  # The target may be a point on the way there.
            self._stuck = (self._stuck + 1) * (abs(goal - mallet.place) > _SHORT and mallet.stands)
        self._ordered = order is not None and self._stuck <= _STUCK_TICKS
        return order if self._ordered else None

    def _watch_the_shot(self, struck_at: complex) -> None:
        """Learn from it between the rim and where the other mallet may be."""
        course, table = self.course, self._setup.table
        if not course.is_sure:
            return
        banked = far_side(struck_at) * course.velocity.imag < 0
        if course.velocity.real < _DRIFTING:
            self._struck_at = None
        elif banked and course.place.real > _WATCHED * table.half_length:
            self._aim.learn(self._setup, struck_at, course)
            self._struck_at = None
