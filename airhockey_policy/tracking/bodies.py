"""Following one body when a sensor reports several in turn, such as the puck and a lost marker."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

_SLACK = 0.02
_MOVED = 0.02
_LONGEST_INTERVAL = 0.05
# Seconds: after which a silent body is forgotten, and for which a body that moved counts as moving.
_MEMORY = 1.0
_MOVING = 0.3
_MAX_BODIES = 8
_TURNS = 2


def second_body(topic: str, position: Sequence[float]) -> str:
    return (
        f"{topic} also carries a body at x {position[0]:.2f}, y {position[1]:.2f} m. It is ignored "
        "unless it alone moves: remove it, or publish only the puck"
    )


@dataclass(eq=False)
class _Body:
    position: Sequence[float]
    stamp: float
    rested_at: Sequence[float]
    moved: float = -math.inf
    turns: int = 0


class Bodies:
    """Of bodies that take turns it follows the one in play: on the table and, if one is, moving."""

    def __init__(self, max_speed: float) -> None:
        self._max_speed = max_speed
        self._bodies: list[_Body] = []
        self._followed: _Body | None = None
        self._followed_is_playable = False
        self._previous: _Body | None = None

    @property
    def alone(self) -> bool:
        """Whether `is_another` is sure to say no to the next sample."""
        return len(self._bodies) < 2

    @property
    def other(self) -> Sequence[float] | None:
        """Where a body that is being ignored was last."""
        ignored = (body.position for body in self._bodies if body.turns >= _TURNS)
        return next(ignored, None)

    def is_another(self, position: Sequence[float], stamp: float, playable: bool) -> bool:
        """Whether to ignore this sample. A lone jump is not judged here."""
        body, followed = self._match(position, stamp), self._followed
        if followed is not None and followed is not body and followed in self._bodies:
            if body.turns >= _TURNS:
                livelier = stamp - body.moved < _MOVING < stamp - followed.moved
                if not (playable and (livelier or not self._followed_is_playable)):
                    return True
                followed.turns = _TURNS
            elif stamp - followed.stamp <= _LONGEST_INTERVAL:
                return False
        self._followed, self._followed_is_playable, body.turns = body, playable, 0
        return False

    def _match(self, position: Sequence[float], stamp: float) -> _Body:
        bodies = [body for body in self._bodies if abs(stamp - body.stamp) < _MEMORY]
        body = min(bodies, key=lambda b: math.dist(b.position, position), default=None)
        if body is None or math.dist(body.position, position) > self._reach(body, stamp):
            bodies.append(body := _Body(position, stamp, position))
        elif self._previous is not body:
            body.turns += 1
        if math.dist(body.rested_at, position) > _MOVED:
            body.rested_at, body.moved = position, stamp
        body.position, body.stamp = position, stamp
        if len(bodies) > _MAX_BODIES:
            bodies.remove(min(bodies, key=lambda b: b.stamp))
        self._bodies, self._previous = bodies, body
        return body

    def _reach(self, body: _Body, stamp: float) -> float:
        """False detections must not chain up into a body that seems to move."""
        interval = abs(stamp - body.stamp)
        if interval > _LONGEST_INTERVAL and body is not self._followed:
            return _SLACK
        return _SLACK + self._max_speed * min(interval, _LONGEST_INTERVAL)
