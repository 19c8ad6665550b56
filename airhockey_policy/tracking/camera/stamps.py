"""Mending the stamps of a camera whose driver makes them step back."""

from __future__ import annotations

_SECOND = 1_000_000_000  # ns
# Stamps are trusted again once they have gone forward for this long.
_PROBATION = 10 * _SECOND
_JITTER = 40_000_000  # ns


class Stamps:
    """Some releases of usb_cam get the whole seconds wrong for a part of each second.

    `stepping` says whether stamps are being mended. All times are in nanoseconds.
    """

    def __init__(self) -> None:
        self.stepping = False
        self._stamp = self._arrival = self._stepped = self._delay = 0

    def mend(self, stamp: int, arrival: int) -> int:
        if not stamp:
            return arrival
        delay = arrival - stamp
        if stamp <= self._stamp and arrival > self._arrival:
            if not self.stepping:
                self._delay = min(delay, self._arrival - self._stamp, key=abs)
            self.stepping, self._stepped = True, arrival
        elif not 0 <= arrival - self._stepped < _PROBATION:
            self.stepping = False
        self._stamp, self._arrival = stamp, arrival
        if not self.stepping:
            return stamp
        error = delay - self._delay
        seconds = round(error / _SECOND) * _SECOND
        return stamp + (seconds if abs(error - seconds) < _JITTER else error)
