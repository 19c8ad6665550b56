"""Commands as stamped trajectories on the controller's clock, each ending in a way to rest.

The controller jumps onto a message whose first point has passed, and stumbles on any other. So
each message begins with the very path that the controller is on. Its receipts tell which that is.
While they leave a doubt that could become a jump, no new step goes out, and it brakes by itself.
"""

from __future__ import annotations

import math

from airhockey_policy.arm.feedback import RECEIPT_ERROR, Feedback
from airhockey_policy.arm.limiter import MAX_SPEED_FRACTION, Command, Limiter
from airhockey_policy.arm.link import TRANSIT, Link
from airhockey_policy.arm.path import Path
from airhockey_policy.arm.trajectory import Trajectory
from airhockey_policy.table.geometry import PERIOD

# A step may wait this long behind the one before. Steps are then a little short, so that this
# backlog wears off.
_BACKLOG = 0.5 * PERIOD
_SHORT_STEP = 0.985 * PERIOD
# A command that is later than this is replaced by the step of braking that has begun.
_LATEST = 0.6 * PERIOD
_FILL_IN = 1.5 * PERIOD
# A step below this share of the speed limits need not be finished before the next begins.
_CRAWL = 0.02
_POLL = 0.001  # s
# For a receipt. Every path has come to rest by then.
PATIENCE = 0.2  # s


class Stream:
    """On each tick call `resume`, and unless `held`, `send` one step from the command it returns.

    Call `review` before that, and from `review_due` on. `now` is on our steady clock.

    Attributes:
        held: whether the controller must be left to brake.
        proven: whether a receipt has named one of our messages.
    """

    duration = PERIOD
    must_wait = False

    def __init__(
        self, link: Link, limiter: Limiter, feedback: Feedback, start: Command, now: float
    ) -> None:
        """`limiter` has the joints' full speeds. The controller must be at rest at `start`."""
        self.held = self.proven = False
        self._link, self._limiter, self._feedback = link, limiter, feedback
        # In seconds at the speed limits: a jump that the speed left over by commands can cover.
        self._harmless = (1 - MAX_SPEED_FRACTION) * link.cycle / link.filter_gain
        self._confirmed = self._newest = Path.resting(start.position, feedback.time(now))
        self._unconfirmed: dict[float, Path] = {}
        self._from, self._stamp = (start, self._newest.reached), feedback.receipt.started
        self._ticked_at = self._sent_at = self._reviewed_at = now
        self._in_doubt, self._crawling = False, True

    @property
    def paths(self) -> list[Path]:
        """Those that the controller may be on, the confirmed one first."""
        return [self._confirmed, *self._unconfirmed.values()]

    def is_lost(self, now: float) -> bool:
        """Whether the controller has fallen silent, or does not confirm our messages."""
        link, feedback, time = self._link, self._feedback, self._feedback.time(now)
        # Behind a link that is cut, a message may be waiting to make the controller jump.
        urgent = self._in_doubt and now >= self._recall_at and not feedback.limits_enforced
        silence = link.cycle + TRANSIT if urgent else link.silence
        return time - feedback.stamp > silence or self.is_ignored(now)

    def is_ignored(self, now: float) -> bool:
        oldest = next(iter(self._unconfirmed), math.inf)
        return self._feedback.time(now) - oldest > PATIENCE

    def due(self, wanted: bool) -> float:
        """When to tick: on a target that is `wanted`, or else to fill in for one."""
        ticked_at = self._ticked_at
        if self._in_doubt:
            return ticked_at + _FILL_IN
        if wanted and self._crawling:
            return ticked_at
        runs_out = self._feedback.steady(self._newest.reached) - self._link.lead
        if wanted:
            return max(runs_out - _BACKLOG, ticked_at + _BACKLOG)
        return max(min(runs_out + _BACKLOG, ticked_at + _FILL_IN), ticked_at + PERIOD)

    @property
    def review_due(self) -> float:
        return max(self._recall_at, self._reviewed_at + _POLL) if self._unconfirmed else math.inf

    @property
    def _recall_at(self) -> float:
        """A message that is held up must be displaced before it can make the controller jump."""
        return self._sent_at + self._link.lead - 2 * _POLL

    def review(self, now: float) -> Trajectory | None:
        """Read the latest receipt. Return the confirmed path again if a newer one is missing.

        That is safe however late it arrives, and displaces the missing one in a queue of one.
        """
        receipt, time = self._feedback.receipt, self._feedback.time(now)
        overdue, self._reviewed_at = now >= self._recall_at, now
        self._confirm(receipt.started)
        self._in_doubt = self._could_jump(time + self._link.lead)
        missed = receipt.stamp > self._feedback.time(self._sent_at) + TRANSIT
        return (
            self._message(self._confirmed, now) if self._in_doubt and overdue and missed else None
        )

    def resume(self, command: Command, now: float) -> Command:
        """Return the command that the path will be at when it can next be changed."""
        silent = now - self._feedback.joints_heard > self._link.silence
        self.held, self._ticked_at = silent or self._in_doubt, now
        earliest = self._feedback.time(now) + self._link.lead
        command, reached = self._newest.command, self._newest.reached
        while earliest - reached > _LATEST and command.rate.any():
            command, reached = self._limiter.brake(command), reached + PERIOD
        self._from = command, reached
        return command

    def send(self, command: Command, now: float, speed_share: float) -> Trajectory | None:
        if self.held:
            return None
        path, reached, seconds = self._newest, self._from[1], self._limiter.seconds
        earliest = self._feedback.time(now) + self._link.lead
        start = earliest if self._crawling else max(reached, earliest)
        origin = path.at(start)
        left = seconds(command.position - origin)
        if self._crawling:
            length = PERIOD
        elif reached > earliest:
            length = max(earliest + PERIOD - start, _SHORT_STEP)
        else:  # Braking has begun, and has gone part of the way. The rest is at the command's pace.
            length = min(left / max(seconds(command.rate), _CRAWL), PERIOD)
            length = max(length, reached + PERIOD - start, PERIOD - _LATEST)
        self._crawling = max(left, PERIOD * seconds(command.rate)) < _CRAWL * PERIOD
        step = self._limiter.speed_step
        return self._message(path.continued(start, origin, command, start + length, step), now)

    def _message(self, path: Path, now: float) -> Trajectory:
        time = self._feedback.time(now)
        # A stamp lies in the past, and far enough from the last to be told apart in a receipt.
        self._stamp = min(max(time - PERIOD, self._stamp + 2 * RECEIPT_ERROR), time - PERIOD / 2)
        self._unconfirmed[self._stamp] = self._newest = path
        self._sent_at = now
        return path.message(self._stamp)

    def _confirm(self, started: float) -> None:
        for stamp, path in self._unconfirmed.items():
            if abs(stamp - started) < RECEIPT_ERROR:
                self._unconfirmed = {s: p for s, p in self._unconfirmed.items() if s > stamp}
                self._confirmed, self.proven = path, True
                return

    def _could_jump(self, time: float) -> bool:
        others = [path for path in self.paths if path is not self._newest]
        return any(
            self._limiter.seconds(path.at(time) - self._newest.at(time)) > self._harmless
            for path in others
        )
