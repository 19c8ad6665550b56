"""The range and the speed of a URDF's joint."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple
from xml.etree.ElementTree import Element

from airhockey_policy.arm.urdf.document import numbers
from airhockey_policy.common.errors import AirHockeyError

_KINDS = "revolute", "continuous", "prismatic"
# Of 322 published files, the fastest real joint is a wrist of 34 rad/s.
_FASTEST_JOINT = 40.0  # rad/s
_FASTEST_ARM = 20.0  # rad/s, of its slowest joint
# Between these a limit is in degrees. A greater one stands for "none".
_WIDEST_RANGE = 4 * math.pi + 0.1  # rad
_MOST_DEGREES = 720.0


class Limits(NamedTuple):
    low: float
    high: float
    speed: float
    endless: bool


def limits_of(joint: Element, needed: bool = True) -> Limits:
    """Unless they are `needed`, limits that are left out or zero do not bind."""
    name, kind = joint.get("name"), joint.get("type")
    if kind not in _KINDS:
        raise AirHockeyError(f"the joint {name} is {kind}, expected {', '.join(_KINDS)} or fixed")
    if needed and joint.find("limit") is None:
        raise AirHockeyError(f"the joint {name} has no <limit>: give it one, with a velocity")
    low, high, speed = _stated(joint)
    speed = speed if speed or needed else math.inf
    if kind == "continuous" or not (needed or low < high):
        return Limits(-math.tau, math.tau, speed, True)
    soft_low, soft_high = (
        numbers(joint, "safety_controller", f"soft_{end}_limit", (default,))[0]
        for end, default in (("lower", low), ("upper", high))
    )
    if soft_low < soft_high:
        low, high = max(low, soft_low), min(high, soft_high)
    if kind == "revolute":
        low, high = max(low, -math.tau), min(high, math.tau)
    return Limits(low, high, speed, False)


def require_radians(joints: Sequence[Element]) -> None:
    """Refuse what can only be degrees. The last joint alone may well make many turns."""
    turning = [joint for joint in joints if joint.get("type") in _KINDS[:2]]
    driven = [joint for joint in turning if joint.find("mimic") is None]
    speeds = {joint.get("name"): _stated(joint)[2] for joint in driven}
    limit = _FASTEST_ARM if min(speeds.values(), default=0) > _FASTEST_ARM else _FASTEST_JOINT
    for name, speed in speeds.items():
        if speed > limit:
            raise AirHockeyError(
                f"the joint {name} has the velocity {speed:g}, which can only be degrees a second "
                f"or a placeholder, expected its true limit in rad/s: {speed:g}°/s is "
                f"{math.radians(speed):.3g}"
            )
    for joint in driven[:-1]:
        end = max(map(abs, _stated(joint)[:2]))
        if joint.get("type") == "revolute" and _WIDEST_RANGE < end <= _MOST_DEGREES:
            raise AirHockeyError(
                f"the joint {joint.get('name')} has a limit of {end:g}, which can only be degrees, "
                f"expected radians: {end:g}° is {math.radians(end):.3g}"
            )


def _stated(joint: Element) -> tuple[float, ...]:
    return tuple(numbers(joint, "limit", key, (0.0,))[0] for key in ("lower", "upper", "velocity"))
