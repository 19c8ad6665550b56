"""What is known of the way from our commands to the arm's servo."""

from __future__ import annotations

import math
from dataclasses import dataclass

# What a message is allowed for its way to the controller and a reply for its way back, together.
TRANSIT = 0.003  # s
# A fast controller makes a large speed of a small jump, so it is allowed more.
_LEAST_LEAD = 0.009  # s
# A busy machine may hold up the driver's messages for this long.
_JITTER = 0.02  # s


@dataclass(frozen=True)
class Link:
    """Times are in seconds.

    Attributes:
        cycle: the controller's.
        lag: the time constant of the driver's filter.
        point_limit: the share of the joint speed limits that is safe with single points.
        jitter: for how long the driver's messages may be held up.
    """

    cycle: float
    lag: float
    point_limit: float
    jitter: float = _JITTER

    @property
    def lead(self) -> float:
        """How long after its sending a message first changes the controller's path."""
        return max(self.cycle + TRANSIT, _LEAST_LEAD)

    @property
    def silence(self) -> float:
        """A driver that has not been heard for this long has stopped."""
        return self.cycle + self.jitter

    @property
    def filter_gain(self) -> float:
        """The share of a jump that reaches the servo within a cycle."""
        return 1 - math.exp(-self.cycle / self.lag) if self.lag else 1.0
