"""What a model expects of the system around it, stored as JSON in its ONNX metadata."""

from __future__ import annotations

import dataclasses
import json
import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from airhockey_policy.arm.settings import ArmSettings
from airhockey_policy.common.errors import AirHockeyError, unknown
from airhockey_policy.common.settings import updated
from airhockey_policy.policy.features import (
    MALLET_XY,
    PUCK_XY,
    VISIBILITY,
    joint_features,
    measured_features,
    usual_bounds,
)
from airhockey_policy.table import geometry
from airhockey_policy.world import CHALLENGE, Setup
from airhockey_policy.world.reading import from_dict

METADATA_KEY = "airhockey_policy.contract"
FORMAT_VERSION = 2
ACTION_SIZE = 2
# The paper's, and the only one of format 1.
OBSERVATION_LAYOUT = (*joint_features(len(CHALLENGE.robot.chain)), *MALLET_XY, *PUCK_XY, VISIBILITY)
OBSERVATION_SIZE = len(OBSERVATION_LAYOUT)
MAX_STATE_SIZE = 65_536
MAX_CHECK_STEPS = 64
_MAX_FILTER_TAPS = 9

Vector = tuple[float, ...]


def bounds_for(layout: Sequence[str], setup: Setup) -> tuple[Vector, Vector]:
    """Return the usual `observation_low` and `observation_high` of these features."""
    usual = usual_bounds(setup)
    bounds = [usual[name] for name in layout if name != VISIBILITY]
    return tuple(low for low, _ in bounds), tuple(high for _, high in bounds)


_PAPER_LOW, _PAPER_HIGH = bounds_for(OBSERVATION_LAYOUT, CHALLENGE)


@dataclass(frozen=True)
class StateTensor:
    """A (batch, size) tensor that is fed back from `output` to `input`, starting at zero."""

    input: str = "state"
    output: str = "next_state"
    size: int = 64


@dataclass(frozen=True)
class Contract:
    """The defaults are the paper's task. docs/reference/model-format.md describes each field."""

    name: str = ""
    parameters: int = 0
    period_s: float = geometry.PERIOD
    observation_layout: tuple[str, ...] = OBSERVATION_LAYOUT
    observation_low: Vector = _PAPER_LOW
    observation_high: Vector = _PAPER_HIGH
    hidden_puck: Vector = (0.0, 0.0)
    workspace_low: Vector = CHALLENGE.table.workspace[0]
    workspace_high: Vector = CHALLENGE.table.workspace[1]
    locked_steps: int = 5
    # A fourth-order Butterworth low-pass at 1.25 Hz.
    filter_numerator: Vector = tuple(3.123897691708e-5 * tap for tap in (1, 4, 6, 4, 1))
    filter_denominator: Vector = (
        1.0,
        -3.589733887112,
        4.851275882519,
        -2.924052656162,
        0.663010484386,
    )
    states: tuple[StateTensor, ...] = ()
    arm: ArmSettings = field(default_factory=ArmSettings)
    provenance: dict[str, Any] = field(default_factory=dict)
    check_observations: tuple[Vector, ...] = ()
    check_actions: tuple[Vector, ...] = ()
    setup: Setup = CHALLENGE

    @property
    def observes_joints(self) -> bool:
        return any(name.startswith("joint_") for name in self.observation_layout)

    def observing(self, layout: Sequence[str], setup: Setup) -> Contract:
        """Return this contract for other features or another setup, with their usual bounds."""
        low, high = bounds_for(checked_layout(list(layout), setup), setup)
        return dataclasses.replace(
            self,
            observation_layout=tuple(layout),
            observation_low=low,
            observation_high=high,
            setup=setup,
        )

    def bare(self) -> Contract:
        """Return the task alone, without what belongs to one model."""
        own = "name", "parameters", "states", "provenance", "check_observations", "check_actions"
        return dataclasses.replace(self, **{name: getattr(Contract(), name) for name in own})

    def to_dict(self) -> dict[str, Any]:
        fields = dataclasses.asdict(self)
        return {"format_version": FORMAT_VERSION, **fields, "setup": self.setup.to_dict()}

    def to_json(self) -> str:
        return json.dumps(self.to_dict())

    @classmethod
    def from_json(cls, text: str) -> Contract:
        """Parse and check a contract. Every field must be present."""
        try:
            data = json.loads(text)
        except (ValueError, RecursionError) as error:
            raise AirHockeyError(f"the contract is not valid JSON: {error}") from None
        _require(isinstance(data, dict), "itself", data, "a JSON object")
        version = data.pop("format_version", None)
        expected = f"1 or {FORMAT_VERSION}; a higher one needs a newer airhockey_policy"
        _require(version in (1, FORMAT_VERSION), "format_version", version, expected)
        names = {entry.name for entry in dataclasses.fields(cls)}
        if version == 1:
            names.remove("setup")
        for kind, odd in (("lacks", names - set(data)), ("has the unknown", set(data) - names)):
            if odd:
                raise AirHockeyError(f"the contract {kind} field {', '.join(sorted(odd))}")
        layout, expected = data["observation_layout"], ", ".join(OBSERVATION_LAYOUT)
        papers = layout == list(OBSERVATION_LAYOUT)
        _require(papers or version > 1, "observation_layout", layout, f"format 2, or {expected}")
        return _parse(data)


