"""Finding a defender by name or path."""

from __future__ import annotations

from pathlib import Path

from airhockey_policy.common.errors import AirHockeyError, unknown
from airhockey_policy.common.files import share_directory
from airhockey_policy.policy.activity import ATTACK_MODEL, ATTACKER
from airhockey_policy.policy.baselines import BASELINES, Privileged
from airhockey_policy.policy.defender import Defender
from airhockey_policy.world import Setup


def shipped_models() -> dict[str, Path]:
    return {path.stem: path for path in sorted((share_directory() / "models").glob("*.onnx"))}


def model_path(source: str) -> Path:
    return shipped_models().get(source, Path(source).expanduser())


def robot_choices() -> list[str]:
    """Return the names of what can defend in the policy node."""
    return [n for n in (*shipped_models(), *BASELINES) if n not in (ATTACK_MODEL, Privileged.name)]


def load_defender(source: str | Path, setup: Setup, *, simulated: bool = True) -> Defender:
    """Return a baseline, a shipped model or an ONNX file.

    Without `simulated`, the baseline that reads the simulator's true state is refused.
    `kalman` and `belief` are built for `setup`. All others have a world of their own.
    """
    name, shipped = str(source), [key for key in shipped_models() if key != ATTACK_MODEL]
    baselines = [key for key in BASELINES if simulated or key != Privileged.name]
    choices = [*shipped, *baselines, "or the path of an ONNX file"]
    if name in baselines:
        return BASELINES[name](setup)
    if name in BASELINES:
        raise AirHockeyError(
            f"{name} reads the true puck state, so it runs only in `airhockey evaluate`; "
            f"choose from: {', '.join(choices)}"
        )
    model = _load_file("model", name, choices)
    if model.contract.name == ATTACK_MODEL:
        raise AirHockeyError(
            f"{name} attacks, and cannot keep goal: give it as the attacker, and choose from: "
            f"{', '.join(choices)}"
        )
    return model


def load_model(source: str | Path, setup: Setup) -> Defender:
    """As `load_defender`, for a look at a model of either role."""
    name = str(source)
    return BASELINES[name](setup) if name in BASELINES else _load_file("model", name, _all_names())


def load_attacker(source: str | Path) -> Defender:
    """Return the planner, the shipped model alone, or an ONNX file."""
    name, choices = str(source), [ATTACKER, ATTACK_MODEL, "or the path of an ONNX file"]
    if name == ATTACKER:
        from airhockey_policy.policy.planning.attacker import PlannedAttacker

        return PlannedAttacker.load(model_path(ATTACK_MODEL))
    if name != ATTACK_MODEL and (name in BASELINES or name in shipped_models()):
        raise AirHockeyError(f"{name} defends, and cannot attack; choose {', '.join(choices)}")
    return _load_file("attacker", name, choices)


def _all_names() -> list[str]:
    return [*shipped_models(), *BASELINES, "or the path of an ONNX file"]


def _load_file(role: str, name: str, choices: list[str]) -> Defender:
    path = model_path(name)
    if not name or not (path.suffix or path.exists()):
        raise unknown(role, name, choices)
    # Every node checks the names of models, and only one needs onnxruntime.
    from airhockey_policy.policy.onnx_model import OnnxModel

    return OnnxModel.load(path)
