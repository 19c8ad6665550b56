"""Labels from the true puck and the true table, for whatever a player did."""

from __future__ import annotations

import numpy as np

from airhockey_policy.arrays import Floats
from airhockey_policy.evaluation.episodes import Rollout
from airhockey_policy.policy.interception import FREE_CONTRACT, Interception
from airhockey_policy.policy.observation import Scale
from airhockey_policy.table.physics import Physics, y_after

_PLAN = Interception()
_WORKSPACE = Scale(FREE_CONTRACT.workspace_low, FREE_CONTRACT.workspace_high)
_SLOWEST_APPROACH = 0.2
# Arm and table are symmetric: mirroring negates the odd joints and every y.
_MIRRORED = {
    "observation": np.array([-1, 1, -1, 1, -1, 1, -1] * 2 + [1, -1, 1, -1, 1], np.float32),
    "previous_action": np.array([1, -1], np.float32),
    "label": np.array([1, -1], np.float32),
}


def crossing(puck: Floats, physics: Physics) -> Floats:
    """Return the y at which true puck states (n, 5) will reach the mallet's line."""
    x, y, vx, vy = puck[:, :4].T
    slope = vy / np.maximum(-vx, _SLOWEST_APPROACH)
    return y_after(np.maximum(x - _PLAN.crossing_x, 0), y, slope, physics.bank_factor)


def labels(rollout: Rollout, physics: Physics) -> Floats:
    """Return the action that an all-seeing interceptor would take at each step."""
    puck = rollout.puck[:-1]
    return _WORKSPACE.normalise(_PLAN.target(puck, crossing(puck, physics)))


def mirrored(episode: dict[str, Floats]) -> dict[str, Floats]:
    return {name: column * _MIRRORED[name] for name, column in episode.items()}
