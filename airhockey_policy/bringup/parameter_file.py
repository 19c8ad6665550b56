"""Reading a ROS 2 parameter file, so that its names and values are checked before a launch."""

from __future__ import annotations

import math
from collections.abc import Iterator
from fnmatch import fnmatch
from functools import cache
from pathlib import Path
from typing import Any

from airhockey_policy.bringup.node_settings import NODES
from airhockey_policy.common.errors import AirHockeyError, is_misspelt, unknown
from airhockey_policy.common.files import MEGABYTE, read_text
from airhockey_policy.common.scheduling import SchedulingSettings
from airhockey_policy.common.settings import Setting, Value, convert_all, describe
from airhockey_policy.common.yaml_text import parse_yaml
from airhockey_policy.policy.catalogue import robot_choices
from airhockey_policy.world.parameters import DRIVER

Parameters = dict[str, dict[str, Value]]

_SECTION = "ros__parameters"
_MAX_DEPTH = 8
SIM_TIME = {
    "use_sim_time": Setting(False, "Tick and stamp by /clock, for a simulator such as Gazebo")
}
ROS_PARAMETERS = ("start_type_description_service", "qos_overrides")
# Older nodes had these, so their dumps do. They are passed over.
RETIRED = ("await_recorder", "cut_joint_states", "cut_sensor", "stamp_commands")
# Nodes must agree on any other parameter that they share, so it reaches them all.
_PER_NODE = ("seed", "use_sim_time", *describe(SchedulingSettings))


def known_settings(node: str) -> dict[str, Setting]:
    return describe(NODES[node]) | SIM_TIME


def read_parameters(path: Path, namespace: str, notes: list[str] | None = None) -> Parameters:
    """Return each node's parameters. A wildcard's value goes to the nodes that have it.

    What belongs to other people's nodes is passed over, and named in `notes`.
    """
    text, passed = read_text(path, MEGABYTE), list[str]()
    try:
        parameters = _distribute(list(_sections(parse_yaml(text), "", 0)), namespace, passed)
    except AirHockeyError as error:
        raise AirHockeyError(f"{path}: {error}") from None
    if passed and notes is not None:
        notes.append(f"{path}: ignored what is not ours: {', '.join(passed):.600}")
    return parameters


def is_foreign(name: str, value: object) -> bool:
    """Whether a parameter is none of our nodes', nor a misspelling with a value that fits."""
    ours = _all_settings()
    if name != "driver" and name.lower().replace("-", "_") in ours:
        return False
    return not any(is_misspelt(name, [own]) and could_be(own, ours[own], value) for own in ours)


def could_be(name: str, setting: Setting, value: object) -> bool:
    """Whether a value may be meant for that setting. A number out of range may well be."""
    if name == "model":
        return str(value).lower().endswith(".onnx") or value in robot_choices()
    if type(setting.default) in (int, float):
        setting = Setting(0.0, "", low=-math.inf)
    try:
        setting.convert(name, value)
    except AirHockeyError:
        return False
    return True


@cache
def _all_settings() -> dict[str, Setting]:
    """`driver` is only a launch argument, but a file that has it means ours."""
    return {"driver": DRIVER} | {k: v for node in NODES for k, v in known_settings(node).items()}


def _sections(tree: Any, prefix: str, depth: int) -> Iterator[tuple[str, dict[str, Any]]]:
    if not isinstance(tree, dict) or depth > _MAX_DEPTH or (_SECTION in tree and not prefix):
        raise AirHockeyError(
            f"found {prefix or 'no node'} without parameters, expected `NODE: {{{_SECTION}: "
            f"{{name: value}}}}` with NODE one of {', '.join(NODES)} or /**"
        )
    for key, branch in tree.items():
        if key != _SECTION:
            yield from _sections(branch, f"{prefix}/{str(key).strip('/')}", depth + 1)
        elif isinstance(branch, dict):
            yield prefix, branch
        elif branch is not None:
            raise AirHockeyError(f"{_SECTION} of {prefix} is {branch!r:.40}, expected name: value")


def _distribute(
    sections: list[tuple[str, dict[str, Any]]], namespace: str, passed: list[str]
) -> Parameters:
    result: Parameters = {node: {} for node in NODES}
    # Only a node's own section may override a wildcard. Otherwise one value would be lost.
    given: dict[tuple[str, str, bool], tuple[Value, str]] = {}
    matched = {p: [n for n in NODES if _matches(p, n, namespace)] for p, _ in sections}
    for pattern, values in sorted(sections, key=lambda section: len(matched[section[0]]) <= 1):
        nodes = matched[pattern]
        if not nodes:
            _refuse_if_meant_for_us(pattern, values)
            passed.append(pattern)
            continue
        values = {
            str(k): v for k, v in values.items() if not str(k).startswith(ROS_PARAMETERS + RETIRED)
        }
        foreign = [k for k, v in values.items() if len(nodes) > 1 and is_foreign(k, v)]
        passed += foreign
        values = {name: value for name, value in values.items() if name not in foreign}
        known = {name: s for node in nodes for name, s in known_settings(node).items()}
        for name, value in convert_all(known, values, f"parameter of {pattern}").items():
            owners = [
                n for n in (nodes if name in _PER_NODE else NODES) if name in known_settings(n)
            ]
            for node in owners:
                first, where = given.setdefault((node, name, len(nodes) == 1), (value, pattern))
                if first != value:
                    raise AirHockeyError(f"{name} differs between {where} and {pattern}")
                result[node][name] = value
    return result


def _refuse_if_meant_for_us(pattern: str, values: dict[str, Any]) -> None:
    """Our node's name in another namespace is another table's. A near miss is a mistake."""
    name = pattern.rpartition("/")[2]
    for node in NODES.keys() - {name}:
        if is_misspelt(name, [node]) and values.keys() & describe(NODES[node]):
            raise unknown("node", pattern, [*NODES, "/**"])


def _matches(pattern: str, node: str, namespace: str) -> bool:
    return any(fnmatch(name, pattern) for name in (f"/{node}", f"{namespace.rstrip('/')}/{node}"))
