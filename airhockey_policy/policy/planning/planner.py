"""Which touch or stroke comes next."""

from __future__ import annotations

import math

from airhockey_policy.arm.swing import Stance
from airhockey_policy.policy.loose_puck import LoosePuck
from airhockey_policy.policy.planning.aim import Aim, far_side
from airhockey_policy.policy.planning.book import full_effort, stroke_book
from airhockey_policy.policy.planning.course import Course
from airhockey_policy.policy.planning.mallet import Mallet, Order, point
from airhockey_policy.policy.planning.stroke import Stroke
from airhockey_policy.policy.planning.touch import Touch
from airhockey_policy.table.geometry import ticks
from airhockey_policy.world import Setup

# A stroke is planned for no later than this, from the attack's beginning. A puck that was put down
# is then still over the centre line within 7 s, even if the model has to finish.
_PATIENCE = 4.6  # s
_AFTER_A_TOUCH = 1.7  # s
# Nothing is planned on a velocity that is less sure than this, in m/s and as a share of itself.
_SURE = 0.03, 0.05
# A shot that is faster, in m/s, is left to the keeper.
_CUSHIONED = 3.0
# An arm that stands for this long short of its target is held back by a limit.
_STUCK_TICKS = ticks(400)
_STUCK = 0.02  # m, and shares of the joints' speeds
_DRIFTING = 0.12  # m/s
_LEAVING = 0.6  # m/s
_HOME = 0.04  # m
_RECONSIDER = 1.0


class Planner:
    """Call `see` on every tick, and then `cushion` or `attack` if the puck may be played so."""

    def __init__(self, setup: Setup, puck: LoosePuck, aim: Aim) -> None:
        self._setup, self._book, self._puck, self._aim = setup, stroke_book(setup), puck, aim
        self._move: Stroke | Touch | None = None
        self._struck_at: complex | None = None
        self._ordered = self._retreating = False
        self._stuck = 0

    def see(self, mallet: Mallet) -> None:
        self._mallet = mallet
        self._move, self._ordered = self._move if self._ordered else None, False
        if self._struck_at is not None and self._puck.sample:
            self._watch_the_shot(self._struck_at, self._course())

    def cushion(self) -> Order | None:
        """Return None unless a puck that is on its way can be met in good time."""
        course, fastest = self._course(), _CUSHIONED * self._setup.table.scale
        order = self._go_on(course, 1.0) if isinstance(self._move, Touch) else None
        if order is None and _is_sure(course) and abs(course.velocity) < fastest:
            self._move = Touch.best(self._book, course, self._mallet, math.inf)
            order = self._go_on(course, 1.0)
        return order

    def attack(self, seconds: float, pace: float) -> Order | None:
        """`seconds` are those since the attack began. Returns None if it has no move to make."""
        course, mallet, left = self._course(), self._mallet, _PATIENCE - seconds
        if order := self._go_on(course, pace):
            return order
        if order := self.retreat():
            return order
        if left < 0 or self._stuck > _STUCK_TICKS:
            self._stuck = 0
            return None
        if _is_sure(course):
            stroke = Stroke.best(self._book, course, mallet, left)
            touch = Touch.best(self._book, course, mallet, left - _AFTER_A_TOUCH)
            moves = [move for move in (stroke, touch) if move and move.worth > 0]
            self._move = max(moves, key=lambda move: move.worth, default=None)
            if order := self._go_on(course, pace):
                return order
            later = course.after(_RECONSIDER)[0]
            drifts = abs(course.velocity) > _DRIFTING * self._setup.table.scale
            if not (drifts and self._book.prospect(later) and left > _AFTER_A_TOUCH):
                return None
        return Order(mallet.towards(mallet.place, course))

    def retreat(self) -> Order | None:
        """After a stroke, the mallet goes home first and the posture later. Otherwise None."""
        table, mallet = self._setup.table, self._mallet.place
        if self._retreating:
            course = self._course()
            leaving = course.place.real > 0 or course.velocity.real > _LEAVING * table.scale
            away = abs(mallet - complex(*table.home)) > _HOME
            self._retreating = leaving and away and course.place.real > mallet.real
        return (
            Order(table.home, Stance(effort=full_effort(self._setup))) if self._retreating else None
        )

    def _course(self) -> Course:
        return Course(self._puck.trail, self._puck.noise, self._setup)

    def _go_on(self, course: Course, pace: float) -> Order | None:
        move, mallet, order = self._move, self._mallet, None
        if isinstance(move, Touch):
            order = move.order(course, mallet)
        elif move:
            order = move.order(course, mallet, self._aim, pace)
            self._struck_at = move.struck_at
        self._retreating = (
            isinstance(move, Stroke) and move.struck_at is not None if move else self._retreating
        )
        short = order and math.dist(order.target, point(mallet.place)) > _STUCK / 2
        still = abs(mallet.joints.velocity / self._setup.robot.chain.speeds).max() < _STUCK
        self._stuck = (self._stuck + 1) * bool(short and still)
        self._ordered = order is not None and self._stuck <= _STUCK_TICKS
        return order if self._ordered else None

    def _watch_the_shot(self, struck_at: complex, course: Course) -> None:
        """Learn from it once it is seen well between the rim and the far goal."""
        if isinstance(self._move, Stroke) or not _is_sure(course):
            return
        if course.velocity.real < _DRIFTING:
            self._struck_at = None
        elif far_side(struck_at) * course.velocity.imag < 0 and course.samples > 4:
            self._aim.learn(self._setup, struck_at, course)
            self._struck_at = None


def _is_sure(course: Course) -> bool:
    return course.samples > 2 and course.doubt < _SURE[0] + _SURE[1] * abs(course.velocity)
