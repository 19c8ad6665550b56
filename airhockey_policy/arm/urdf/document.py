"""A URDF's links and joints. Whatever else the file holds is never looked at."""

from __future__ import annotations

import math
import re
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat

import numpy as np

from airhockey_policy.arm.chain import NO_TURN, Vector, homogeneous
from airhockey_policy.common.errors import AirHockeyError, unknown
from airhockey_policy.common.files import MEGABYTE

MAX_BYTES = 5 * MEGABYTE
Frame = tuple[Vector, Vector]
ORIGIN = (0.0, 0.0, 0.0)
# ROS takes comments that XML forbids. An unclosed one runs to the end, so the search is linear.
_PREAMBLE = re.compile(r"<!--.*?(?:-->|\Z)|<\?xml.*?(?:\?>|\Z)", re.DOTALL)


class Document:
    """`links` and `joints` are by name, and `above` has each link's own joint."""

    def __init__(self, text: str) -> None:
        if len(text) > MAX_BYTES:
            raise AirHockeyError(f"it has over {MAX_BYTES // MEGABYTE} MB")
        self.root = _parse(_PREAMBLE.sub("", text))
        self.links = {link.get("name", ""): link for link in self.root.findall("link")}
        self.joints = {joint.get("name", ""): joint for joint in self.root.findall("joint")}
        self.above = {child_of(joint): joint for joint in self.joints.values()}

    def joints_between(self, base_link: str, tip_link: str) -> list[Element]:
        for key, link in (("base_link", base_link), ("tip_link", tip_link)):
            if link not in self.links:
                raise unknown(key, link, self.links)
        joints, link = list[Element](), tip_link
        while link != base_link:
            if link not in self.above or len(joints) > len(self.joints):
                raise AirHockeyError(f"{tip_link} does not hang from {base_link}: check both names")
            joints.append(self.above[link])
            link = parent_of(joints[-1])
        return joints[::-1]


def parent_of(joint: Element) -> str:
    return attribute(joint, "parent", "link")


def child_of(joint: Element) -> str:
    return attribute(joint, "child", "link")


def attribute(owner: Element, tag: str, name: str) -> str:
    """Of the owner's first element with that tag. Empty if either is missing."""
    element = owner.find(tag)
    return "" if element is None else element.get(name, "").strip()


def numbers(owner: Element, tag: str, name: str, default: Vector) -> Vector:
    """Return an attribute as so many numbers as `default` has."""
    if not (text := attribute(owner, tag, name)):
        return default
    try:
        values = tuple(map(float, text.split()))
    except ValueError:
        values = ()
    if len(values) != len(default) or any(map(math.isnan, values)):
        count = "a number" if len(default) == 1 else f"{len(default)} numbers"
        raise AirHockeyError(
            f"the {owner.tag} {owner.get('name', '')} has {name}={text!r:.60} in its <{tag}>, "
            f"expected {count}"
        )
    return values


def origin_of(owner: Element) -> Frame:
    offset, angles = (numbers(owner, "origin", name, ORIGIN) for name in ("xyz", "rpy"))
    if not math.isfinite(sum(offset) + sum(angles)):
        raise AirHockeyError(f"the {owner.tag} {owner.get('name', '')} has an infinite origin")
    turn: Vector = NO_TURN
    for angle, axis in zip(angles[::-1], np.eye(3)[::-1], strict=True):
        turn = _product(turn, (np.cos(angle / 2), *(np.sin(angle / 2) * axis)))
    return offset, turn


def then(first: Frame, second: Frame) -> Frame:
    offset = (homogeneous(*first) @ (*second[0], 1.0))[:3]
    return tuple(offset.tolist()), _product(first[1], second[1])


def _product(first: Vector, second: Vector) -> Vector:
    (w, *u), (s, *v) = first, second
    vector = w * np.array(v) + s * np.array(u) + np.cross(u, v)
    return float(w * s - np.dot(u, v)), *vector.tolist()


def _parse(text: str) -> Element:
    """Without namespaces, since Gazebo's blocks use prefixes that they never declare."""
    if "<!DOCTYPE" in text:  # Its entities could name other files, or unfold without end.
        raise AirHockeyError("it has a DOCTYPE, which no URDF needs: remove it")
    parser, builder = expat.ParserCreate(), TreeBuilder()
    parser.StartElementHandler, parser.EndElementHandler = builder.start, builder.end
    parser.CharacterDataHandler = builder.data
    try:
        parser.Parse(text.strip(), True)
    except (expat.ExpatError, ValueError) as error:
        raise AirHockeyError(f"not a valid URDF: {error}") from None
    return builder.close()
