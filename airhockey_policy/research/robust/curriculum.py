"""What a robust policy meets in training: shots, faults, tables and late starts."""

from __future__ import annotations

import numpy as np

from airhockey_policy.policy.interception import FREE_CONTRACT
from airhockey_policy.rules.shot import Shot
from airhockey_policy.simulation.shots.aiming import wild_shot
from airhockey_policy.simulation.shots.sources import load_shots
from airhockey_policy.simulation.shots.wild import WILD_SPLITS, draw_shot
from airhockey_policy.simulation.task import Episode
from airhockey_policy.table.physics import Physics
from airhockey_policy.training.faults import draw_faults
from airhockey_policy.world import Setup

# Drag, dry drag, and the restitution of rim and mallet. `LIVELY_TABLE` lies inside.
PHYSICS_LOW = (0.25, 0.0, 0.72, 0.35)
PHYSICS_HIGH = (0.7, 0.03, 0.95, 0.85)
MISS = "miss"
_HOME_X = FREE_CONTRACT.setup.table.home[0]
_TABLES = 16
_SHOTS_PER_TABLE = 500
_OTHER_TABLE_SHARE = 0.35
_PAPER_SHARE = 0.12
_MISS_SHARE = 0.08
# A shot is recognised on its third sample at the earliest. `evaluate` starts at once.
_LATE_STEPS = (0, 0, 0, 2, 2, 2, 3, 4)


class Curriculum:
    def __init__(self, seed: int, setup: Setup) -> None:
        draws = np.random.default_rng(seed).uniform(PHYSICS_LOW, PHYSICS_HIGH, (_TABLES, 4))
        self._setup, self._paper_shots = setup, load_shots("train", setup)
        self._tables = [
            Physics(*values).around(setup.physics) for values in draws.round(3).tolist()
        ]

    def draw(self, rng: np.random.Generator) -> Episode:
        physics = self._setup.physics
        if rng.random() < _OTHER_TABLE_SHARE:
            physics = self._tables[rng.integers(_TABLES)]
        offset = 0.0, 0.0
        if rng.random() < 0.15:
            offset = rng.uniform(-0.88, -0.72) - _HOME_X, rng.uniform(-0.15, 0.15)
        shot, late_steps = self._shot(rng, physics), int(rng.choice(_LATE_STEPS))
        faults, seed = draw_faults(rng), int(rng.integers(2**63))
        return Episode(shot, self._setup, faults, seed, physics, offset, late_steps)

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
