"""Commands as single points, for a controller that gives no receipts or cannot take a stream.

Limits then hold per command, so the rate of commands must be bounded too. And only the measured
arm shows that some were lost.
"""

from __future__ import annotations

import math

from airhockey_policy.arm.feedback import Feedback
from airhockey_policy.arm.lag import Lag
from airhockey_policy.arm.limiter import Command, Limiter
from airhockey_policy.arm.trajectory import Trajectory
from airhockey_policy.table.geometry import PERIOD

_MIN_GAP = 0.75 * PERIOD
# Just under the period, so that a delay behind the targets wears off.
_MEAN_GAP = 0.985 * PERIOD
# A slow arm has speed to spare, and makes up for this much delay at the shortest gap.
_CREDIT = PERIOD
_PATIENCE = 1.5 * PERIOD
# After a longer gap between commands the arm has lost too much speed to go on at the old one.
_RUN_OUT = 2.25 * PERIOD
# Below this share of its allowed speed, the arm can take commands in quicker succession.
_SLOW = 0.5


class Pacer:
    """Sends on each target if it can, never in a burst, and fills in for a target that is late."""

    def __init__(self) -> None:
        self.sent_at = self._earliest = self._latest = self._slot = -math.inf
        self._wanted = self.still = False

    def due(self, wanted: bool) -> float:
        """The time of the next command, if a target is `wanted` or not."""
        self._wanted = wanted
        if wanted:
            return self.sent_at if self.still else self._earliest
        return self._latest

    def sent(self, now: float, slow: bool = False, still: bool = False) -> None:
        """After a command that holds `still`, the next may follow at once."""
        if self.still:
            self._slot = self._earliest = now
        self._slot = max(self._slot, now - _CREDIT) + _MEAN_GAP
        self._earliest = max(self._slot if slow else self._earliest + _MEAN_GAP, now + _MIN_GAP)
        self._latest = max(now + (_PATIENCE if self._wanted else PERIOD), self._earliest)
        self.sent_at, self.still = now, still


class Points:
    """Used as a `Stream` is. `limiter` has the joints' full speeds.

    Attributes:
        must_wait: whether this tick's command should brake.
    """

    held = False

    def __init__(
        self, limiter: Limiter, feedback: Feedback, leash: float, silence: float, now: float
    ) -> None:
        """`leash` is as in `Lag`. Commands brake once joint states are `silence` seconds old."""
        self.must_wait = False
        self.lag = Lag(leash, limiter.speed_limits)
        self._limiter, self._feedback, self._silence = limiter, feedback, silence
        self._pacer = Pacer()
        self._pacer.sent(now)

    @property
    def duration(self) -> float:
        return self.lag.duration

    @property
    def is_idle(self) -> bool:
        """Whether the last command held still, and the arm is not behind."""
        return self._pacer.still and self.duration == PERIOD

    def due(self, wanted: bool) -> float:
        return self._pacer.due(wanted)

    def resume(self, command: Command, now: float) -> Command:
        # One command that holds still also leaves time for a joint state from after the gap.
        run_out = now - self._pacer.sent_at > _RUN_OUT
        silent = now - self._feedback.joints_heard > self._silence
        self.must_wait = run_out or silent or self.lag.must_wait
        return Command.at_rest(command.position) if run_out else command

    def send(self, command: Command, now: float, speed_share: float) -> Trajectory:
        """`speed_share` is the most of the speed limits that commands use."""
        pace, feedback = self._limiter.seconds(command.rate), self._feedback
        self._pacer.sent(now, slow=pace < _SLOW * speed_share, still=not pace)
        if feedback.joints:
            age = now - feedback.joints_heard
            self.lag.update(command.position, feedback.joints, age, speed_share)
        return Trajectory(0.0, [self.duration], [command.position])
