"""The one error that users are meant to see."""

from __future__ import annotations

import difflib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

# Top-level modules that only an extra installs.
_EXTRAS = {
    "mujoco": "sim",
    "gymnasium": "sim",
    "rclpy": "ros",
    "cv2": "camera",
    "torch": "train",
    "numba": "train",
    "onnx": "wrap",
    "trimesh": "urdf",
    "scipy": "urdf",
    "matplotlib": "study",
    "stable_baselines3": "study",
    "ray": "ray",
    "PIL": "viewer",
    "visualization_msgs": "ros",
}


class AirHockeyError(Exception):
    """Bad input or a refused request. The message is one line that names the cause."""

    def __init__(self, message: str) -> None:
        super().__init__(" ".join(message.split()))


def unknown(kind: str, name: object, choices: Iterable[str]) -> AirHockeyError:
    """Return the error for a name that is not among `choices`."""
    return AirHockeyError(f"unknown {kind} {name!r}; choose from: {', '.join(choices)}")


def is_misspelt(name: str, names: Iterable[str]) -> bool:
    """Whether an unknown name is so like one of ours that it cannot be somebody else's."""
    return bool(difflib.get_close_matches(name[:80].lower().replace("-", "_"), names, 1, 0.8))


@contextmanager
def explain_missing_extras() -> Iterator[None]:
    """Turn the import error of an optional dependency into the command that installs it."""
    try:
        yield
    except ModuleNotFoundError as error:
        extra = _EXTRAS.get((error.name or "").partition(".")[0])
        if error.name == "tf2_msgs":  # It has no wheel.
            raise AirHockeyError(
                "tf2_msgs is not installed: source your ROS installation"
            ) from None
        if extra is None:
            raise
        remedy = f'run `pip install ".[{extra}]"` in the airhockey_policy checkout'
        if extra == "ros":
            remedy = f"source your ROS installation or, on a machine without one, {remedy}"
        if extra == "camera":
            remedy = f"with ROS, run `sudo apt install python3-opencv`; without it, {remedy}"
        raise AirHockeyError(f"{error.name} is not installed: {remedy}") from None