def contract_for(
    setup: Setup, layout: Sequence[str] | None = None, base: Contract | None = None
) -> Contract:
    """Return the paper's task, or `base`, on a setup: by default with that arm's own joints."""
    if layout is None:
        layout = *joint_features(len(setup.robot.chain)), *MALLET_XY, *PUCK_XY, VISIBILITY
    low, high = setup.table.workspace
    contract = (base or Contract()).observing(layout, setup)
    return dataclasses.replace(contract, workspace_low=low, workspace_high=high)


def checked_layout(layout: Any, setup: Setup) -> tuple[str, ...]:
    known = [*measured_features(len(setup.robot.chain)), VISIBILITY]
    _require(isinstance(layout, list) and layout, "observation_layout", layout, "a list of names")
    for name in layout:
        if name not in known:
            raise unknown("feature in observation_layout", name, known)
    _require(len(set(layout)) == len(layout), "observation_layout", layout, "each feature once")
    return tuple(layout)


def _require(condition: object, name: str, found: object, expected: str) -> None:
    if not condition:
        raise AirHockeyError(f"contract field {name} is {found!r:.80}, expected {expected}")


def _vector(name: str, value: Any, size: int) -> Vector:
    valid = isinstance(value, list) and len(value) == size
    valid = valid and all(type(item) in (int, float) and abs(item) < 1e30 for item in value)
    _require(valid, name, value, f"{size} finite numbers")
    return tuple(float(item) for item in value)


def _count(name: str, value: Any, low: int, high: int) -> int:
    valid = type(value) in (int, float) and low <= value <= high and value == int(value)
    _require(valid, name, value, f"a whole number from {low} to {high}")
    return int(value)


def _bounds(data: dict[str, Any], prefix: str, size: int) -> tuple[Vector, Vector]:
    low, high = (_vector(name, data[name], size) for name in (f"{prefix}_low", f"{prefix}_high"))
    _require(np.less(low, high).all(), f"{prefix}_low", low, f"values below {prefix}_high")
    return low, high


def _filter(data: dict[str, Any]) -> tuple[Vector, Vector]:
    raw = data["filter_denominator"]
    _require(0 < len(raw) <= _MAX_FILTER_TAPS, "filter_denominator", raw, "1 to 9 coefficients")
    a = _vector("filter_denominator", raw, len(raw))
    b = _vector("filter_numerator", data["filter_numerator"], len(raw))
    stable = a[0] == 1 and (np.abs(np.roots(a)) < 1).all()
    _require(stable, "filter_denominator", a, "a stable filter whose first coefficient is 1")
    _require(
        math.isclose(sum(b), sum(a), rel_tol=1e-4), "filter_numerator", b, "a gain of 1 at rest"
    )
    return b, a


def _state(entry: Any) -> StateTensor:
    valid = isinstance(entry, dict) and set(entry) == {"input", "output", "size"}
    valid = valid and isinstance(entry["input"], str) and isinstance(entry["output"], str)
    _require(valid, "states", entry, "objects with input, output and size")
    size = _count("states.size", entry["size"], 1, MAX_STATE_SIZE)
    return StateTensor(entry["input"], entry["output"], size)


def _parse(data: dict[str, Any]) -> Contract:
    lists = ("filter_denominator", "states", "check_observations", "check_actions")
    kinds = {"name": str, "arm": dict, "provenance": dict, **dict.fromkeys(lists, list)}
    for name, kind in kinds.items():
        _require(isinstance(data[name], kind), name, data[name], f"a {kind.__name__}")
    _require(data["period_s"] == geometry.PERIOD, "period_s", data["period_s"], "0.02 (50 Hz)")
    setup = from_dict(data.get("setup"))
    layout = checked_layout(data["observation_layout"], setup)
    observations, actions = data["check_observations"], data["check_actions"]
    steps = _count("check_observations (its length)", len(observations), 0, MAX_CHECK_STEPS)
    _require(len(actions) == steps, "check_actions", actions, f"{steps} actions")
    observation_low, observation_high = _bounds(data, "observation", len({*layout} - {VISIBILITY}))
    workspace_low, workspace_high = _bounds(data, "workspace", ACTION_SIZE)
    numerator, denominator = _filter(data)
    return Contract(
        name=data["name"],
        parameters=_count("parameters", data["parameters"], 0, 10**12),
        observation_layout=layout,
        observation_low=observation_low,
        observation_high=observation_high,
        hidden_puck=_vector("hidden_puck", data["hidden_puck"], 2),
        workspace_low=workspace_low,
        workspace_high=workspace_high,
        locked_steps=_count("locked_steps", data["locked_steps"], 0, 125),
        filter_numerator=numerator,
        filter_denominator=denominator,
        states=tuple(map(_state, data["states"])),
        arm=updated(ArmSettings(), data["arm"], "arm setting in the contract"),
        provenance=data["provenance"],
        check_observations=tuple(
            _vector("check_observations", row, len(layout)) for row in observations
        ),
        check_actions=tuple(_vector("check_actions", row, ACTION_SIZE) for row in actions),
        setup=setup,
    )
