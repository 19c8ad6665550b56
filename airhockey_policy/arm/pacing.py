"""When commands may be sent. Limits hold per command, so their rate must be bounded too."""

from __future__ import annotations

import math

from airhockey_policy.table.geometry import PERIOD

_MIN_GAP = 0.75 * PERIOD
# Just under the period, so that a delay behind the targets wears off.
_MEAN_GAP = 0.985 * PERIOD
# A slow arm has speed to spare, and makes up for this much delay at the shortest gap.
_CREDIT = PERIOD
_PATIENCE = 1.5 * PERIOD


class Pacer:
    """Sends on each target if it can, never in a burst, and fills in for a target that is late."""

    def __init__(self) -> None:
        self.sent_at = self._earliest = self._latest = self._slot = -math.inf
        self._wanted = False

    @property
    def due(self) -> float:
        """The steady-clock time of the next command."""
        return self._earliest if self._wanted else self._latest

    def target_arrived(self) -> None:
        self._wanted = True

    def sent(self, now: float, slow: bool = False) -> None:
        self._slot = max(self._slot, now - _CREDIT) + _MEAN_GAP
        self._earliest = max(self._slot if slow else self._earliest + _MEAN_GAP, now + _MIN_GAP)
        self._latest = max(now + (_PATIENCE if self._wanted else PERIOD), self._earliest)
        self.sent_at, self._wanted = now, False
