"""Commands that a log or a page suggests. Pasted into another terminal, they reach this system."""

from __future__ import annotations

import os
import shlex
import shutil
import sys
from collections.abc import Mapping
from functools import cache
from pathlib import Path

DEFAULT_NAMESPACE = "airhockey"
# The launcher lists here the variables that it changed from those of the user's shell.
_OVERRIDDEN = "AIRHOCKEY_OVERRIDDEN"


def overriding(variables: Mapping[str, str]) -> dict[str, str]:
    """Return `variables`, with a note for `suggested` of those that the shell has otherwise."""
    changed = [name for name, value in variables.items() if os.environ.get(name, value) != value]
    return {**variables, _OVERRIDDEN: " ".join(changed)} if changed else dict(variables)


def suggested(command: str) -> str:
    """Return a ROS command in backticks, after the variables that take it to our domain."""
    names = ["ROS_DOMAIN_ID", *os.environ.get(_OVERRIDDEN, "").split()]
    words = [f"{name}={shlex.quote(os.environ[name])}" for name in names if name in os.environ]
    return f"`{' '.join([*words, command])}`"


def airhockey(command: str, namespace: str) -> str:
    """Return, for example, `ROS_DOMAIN_ID=7 airhockey arm --namespace /lab`."""
    usual = namespace.strip("/") == DEFAULT_NAMESPACE
    return suggested(f"{_program()} {command}" + ("" if usual else f" --namespace {namespace}"))


@cache
def _program() -> str:
    """`make demo` leaves the command in an environment that is not on the PATH."""
    if shutil.which("airhockey"):
        return "airhockey"
    script = Path(sys.executable).with_name("airhockey")
    words = [str(script)] if script.exists() else [sys.executable, "-m", "airhockey_policy"]
    return shlex.join(words)
