"""YAML as people type it: no value is reinterpreted, and no repeated key is dropped."""

from __future__ import annotations

from typing import Any

import yaml

from airhockey_policy.common.errors import AirHockeyError

_TAG = "tag:yaml.org,2002:"
MAX_VALUES = 200_000


class _Loader(yaml.SafeLoader):
    """YAML 1.1 reads 0100 as 64, 1:30 as 90 and `no` as false. A setting knows its own type."""

    joins = True

    def construct_document(self, node: yaml.Node) -> Any:
        """An alias stands for all that it names, so a few lines can mean billions of values."""
        waiting, count = [node], 1
        while waiting:
            if isinstance(branch := waiting.pop(), yaml.MappingNode):
                children = [child for pair in branch.value for child in pair]
            else:
                children = branch.value if isinstance(branch, yaml.SequenceNode) else []
            waiting += children
            count += len(children)
            if count > MAX_VALUES:
                raise AirHockeyError(
                    f"with its aliases written out it is over the limit of {MAX_VALUES} values"
                )
        return super().construct_document(node)

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        own = [pair for pair in node.value if pair[0].tag != f"{_TAG}merge"]
        merged = super().construct_mapping(node, deep=True)
        typed: dict[Any, Any] = {}
        for key_node, value_node in own:
            key, value = self.construct_object(key_node), self.construct_object(value_node)
            line = key_node.start_mark.line + 1
            if key in typed and not self.joins:
                raise AirHockeyError(f"{key} is given twice, again in line {line}: keep one")
            typed[key] = _both(key, typed[key], value, line) if key in typed else value
        return merged | typed


class _StrictLoader(_Loader):
    joins = False


for _kind in ("bool", "int", "float", "timestamp"):
    _Loader.add_constructor(_TAG + _kind, lambda loader, node: node.value)


def _both(key: object, first: Any, second: Any, line: int) -> Any:
    if first is None or second is None:
        return second if first is None else first
    if isinstance(first, dict) and isinstance(second, dict):
        shared = {k: _both(k, first[k], second[k], line) for k in second if k in first}
        return first | second | shared
    if first != second:
        raise AirHockeyError(
            f"{key} is given twice, as {first!r:.40} and from line {line} on as {second!r:.40}: "
            "keep one"
        )
    return first


def parse_yaml(text: str, join: bool = True) -> Any:
    """Return mappings, lists, None and text. Two blocks of one name are joined, or refused."""
    try:
        return yaml.load(text, _Loader if join else _StrictLoader)
    except (yaml.YAMLError, RecursionError) as error:
        raise AirHockeyError(f"not valid YAML: {error}") from None
