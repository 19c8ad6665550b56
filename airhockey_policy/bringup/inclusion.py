"""What our launch files take from one that includes them. All launch files share their names."""

from __future__ import annotations

import posixpath
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from airhockey_policy.bringup.arguments import MODES
from airhockey_policy.bringup.parameter_file import could_be
from airhockey_policy.common.errors import is_misspelt, unknown
from airhockey_policy.common.suggestions import DEFAULT_NAMESPACE

# A driver's launch file may use these too, and mean something else.
_COMMON_NAMES = ("controller", "driver", "log_level", "model", "namespace", "tracker", "units")


class Inclusion(NamedTuple):
    """`given` and `inherited` are for `wiring.plan`."""

    given: dict[str, object]
    inherited: list[Path | tuple[str, object]]
    notes: list[str]


def include(
    mode: str, passed: Mapping[str, str], configurations: Mapping[str, Any], top_level: bool
) -> Inclusion:
    """`passed` is what we were included with, and `configurations` all that the parent has set."""
    known, given, notes = MODES[mode], dict[str, object](), list[str]()
    for name in passed.keys() - known.keys():
        if top_level or is_misspelt(name, known):
            raise unknown(f"{mode} argument", name, known)
        notes.append(f"Ignored {name}, which is no argument of {mode}.launch.py")
    for name in known.keys() & configurations.keys():
        if name in passed or _is_for_us(mode, name, configurations[name]):
            given[name] = configurations[name]
        else:
            notes.append(
                f"Ignored the parent's {name} {configurations[name]!r}. If it is for "
                f"{mode}.launch.py, pass it in launch_arguments"
            )
    if pushed := configurations.get("ros_namespace"):
        given["namespace"] = posixpath.join(pushed, str(given.get("namespace", DEFAULT_NAMESPACE)))
    parameters: Sequence[Any] = configurations.get("global_params", ())
    inherited = [
        entry if isinstance(entry, tuple) else Path(entry)
        for entry in parameters
        if not isinstance(entry, tuple) or _is_for_us(mode, *entry)
    ]
    return Inclusion(given, inherited, sorted(notes))


def _is_for_us(mode: str, name: str, value: object) -> bool:
    if name not in _COMMON_NAMES:
        return True
    return name != "namespace" and name in MODES[mode] and could_be(name, MODES[mode][name], value)
