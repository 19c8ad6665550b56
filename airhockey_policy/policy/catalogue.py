"""Finding a defender by name or path."""

from __future__ import annotations

from pathlib import Path

from airhockey_policy.errors import AirHockeyError, unknown
from airhockey_policy.files import share_directory
from airhockey_policy.policy.baselines import BASELINES, Privileged
from airhockey_policy.policy.defender import Defender
from airhockey_policy.policy.onnx_model import OnnxModel


def shipped_models() -> dict[str, Path]:
    return {path.stem: path for path in sorted((share_directory() / "models").glob("*.onnx"))}


def model_path(source: str) -> Path:
    return shipped_models().get(source, Path(source).expanduser())


def robot_choices() -> list[str]:
    """Return the names of what can run in the policy node."""
    return [*shipped_models(), *(name for name in BASELINES if name != Privileged.name)]


def load_defender(source: str | Path, *, simulated: bool = True) -> Defender:
    """Return a baseline, a shipped model or an ONNX file.

    Without `simulated`, the baseline that reads the simulator's true state is refused.
    """
    name, shipped = str(source), shipped_models()
    baselines = [key for key in BASELINES if simulated or key != Privileged.name]
    choices = [*shipped, *baselines, "or the path of an ONNX file"]
    if name in baselines:
        return BASELINES[name]()
    if name in BASELINES:
        raise AirHockeyError(
            f"{name} reads the true puck state, so it runs only in `airhockey evaluate`; "
            f"choose from: {', '.join(choices)}"
        )
    path = model_path(name)
    if not name or not (path.suffix or path.exists()):
        raise unknown("model", name, choices)
    return OnnxModel.load(path)
