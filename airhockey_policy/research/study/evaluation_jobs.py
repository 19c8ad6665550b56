"""The study's jobs that play shots with finished models."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np

from airhockey_policy.common.arrays import Floats
from airhockey_policy.policy.baselines import Privileged
from airhockey_policy.policy.defender import Defender, Memory
from airhockey_policy.policy.observation import VISIBLE
from airhockey_policy.research.conditions import PAPER_SETUP
from airhockey_policy.research.imitation import shadow
from airhockey_policy.research.study.scheduler import Result
from airhockey_policy.research.study.training_jobs import model_of
from airhockey_policy.rules.shot import Shot
from airhockey_policy.simulation.episodes import Rollout, episodes_for, play
from airhockey_policy.simulation.shots.sources import load_shots
from airhockey_policy.table.geometry import ticks
from airhockey_policy.tracking.faults import FaultSettings

# A blackout in ms and a noise in mm.
Condition = tuple[int, int]
_ONSET = ticks(FaultSettings.blackout_onset_ms)


def shots_of(split: str, rehearsal: bool) -> list[Shot]:
    if rehearsal:
        return [
            shot for shot in load_shots("validation", PAPER_SETUP) if shot.unit.endswith("_0000")
        ]
    return load_shots(split, PAPER_SETUP)


def key(condition: Condition) -> str:
    return f"{condition[0]}ms_{condition[1]}mm"


class Amnesiac:
    """A defender whose whole carried state is erased just before the first hidden observation."""

    def __init__(self, defender: Defender) -> None:
        self.contract, self._defender = defender.contract, defender

    def initial_memory(self, size: int) -> Memory:
        return self._defender.initial_memory(size) | {"was_visible": np.ones((size, 1))}

    def act(
        self, observations: Floats, memory: Memory, true_puck: Floats | None = None
    ) -> tuple[Floats, Memory]:
        visible = observations[:, VISIBLE:]
        onset = visible < memory["was_visible"]
        kept = {name: value * ~onset for name, value in memory.items() if name != "was_visible"}
        actions, kept = self._defender.act(observations, kept, true_puck)
        return actions, kept | {"was_visible": visible}


def outcomes(
    shots: Sequence[Shot],
    conditions: Sequence[Condition],
    erase: bool,
    model: Result,
    teacher: Result | None = None,
) -> Result:
    """Play every shot under each condition. With `teacher`, also compare actions at 400 ms."""
    defender: Defender = Amnesiac(model_of(model)) if erase else model_of(model)
    arrays, details = {}, dict[str, Any](broken=0)
    for condition in conditions:
        faults = FaultSettings(blackout_ms=condition[0], noise_mm=condition[1])
        rollouts = list(play(defender, episodes_for(shots, PAPER_SETUP, faults)))
        arrays[key(condition)] = np.array([rollout.outcome.value for rollout in rollouts])
        details["broken"] += sum(bool(rollout.broken) for rollout in rollouts)
        if teacher and condition == (400, 0):
            details |= _action_errors(model_of(teacher), rollouts)
    return Result(arrays, details)


def _action_errors(teacher: Defender, rollouts: list[Rollout]) -> dict[str, float]:
    labels = np.concatenate(shadow(teacher, rollouts))
    errors = np.square(np.concatenate([r.actions for r in rollouts]) - labels).mean(-1)
    hidden = np.concatenate([r.observations[:-1, VISIBLE] for r in rollouts]) == 0
    return {"closed_loop_mse": float(errors.mean()), "hidden_mse": float(errors[hidden].mean())}


def alias_audit(shots: Sequence[Shot]) -> Result:
    """Check that mirror-image shots look alike once hidden, yet need different actions."""
    shots = [shot for shot in shots if shot.group == "alias"]
    rollouts = play(Privileged(), episodes_for(shots, PAPER_SETUP, FaultSettings(blackout_ms=400)))
    families: dict[str, list[Rollout]] = defaultdict(list)
    for shot, rollout in zip(shots, rollouts, strict=True):
        families[shot.unit].append(rollout)

    def gaps(field: str, step: int, columns: slice = slice(None)) -> list[float]:
        pairs = ([getattr(r, field)[step, columns] for r in pair] for pair in families.values())
        return [float(np.linalg.norm(left - right)) for left, right in pairs]

    audit = {
        "families": len(families),
        "largest_last_visible_gap_mm": 1000 * max(gaps("puck", _ONSET - 1, slice(2))),
        "largest_true_gap_at_onset_mm": 1000 * max(gaps("puck", _ONSET, slice(2))),
        "largest_first_hidden_observation_gap": max(gaps("observations", _ONSET)),
        "smallest_privileged_action_gap": min(gaps("actions", _ONSET)),
    }
    return Result({}, {"audit": audit})
