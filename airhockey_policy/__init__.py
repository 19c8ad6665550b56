"""Air-hockey defence with a robot arm that holds through tracking blackouts."""

from __future__ import annotations

import importlib
import os
from typing import TYPE_CHECKING, Any

from airhockey_policy.common.errors import AirHockeyError

if TYPE_CHECKING:
    from airhockey_policy.controller import Controller
    from airhockey_policy.policy.runtime import Policy
    from airhockey_policy.world import Setup, load_setup

__version__ = "0.2.0"
__all__ = ["AirHockeyError", "Controller", "Policy", "Setup", "load_setup"]
_HOMES = {"Controller": "controller", "Policy": "policy.runtime"}
_HOMES |= {"Setup": "world", "load_setup": "world"}

# onnxruntime reports usage to Microsoft unless this is set before its first import.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")


def __getattr__(name: str) -> Any:
    # Imported on demand, so that a node which runs no model does not load onnxruntime.
    if name in _HOMES:
        return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
