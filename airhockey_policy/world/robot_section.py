"""A setup's robot: a preset, a URDF file, or a chain that a stored setup holds."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from typing import Any

from airhockey_policy.arm.chain import Capsule, Chain, Joint, Vector
from airhockey_policy.arm.presets import CHAINS
from airhockey_policy.arm.robot import GANTRY, URDF, Robot
from airhockey_policy.arm.urdf.reading import read_chain
from airhockey_policy.common.errors import AirHockeyError, explain_missing_extras
from airhockey_policy.common.settings import Setting
from airhockey_policy.world.entries import GANTRY_KEYS, filled, number, numbers

_URDF_KEYS = ("urdf", "base_link", "tip_link")
_POSITION = Setting(0.0, "", "rad or m", -7, 7)
_SPEED = Setting(0.0, "", "m/s", 0.1, 10)
_TRAVEL = Setting(0.0, "", "m", -3, 3)


def robot_from(values: dict[str, Any], folder: Path | None) -> Robot:
    """Without a `folder` the setup is a stored one, which opens no file."""
    stored, posture = values.pop("chain", None), values.pop("posture", None)
    axes = {key: values.pop(key) for key in GANTRY_KEYS if key in values}
    robot = filled(Robot(), values)
    given = [key for key in _URDF_KEYS if getattr(robot, key)]
    for keys, kind in ((given, URDF), (list(axes), GANTRY)):
        if keys and robot.kind != kind:
            raise AirHockeyError(f"{keys[0]} needs `kind: {kind}`, and the kind is {robot.kind}")
    if stored is not None:
        chain = _stored_chain(stored)
        if robot.kind != URDF:
            chain = replace(chain, capsules=CHAINS[robot.kind].capsules)
    elif robot.kind != URDF:
        chain = _with_axes(CHAINS[robot.kind], axes)
    elif folder is None or len(given) < len(_URDF_KEYS):
        raise AirHockeyError(f"`kind: {URDF}` needs the keys {', '.join(_URDF_KEYS)} in a file")
    else:
        robot = replace(robot, urdf=str(folder / Path(robot.urdf).expanduser()))
        with explain_missing_extras():
            chain = read_chain(Path(robot.urdf), robot.base_link, robot.tip_link)
    if posture is not None:
        chain = replace(chain, posture=numbers("posture", posture, _POSITION))
    return replace(robot, chain=chain)


def _with_axes(gantry: Chain, axes: dict[str, Any]) -> Chain:
    joints = list(gantry.joints)
    if "speed" in axes:
        joints = [replace(joint, speed=number("speed", axes["speed"], _SPEED)) for joint in joints]
    for index, key in enumerate(("travel_x", "travel_y")):
        if key in axes:
            low, high = numbers(key, axes[key], _TRAVEL, 2)
            if low >= high:
                raise AirHockeyError(f"{key} is {axes[key]}, expected the lower end first")
            joints[index] = replace(joints[index], low=low, high=high)
    return replace(gantry, joints=tuple(joints))


def _stored_chain(data: Any) -> Chain:
    """Format 1 has no endless joints, ratios or capsules."""
    try:
        joints = tuple(
            Joint(
                str(joint["name"]),
                _vector(joint["offset"]),
                _vector(joint["orientation"]),
                float(joint["low"]),
                float(joint["high"]),
                float(joint["speed"]),
                bool(joint["sliding"]),
                bool(joint.get("endless")),
                float(joint.get("ratio", 1)),
            )
            for joint in data["joints"]
        )
        tip_offset, tip_orientation, posture = (
            _vector(data[key]) for key in ("tip_offset", "tip_orientation", "posture")
        )
        watched = tuple((str(name), int(index)) for name, index in data["watched"])
        capsules = tuple(
            Capsule(
                str(capsule["name"]),
                int(capsule["joint"]),
                _vector(capsule["start"]),
                _vector(capsule["end"]),
                float(capsule["radius"]),
            )
            for capsule in data.get("capsules", ())
        )
    except (KeyError, TypeError, ValueError, OverflowError) as error:
        raise AirHockeyError(f"the setup's chain is damaged: {error!r:.80}") from None
    return Chain(joints, tip_offset, tip_orientation, posture, watched, capsules)


def _vector(values: Any) -> Vector:
    return tuple(map(float, values))
