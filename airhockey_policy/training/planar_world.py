"""How the planar tables of a training run differ from their setup, and from one another."""

from __future__ import annotations

import numpy as np

from airhockey_policy.simulation.planar.batch import PlanarSettings
from airhockey_policy.table.physics import Physics
from airhockey_policy.world import Setup

# For each value of `Physics`: its range over all tables, and how far a measurement may be off.
_PHYSICS = {
    "drag": (0.05, 0.65, 0.05),
    "dry_drag": (0.0, 0.03, 0.005),
    "rim_restitution": (0.55, 0.9, 0.02),
    "mallet_restitution": (0.35, 0.8, 0.15),
    "rim_glide": (0.7, 0.95, 0.03),
}
_OTHER_TABLE_SHARE = 0.5
# An arm may trail its commands by this much less, or more, than its driver is said to.
_LESS_LAG_MS = 35.0
_MORE_LAG_MS = 10.0


def planar_settings(setup: Setup) -> PlanarSettings:
    """Lags lie around that of the setup's driver, and bounces vary as a real puck's do."""
    lag_ms = setup.driver.lag_ms
    least = max(lag_ms - _LESS_LAG_MS, 0.0)
    spread = lag_ms + _MORE_LAG_MS - least
    return PlanarSettings(least, spread, restitution_spread=0.06, glide_spread=0.04)


def draw_physics(setup: Setup, any_table: bool, rng: np.random.Generator) -> Physics:
    """Half are the setup's own. The rest are near them or, for `any_table`, anywhere."""
    if rng.random() >= _OTHER_TABLE_SHARE:
        return setup.physics
    low, high, doubt = np.array(list(_PHYSICS.values())).T
    if not any_table:
        own = np.array([getattr(setup.physics, name) for name in _PHYSICS])
        low, high = np.maximum(own - doubt, 0), own + doubt
    return Physics(*np.asarray(rng.uniform(low, high)).tolist())
