"""What a robust policy meets in training: shots, faults, tables and late starts."""

from __future__ import annotations

import numpy as np

from airhockey_policy.rules.shot import Shot
from airhockey_policy.simulation.shots.aiming import wild_shot
from airhockey_policy.simulation.shots.paper import generate_split
from airhockey_policy.simulation.shots.wild import WILD_SPLITS, draw_shot
from airhockey_policy.simulation.task import Episode
from airhockey_policy.table.geometry import HOME_XY
from airhockey_policy.table.physics import Physics
from airhockey_policy.tracking.faults import FaultSettings
from airhockey_policy.world import CHALLENGE, Setup

# Drag, dry drag, and the restitution of rim and mallet. `REAL_TABLE` lies inside.
PHYSICS_LOW = (0.25, 0.0, 0.72, 0.35)
PHYSICS_HIGH = (0.7, 0.03, 0.95, 0.85)
MISS = "miss"
_TABLES = 16
_SHOTS_PER_TABLE = 500
_OTHER_TABLE_SHARE = 0.35
_PAPER_SHARE = 0.12
_MISS_SHARE = 0.08
# A shot is recognised on its third sample at the earliest. `evaluate` starts at once.
_LATE_STEPS = (0, 0, 0, 2, 2, 2, 3, 4)
# For each fault, the share of episodes that have it and its range in those.
_FAULTS = {
    "blackout_gap_ms": (0.12, 40, 300),
    "flicker": (0.4, 0, 0.3),
    "noise_mm": (0.75, 0, 8),
    "correlated_noise_mm": (0.15, 0, 6),
    "bias_x_mm": (0.15, -10, 10),
    "bias_y_mm": (0.15, -10, 10),
    "latency_ms": (0.45, 0, 40),
    "jitter_ms": (0.1, 0, 10),
    "false_detections": (0.03, 0, 0.03),
}


class Curriculum:
    def __init__(self, seed: int, setup: Setup = CHALLENGE) -> None:
        draws = np.random.default_rng(seed).uniform(PHYSICS_LOW, PHYSICS_HIGH, (_TABLES, 4))
        self._setup, self._paper_shots = setup, generate_split("train", setup.table)
        self._tables = [
            Physics(*values).around(setup.physics) for values in draws.round(3).tolist()
        ]

    def draw(self, rng: np.random.Generator) -> Episode:
        physics = self._setup.physics
        if rng.random() < _OTHER_TABLE_SHARE:
            physics = self._tables[rng.integers(_TABLES)]
        start = HOME_XY
        if rng.random() < 0.15:
            start = (rng.uniform(-0.88, -0.72), rng.uniform(-0.15, 0.15))
        shot, late_steps = self._shot(rng, physics), int(rng.choice(_LATE_STEPS))
        faults, seed = draw_faults(rng), int(rng.integers(2**63))
        return Episode(shot, faults, seed, physics, start, late_steps, self._setup)

    def _shot(self, rng: np.random.Generator, physics: Physics) -> Shot:
        kind, table = rng.random(), self._setup.table
        if kind < _PAPER_SHARE:
            return self._paper_shots[rng.integers(len(self._paper_shots))]
        if kind < _PAPER_SHARE + _MISS_SHARE:
            shot = draw_shot(rng, int(rng.integers(2)), physics, on_target=False, table=table)
            return Shot(shot.x, shot.y, shot.vx, shot.vy, shot.spin, MISS)
        # Aiming a shot for another table takes simulation, so each of those has fewer.
        size = (
            WILD_SPLITS["wild_train"].size if physics == self._setup.physics else _SHOTS_PER_TABLE
        )
        return wild_shot("wild_train", int(rng.integers(size)), physics, table)


def draw_faults(rng: np.random.Generator) -> FaultSettings:
    values = {
        name: rng.uniform(low, high)
        for name, (share, low, high) in _FAULTS.items()
        if rng.random() < share
    }
    if rng.random() < 0.8:
        values["blackout_ms"] = rng.triangular(0, 420, 540)
        values["blackout_onset_ms"] = rng.uniform(
            *((80, 130) if rng.random() < 0.45 else (60, 500))
        )
    return FaultSettings(**values)
