"""Reading a ROS 2 parameter file, so that its names and values are checked before a launch."""

from __future__ import annotations

from collections.abc import Iterator
from fnmatch import fnmatch
from pathlib import Path
from typing import Any

from airhockey_policy.bringup.node_settings import NODES
from airhockey_policy.errors import AirHockeyError, unknown
from airhockey_policy.files import MEGABYTE, read_text
from airhockey_policy.scheduling import SchedulingSettings
from airhockey_policy.settings import Setting, Value, convert_all, describe
from airhockey_policy.yaml_text import parse_yaml

Parameters = dict[str, dict[str, Value]]

_SECTION = "ros__parameters"
_MAX_DEPTH = 8
SIM_TIME = {"use_sim_time": Setting(False, "Stamp with /clock")}
# Nodes must agree on any other parameter that they share, so it reaches them all.
_PER_NODE = ("seed", "use_sim_time", *describe(SchedulingSettings))


def known_settings(node: str) -> dict[str, Setting]:
    return describe(NODES[node]) | SIM_TIME


def read_parameters(path: Path, namespace: str) -> Parameters:
    """Return each node's parameters. A wildcard's value goes to the nodes that have it."""
    text = read_text(path, MEGABYTE)
    try:
        return _distribute(list(_sections(parse_yaml(text), "", 0)), namespace)
    except AirHockeyError as error:
        raise AirHockeyError(f"{path}: {error}") from None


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


def _distribute(sections: list[tuple[str, dict[str, Any]]], namespace: str) -> Parameters:
    result: Parameters = {node: {} for node in NODES}
    origins: dict[str, str] = {}
    # Only a node's own section may override a wildcard. Otherwise one value would be lost.
    given: dict[tuple[str, str, bool], tuple[Value, str]] = {}
    for pattern, values in sorted(sections, key=lambda section: not section[0].endswith("*")):
        nodes = [n for n in NODES if _matches(pattern, n, namespace)]
        if not nodes:
            raise unknown("node", pattern, [*NODES, "/**"])
        known = {name: s for node in nodes for name, s in known_settings(node).items()}
        for name, value in convert_all(known, values, f"parameter of {pattern}").items():
            owners = [
                n for n in (nodes if name in _PER_NODE else NODES) if name in known_settings(n)
            ]
            if name in origins and result[owners[0]][name] != value:
                raise AirHockeyError(f"{name} differs between {origins[name]} and {pattern}")
            if name not in _PER_NODE and len(nodes) == 1:
                origins[name] = pattern
            for node in owners:
                first, where = given.setdefault((node, name, len(nodes) == 1), (value, pattern))
                if first != value:
                    raise AirHockeyError(f"{name} differs between {where} and {pattern}")
                result[node][name] = value
    return result


def _matches(pattern: str, node: str, namespace: str) -> bool:
    return any(fnmatch(name, pattern) for name in (f"/{node}", f"{namespace.rstrip('/')}/{node}"))
