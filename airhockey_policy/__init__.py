"""Air-hockey defence with a robot arm that holds through tracking blackouts."""

from __future__ import annotations

import importlib
import os
import sys
from typing import TYPE_CHECKING, Any

from airhockey_policy.errors import AirHockeyError
from airhockey_policy.moved import MovedModules

if TYPE_CHECKING:
    from airhockey_policy.controller import Controller
    from airhockey_policy.policy.runtime import Policy
    from airhockey_policy.setups import Setup, load_setup

__version__ = "0.1.0"
__all__ = ["AirHockeyError", "Controller", "Policy", "Setup", "load_setup"]
_HOMES = {"Controller": "controller", "Policy": "policy.runtime"}
_HOMES |= {"Setup": "setups", "load_setup": "setups"}

# onnxruntime reports usage to Microsoft unless this is set before its first import.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
sys.meta_path.append(MovedModules())


def __getattr__(name: str) -> Any:
    # Imported on demand, so that a node which runs no model does not load onnxruntime.
    if name in _HOMES:
        return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
