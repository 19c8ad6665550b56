"""What a run must agree on with a checkpoint or a study, in order to continue it."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from airhockey_policy.arm.kinematics import Kinematics
from airhockey_policy.common.errors import AirHockeyError
from airhockey_policy.common.files import read_bytes
from airhockey_policy.policy.baselines import BASELINES
from airhockey_policy.policy.catalogue import model_path, shipped_models
from airhockey_policy.policy.onnx_model import MAX_MODEL_BYTES
from airhockey_policy.training.recipes import SCRATCH
from airhockey_policy.world import Setup
from airhockey_policy.world.reading import from_dict

Settings = dict[str, Any]
# The settings that name a model. Its content counts too, under the name with `_DIGEST` added.
_MODELS = ("start", "teacher")
_DIGEST = "_sha256"
_REMEDY = "Results are never mixed: use the same inputs or another output, or move it away"


def run_settings(values: Mapping[str, Any], setup: Setup) -> Settings:
    """Return a recipe's values, with the setup and a digest of each model that they name."""
    settings = {**values, "setup": setup.to_dict()}
    for name in _MODELS:
        if values.get(name, SCRATCH) not in (SCRATCH, *BASELINES):
            content = read_bytes(model_path(values[name]), MAX_MODEL_BYTES)
            settings[name + _DIGEST] = hashlib.sha256(content).hexdigest()
    return settings


def require_same_settings(path: Path, stored: Settings, wanted: Settings) -> None:
    """Refuse to continue the work in `path` if it was begun with other inputs."""
    stored, wanted = _completed(path, stored, wanted), json.loads(json.dumps(wanted))
    for name in _MODELS:
        if stored.get(name) == wanted.get(name) and _has_changed(path, name, stored, wanted):
            raise AirHockeyError(f"{wanted[name]} has changed since {path} was made. {_REMEDY}")
    _require_equal(path, "", stored, wanted)


def _completed(path: Path, stored: Settings, wanted: Settings) -> Settings:
    """Return stored settings in today's form.

    Format 1 names no setup if it is the default one, and on that it trained for any setup.
    """
    if "any_setup" in wanted:
        stored = {"any_setup": "setup" not in stored} | stored
    if "imitation" in wanted:
        stored = {"imitation": 0} | stored
    if "setup" in wanted:
        try:
            setup = from_dict(stored.get("setup"))
        except AirHockeyError as error:
            raise AirHockeyError(f"{path}: {error}") from None
        now = from_dict(wanted["setup"]).robot
        # Format 1 read less of a URDF. The same joints in the same places are the same arm.
        alike = np.array_equal(setup.kinematics.mounts, Kinematics(now, setup.table).mounts)
        if alike and now.chain.capsules and not setup.robot.chain.capsules:
            chain = replace(now.chain, posture=setup.robot.chain.posture)
            setup = replace(setup, robot=replace(setup.robot, chain=chain))
        stored = stored | {"setup": json.loads(json.dumps(setup.to_dict()))}
    return stored


def _has_changed(path: Path, name: str, stored: Settings, wanted: Settings) -> bool:
    """Format 1 has no digest, so there a user's file must be older than the checkpoint."""
    digest = name + _DIGEST
    if digest in stored or digest not in wanted:
        return stored.get(digest) != wanted.get(digest)
    newer = model_path(wanted[name]).stat().st_mtime > path.stat().st_mtime
    return newer and wanted[name] not in shipped_models()


def _require_equal(path: Path, prefix: str, stored: Settings, wanted: Settings) -> None:
    for name in sorted({*stored, *wanted}):
        old, new = stored.get(name), wanted.get(name)
        if isinstance(old, dict) and isinstance(new, dict):
            _require_equal(path, f"{prefix}{name}.", old, new)
        elif old != new and not name.endswith(_DIGEST):
            raise AirHockeyError(
                f"{path} was made with {prefix}{name} = {old!r:.80}, but this run has "
                f"{new!r:.80}. {_REMEDY}"
            )
