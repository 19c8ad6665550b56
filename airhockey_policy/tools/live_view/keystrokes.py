"""Telling a number that has been typed from one that is being typed."""

from __future__ import annotations

import threading

Key = tuple[str, str]


class Typing:
    """Keeps the latest value of each box until it has stood for `pause` seconds."""

    def __init__(self, pause: float) -> None:
        self.pending: dict[Key, tuple[float, float]] = {}
        self._pause, self._lock = pause, threading.Lock()

    def type(self, box: Key, value: float, now: float) -> None:
        with self._lock:
            self.pending[box] = value, now

    def finished(self, now: float) -> list[tuple[Key, float]]:
        with self._lock:
            done = [box for box, (_, typed) in self.pending.items() if now - typed >= self._pause]
            return [(box, self.pending.pop(box)[0]) for box in done]
