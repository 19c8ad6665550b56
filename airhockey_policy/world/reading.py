"""A setup by name, from a file that a person has typed, or from its own text."""

from __future__ import annotations

import json
from functools import lru_cache
from pathlib import Path
from typing import Any

from airhockey_policy.arm.collisions import Box
from airhockey_policy.arm.robot import Robot
from airhockey_policy.common.errors import AirHockeyError, unknown
from airhockey_policy.common.files import MEGABYTE, read_text, share_directory
from airhockey_policy.common.settings import Setting
from airhockey_policy.common.yaml_text import parse_yaml
from airhockey_policy.world.driver import DRIVERS, Driver, usual_driver
from airhockey_policy.world.entries import KEYS, filled, mapping, numbers
from airhockey_policy.world.robot_section import robot_from
from airhockey_policy.world.setup import CHALLENGE, DEFAULT_SETUP, FORMAT_VERSION, OBSTACLES, Setup

MAX_BYTES = MEGABYTE // 10
MAX_OBSTACLES = 20
_CENTRE = Setting(0.0, "", "m", -10, 10)
_SIZE = Setting(0.0, "", "m", 0.001, 20)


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
    sections = mapping("the setup", tree, ["format_version", *KEYS])
    version = sections.get("format_version", FORMAT_VERSION)
    if str(version).removesuffix(".0") not in map(str, range(1, FORMAT_VERSION + 1)):
        raise AirHockeyError(
            f"format_version is {version!r:.20}, and this release reads 1 to {FORMAT_VERSION}"
        )
    table, physics, sensor = (
        filled(getattr(CHALLENGE, name), mapping(name, sections.get(name), KEYS[name]))
        for name in ("table", "physics", "sensor")
    )
    keys = KEYS["robot"] + ["chain"] * (folder is None)
    robot = robot_from(mapping("robot", sections.get("robot"), keys), folder)
    driver = _driver(mapping("driver", sections.get("driver"), KEYS["driver"]), robot)
    if folder and not driver.is_ideal:  # A stored setup may be of a run behind another's driver.
        driver.require_fit(robot)
    return Setup(table, physics, robot, driver, sensor, _obstacles(sections.get(OBSTACLES)))


def _obstacles(entries: object) -> tuple[Box, ...]:
    entries = [entries] if isinstance(entries, dict) else entries or []
    if not isinstance(entries, list) or len(entries) > MAX_OBSTACLES:
        raise AirHockeyError(
            f"obstacles is {entries!r:.40}, expected up to {MAX_OBSTACLES} lines such as "
            "`- {centre: [-1.5, 0, -0.5], size: [0.4, 0.4, 0.8]}`"
        )
    boxes = []
    for count, entry in enumerate(entries, 1):
        values = mapping(f"obstacle {count}", entry, KEYS[OBSTACLES])
        centre, size = (
            numbers(f"the {key} of obstacle {count}", values.get(key), kind, 3)
            for key, kind in (("centre", _CENTRE), ("size", _SIZE))
        )
        boxes.append(Box(centre, size))
    return tuple(boxes)


def _driver(values: dict[str, Any], robot: Robot) -> Driver:
    """What is not given is usual for the kind."""
    return filled(DRIVERS[filled(usual_driver(robot), values).kind], values)
