"""How commands reach the controller: as a stream where that is safe, or else as single points."""

from __future__ import annotations

import math
from collections.abc import Iterable

from airhockey_policy.arm.bridge import Bridge
from airhockey_policy.arm.feedback import Feedback
from airhockey_policy.arm.limiter import Command, Limiter
from airhockey_policy.arm.link import Link
from airhockey_policy.arm.placement import PlacedArm
from airhockey_policy.arm.points import Points
from airhockey_policy.arm.stream import PATIENCE, Stream
from airhockey_policy.arm.trajectory import Trajectory
from airhockey_policy.common.arrays import Floats
from airhockey_policy.table.geometry import PERIOD

# The share of the speed limits for a bridge, whose first cycle the controller doubles.
_GENTLE = 0.3
# For the first move, from whatever the controller held.
_TAKE_OVER = 0.1  # s
# Receipts that have shown none of our messages after this long are of no use.
_TRIAL = 0.5  # s


class Delivery:
    """Chooses the `sender`. A `Bridge` comes before each change, and after losing track.

    Without a `link` there are only single points, and the caller answers for their way.

    Attributes:
        slider: the share of its speed that the driver is known to allow.
    """

    def __init__(self, kinematics: PlacedArm, link: Link | None, leash: float) -> None:
        self.feedback, self.slider = Feedback(), 1.0
        self._link, self._leash, self._limiter = link, leash, Limiter(kinematics, 1.0, 1.0)
        self._proven = self._refuted = False
        self.sender: Stream | Bridge | Points = self._points(-math.inf)

    @property
    def speed_scale(self) -> float:
        return min(self.slider, self.feedback.scaling)

    @property
    def speed_limit(self) -> float:
        """The share of the joint speed limits that the sender can take."""
        return self._link.point_limit if self._link and isinstance(self.sender, Points) else 1.0

    @property
    def review_due(self) -> float:
        return self.sender.review_due if isinstance(self.sender, Stream) else math.inf

    def restart(self, position: Floats, now: float) -> None:
        self._refuted = False
        self.sender = self._points(now)
        if self._may_stream(now):
            self.bridge(position, now, least=_TAKE_OVER)

    def review(self, now: float) -> Trajectory | None:
        """As `Stream.review`. A stream that has to end is displaced by a bridge."""
        stream = self.sender
        if not isinstance(stream, Stream):
            return None
        recall = stream.review(now)
        self._proven |= stream.proven
        if self.speed_scale == 1 and not stream.is_lost(now):
            return recall
        return self._leave(stream, now).message(now)

    def resume(self, command: Command, now: float) -> Command:
        """Begin a tick. Returns the command to step on from, in the place of the last one."""
        sender = self.sender
        if isinstance(sender, Bridge):
            self._cross(sender, now)
            command = sender.goal
        elif isinstance(sender, Points) and self._may_stream(now) and sender.is_idle:
            self.bridge(command.position, now)
        return self.sender.resume(command, now)

    def bridge(
        self, goal: Floats, now: float, starts: Iterable[Floats] = (), least: float = PERIOD
    ) -> Bridge:
        """Go to `goal` from the measured pose, or from any of `starts`."""
        assert self._link
        assert self.feedback.joints
        ways = (goal - start for start in (self.feedback.joints.position, *starts))
        duration = max(max(map(self._limiter.seconds, ways)) / _GENTLE, least)
        self.sender = Bridge(self._link, self.feedback, goal, duration, now)
        return self.sender

    def _leave(self, stream: Stream, now: float) -> Bridge:
        assert self._link
        paths, feedback = stream.paths, self.feedback
        heard = feedback.time(now) - feedback.receipt.stamp < self._link.silence
        self._refuted = heard and stream.is_ignored(now) and not self._proven
        # The controller is somewhere on one of them, no earlier than when it was last heard.
        starts = [point for path in paths for point in path.message(feedback.stamp).points]
        return self.bridge(paths[0].points[-1], now, starts)

    def _cross(self, bridge: Bridge, now: float) -> None:
        assert self._link
        if bridge.is_over(now, by_receipt=self._has_receipts(now)):
            self.sender = (
                Stream(self._link, self._limiter, self.feedback, bridge.goal, now)
                if self._may_stream(now)
                else self._points(now)
            )
        elif not self._proven and now - bridge.began_at > bridge.duration + _TRIAL:
            self._refuted = now - self.feedback.joints_heard < self._link.silence

    def _has_receipts(self, now: float) -> bool:
        age = self.feedback.time(now) - self.feedback.receipt.stamp
        return age < PATIENCE and not self._refuted

    def _may_stream(self, now: float) -> bool:
        """Under speed scaling a controller falls behind a stamped path, and jumps onto the next."""
        return self._link is not None and self._has_receipts(now) and self.speed_scale == 1

    def _points(self, now: float) -> Points:
        silence = self._link.silence if self._link else math.inf
        return Points(self._limiter, self.feedback, self._leash, silence, now)
