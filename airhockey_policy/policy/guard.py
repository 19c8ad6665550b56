"""What the mallet does when no model steers it: guard the goal, or find a safe way home."""

from __future__ import annotations

import math
from dataclasses import dataclass

from airhockey_policy.common.settings import setting
from airhockey_policy.policy.detour import Detour
from airhockey_policy.rules.threat import REST_RADIUS, is_near_goal
from airhockey_policy.table.flight import bank, glide
from airhockey_policy.table.geometry import PERIOD, Point, ticks
from airhockey_policy.tracking.shot_detector import HAND_SPEED
from airhockey_policy.tracking.trail import Trail
from airhockey_policy.world import Setup

CALM_SPEED = 0.5  # m/s
# At home a puck fits between the mallet and the end rim. At the post it does not.
_POST_GAP = 0.01585  # m
_POST_SHARE = 0.64
_MEETING_GAP = 0.05585  # m
_LONGEST_LEAD = 0.5  # s
_SMOOTHING = 0.3
_STIRRED_TICKS = ticks(500)
_LEAVING_SPEED = 0.05  # m/s
# The arm may be what hides the puck, so it is avoided for longer than it is guarded against.
_REMEMBERED_TICKS = ticks(3000)
_BRIEF = 3  # ticks
_STEADY = 12  # ticks
_BRISK = 0.5  # m/s
_SWEEP = (0.0, 0.15, 0.3)  # s


@dataclass(frozen=True)
class GuardSettings:
    guard_speed: float = setting(
        HAND_SPEED,
        "A shot that is never faster is left to the guard. It shrinks with a table under 1.2 m",
        unit="m/s",
        high=10,
    )


class Guard:
    """Call `see` on every tick, and then `target` or, if a model steers, `stand_down`.

    While a moving puck on our half could reach the goal, the mallet waits for it close to the
    goal line. It stays there if the puck comes to rest nearby, and otherwise goes home.
    """

    def __init__(self, lost_timeout_ms: float, setup: Setup) -> None:
        self._table, self._physics = setup.table, setup.physics
        self._detour = Detour(setup.kinematics)
        self._patience = ticks(lost_timeout_ms)
        self._trail = Trail()
        self._smoothed = self._rested_at = (math.nan, math.nan)
        self._stirred = -math.inf
        self.guarding = False
        self._target: Point | None = None

    def see(self, sample: Point | None) -> None:
        trail = self._trail
        if trail.seen and trail.age >= self._patience and sample:
            trail.seen.clear()  # It may have been put down anywhere.
        trail.add(sample)
        if sample is None or trail.age:
            return
        if len(trail.seen) == 1:
            self._smoothed = self._rested_at = sample
        x, y = self._smoothed
        self._smoothed = x + _SMOOTHING * (sample[0] - x), y + _SMOOTHING * (sample[1] - y)
        # Distance, not speed, tells that the puck moves: then none is too slow.
        if math.dist(self._smoothed, self._rested_at) > REST_RADIUS:
            self._rested_at, self._stirred = self._smoothed, trail.seen[-1].tick

    def stand_down(self) -> None:
        self.guarding, self._target = True, None

    def target(self, mallet: Point) -> Point:
        """Return exactly home when there is nothing to guard and the way there is clear."""
        puck, velocity = self._estimate()
        self.guarding = puck is not None and self._is_a_threat(puck, velocity)
        if puck is None or (not self.guarding and self._way_home_is_clear(mallet, puck, velocity)):
            self._target = None
            return self._table.home
        goal = self._post(puck, velocity) if self.guarding else self._table.home
        self._target = self._detour.step_towards(
            self._target or mallet, goal, CALM_SPEED * PERIOD, puck, may_touch=any(velocity)
        )
        return self._target

    def _estimate(self) -> tuple[Point | None, Point]:
        """Return where the puck is, if it is on the table, and its velocity: zero at rest."""
        trail, table, at_rest = self._trail, self._table, (0.0, 0.0)
        if len(trail.seen) < 2 or trail.age > max(_REMEMBERED_TICKS, self._patience):
            return None, at_rest
        last = trail.seen[-1]
        if last.tick - self._stirred > _STIRRED_TICKS:
            (x, y), velocity = self._smoothed, at_rest
        else:
            vx, vy = trail.velocity(_BRIEF)
            if math.hypot(vx, vy) < _BRISK:
                vx, vy = trail.velocity(_STEADY)
            unseen = PERIOD * min(trail.age, self._patience)
            x, y, vx, vy = glide((last.x, last.y, vx, vy), unseen, self._physics, table)
            velocity = (vx, vy) if trail.age <= self._patience else at_rest
        return (x, y) if x > -table.half_length else None, velocity

    def _is_a_threat(self, puck: Point, velocity: Point) -> bool:
        if puck[0] > 0 or self._trail.age > self._patience:
            return False
        if not any(velocity):
            return self.guarding and is_near_goal(puck, self._table)
        return puck[0] < self._table.return_line or velocity[0] < _LEAVING_SPEED

    def _post(self, puck: Point, velocity: Point) -> Point:
        """Where the puck will come by or, if that is far off, the side that it will be on."""
        table, speed = self._table, -velocity[0]
        distance = max(puck[0] - table.ahead(_MEETING_GAP * table.scale), 0)
        lead = distance / speed if distance < speed * _LONGEST_LEAD else _LONGEST_LEAD * (speed > 0)
        y = bank((*puck, *velocity), lead, self._physics, table)[1]
        reach = _POST_SHARE * table.goal_half_width
        return table.ahead(_POST_GAP), min(max(y, -reach), reach)

    def _way_home_is_clear(self, mallet: Point, puck: Point, velocity: Point) -> bool:
        places = ((puck[0] + velocity[0] * time, puck[1] + velocity[1] * time) for time in _SWEEP)
        return all(self._detour.is_clear(mallet, self._table.home, place) for place in places)
