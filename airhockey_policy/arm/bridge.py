"""A gentle move to a pose from wherever the controller is, which is safe whenever it arrives."""

from __future__ import annotations

import math

from airhockey_policy.arm.feedback import RECEIPT_ERROR, Feedback
from airhockey_policy.arm.limiter import Command
from airhockey_policy.arm.link import Link
from airhockey_policy.arm.trajectory import Trajectory
from airhockey_policy.common.arrays import Floats
from airhockey_policy.table.geometry import PERIOD


class Bridge:
    """One point, no stamp and ample time. It is sent again while receipts show it missing."""

    held = must_wait = True

    def __init__(
        self, link: Link, feedback: Feedback, goal: Floats, duration: float, now: float
    ) -> None:
        self.duration, self.began_at = duration, now
        self._link, self._feedback, self.goal = link, feedback, Command.at_rest(goal)
        self._ticked_at, self._sent_at = now, -math.inf

    def is_over(self, now: float, by_receipt: bool) -> bool:
        feedback = self._feedback
        if now - feedback.joints_heard > self._link.silence or self._sent_at == -math.inf:
            return False
        length = self.duration / feedback.scaling
        if by_receipt:
            return self._is_taken and feedback.time(now) >= feedback.receipt.started + length
        return now >= self.began_at + self._link.lead + length

    def due(self, wanted: bool) -> float:
        return self._ticked_at + (0.5 if wanted else 1.5) * PERIOD

    def resume(self, command: Command, now: float) -> Command:
        self._ticked_at = now
        return self.goal

    def send(self, command: Command, now: float, speed_share: float) -> Trajectory | None:
        overdue = (
            self._feedback.receipt.stamp > self._feedback.time(self._sent_at) + self._link.lead
        )
        if self._sent_at > -math.inf and (self._is_taken or not overdue):
            return None
        return self.message(now)

    def message(self, now: float) -> Trajectory:
        self._sent_at = now
        return Trajectory(0.0, [self.duration], [self.goal.position])

    @property
    def _is_taken(self) -> bool:
        """A message without a stamp starts when the controller takes it."""
        return self._feedback.receipt.started > self._feedback.time(self._sent_at) - RECEIPT_ERROR
