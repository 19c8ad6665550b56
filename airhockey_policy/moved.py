"""Released modules that have moved. Their old paths import, and run, as the new ones."""

from __future__ import annotations

import importlib
import importlib.util
import sys
from importlib.machinery import ModuleSpec
from types import CodeType, ModuleType
from typing import Any

MOVED = {
    "bringup.checks": "doctor.checks",
    "cli.task": "cli.objectives",
    "evaluation.results": "table.score",
    "learning.export": "learning.onnx_export",
    "learning.fbm.base": "learning.fbm.base_model",
    "learning.fbm.controller": "learning.fbm.stepping",
    "nodes.base": "ros.base",
    "nodes.cdr": "ros.cdr",
    "nodes.client": "ros.client",
    "nodes.command_output": "ros.command_output",
    "nodes.joint_input": "ros.joint_input",
    "nodes.loop": "ros.loop",
    "nodes.main": "cli.node",
    "nodes.model_loader": "ros.model_loader",
    "nodes.probe": "bench.stopwatch",
    "nodes.process": "ros.process",
    "nodes.relay": "bench.relay",
    "nodes.sensors": "ros.sensors",
    "nodes.survey": "doctor.survey",
    "nodes.watcher": "ros.watcher",
    "nodes.wire": "ros.wire",
    "recording.options": "recording.bag_options",
    "simulation.controller": "simulation.trajectory_rules",
    "simulation.shots": "simulation.aimed_shots",
    "tracking.kalman": "tracking.puck_filter",
}
_PATHS = {f"{__package__}.{old}": f"{__package__}.{new}" for old, new in MOVED.items()}


class MovedModules:
    """The import system's finder and loader for the old paths."""

    def find_spec(self, name: str, *_: Any) -> ModuleSpec | None:
        moved = importlib.util.find_spec(_PATHS[name]) if name in _PATHS else None
        loader: Any = self
        return ModuleSpec(name, loader, origin=moved.origin) if moved else None

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        sys.modules[module.__name__] = importlib.import_module(_PATHS[module.__name__])

    def get_code(self, name: str) -> CodeType:
        """For `python -m`."""
        spec: Any = importlib.util.find_spec(_PATHS[name])
        code: CodeType = spec.loader.get_code(spec.name)
        return code
