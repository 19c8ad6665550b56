"""What the live page may ask for. It has no way to arm, to change a limit or to name a file."""

from __future__ import annotations

from typing import Any

from airhockey_policy.common.errors import AirHockeyError, unknown
from airhockey_policy.policy.activity import DEFEND, GAME
from airhockey_policy.policy.catalogue import robot_choices
from airhockey_policy.policy.levels import LEVELS
from airhockey_policy.tools.live_view.view import View

STOP = "stop"
FIRE = "fire"
LEAD = "lead"
# Each parameter's node. That node judges the value.
PARAMETERS = {
    "blackout_ms": "tracker",
    "noise_mm": "tracker",
    "model": "policy",
    "level": "policy",
    "play": "policy",
    "serve": "simulator",
}
# A page must not set a real arm striking at resting pucks.
_IN_SIMULATION = (FIRE, LEAD, "play", "serve")
_LARGEST_NUMBER = 1e9


def choices() -> dict[str, list[str]]:
    return {"model": robot_choices(), "level": list(LEVELS), "play": [DEFEND, GAME]}


def offered(view: View) -> list[str]:
    names = [STOP, FIRE, LEAD, *PARAMETERS]
    return [name for name in names if view.simulated or name not in _IN_SIMULATION]


def values(view: View) -> dict[str, Any]:
    """Of the parameters, as their nodes last announced them."""
    return {name: view.settings.get(node, {}).get(name) for name, node in PARAMETERS.items()}


def checked(name: str, value: object, view: View) -> Any:
    """Return the value in the type that its receiver takes, or raise why it is refused."""
    if name not in offered(view):
        raise unknown("control", name, offered(view))
    if name in (STOP, FIRE):
        return None
    if name == LEAD:
        if not isinstance(value, list) or len(value) != 2:
            raise AirHockeyError(f"{value!r:.40} is no place on the table, expected x and y")
        return tuple(map(_number, value))
    if name == "serve":
        return value is True
    if options := choices().get(name):
        if value not in options:
            raise unknown(name, value, options)
        return value
    return _number(value)


def _number(value: object) -> float:
    if not isinstance(value, int | float) or not abs(value) < _LARGEST_NUMBER:
        raise AirHockeyError(f"found {value!r:.40}, expected a number")
    return float(value)
