"""Labels from where the puck turned out to go."""

from __future__ import annotations

from airhockey_policy.common.arrays import Floats
from airhockey_policy.policy.interception import FREE_CONTRACT, Interception, path_slope
from airhockey_policy.policy.observation import Scale
from airhockey_policy.table.flight import y_after
from airhockey_policy.table.physics import Physics

PLAN = Interception()
_WORKSPACE = Scale(FREE_CONTRACT.workspace_low, FREE_CONTRACT.workspace_high)


def crossing(puck: Floats, physics: Physics) -> Floats:
    """Return the y at which true puck states (n, 5) would reach the mallet's line."""
    x, y, vx, vy = puck[:, :4].T
    return y_after(
        x - PLAN.crossing_x, y, path_slope(vx, vy), physics.bank_factor, PLAN.table.rim_y
    )


def labels(approach: Floats) -> Floats:
    """Return an all-seeing interceptor's actions for states (n, 5) that end near its line."""
    arrival = crossing(approach[-1:], FREE_CONTRACT.setup.physics)
    return _WORKSPACE.normalise(PLAN.target(approach, arrival))
