"""The paper's rules for how a shot ends, and its reward."""

from __future__ import annotations

import math
from collections.abc import Sequence
from enum import Enum

from airhockey_policy.rules.goals import is_goal
from airhockey_policy.rules.threat import is_off_the_table
from airhockey_policy.table.geometry import PERIOD, Table

TIMEOUT_STEPS = 125
CONTACT_REWARD = 0.2
RETURN_SPEED = 0.15  # m/s
REST_SPEED = 0.1  # m/s
_RUNAWAY_SPEED = 100.0  # m/s


class Outcome(str, Enum):
    """How a shot ended. A save needs contact, and a timeout is never one."""

    CONCEDED = "conceded"
    RETURNED = "returned"
    ARRESTED = "arrested"
    DEFLECTED = "deflected"
    MISSED = "missed"
    STOPPED = "stopped"
    TIMEOUT_AFTER_CONTACT = "timeout_after_contact"
    TIMEOUT = "timeout"

    @property
    def saved(self) -> bool:
        return self in (Outcome.RETURNED, Outcome.ARRESTED, Outcome.DEFLECTED)

    @property
    def is_miss(self) -> bool:
        """Whether the puck stayed out of the goal with no help from the mallet."""
        return self in (Outcome.MISSED, Outcome.STOPPED, Outcome.TIMEOUT)

    @property
    def text(self) -> str:
        """In plain words. Files and topics hold the value."""
        return _TEXTS.get(self, self.value)

    @property
    def timed_out(self) -> bool:
        return self in (Outcome.TIMEOUT, Outcome.TIMEOUT_AFTER_CONTACT)

    @property
    def reward(self) -> float:
        return -1.0 if self is Outcome.CONCEDED else float(self.saved)


_TEXTS = {
    Outcome.ARRESTED: "blocked and brought to rest",
    Outcome.DEFLECTED: "deflected off the table",
    Outcome.MISSED: "missed the goal",
    Outcome.STOPPED: "came to rest untouched",
    Outcome.TIMEOUT_AFTER_CONTACT: "blocked, but never cleared",
    Outcome.TIMEOUT: "never came to an end",
}


def judge(puck: Sequence[float], touched: bool, step: int, table: Table) -> Outcome | None:
    """Return the outcome after control step `step` (from 1), or None while the shot goes on.

    `puck` is (x, y, vx, vy, spin) in the table frame; `touched` is any contact with the mallet
    so far. The paper's "three slow steps" rule is absent because the first slow step ends a shot.
    """
    x, y, vx, vy, spin = puck
    slow = math.hypot(vx, vy) < REST_SPEED
    if x < 0 and is_goal(puck, table, (x - PERIOD * vx, y - PERIOD * vy)):
        return Outcome.CONCEDED
    if touched and x >= table.return_line and vx >= RETURN_SPEED:
        return Outcome.RETURNED
    if touched and slow:
        return Outcome.ARRESTED
    if is_off_the_table(puck, table):
        return Outcome.DEFLECTED if touched else Outcome.MISSED
    if slow or (x > 0 and vx > 0) or math.hypot(vx, vy, spin * table.puck_radius) > _RUNAWAY_SPEED:
        return Outcome.STOPPED
    if step >= TIMEOUT_STEPS:
        return Outcome.TIMEOUT_AFTER_CONTACT if touched else Outcome.TIMEOUT
    return None
