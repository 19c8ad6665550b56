"""The values of a setup file, as people type them."""

from __future__ import annotations

import re
from collections.abc import Collection
from difflib import get_close_matches
from typing import Any, TypeVar

from airhockey_policy.arm.chain import Vector
from airhockey_policy.common.errors import AirHockeyError
from airhockey_policy.common.settings import Setting, describe, updated
from airhockey_policy.world.setup import CHALLENGE, OBSTACLES

S = TypeVar("S")
GANTRY_KEYS = ("speed", "travel_x", "travel_y")
# The keys of each section.
KEYS = {name: list(describe(part)) for name, part in CHALLENGE.sections().items()}
KEYS["robot"] += ["posture", *GANTRY_KEYS]
KEYS[OBSTACLES] = ["centre", "size"]


def mapping(name: str, tree: object, keys: Collection[str]) -> dict[str, Any]:
    if tree is None:
        return {}
    if not isinstance(tree, dict):
        raise AirHockeyError(
            f"{name} is {tree!r:.60}, expected lines of `key: value`, with a space after the colon"
        )
    values = {}
    for typed, value in tree.items():
        key = re.sub(r"[ -]", "_", str(typed).strip().lower()).replace("center", "centre")
        if key not in keys:
            raise _unknown_key(name, key, keys)
        if key in values:
            raise AirHockeyError(f"{key} is given twice in {name}: keep one")
        values[key] = value
    return values


def filled(defaults: S, values: dict[str, Any]) -> S:
    return updated(defaults, {key: _with_point(value) for key, value in values.items()})


def number(name: str, value: object, kind: Setting) -> float:
    return float(kind.convert(name, _with_point(value)))


def numbers(name: str, values: object, kind: Setting, count: int | None = None) -> Vector:
    if not isinstance(values, list) or len(values) != (count or len(values)):
        expected = f"a list of {count or 'some'} numbers in square brackets, with decimal points"
        raise AirHockeyError(f"{name} is {values!r:.40}, expected {expected}")
    return tuple(number(name, value, kind) for value in values)


def _with_point(value: object) -> object:
    """No valid number has thousands, so a comma in one is a decimal comma."""
    is_number = isinstance(value, str) and re.fullmatch(r"[-+]?\d+,\d+", value)
    return str(value).replace(",", ".") if is_number else value


def _unknown_key(name: str, key: str, keys: Collection[str]) -> AirHockeyError:
    if key in KEYS or (homes := [section for section in KEYS if key in KEYS[section]]):
        remedy = "it is a section: unindent it" if key in KEYS else f"indent it under {homes[0]}:"
    elif near := get_close_matches(key, keys) or [k for k in keys if key in k]:
        remedy = f"did you mean {' or '.join(near)}?"
    else:
        remedy = f"choose from: {', '.join(keys)}"
    return AirHockeyError(f"unknown key {key!r:.40} in {name}; {remedy}")
