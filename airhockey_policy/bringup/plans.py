"""What a launcher has to start."""

from __future__ import annotations

import json
from dataclasses import dataclass
from typing import NamedTuple

from airhockey_policy.bringup.node_settings import CONTROL_NODES, OPTIONAL_NODES
from airhockey_policy.bringup.parameter_file import SIM_TIME
from airhockey_policy.common.settings import Value

COMPOSED = "composed"


class NodePlan(NamedTuple):
    name: str
    parameters: dict[str, Value]


@dataclass(frozen=True)
class ProcessPlan:
    """`arguments` follow `--ros-args`, apart from the namespace."""

    name: str
    arguments: list[str]

    @property
    def executable(self) -> str:
        return f"{self.name}_node"

    @property
    def optional(self) -> bool:
        return self.name in OPTIONAL_NODES


@dataclass(frozen=True)
class Plan:
    """`environment` is added to each node's. The run succeeds when `finisher` exits with 0.

    `notes` are for the launcher to show. For `instrumented`, see bringup/instruments.py.
    """

    namespace: str
    nodes: list[NodePlan]
    log_level: str
    environment: dict[str, str]
    finisher: str | None
    compose: bool = False
    notes: tuple[str, ...] = ()
    instrumented: bool = False

    def processes(self) -> list[ProcessPlan]:
        arguments: dict[str, list[str]] = {}
        for node in self.nodes:
            shared = self.compose and node.name in CONTROL_NODES
            words = arguments.setdefault(
                COMPOSED if shared else node.name, ["--log-level", self.log_level]
            )
            for name, value in node.parameters.items():
                scope = f"{node.name}." if shared and name not in SIM_TIME else ""
                words += ["-p", f"{scope}{name}:={json.dumps(value, ensure_ascii=False)}"]
        return [ProcessPlan(name, words) for name, words in arguments.items()]
