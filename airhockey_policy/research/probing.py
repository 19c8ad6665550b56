"""`airhockey probe`: how much of the hidden puck a linear read-out finds in a policy's memory."""

from __future__ import annotations

import io
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from airhockey_policy.common.arrays import Floats
from airhockey_policy.common.errors import AirHockeyError
from airhockey_policy.policy.belief import BeliefDefender
from airhockey_policy.policy.defender import Defender
from airhockey_policy.policy.features import PUCK_XY, VISIBILITY
from airhockey_policy.policy.observation import seen_puck
from airhockey_policy.policy.onnx_model import OnnxModel
from airhockey_policy.rules.shot import Shot
from airhockey_policy.simulation.episodes import episodes_for, play_as_seen
from airhockey_policy.simulation.shots.sources import load_shots
from airhockey_policy.table.geometry import PERIOD, ticks
from airhockey_policy.tracking.faults import FaultSettings
from airhockey_policy.world import Setup
from airhockey_policy.world.driver import IDEAL

FORMAT_VERSION = 1
MAX_STATE_SIZE = 1024
MIN_SHOTS = 20
SOURCES = ("memory", "observation", "bayes")
_MAX_SHOTS = 2000
_RIDGE = 1e-6
_NUDGE = 0.01


def probe(
    model: Defender,
    to_fit: str,
    to_judge: str,
    faults: FaultSettings,
    setup: Setup,
) -> dict[str, Any]:
    """Fit one read-out for all hidden steps, and return its errors at each.

    `to_fit` and `to_judge` name shots. Those that are in both are not fitted.
    """
    held_out = load_shots(to_judge, setup, _MAX_SHOTS)
    known = {(shot.x, shot.y, shot.vx, shot.vy) for shot in held_out}
    fitted = [s for s in load_shots(to_fit, setup) if (s.x, s.y, s.vx, s.vy) not in known]
    size = sum(state.size for state in model.contract.states)
    if not isinstance(model, OnnxModel) or not 0 < size <= MAX_STATE_SIZE:
        raise AirHockeyError(
            f"{model.contract.name} has {size} state values, expected a model with 1 to "
            f"{MAX_STATE_SIZE}"
        )
    if not {*PUCK_XY, VISIBILITY} <= {*model.contract.observation_layout}:
        raise AirHockeyError(f"{model.contract.name} must observe puck_x, puck_y and {VISIBILITY}")
    train, test = (
        _hidden_steps(model, s, faults, seed, setup)
        for seed, s in enumerate((fitted[:_MAX_SHOTS], held_out))
    )
    estimates = {"bayes": test["bayes"]}
    for source in SOURCES[:2]:
        estimates[source] = _read_out(train[source], train["puck"], test[source])
    rows = []
    for age in np.unique(test["age"]):
        among = test["age"] == age
        row = {"hidden_ms": round(1000 * PERIOD * age), "shots": int(among.sum())}
        for source in SOURCES:
            squares = ((estimates[source] - test["puck"])[among] ** 2).mean(0)
            row[f"{source}_position_mm"] = round(1000 * squares[:2].sum() ** 0.5, 1)
            row[f"{source}_across_mm"] = round(1000 * squares[1] ** 0.5, 1)
            row[f"{source}_velocity_mm_s"] = round(1000 * squares[2:].sum() ** 0.5, 1)
        rows.append(row)
    constants = time_constants(model, test["observation"][0], test["memory"][0])
    return {"format_version": FORMAT_VERSION, "errors": rows, "time_constants_ms": constants}


def time_constants(model: OnnxModel, observation: Floats, state: Floats) -> list[float]:
    """Return those of the state's own recurrence near `state`, in ms, apart from any that grow."""
    states = (state + _NUDGE * np.eye(len(state) + 1, len(state), -1)).astype(np.float32)
    tensors, memory = model.contract.states, model.initial_memory(len(states))
    parts = np.split(states, np.cumsum([tensor.size for tensor in tensors])[:-1], axis=1)
    memory |= {tensor.input: part.copy() for tensor, part in zip(tensors, parts, strict=True)}
    following = _state(model, model.act(np.tile(observation, (len(states), 1)), memory)[1])
    kept = np.abs(np.linalg.eigvals((following[1:] - following[0]) / _NUDGE))
    constants = -1000 * PERIOD / np.log(kept[kept < 1].clip(1e-9))
    return [round(float(constant), 1) for constant in np.sort(constants)]


