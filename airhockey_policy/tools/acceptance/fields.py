"""The mappings and lists of a typed file."""

from __future__ import annotations

from collections.abc import Collection
from typing import Any

from airhockey_policy.common.errors import AirHockeyError, unknown


def fields(tree: Any, known: Collection[str], kind: str = "key") -> dict[str, Any]:
    """Return a mapping whose keys, in any letter case, are all known. Nothing is an empty one."""
    if not isinstance(tree, dict | None):
        raise AirHockeyError(
            f"found {tree!r:.40}, expected name: value for {', '.join(known):.200}"
        )
    found: dict[str, Any] = {}
    for key, value in (tree or {}).items():
        if (name := str(key).strip().lower()) not in known:
            raise unknown(kind, key, known)
        if name in found:
            raise AirHockeyError(f"{name} is given twice: keep one")
        found[name] = value
    return found


def listed(tree: Any, name: str) -> list[Any]:
    if not isinstance(tree, list | None):
        raise AirHockeyError(f"{name} is {tree!r:.40}, expected a list, with - before each entry")
    return tree or []
