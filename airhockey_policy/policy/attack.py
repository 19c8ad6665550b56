"""When the attacker steers the mallet. These rules hold for any model, and for any plan."""

from __future__ import annotations

import math
from collections import deque

import numpy as np

from airhockey_policy.arm.joint_states import JointReading
from airhockey_policy.arm.settings import ArmSettings
from airhockey_policy.common.arrays import Bools, Floats
from airhockey_policy.policy.actor import Actor, Step
from airhockey_policy.policy.defender import Defender
from airhockey_policy.policy.levels import Level, leashed
from airhockey_policy.policy.loose_puck import LoosePuck
from airhockey_policy.policy.planning.attacker import PlannedAttacker
from airhockey_policy.policy.planning.mallet import Mallet, Order
from airhockey_policy.policy.planning.planner import Planner
from airhockey_policy.policy.sidestep import Sidestep
from airhockey_policy.rules.game import CLEARING_TICKS
from airhockey_policy.table.geometry import PERIOD, Point, Table, ticks
from airhockey_policy.table.reach import Reach
from airhockey_policy.world import Setup

# The model watches so many samples before its first answer counts.
WATCHED_TICKS = 5
# For so long the target of a hidden puck stays. Then the mallet stops.
FOLLOW_THROUGH_TICKS = 3
# An attempt that has not moved the puck ends. The way home then also restores the arm's posture.
_FRUITLESS_TICKS = ticks(2500)
_PAUSE_TICKS = ticks(600)
_ATTEMPTS = 4
_STIRRED = 0.02  # m
_BRAKING = 5.0  # m/s²
_SLACK = 0.004  # m
# A brief press frees a puck from a rim. A longer one jams, and ends in a following error.
_LONGEST_PIN = ticks(60)
_SIDE_MARGIN = 0.003  # m


def must_brake(mallet: Floats, swing: Floats, reach: Reach) -> Bools:
    """Return on which axes (..., 2) a mallet nears a rim too fast for a gentle stop.

    The limiter would stop it later and harder, and the servo would then overshoot.
    """
    stop = mallet + swing * (PERIOD + np.abs(swing) / (2 * _BRAKING))
    beyond: Bools = (stop < np.subtract(reach.low, _SLACK)) & (swing < 0)
    beyond[..., 1] |= (stop[..., 1] > reach.high[1] + _SLACK) & (swing[..., 1] > 0)
    return beyond


def contact_shift(mallet: Floats, puck: Floats, table: Table, own: Table) -> Floats:
    """Return how far (..., 2) from its place a model of the table `own` is shown the mallet.

    Stretching a small table makes puck and mallet so large that the model sees a gap where they
    touch, and squeezes the puck into a corner. The shift closes that gap. A hidden puck is NaN.
    """
    if table.scale == 1:
        return np.zeros_like(mallet)
    line = (puck - mallet) / (np.linalg.norm(puck - mallet, axis=-1, keepdims=True) + 1e-9)
    stretch = np.linalg.norm(line * table.stretch(own), axis=-1, keepdims=True) + 1e-9
    shift: Floats = np.nan_to_num(line * (table.reach - own.reach / stretch))
    return shift


def _is_pinned(puck: Point | None, mallet: Point, table: Table) -> Bools:
    """Return on which axes the mallet holds the puck against a rim."""
    if puck is None or math.dist(puck, mallet) > table.reach + _SLACK:
        return np.zeros(2, bool)
    at_rim = np.abs(puck) > np.array([table.rim_x, table.rim_y]) - _SLACK
    pinned: Bools = at_rim & (np.abs(puck) - np.abs(mallet) > table.reach / 2)
    return pinned