def summary(result: dict[str, Any]) -> str:
    lines = ["Position error, mm rms", f"{'hidden, ms':>12}{''.join(f'{s:>13}' for s in SOURCES)}"]
    for row in result["errors"]:
        errors = (row[f"{source}_position_mm"] for source in SOURCES)
        lines.append(f"{row['hidden_ms']:12}{''.join(f'{error:13.1f}' for error in errors)}")
    if constants := result["time_constants_ms"]:
        least, middle, most = constants[0], constants[len(constants) // 2], constants[-1]
        lines.append(f"Time constants: median {middle} ms, from {least} to {most} ms")
    return "\n".join(lines)


def figure(result: dict[str, Any]) -> bytes:
    from matplotlib.figure import Figure

    drawing, rows = Figure((13, 3.4), layout="constrained"), result["errors"]
    *panels, constants = drawing.subplots(1, 4)
    labels = ("Read-out from the memory", "Read-out from the observation", "Bayes filter")
    quantities = {
        "position_mm": "Position error, mm rms",
        "across_mm": "Its part across the table, mm rms",
        "velocity_mm_s": "Velocity error, mm/s rms",
    }
    for panel, (quantity, title) in zip(panels, quantities.items(), strict=True):
        for source, label in zip(SOURCES, labels, strict=True):
            errors = [row[f"{source}_{quantity}"] for row in rows]
            panel.plot([row["hidden_ms"] for row in rows], errors, ".-", label=label)
        panel.set(xlabel="Time since the last sample, ms", ylabel=title, ylim=(0, None))
    drawing.legend(*panels[0].get_legend_handles_labels(), loc="outside upper center", ncols=3)
    constants.semilogy(result["time_constants_ms"], ".")
    constants.set(xlabel="Mode of the memory", ylabel="Time constant, ms")
    image = io.BytesIO()
    drawing.savefig(image, format="png", dpi=100)
    return image.getvalue()


def _state(model: OnnxModel, memory: dict[str, Floats]) -> Floats:
    return np.hstack([memory[tensor.input] for tensor in model.contract.states])


def _hidden_steps(
    model: OnnxModel, shots: Sequence[Shot], faults: FaultSettings, seed: int, setup: Setup
) -> dict[str, Floats]:
    """Play, then run the model and the filter again over what the model saw."""
    too_few = AirHockeyError(
        f"expected at least {MIN_SHOTS} shots, hidden in free flight, in each set"
    )
    if len(shots) < MIN_SHOTS:
        raise too_few
    rollouts = list(play_as_seen(model, episodes_for(shots, setup.behind(IDEAL), faults, seed)))
    length = min(ticks(faults.blackout_onset_ms + faults.blackout_ms), 125)
    observations, pucks = (
        np.stack(
            [np.pad(c[:length], ((0, max(length - len(c), 0)), (0, 0)), "edge") for c in cs], 1
        )
        for cs in ([r.observations for r in rollouts], [r.puck for r in rollouts])
    )
    bayes, free = (
        BeliefDefender(replace(model.contract.setup, physics=setup.physics)).filter,
        np.ones(len(shots), bool),
    )
    memory, paths, steps = model.initial_memory(len(shots)), bayes.unseen(len(shots)), []
    for step, (observation, puck) in enumerate(zip(observations, pucks, strict=True)):
        memory = model.act(observation, memory)[1]
        seen = seen_puck(observation, model.contract)
        paths = bayes.step(paths, seen)
        # Nearer the goal the mallet may have touched the puck, which no memory could foresee.
        free &= (puck[:, 0] > model.contract.setup.table.return_line) & [
            step < len(r.puck) for r in rollouts
        ]
        columns = {"memory": _state(model, memory), "observation": observation}
        columns |= {"bayes": paths.mean(), "puck": puck[:, :4], "age": paths.last[:, 2]}
        among = free & np.isnan(seen[:, 0])
        steps.append({name: column[among] for name, column in columns.items()})
    if max(len(step["age"]) for step in steps) < MIN_SHOTS:
        raise too_few
    return {name: np.concatenate([step[name] for step in steps]) for name in steps[0]}


def _read_out(inputs: Floats, targets: Floats, queries: Floats) -> Floats:
    inputs = inputs.astype(float)
    mean, spread = inputs.mean(0), inputs.std(0) + 1e-4
    scaled = (inputs - mean) / spread
    gram = scaled.T @ scaled + _RIDGE * len(scaled) * np.eye(len(mean))
    weights = np.linalg.solve(gram, scaled.T @ (targets - targets.mean(0)))
    estimates: Floats = targets.mean(0) + (queries - mean) / spread @ weights
    return estimates
