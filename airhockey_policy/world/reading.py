"""A setup by name, from a file that a person has typed, or from its own text."""

from __future__ import annotations

import json
import re
from collections.abc import Collection
from dataclasses import replace
from difflib import get_close_matches
from functools import lru_cache
from pathlib import Path
from typing import Any, TypeVar

from airhockey_policy.arm.chain import Chain, Joint
from airhockey_policy.arm.presets import CHAINS
from airhockey_policy.arm.robot import URDF, Robot
from airhockey_policy.common.errors import AirHockeyError, unknown
from airhockey_policy.common.files import MEGABYTE, read_text, share_directory
from airhockey_policy.common.settings import Setting, describe, updated
from airhockey_policy.common.yaml_text import parse_yaml
from airhockey_policy.world.driver import DRIVERS, Driver, usual_driver
from airhockey_policy.world.setup import CHALLENGE, DEFAULT_SETUP, FORMAT_VERSION, Setup

S = TypeVar("S")
MAX_BYTES = MEGABYTE // 10
_URDF_KEYS = ("urdf", "base_link", "tip_link")
_POSITION = Setting(0.0, "", "rad or m", -7, 7)
_KEYS = {name: list(describe(part)) for name, part in vars(CHALLENGE).items()}
_KEYS["robot"].append("posture")


def shipped_setups() -> dict[str, Path]:
    return {path.stem: path for path in sorted(share_directory().glob("config/setups/*.yaml"))}


def load_setup(source: str | Path | Setup | None = None) -> Setup:
    """Return a shipped setup by name, or the one in a file. See also `Setup.check`."""
    if isinstance(source, Setup):
        return source
    name = str(source or DEFAULT_SETUP).strip()
    if name == DEFAULT_SETUP:
        return CHALLENGE
    if name.startswith("{"):
        return _from_text(name)
    path = shipped_setups().get(name.lower(), Path(name).expanduser())
    if not (path.suffix or path.exists()):
        raise unknown("setup", name, [*shipped_setups(), "or the path of a setup file"])
    # YAML takes neither tabs nor the no-break spaces that come with text from a web page.
    text = read_text(path, MAX_BYTES).expandtabs(4).replace("\xa0", " ")
    try:
        return from_dict(parse_yaml(text, join=False), path.absolute().parent)
    except AirHockeyError as error:
        raise AirHockeyError(f"{path}: {error}") from None


@lru_cache(maxsize=64)
def _from_text(text: str) -> Setup:
    try:
        return from_dict(json.loads(text))
    except (ValueError, RecursionError) as error:
        raise AirHockeyError(f"the setup {text!r:.40} is not valid JSON: {error}") from None


def from_dict(tree: object, folder: Path | None = None) -> Setup:
    """Without a `folder` this is a stored setup, which holds its chain and opens no file."""
    sections = _mapping("the setup", tree, ["format_version", *_KEYS])
    version = sections.get("format_version", FORMAT_VERSION)
    if str(version).removesuffix(".0") not in map(str, range(1, FORMAT_VERSION + 1)):
        raise AirHockeyError(
            f"format_version is {version!r:.20}, and this release reads 1 to {FORMAT_VERSION}"
        )
    table, physics, sensor = (
        _filled(getattr(CHALLENGE, name), _mapping(name, sections.get(name), _KEYS[name]))
        for name in ("table", "physics", "sensor")
    )
    keys = _KEYS["robot"] + ["chain"] * (folder is None)
    robot = _robot(_mapping("robot", sections.get("robot"), keys), folder)
    driver = _driver(_mapping("driver", sections.get("driver"), _KEYS["driver"]), robot)
    if folder and not driver.is_ideal:  # A stored setup may be of a run behind another's driver.
        driver.require_fit(robot)
    return Setup(table, physics, robot, driver, sensor)


