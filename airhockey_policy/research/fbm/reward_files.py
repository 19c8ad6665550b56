"""A reward function from a user's Python file."""

from __future__ import annotations

import inspect
import sys
import traceback
import types
from pathlib import Path

from airhockey_policy.common.errors import AirHockeyError, unknown
from airhockey_policy.common.files import MEGABYTE, read_text
from airhockey_policy.research.fbm.tasks import Reward, State

_MAX_BYTES = MEGABYTE
_MODULE = "airhockey_reward"


def load_reward(path: Path, name: str) -> Reward:
    """Run the file, as `python` would, and return its function `name`."""
    text = read_text(path, _MAX_BYTES)
    module = sys.modules[_MODULE] = types.ModuleType(_MODULE)
    module.__file__ = str(path)
    sys.path.append(str(path.resolve().parent))
    try:
        exec(compile(text, str(path), "exec"), vars(module))
    except (Exception, SystemExit) as error:  # A user's code can raise anything.
        raise _explained(path, error) from None
    function = vars(module).get(name)
    if not callable(function):
        own = [key for key, value in vars(module).items() if inspect.isfunction(value)]
        raise unknown(f"function in {path}:", name, own or ["none, so add `def reward(state):`"])

    def reward(state: State) -> float:
        try:
            return function(state)  # type: ignore[no-any-return]
        except (Exception, SystemExit) as error:
            raise _explained(path, error) from None

    return reward


def _explained(path: Path, error: BaseException) -> AirHockeyError:
    frames = traceback.extract_tb(error.__traceback__)
    lines = [frame.lineno for frame in frames if frame.filename == str(path)]
    text = f"{path}{f', line {lines[-1]}' if lines else ''}: {type(error).__name__}: {error}"
    if isinstance(error, AttributeError) and isinstance(error.obj, State):
        text += f"; a state has {', '.join(State._fields)}"
    return AirHockeyError(text)
