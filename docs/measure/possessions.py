"""Counts what becomes of each puck on our half. The other scripts on games feed it."""

from dataclasses import dataclass

import numpy as np

from airhockey_policy.table.flight import glide

# A stroke's aim is judged from here, as a share of the far half, where no mallet has met it yet.
JUDGED_AT = 0.5
# In m/s. Only a mallet speeds a puck up by this much within a tick.
STRUCK = 0.15


@dataclass
class Possession:
    """It ends in a stroke if the attacker gave the puck its last push."""

    stroke: bool = False
    planned: bool = False
    speed: float = 0.0
    on_goal: bool | None = None
    scored: bool = False


class Possessions:
    def __init__(self, controller):
        self.all, self.goals, self._controller = [], [0, 0], controller
        self.put_down()

    def put_down(self):
        self._ours, self._speed, self._striking, self._latest = False, np.inf, 0, None

    def see(self, x, y, vx, vy):
        """Call it on each tick, with the true puck."""
        setup, speed = self._controller.setup, np.hypot(vx, vy)
        self._striking = 5 if self._controller.is_striking else self._striking - 1
        if x < 0 and not self._ours:
            self.all.append(latest := Possession())
            self._latest = latest
        self._ours, gained, self._speed = x < 0, speed - self._speed, speed
        if not (latest := self._latest):
            return
        if self._ours and gained > STRUCK:
            latest.planned = self._striking > 0
            latest.stroke = latest.planned or self._controller.activity == "attacking"
            latest.speed = speed
        if latest.on_goal is None and x > JUDGED_AT * setup.table.half_length:
            puck = x, y, vx, vy
            while abs(puck[0]) < setup.table.half_length and puck[2] > 0.05:
                puck = glide(puck, 0.002, setup.physics, setup.table)
            latest.on_goal = puck[0] >= setup.table.half_length

    def goal(self, ours):
        self.goals[not ours] += 1
        if self._latest:
            self._latest.scored = ours

    def summary(self):
        strokes = [p for p in self.all if p.stroke]
        planned = [p for p in strokes if p.planned]
        return {
            "goals": self.goals,
            "possessions": len(self.all),
            "strokes": len(strokes),
            "on_goal": sum(bool(p.on_goal) for p in strokes),
            "goals_by_strokes": sum(p.scored and bool(p.on_goal) for p in strokes),
            "prepared": len(planned),
            "prepared_on_goal": sum(bool(p.on_goal) for p in planned),
            "prepared_m_s": round(float(np.median([p.speed for p in planned] or [0])), 2),
            "strokes_m_s": round(float(np.median([p.speed for p in strokes] or [0])), 2),
        }
