"""Air-hockey defence with a KUKA iiwa 14 that holds through tracking blackouts."""

from __future__ import annotations

import os
import sys
from typing import TYPE_CHECKING, Any

from airhockey_policy.errors import AirHockeyError
from airhockey_policy.moved import MovedModules

if TYPE_CHECKING:
    from airhockey_policy.controller import Controller
    from airhockey_policy.policy.runtime import Policy

__version__ = "0.1.0"
__all__ = ["AirHockeyError", "Controller", "Policy"]

# onnxruntime reports usage to Microsoft unless this is set before its first import.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
sys.meta_path.append(MovedModules())


def __getattr__(name: str) -> Any:
    # Imported on demand, so that a node which runs no model does not load onnxruntime.
    if name == "Policy":
        from airhockey_policy.policy.runtime import Policy

        return Policy
    if name == "Controller":
        from airhockey_policy.controller import Controller

        return Controller
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
