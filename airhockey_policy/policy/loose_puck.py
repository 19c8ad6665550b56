"""Whether a puck may be struck, from its samples alone. A hand itself is never seen."""

from __future__ import annotations

import math
from itertools import pairwise

from airhockey_policy.policy.hands import HandWatch
from airhockey_policy.rules.game import LOOSE_SPEED
from airhockey_policy.rules.threat import REST_RADIUS
from airhockey_policy.table.flight import place_after
from airhockey_policy.table.geometry import PERIOD, Point, ticks
from airhockey_policy.tracking.trail import Sighting, Trail
from airhockey_policy.world import Setup

SETTLING_TICKS = ticks(1000)
# A puck that was hidden for longer may have been lifted, and counts as put down anew.
LONGEST_GAP = ticks(260)
_BRIEF = 3  # ticks
_STEADY = 10  # ticks
_JUMP = 0.04  # m
# A puck that is in the goal within this many seconds is left to the guard.
_IMMINENT = 0.7


class LoosePuck:
    """Call `see` on every tick. `sample` is the latest one, or None if hidden or not believed."""

    def __init__(self, setup: Setup) -> None:
        self._reach, self._physics, self.trail = setup.kinematics.playable, setup.physics, Trail()
        self.sample: Point | None = None
        self._put_down, self._hands = 0, HandWatch(setup)
        self._stranded_at: Point | None = None
        self._mallet, self._mallet_travel = setup.table.home, 0.0
        self._rest = Sighting(0, math.inf, math.inf)

    def see(self, sample: Point | None, mallet: Point) -> None:
        trail = self.trail
        self._mallet_travel += math.dist(mallet, self._mallet)
        self._mallet = mallet
        if trail.seen and trail.age >= LONGEST_GAP:
            trail.seen.clear()
        before = trail.seen[-1] if trail.seen else None
        trail.add(sample)
        self.sample = sample if trail.seen and not trail.age else None
        if self.sample is None:
            self._hands.see(None, False)
            return
        if before is None or before is not trail.seen[-2] or self._was_pushed(mallet):
            self._put_down = trail.tick
            self._hands.put_down()
        self._hands.see(self.sample, self._may_have_touched(before, mallet))
        self._mallet_travel = 0.0
        if math.dist(self.sample, self._rest[1:]) > 2 * REST_RADIUS:
            self._rest = trail.seen[-1]
        self._note_whether_stranded()

    @property
    def settled(self) -> bool:
        """Whether it has been on the table and free, as far as is known, for a second."""
        free = min(self.age, self._hands.free_ticks)
        return bool(self.trail.seen) and free >= SETTLING_TICKS

    @property
    def age(self) -> int:
        """Ticks since it was put down."""
        return self.trail.tick - self._put_down

    @property
    def velocity(self) -> Point:
        """Over its last few samples since then. There must be one."""
        return self.trail.velocity(_BRIEF, self._put_down)

    @property
    def noise(self) -> float:
        return self._hands.noise

    @property
    def resting_ticks(self) -> int:
        return self.trail.tick - self._rest.tick

    @property
    def has_left(self) -> bool:
        """Whether it was last seen beyond the arm, or in our goal."""
        return not -self._reach.table.half_length < self.trail.seen[-1].x <= self._reach.front

    @property
    def is_playable(self) -> bool:
        """Whether it is seen, slow, within reach, and not about to go in."""
        if self.sample is None or self._stranded_at or not self._reach.holds(self.sample):
            return False
        brief, steady = (self.trail.velocity(span) for span in (_BRIEF, _STEADY))
        fastest = LOOSE_SPEED * self._reach.table.scale
        if max(math.hypot(*brief), math.hypot(*steady)) > fastest:
            return False
        velocity = brief if math.hypot(*brief) > fastest / 2 else steady
        return bool(place_after(self.sample, velocity, _IMMINENT, self._physics, self._reach.table))

    @property
    def is_out_of_reach(self) -> bool:
        """Whether it rests on our half, where the arm cannot play it."""
        return self.settled and self._stranded_at is not None

    def _note_whether_stranded(self) -> None:
        """Someone may come to fetch it, so noise must not bring it back into reach."""
        place = self.trail.mean(_STEADY)
        if self._stranded_at:
            if math.dist(place, self._stranded_at) > 2 * REST_RADIUS:
                self._stranded_at = None
        elif self.settled and self.resting_ticks >= SETTLING_TICKS:
            ours = -self._reach.table.half_length < place[0] < 0
            self._stranded_at = place if ours and not self._reach.holds(place) else None

    def _may_have_touched(self, before: Sighting | None, mallet: Point) -> bool:
        now = self.trail.seen[-1][1:]
        travel = self._mallet_travel + (math.dist(before[1:], now) if before else 0.0)
        return math.dist(mallet, now) < self._reach.table.reach + REST_RADIUS + travel

    def _was_pushed(self, mallet: Point) -> bool:
        """On our half only our mallet may speed a puck up. Whatever else does is a hand."""
        *earlier, before, now = list(self.trail.seen)[-_BRIEF - 2 :]
        seconds = PERIOD * (now.tick - before.tick)
        steps = pairwise([*earlier, before])
        speeds = (math.dist(a[1:], b[1:]) / (PERIOD * (b.tick - a.tick)) for a, b in steps)
        glided = _JUMP + seconds * max(speeds, default=0.0)
        near = self._reach.table.reach + glided + self._mallet_travel
        jumped = now.x < 0 and math.dist(before[1:], now[1:]) > glided
        return jumped and math.dist(mallet, before[1:]) > near
