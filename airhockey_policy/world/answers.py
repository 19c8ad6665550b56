"""For how long an answer of the driver's is waited for. Times are steady-clock seconds."""

from __future__ import annotations

import math
from typing import Generic, NamedTuple, TypeVar

T = TypeVar("T")
# The driver's other processes are discovered within this time of its joint states.
DISCOVERY_TIME = 1.0  # s
REPLY_TIME = 5.0  # s


class Unknown(NamedTuple):
    why: str
    on_its_way: bool = False


class Answer(Generic[T]):
    """The latest from `source`. It stands while the source is there, also if that falls silent."""

    def __init__(self, source: str) -> None:
        self._source = source
        self._value: T | None = None
        self._expected_since = math.inf

    def take(self, value: T) -> None:
        self._value = value

    def forget(self) -> None:
        self._value, self._expected_since = None, math.inf

    def read(self, now: float, source_exists: bool) -> T | Unknown:
        if not source_exists:
            self.forget()
            return Unknown(f"nobody offers {self._source}")
        if self._value is not None:
            return self._value
        self._expected_since = min(self._expected_since, now)
        if now - self._expected_since < REPLY_TIME:
            return Unknown(f"{self._source} has not answered yet", on_its_way=True)
        return Unknown(f"{self._source} does not answer")


class Discovery:
    """Tells whether a driver is so new that parts of it may not have been found yet."""

    def __init__(self) -> None:
        self._publishers, self._found = 0, -math.inf

    def under_way(self, now: float, joint_publishers: int) -> bool:
        if joint_publishers > self._publishers:
            self._found = now
        self._publishers = joint_publishers
        return now - self._found < DISCOVERY_TIME
