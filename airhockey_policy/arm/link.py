"""What is known of the way from our commands to the arm's servo."""

from __future__ import annotations

import math
from dataclasses import dataclass

# What a message is allowed for its way to the controller, and the joint states for theirs.
TRANSIT = 0.003  # s
# A fast controller makes a large speed of a small jump, so it is allowed more.
_LEAST_LEAD = 0.009  # s


@dataclass(frozen=True)
class Link:
    """`cycle` is the controller's, and `lag` the time constant of the driver's filter. Seconds."""

    cycle: float
    lag: float

    @property
    def lead(self) -> float:
        """How long after its sending a message first changes the controller's path."""
        return max(self.cycle + TRANSIT, _LEAST_LEAD)

    @property
    def filter_gain(self) -> float:
        """The share of a jump that reaches the servo within a cycle."""
        return 1 - math.exp(-self.cycle / self.lag) if self.lag else 1.0
