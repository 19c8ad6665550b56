"""The time by which a node ticks: the steady clock's, or a simulator's. All are in seconds."""

from __future__ import annotations

import math
import time
from collections import deque
from collections.abc import Callable

# A longer step of /clock is a jump, such as a reset of the world.
_LONGEST_STEP = 1.0
_RATE_WINDOW = 0.5
_SHORTEST_STALL = 0.1
_MISSED_STEPS = 3


class Clock:
    """The steady clock. `rate` is a clock's seconds for each real one."""

    rate = 1.0

    def __init__(self, steady: Callable[[], float] = time.monotonic) -> None:
        self._steady = steady

    def now(self) -> float:
        return self._steady()

    def steady_time_of(self, when: float) -> float:
        """When this clock will show `when`: infinity if that cannot be told yet."""
        return when


class SimulatedClock(Clock):
    """Follows /clock, and never goes back. It fills in between two messages, however far apart."""

    def __init__(self, steady: Callable[[], float] = time.monotonic) -> None:
        super().__init__(steady)
        self.heard = -math.inf
        self._stamp: int | None = None
        self._base = self._step = self._shown = 0.0
        self._recent: deque[tuple[float, float]] = deque()

    @property
    def stalls_at(self) -> float:
        """The steady time after which, without a message, the simulator has paused or ended."""
        return self.heard + max(_SHORTEST_STALL, _MISSED_STEPS * self._step / self.rate)

    def hear(self, stamp: int) -> None:
        """Take a message's time in nanoseconds."""
        if stamp == self._stamp:
            return
        step = math.inf if self._stamp is None else (stamp - self._stamp) / 1e9
        steady, recent = self._steady(), self._recent
        if steady > self.stalls_at and len(recent) > 1:
            recent.clear()
        if 0 < step <= _LONGEST_STEP:
            self._base, self._step = self._base + step, step
        else:
            self._base = self.now()
        self._stamp, self.heard = stamp, steady
        recent.append((steady, self._base))
        while len(recent) > 2 and steady - recent[1][0] > _RATE_WINDOW:
            recent.popleft()
        if steady > recent[0][0] and self._base > recent[0][1]:
            self.rate = (self._base - recent[0][1]) / (steady - recent[0][0])

    def now(self) -> float:
        self._shown = max(self._shown, self._base + self._ahead())
        return self._shown

    def stamp(self) -> int:
        """The simulator's own time in nanoseconds, which does go back."""
        return (self._stamp or 0) + round(1e9 * self._ahead())

    def steady_time_of(self, when: float) -> float:
        if when <= self.now():
            return -math.inf
        ahead = when - self._base
        return self.heard + ahead / self.rate if ahead <= self._step else math.inf

    def _ahead(self) -> float:
        return min(self.rate * (self._steady() - self.heard), self._step)


class ArmClock(Clock):
    """Simulated time for as long as the arm's own stamps show it, and it goes on.

    Otherwise it runs as the steady clock does. So no /clock can slow a real arm's watchdogs, or
    speed up its commands, and an arm whose simulator has paused is stopped.
    """

    def __init__(self, simulated: SimulatedClock) -> None:
        super().__init__(simulated._steady)
        self._simulated, self.simulated_arm = simulated, False
        self._time, self._marks = 0.0, (self._steady(), simulated.now())

    def take_stamp(self, stamp: int) -> None:
        """Take the stamp of a joint state, in nanoseconds."""
        near = abs(stamp - self._simulated.stamp()) / 1e9 < _LONGEST_STEP
        self.simulated_arm = near and stamp > 0

    def now(self) -> float:
        before, self._marks = self._marks, (self._steady(), self._simulated.now())
        follows = self._follows
        self.rate = self._simulated.rate if follows else 1.0
        self._time += self._marks[follows] - before[follows]
        return self._time

    def steady_time_of(self, when: float) -> float:
        left, (steady, simulated) = when - self.now(), self._marks
        if left <= 0 or left == math.inf:
            return math.copysign(math.inf, left or -1)
        if not self._follows:
            return steady + left
        return min(self._simulated.steady_time_of(simulated + left), self._simulated.stalls_at)

    @property
    def _follows(self) -> bool:
        return self.simulated_arm and self._marks[0] < self._simulated.stalls_at
