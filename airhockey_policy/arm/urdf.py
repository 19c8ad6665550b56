"""A serial chain out of a URDF file, read with ROS's own parser."""

from __future__ import annotations

import contextlib
import io
import math
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from urdf_parser_py.urdf import URDF

from airhockey_policy.arm.chain import NO_TURN, Chain, Joint, Vector, homogeneous
from airhockey_policy.common.errors import AirHockeyError, unknown
from airhockey_policy.common.files import MEGABYTE, read_text

MAX_BYTES = 5 * MEGABYTE
_Frame = tuple[Vector, Vector]
_ORIGIN = (0.0, 0.0, 0.0)


def read_chain(path: Path, base_link: str, tip_link: str) -> Chain:
    """Return the joints that move `tip_link` against `base_link`."""
    text = read_text(path, MAX_BYTES)
    try:
        return _chain(_joints_between(_parse(text, path.name), base_link, tip_link))
    except AirHockeyError as error:
        raise AirHockeyError(f"{path}: {error}") from None


def chains_through(text: str, names: Sequence[str]) -> list[Chain]:
    """Return the chain of these joints, once from each link that is fixed to the arm's base."""
    robot = _parse(text, "FILE")
    if missing := [name for name in names if name not in robot.joint_map]:
        raise AirHockeyError(f"it has no joint {missing[0]}")
    bases, tip = [robot.joint_map[names[0]].parent], robot.joint_map[names[-1]].child
    while (above := robot.parent_map.get(bases[-1])) and above[1] not in bases:
        if robot.joint_map[above[0]].type != "fixed":
            break
        bases.append(above[1])
    chains = [_chain(_joints_between(robot, bases[0], tip))]
    for base in bases[1:]:
        with contextlib.suppress(AirHockeyError):  # A map's origin may be far away.
            chains.append(_chain(_joints_between(robot, base, tip)))
    return chains


def _parse(text: str, name: str) -> Any:
    text = re.sub(r"<!--.*?-->|<\?xml.*?\?>", "", text, flags=re.DOTALL)
    if "<xacro:" in text or "${" in text:
        raise AirHockeyError(
            f"this is a xacro file, expected plain URDF: run `xacro {name} > robot.urdf`, "
            "with the arguments that your driver gives it, and name robot.urdf"
        )
    if "<!DOCTYPE" in text:  # Its entities could name other files, or unfold without end.
        raise AirHockeyError("it has a DOCTYPE, which no URDF needs: remove it")
    try:
        with contextlib.redirect_stderr(io.StringIO()):  # It lists every tag that it skips.
            return URDF.from_xml_string(text.encode())
    except Exception as error:  # The parser raises plain exceptions.
        raise AirHockeyError(f"not a valid URDF: {error!s:.300}") from None


def _joints_between(robot: Any, base_link: str, tip_link: str) -> list[Any]:
    for key, link in (("base_link", base_link), ("tip_link", tip_link)):
        if link not in robot.link_map:
            raise unknown(key, link, robot.link_map)
    joints, link = list[Any](), tip_link
    while link != base_link:
        if link not in robot.parent_map or len(joints) > len(robot.joints):
            raise AirHockeyError(f"{tip_link} does not hang from {base_link}: check both names")
        name, link = robot.parent_map[link]
        joints.append(robot.joint_map[name])
    return joints[::-1]


def _chain(described: list[Any]) -> Chain:
    joints: list[Joint] = []
    frame: _Frame = _ORIGIN, NO_TURN
    for joint in described:
        if joint.origin:
            frame = _then(frame, (tuple(joint.origin.xyz), _from_angles(*joint.origin.rpy)))
        if joint.type == "fixed":
            continue
        # Our joints move on z, so the frame is turned onto the axis and then back.
        w, x, y, z = onto_axis = _onto(joint)
        place = _then(frame, (_ORIGIN, onto_axis))
        joints.append(Joint(joint.name, *place, *_limits(joint), joint.type == "prismatic"))
        frame = _ORIGIN, (w, -x, -y, -z)
    # The first two make up a shoulder, which stays at the height at which it is mounted.
    turning = [index for index, joint in enumerate(joints) if not joint.sliding]
    watched = tuple((joints[index].name, index) for index in turning[2:])
    return Chain(tuple(joints), *frame, watched=watched)


def _limits(joint: Any) -> tuple[float, float, float]:
    if joint.type not in ("revolute", "continuous", "prismatic") or joint.mimic:
        kind = "a mimic" if joint.mimic else joint.type
        raise AirHockeyError(
            f"the joint {joint.name} is {kind}, expected revolute, continuous, prismatic or fixed"
        )
    if joint.limit is None:
        raise AirHockeyError(f"the joint {joint.name} has no <limit>: give it one, with a velocity")
    low, high, speed = joint.limit.lower, joint.limit.upper, joint.limit.velocity
    if joint.type == "continuous":
        low, high = -math.tau, math.tau
    elif joint.type == "revolute":
        low, high = max(low, -math.tau), min(high, math.tau)
    return float(low), float(high), float(speed)


def _onto(joint: Any) -> Vector:
    axis = joint.axis or (1.0, 0.0, 0.0)
    if len(axis) != 3 or not 0 < (length := math.hypot(*axis)) < math.inf:
        raise AirHockeyError(f"the joint {joint.name} has the axis {axis}, expected a direction")
    x, y, z = (value / length for value in axis)
    turn = (1 + z, -y, x, 0.0) if z > -1 + 1e-12 else (0.0, 1.0, 0.0, 0.0)
    return tuple(value / math.hypot(*turn) for value in turn)


def _from_angles(roll: float, pitch: float, yaw: float) -> Vector:
    turn: Vector = NO_TURN
    for angle, axis in zip((yaw, pitch, roll), np.eye(3)[::-1], strict=True):
        turn = _product(turn, (np.cos(angle / 2), *(np.sin(angle / 2) * axis)))
    return turn


def _product(first: Vector, second: Vector) -> Vector:
    (w, *u), (s, *v) = first, second
    vector = w * np.array(v) + s * np.array(u) + np.cross(u, v)
    return float(w * s - np.dot(u, v)), *vector.tolist()


def _then(first: _Frame, second: _Frame) -> _Frame:
    offset = (homogeneous(*first) @ (*second[0], 1.0))[:3]
    return tuple(offset.tolist()), _product(first[1], second[1])