def _mapping(name: str, tree: object, keys: Collection[str]) -> dict[str, Any]:
    if tree is None:
        return {}
    if not isinstance(tree, dict):
        raise AirHockeyError(
            f"{name} is {tree!r:.60}, expected lines of `key: value`, with a space after the colon"
        )
    values = {}
    for typed, value in tree.items():
        key = re.sub(r"[ -]", "_", str(typed).strip().lower())
        if key not in keys:
            raise _unknown_key(name, key, keys)
        if key in values:
            raise AirHockeyError(f"{key} is given twice in {name}: keep one")
        values[key] = value
    return values


def _unknown_key(name: str, key: str, keys: Collection[str]) -> AirHockeyError:
    if key in _KEYS or (homes := [section for section in _KEYS if key in _KEYS[section]]):
        remedy = "it is a section: unindent it" if key in _KEYS else f"indent it under {homes[0]}:"
    elif near := get_close_matches(key, keys) or [k for k in keys if key in k]:
        remedy = f"did you mean {' or '.join(near)}?"
    else:
        remedy = f"choose from: {', '.join(keys)}"
    return AirHockeyError(f"unknown key {key!r:.40} in {name}; {remedy}")


def _filled(defaults: S, values: dict[str, Any]) -> S:
    return updated(defaults, {key: _with_point(value) for key, value in values.items()})


def _with_point(value: object) -> object:
    """No valid number has thousands, so a comma in one is a decimal comma."""
    is_number = isinstance(value, str) and re.fullmatch(r"[-+]?\d+,\d+", value)
    return str(value).replace(",", ".") if is_number else value


def _robot(values: dict[str, Any], folder: Path | None) -> Robot:
    stored, posture = values.pop("chain", None), values.pop("posture", None)
    robot = _filled(CHALLENGE.robot, values)
    given = [key for key in _URDF_KEYS if getattr(robot, key)]
    if robot.kind != URDF and given:
        raise AirHockeyError(f"{given[0]} needs `kind: {URDF}`, and the kind is {robot.kind}")
    if stored is not None:
        chain = _stored_chain(stored)
    elif robot.kind != URDF:
        chain = CHAINS[robot.kind]
    elif folder is None or len(given) < len(_URDF_KEYS):
        raise AirHockeyError(f"`kind: {URDF}` needs the keys {', '.join(_URDF_KEYS)} in a file")
    else:
        from airhockey_policy.arm.urdf import read_chain  # Only the extra `urdf` has its parser.

        robot = replace(robot, urdf=str(folder / Path(robot.urdf).expanduser()))
        chain = read_chain(Path(robot.urdf), robot.base_link, robot.tip_link)
    if posture is not None:
        if not isinstance(posture, list):
            raise AirHockeyError(
                f"posture is {posture!r:.40}, expected a list such as [0, -1.2, 1]"
            )
        chain = replace(
            chain, posture=tuple(float(_POSITION.convert("posture", p)) for p in posture)
        )
    return replace(robot, chain=chain)


def _driver(values: dict[str, Any], robot: Robot) -> Driver:
    """What is not given is usual for the kind."""
    return _filled(DRIVERS[_filled(usual_driver(robot), values).kind], values)


def _stored_chain(data: Any) -> Chain:
    def numbers(values: Any) -> tuple[float, ...]:
        return tuple(map(float, values))

    try:
        joints = tuple(
            Joint(
                str(joint["name"]),
                numbers(joint["offset"]),
                numbers(joint["orientation"]),
                float(joint["low"]),
                float(joint["high"]),
                float(joint["speed"]),
                bool(joint["sliding"]),
            )
            for joint in data["joints"]
        )
        tip_offset, tip_orientation, posture = (
            numbers(data[key]) for key in ("tip_offset", "tip_orientation", "posture")
        )
        watched = tuple((str(name), int(index)) for name, index in data["watched"])
    except (KeyError, TypeError, ValueError, OverflowError) as error:
        raise AirHockeyError(f"the setup's chain is damaged: {error!r:.80}") from None
    return Chain(joints, tip_offset, tip_orientation, posture, watched)
