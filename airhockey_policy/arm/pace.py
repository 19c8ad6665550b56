"""How briskly an arm may be driven, from how well its mallet keeps the commanded height.

An arm that does not feed its inertia forward, as under impedance control, dips in each stroke by
an amount that grows with the acceleration.
"""

from __future__ import annotations

from collections import deque

from airhockey_policy.table.geometry import ticks

_GENTLEST = 0.5
_DIP = 0.008  # m, beyond the sag at rest
_SMALL_DIP = 0.005  # m
_LAG_TICKS = ticks(160)
# The share of each error that is taken for a steady sag.
_SAG_RATE = 0.02
# A bump must not slow the arm for good, so it gains this much after so long with only small dips.
_RECOVERY = 0.05
_CALM_TICKS = ticks(30_000)


class Pace:
    """`share` scales the arm's speeds, and its square the accelerations."""

    def __init__(self) -> None:
        self.share = 1.0
        self._commands: deque[float] = deque(maxlen=_LAG_TICKS)
        self._sag: float | None = None
        self._calm = 0

    def observe(self, commanded: float, measured: float) -> None:
        """Take the mallet's two heights on one tick of play."""
        commands = self._commands
        commands.append(commanded)
        error = measured - min(max(measured, min(commands)), max(commands))
        self._sag = error if self._sag is None else self._sag + _SAG_RATE * (error - self._sag)
        dip = abs(error - self._sag)
        self._calm = 0 if dip > _SMALL_DIP else self._calm + 1
        if dip > _DIP:
            self.share = _GENTLEST
        elif self._calm >= _CALM_TICKS:
            self.share, self._calm = min(self.share + _RECOVERY, 1.0), 0
