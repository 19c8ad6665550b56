"""From recorded play to what the networks train on: one row for each decision, and one to end."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from airhockey_policy.common.arrays import Floats, Ints
from airhockey_policy.policy.interception import FREE_CONTRACT
from airhockey_policy.policy.observation import PUCK, Observer
from airhockey_policy.research.families import Method
from airhockey_policy.research.fbm.play import HOLD
from airhockey_policy.research.fbm.senses import FRAME, JOINTS, scene, situation
from airhockey_policy.research.fbm.tasks import state_rows
from airhockey_policy.research.sequences import Sequences
from airhockey_policy.rules.outcomes import TIMEOUT_STEPS
from airhockey_policy.tracking.faults import FaultInjector, FaultSettings

NOISE = FaultSettings(noise_mm=20)
FLICKER = FaultSettings(flicker=0.2)
BLACKOUT = FaultSettings(blackout_ms=400, noise_mm=5)
TRAINING_FAULTS = (
    FaultSettings(),
    NOISE,
    FLICKER,
    BLACKOUT,
    FaultSettings(blackout_ms=300, blackout_spread_ms=200, noise_mm=5),
)
# Joints 1, 3, 5 and 7 turn the other way on a table that is mirrored along its length.
_JOINTS = (-1, 1, -1, 1, -1, 1, -1)
MIRROR = {
    "observation": (*_JOINTS, *_JOINTS, 1, -1, 1, -1, 1),
    "puck": (1, -1, 1, -1, -1),
    "mallet": (1, -1),
    "action": (1, -1),
    "end": (1, 1, 1),
}


def decisions(
    play: Sequences, method: Method, faults: Sequence[FaultSettings], rng: np.random.Generator
) -> Sequences:
    """Mirror half of the episodes, and give each one of `faults` unless there are none."""
    mirrored = np.repeat(rng.random(len(play)) < 0.5, play.lengths)[:, None]
    data = {
        name: np.where(mirrored, column * np.array(MIRROR[name], np.float32), column)
        for name, column in play.columns.items()
    }
    if faults:
        _corrupt(data["observation"], data["puck"], play.lengths, faults, rng)
    steps = np.arange(play.steps) - np.repeat(play.lengths.cumsum() - play.lengths, play.lengths)
    rows = np.flatnonzero((steps % HOLD == 0) | (data["end"][:, 0] > 0))

    def earlier(column: Floats, ages: Ints) -> Floats:
        known = steps[rows, None] >= ages
        values: Floats = column[np.where(known, rows[:, None] - ages, 0)] * known[..., None]
        return values

    def frames(age: int) -> Tensor:
        return torch.from_numpy(earlier(data["observation"][:, FRAME], age + np.arange(HOLD)[::-1]))

    observation, puck = (torch.from_numpy(data[name][rows]) for name in ("observation", "puck"))
    # B gets two stacks at most. With a long history it would tell episodes apart, not moments.
    ages = (HOLD, 0) if method.goal == "history" else (0,)
    goal = np.stack([scene(method.goal, observation, frames(age), puck) for age in ages], axis=1)
    # A timeout may find the puck anywhere, and B would spend most of z on such rare moments.
    goal[steps[rows] == TIMEOUT_STEPS] = 0
    columns = {
        "control": situation(method.control, observation, frames(0), puck).numpy(),
        "goal": goal,
        "previous_action": earlier(data["action"], np.array([1]))[:, 0],
        "action": data["action"][rows],
        "ended": data["end"][rows, :1],
        "state": state_rows(data)[rows],
    }
    return Sequences(columns, (play.lengths - 2) // HOLD + 2)


def _corrupt(
    observations: Floats,
    puck: Floats,
    lengths: Ints,
    faults: Sequence[FaultSettings],
    rng: np.random.Generator,
) -> None:
    points, seen = iter(puck[:, :2].tolist()), []
    for length, choice in zip(lengths, rng.integers(len(faults), size=len(lengths)), strict=True):
        injector = FaultInjector(faults[choice], rng, FREE_CONTRACT.setup.table)
        seen += [injector.apply(next(points), step) or (np.nan, np.nan) for step in range(length)]
    arm = np.zeros((len(seen), JOINTS))
    faulty = Observer(FREE_CONTRACT).observe(arm, arm, arm[:, :2], np.array(seen))
    observations[:, PUCK.start :] = faulty[:, PUCK.start :]