class Attack:
    """Call `see` on every tick, and then `order` unless the keeper steers.

    With a planner, the model takes over once that has no move to make, and ends the attempt.
    `acted` holds what the model was told and answered on this tick.
    """

    def __init__(self, attacker: Defender, setup: Setup) -> None:
        self.acted: list[tuple[Step, Point]] = []
        self.under_way = False
        self._setup, self._arm = setup, setup.kinematics
        self._puck, self._sidestep = LoosePuck(setup), Sidestep(setup)
        self._recent: deque[tuple[Point | None, JointReading, Point]] = deque(
            maxlen=WATCHED_TICKS + 1
        )
        self._ticks = self._steps = self._unseen = self._pause = 0
        self._origin, self._order = setup.table.home, Order(setup.table.home)
        self._has_moved = False
        self._pinned = np.zeros(2, int)
        self.use(attacker)

    @property
    def out_of_reach(self) -> bool:
        """Whether the puck rests where it cannot be played, or has withstood every attempt."""
        return not self.under_way and (self._failures >= _ATTEMPTS or self._puck.is_out_of_reach)

    def use(self, attacker: Defender) -> None:
        self.actor, self._failures = Actor(attacker, self._arm), 0
        aim = attacker.aim if isinstance(attacker, PlannedAttacker) else None
        self._planner = Planner(self._setup, self._puck, aim) if aim else None

    def see(
        self, sample: Point | None, joints: JointReading, mallet: Point, gains: ArmSettings
    ) -> None:
        """`gains` are those with which the mallet follows a target."""
        puck = self._puck
        puck.see(sample, mallet)
        self._recent.append((puck.sample, joints, mallet))
        self.acted, self._pause = [], self._pause - 1
        self._unseen = 0 if puck.sample else self._unseen + 1
        if self._planner:
            self._planner.see(Mallet(self._setup, gains, joints, mallet))
        if not puck.settled or puck.has_left:
            self.under_way, self._failures = False, 0
        elif self.under_way and self._has_failed():
            # An arm that is not armed has not tried.
            self._failures += self._has_moved
            self.end()

    def end(self) -> None:
        self.under_way, self._pause = False, _PAUSE_TICKS

    def order(self, level: Level) -> Order | None:
        """Return None unless the attacker steers."""
        puck, _, mallet = self._recent[-1]
        if not self.under_way:
            ready = self._puck.settled and self._pause <= 0 and self._failures < _ATTEMPTS
            if not (ready and self._puck.is_playable):
                return None
            self.under_way, self._has_moved, self._origin = True, False, mallet
            self._ticks = self._steps = 0
        self._ticks += 1
        self._has_moved = self._has_moved or math.dist(mallet, self._origin) > _STIRRED
        order = self._plan(level) or Order(leashed(self._ask_the_model(), mallet, level.striking))
        if puck:
            self._order = order
        return self._restrained(Order(mallet) if self._is_lost else self._order)

    def cushion(self, in_a_shot: bool) -> Point | None:
        """Return None unless the mallet is to take the speed out of a puck that is on its way.

        A hand may be near, so the puck must be free, or a shot from the other half.
        """
        puck = self._puck
        if not self._planner or not puck.trail.seen or self._is_lost:
            return None
        order = self._planner.cushion(puck.settled) if in_a_shot or puck.settled else None
        return order and self._restrained(order).target

    def sidestep(self) -> Point | None:
        """Return None unless a puck that was just put down is about to glance off the mallet."""
        return self._sidestep.target(self._recent[-1][2], self._puck)

    @property
    def _is_lost(self) -> bool:
        return self._unseen > FOLLOW_THROUGH_TICKS

    def _plan(self, level: Level) -> Order | None:
        """Return None if the model is to steer."""
        if not self._planner or self._steps:
            return None
        return self._order if self._is_lost else self._planner.attack(self._ticks, level.pace)

    def _restrained(self, order: Order) -> Order:
        """Brake before a rim, and let go of a puck that is pinned to one."""
        (puck, _, mallet), arm = self._recent[-1], self._arm
        swing = np.subtract(mallet, self._recent[-2][2]) / PERIOD
        braking = must_brake(np.array(mallet), swing, arm.playable)
        self._pinned = (self._pinned + 1) * _is_pinned(puck, mallet, arm.table)
        braking |= self._pinned >= _LONGEST_PIN
        x, y = np.where(braking, mallet, order.target).tolist()
        side = arm.playable.high[1] - _SIDE_MARGIN
        y = min(max(y, -side), side) if math.isfinite(y) else y
        return Order((x, y), None if braking.any() else order.stance)

    def _ask_the_model(self) -> Point:
        if not self._steps:
            for earlier in list(self._recent)[:-1]:
                self._act(*earlier)
        return self._act(*self._recent[-1])

    def _act(self, puck: Point | None, joints: JointReading, mallet: Point) -> Point:
        place, own = np.array(mallet), self.actor.defender.contract.setup.table
        shift = contact_shift(place, np.array(puck or (math.nan, math.nan)), self._arm.table, own)
        step = Step(self._steps, puck, joints, place + shift)
        answer, self._steps = self.actor.act(step), self._steps + 1
        self.acted.append((step, answer))
        x, y = (answer - shift).tolist()
        return x, y

    def _has_failed(self) -> bool:
        fruitless = min(self._steps, self._puck.resting_ticks) >= _FRUITLESS_TICKS
        return fruitless or self._steps >= CLEARING_TICKS
