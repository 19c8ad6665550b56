"""The serial chain between two links of a URDF."""

from __future__ import annotations

import contextlib
import math
from collections.abc import Sequence
from dataclasses import replace
from xml.etree.ElementTree import Element

from airhockey_policy.arm.chain import NO_TURN, Chain, Joint, Vector
from airhockey_policy.arm.urdf.document import (
    ORIGIN,
    Document,
    Frame,
    attribute,
    child_of,
    numbers,
    origin_of,
    parent_of,
    then,
)
from airhockey_policy.arm.urdf.limits import limits_of, require_radians
from airhockey_policy.common.errors import AirHockeyError

# For each link of a chain: the joint that carries it, or -1 for the base, and its frame in that.
Places = dict[str, tuple[int, Frame]]


def chain_between(document: Document, base_link: str, tip_link: str) -> tuple[Chain, Places]:
    joints: list[Joint] = []
    frame: Frame = ORIGIN, NO_TURN
    described, places = document.joints_between(base_link, tip_link), {base_link: (-1, frame)}
    require_radians([joint for joint in described if joint.get("type") != "fixed"])
    for joint in described:
        frame = then(frame, origin_of(joint))
        if joint.get("type") != "fixed":
            # Our joints move on z, so the frame is turned onto the axis and then back.
            w, x, y, z = onto_axis = _onto(joint)
            joints.append(_joint(document, joint, then(frame, (ORIGIN, onto_axis))))
            frame = ORIGIN, (w, -x, -y, -z)
        places[child_of(joint)] = len(joints) - 1, frame
    # The first two make up a shoulder, which stays at the height at which it is mounted.
    turning = [index for index, joint in enumerate(joints) if not joint.sliding]
    names = [joint.get("name", "") for joint in described if joint.get("type") != "fixed"]
    watched = tuple((names[index], index) for index in turning[2:])
    return Chain(_sharing_limits(joints), *frame, watched=watched), places


def chains_through(document: Document, names: Sequence[str]) -> list[Chain]:
    """Return the chain of these joints, once from each link that is fixed to the arm's base."""
    if missing := [name for name in names if name not in document.joints]:
        raise AirHockeyError(f"it has no joint {missing[0]}")
    bases, tip = [parent_of(document.joints[names[0]])], child_of(document.joints[names[-1]])
    while (above := document.above.get(bases[-1])) is not None and parent_of(above) not in bases:
        if above.get("type") != "fixed":
            break
        bases.append(parent_of(above))
    chains = [chain_between(document, bases[0], tip)[0]]
    for base in bases[1:]:
        with contextlib.suppress(AirHockeyError):  # A map's origin may be far away.
            chains.append(chain_between(document, base, tip)[0])
    return chains


def _joint(document: Document, joint: Element, place: Frame) -> Joint:
    """A mimic joint gets the name of the one that drives it, and its limits in that one's terms."""
    leader, ratio, offset = _leader(document, joint)
    sliding = joint.get("type") == "prismatic"
    low, high, speed, endless = limits_of(leader)
    if leader is not joint:
        own = limits_of(joint, needed=False)
        if ratio:
            ends = sorted((end - offset) / ratio for end in own[:2])
            low, high = (low, high) if own.endless else (max(low, ends[0]), min(high, ends[1]))
            speed = min(speed, own.speed / abs(ratio))
        endless = endless and own.endless and ratio.is_integer()
        turn = math.cos(offset / 2), 0.0, 0.0, math.sin(offset / 2)
        place = then(place, ((0.0, 0.0, offset), NO_TURN) if sliding else (ORIGIN, turn))
    return Joint(leader.get("name", ""), *place, low, high, speed, sliding, endless, ratio)


def _leader(document: Document, joint: Element) -> tuple[Element, float, float]:
    """Return the joint that drives this one, whose position is ratio * the leader's + offset."""
    name, ratio, offset = joint.get("name"), 1.0, 0.0
    for _ in document.joints:
        if not (followed := attribute(joint, "mimic", "joint")):
            return joint, ratio, offset
        if followed not in document.joints:
            raise AirHockeyError(f"the joint {name} mimics {followed}, which the file lacks")
        offset += ratio * numbers(joint, "mimic", "offset", (0.0,))[0]
        ratio *= numbers(joint, "mimic", "multiplier", (1.0,))[0]
        joint = document.joints[followed]
    raise AirHockeyError(f"the joint {name} mimics others in a circle")


def _sharing_limits(joints: list[Joint]) -> tuple[Joint, ...]:
    """Give joints that move as one the narrowest of their limits."""
    shared = []
    for joint in joints:
        group = [other for other in joints if other.name == joint.name]
        low, high = max(other.low for other in group), min(other.high for other in group)
        speed, endless = min(other.speed for other in group), all(o.endless for o in group)
        shared.append(replace(joint, low=low, high=high, speed=speed, endless=endless))
    return tuple(shared)


def _onto(joint: Element) -> Vector:
    axis = numbers(joint, "axis", "xyz", (1.0, 0.0, 0.0))
    if not 0 < (length := math.hypot(*axis)) < math.inf:
        raise AirHockeyError(
            f"the joint {joint.get('name')} has the axis {axis}, expected a direction"
        )
    x, y, z = (value / length for value in axis)
    turn = (1 + z, -y, x, 0.0) if z > -1 + 1e-12 else (0.0, 1.0, 0.0, 0.0)
    return tuple(value / math.hypot(*turn) for value in turn)
