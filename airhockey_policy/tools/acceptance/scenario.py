"""A scenario file, checked as a whole before anything starts."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from airhockey_policy.bringup.arguments import MODES
from airhockey_policy.bringup.instruments import INSTRUMENTED_NODES
from airhockey_policy.bringup.node_settings import CONTROL_NODES, BagShotSettings
from airhockey_policy.bringup.parameter_file import SIM_TIME
from airhockey_policy.bringup.wiring import sensor_names
from airhockey_policy.common.errors import AirHockeyError, unknown
from airhockey_policy.common.files import MEGABYTE, read_text, share_directory
from airhockey_policy.common.settings import Setting, Value, convert_all, describe
from airhockey_policy.common.yaml_text import parse_yaml
from airhockey_policy.policy.guard import GuardSettings
from airhockey_policy.tools.acceptance.actions import Action, read_action
from airhockey_policy.tools.acceptance.fields import fields, listed
from airhockey_policy.tracking.faults import FaultSettings
from airhockey_policy.tracking.shot_detector import ShotSettings

FORMAT_VERSION = 1
MAX_CASES = 1000
OFFLINE = "offline"
_PARAMETERS = SIM_TIME | {
    k: v for node in CONTROL_NODES for k, v in describe(INSTRUMENTED_NODES[node]).items()
}
ARGUMENTS = {
    # A case's bag and score are ours to place.
    mode: {k: v for k, v in (_PARAMETERS | MODES[mode]).items() if k not in ("record", "results")}
    for mode in ("sim", "hil")
}
ARGUMENTS[OFFLINE] = {
    n: MODES["sim"][n]
    for n in ("model", "setup", "shots", "count", "seed", "drive", "play", "attacker", "level")
} | {"driver": MODES["hil"]["driver"], "speed_limit": _PARAMETERS["speed_limit"]}
for _settings in (FaultSettings, ShotSettings, GuardSettings, BagShotSettings):
    ARGUMENTS[OFFLINE] |= describe(_settings)
_ANY_ARGUMENT = {name: s for known in ARGUMENTS.values() for name, s in known.items()}
_FILES = "model", "attacker", "setup", "shots", "params_file", "calibration"
_EXPECTATIONS = {
    "min_save_rate": Setting(0.0, "", high=1),
    "max_stops": Setting(0, ""),
    "max_broken_constraints": Setting(0, ""),
    "max_latency_ms": Setting(0.0, "", "ms"),
    "no_fewer_saves_than": Setting("", ""),
}
_CASE = {
    "name": Setting("", ""),
    "mode": Setting("sim", "", choices=tuple(ARGUMENTS)),
    "timeout_s": Setting(0.0, "", "s"),
}


@dataclass(frozen=True)
class Case:
    """A `timeout_s` of 0 allows the time that its shots may take."""

    name: str
    mode: str
    arguments: dict[str, Value]
    actions: list[Action]
    expect: dict[str, Value]
    timeout_s: float = 0.0


def read_scenario(source: str, given: Mapping[str, object]) -> list[Case]:
    """`source` is a file or a shipped scenario. `given` overrides its common arguments."""
    shipped = {p.stem: p for p in sorted((share_directory() / "config/scenarios").glob("*.yaml"))}
    path = shipped.get(source, Path(source).expanduser())
    if not (path.suffix or path.exists()):
        raise unknown("scenario", source, [*shipped, "or a YAML file"])
    overrides = convert_all(_ANY_ARGUMENT, given, "argument")
    text = read_text(path, MEGABYTE)
    with _within(str(path)):
        tree = fields(
            parse_yaml(text, join=False), ("format_version", "needs", "arguments", "cases")
        )
        if (version := tree.get("format_version", FORMAT_VERSION)) not in (FORMAT_VERSION, "1"):
            raise AirHockeyError(f"format_version is {version!r:.20}, and this release reads 1")
        for name in listed(tree.get("needs"), "needs"):
            if str(name) not in overrides:
                raise AirHockeyError(f"it needs {name}:=VALUE on the command line")
        common = _arguments(tree.get("arguments"), _ANY_ARGUMENT, path.parent) | overrides
        entries, cases = listed(tree.get("cases"), "cases"), list[Case]()
        if not 0 < len(entries) <= MAX_CASES:
            raise AirHockeyError(f"it has {len(entries)} cases, expected 1 to {MAX_CASES}")
        for number, entry in enumerate(entries, 1):
            with _within(f"case {number}"):
                cases.append(_case(entry, common, path.parent, cases))
    return cases


def _case(entry: Any, common: dict[str, Value], folder: Path, earlier: list[Case]) -> Case:
    tree = fields(entry, (*_CASE, "arguments", "actions", "expect"))
    own = convert_all(_CASE, {key: value for key, value in tree.items() if key in _CASE})
    name, mode = str(own.get("name") or f"case {len(earlier) + 1}"), str(own.get("mode", "sim"))
    known, names = ARGUMENTS[mode], [case.name for case in earlier]
    if name in names:
        raise AirHockeyError(f"the name {name!r} is taken by an earlier case")
    arguments = _arguments(tree.get("arguments"), known, folder)
    real_puck = mode == "hil" and (common | arguments).get("puck") == "real"
    unused = set() if real_puck else sensor_names(common)
    arguments = {k: v for k, v in common.items() if k in known and k not in unused} | arguments
    expect = convert_all(_EXPECTATIONS, fields(tree.get("expect"), _EXPECTATIONS, "expectation"))
    if "no_fewer_saves_than" in expect and expect["no_fewer_saves_than"] not in names:
        raise unknown("earlier case", expect["no_fewer_saves_than"], names or ["none"])
    actions = []
    for number, action in enumerate(listed(tree.get("actions"), "actions"), 1):
        with _within(f"action {number}"):
            actions.append(read_action(action, folder))
    if actions and (mode == OFFLINE or arguments.get("lockstep")):
        raise AirHockeyError("actions need real time: the mode sim or hil, without lockstep")
    if not expect and not any(action.expect for action in actions):
        raise AirHockeyError(f"it expects nothing; choose from: {', '.join(_EXPECTATIONS)}")
    if mode != OFFLINE and not (actions or arguments.get("count", known["count"].default)):
        raise AirHockeyError("it would never end: give it a count of shots")
    return Case(name, mode, arguments, actions, expect, float(own.get("timeout_s", 0)))


def _arguments(tree: Any, known: Mapping[str, Setting], folder: Path) -> dict[str, Value]:
    """A file is looked for beside the scenario first."""
    values = convert_all(known, fields(tree, known, "argument"))
    beside = {name: folder / str(values[name]) for name in _FILES if values.get(name)}
    return values | {name: str(path) for name, path in beside.items() if os.path.exists(path)}


@contextmanager
def _within(place: str) -> Iterator[None]:
    try:
        yield
    except AirHockeyError as error:
        raise AirHockeyError(f"{place}: {error}") from None
