"""Where to put the mallet for a puck whose path is known, and the contract for doing so freely."""

from __future__ import annotations

from dataclasses import dataclass, field, replace

import numpy as np

from airhockey_policy.arm.settings import ArmSettings
from airhockey_policy.common.arrays import Floats
from airhockey_policy.policy.contract import Contract
from airhockey_policy.policy.features import MALLET_XY, PUCK_XY, VISIBILITY
from airhockey_policy.rules.shot import MAX_SPEED
from airhockey_policy.table.flight import y_after
from airhockey_policy.table.geometry import Table
from airhockey_policy.table.physics import Physics
from airhockey_policy.world import CHALLENGE, Setup

# No locked prefix and no action filter, at 80% of the joint speed limits.
FREE_CONTRACT = Contract(
    workspace_low=(-0.9, -0.3),
    workspace_high=(-0.55, 0.3),
    locked_steps=0,
    filter_numerator=(1.0,),
    filter_denominator=(1.0,),
    arm=ArmSettings(gain=20.0, height_gain=20.0, speed_fraction=0.8, acceleration_fraction=0.6),
)
# For the keeper and its rivals, which meet fast shots. Going home accelerates as much.
BRISK_ARM = replace(FREE_CONTRACT.arm, acceleration_fraction=0.7)
_APPROACH_SPEED = 0.3  # m/s
_SLOWEST_APPROACH = 0.2  # m/s
_MISS_WEIGHT = 0.02


def free_contract(setup: Setup) -> Contract:
    """Return `FREE_CONTRACT` for a rule that works on the setup's own table and needs no joints."""
    if setup.is_built_as(CHALLENGE):
        return FREE_CONTRACT
    table, own = setup.table, CHALLENGE.table
    (back, right), (front, left) = FREE_CONTRACT.workspace_low, FREE_CONTRACT.workspace_high
    return replace(
        FREE_CONTRACT.observing((*MALLET_XY, *PUCK_XY, VISIBILITY), setup),
        workspace_low=(_moved(back, own, table), right * table.scale),
        workspace_high=(_moved(front, own, table), left * table.scale),
    )


def assumed_physics(setup: Setup, rim_restitution: float) -> Physics:
    """Return the setup's, given the restitution that a filter does best with on the default's."""
    share = setup.physics.rim_restitution / CHALLENGE.physics.rim_restitution
    return replace(setup.physics, rim_restitution=min(share * rim_restitution, 1.0))


def _moved(x: float, old: Table, new: Table) -> float:
    """Return the x that lies to the home of the `new` table as `x` does to that of the `old`."""
    return round(new.home[0] + (x - old.home[0]) * new.scale / old.scale, 9)


def path_slope(vx: Floats, vy: Floats) -> Floats:
    """Return the y that a puck gains per metre towards the goal. It stays finite at rest."""
    slope: Floats = vy / np.maximum(-vx, _SLOWEST_APPROACH)
    return slope


@dataclass(frozen=True)
class Interception:
    """Wait on a line, and push forward as the puck arrives. Metres and seconds.

    A push takes from the arm's sideways acceleration, so none meets a puck above `fastest_push`.
    """

    line_x: float = -0.88
    lead: float = 0.05
    reach_y: float = 0.26
    push: float = 0.1
    push_time: float = 0.06
    fastest_push: float = MAX_SPEED
    window: float = 0.05
    table: Table = field(default=CHALLENGE.table, repr=False)

    def on(self, table: Table) -> Interception:
        """Return this plan with its line as far from the goal of another table, at its scale."""
        factor = table.scale / self.table.scale
        return replace(
            self,
            line_x=_moved(self.line_x, self.table, table),
            lead=factor * self.lead,
            reach_y=factor * self.reach_y,
            push=factor * self.push,
            window=factor * self.window,
            table=table,
        )

    def for_rig(self, setup: Setup) -> Interception:
        """As `on`, with the push as much earlier as sensor and arm are later than the default's."""
        ours, usual = (rig.driver.delay + rig.driver.lag_ms / 1000 for rig in (setup, CHALLENGE))
        late = setup.sensor.delay_ms / 1000 + max(ours - usual, 0)
        return replace(self.on(setup.table), push_time=self.push_time + late)

    @property
    def crossing_x(self) -> float:
        """Where the puck's path is read off: `lead` in front of the mallet, where they meet."""
        return self.line_x + self.lead

    def cover(
        self, paths: Floats, weights: Floats | float, bank_factors: Floats
    ) -> tuple[Floats, Floats]:
        """Return where possible states (n, 4, m) cross, and the y that covers most goals."""
        x, y, vx, vy = paths.swapaxes(0, 1)
        slope = path_slope(vx, vy)
        crossings, at_goal = (
            y_after(np.maximum(x - line, 0), y, slope, bank_factors, self.table.rim_y)
            for line in (self.crossing_x, -self.table.half_length)
        )
        danger = weights * np.where(np.abs(at_goal) < self.table.goal_half_width, 1.0, _MISS_WEIGHT)
        best = (crossings * danger).sum(1) / danger.sum(1)
        for _ in range(2):  # Mean shift: between two clusters of paths, the mean covers neither.
            near = danger * np.exp(-0.5 * ((crossings - best[:, None]) / self.window) ** 2) + 1e-9
            best = (crossings * near).sum(1) / near.sum(1)
        return crossings, best

    def target(self, puck: Floats, crossing: Floats) -> Floats:
        """Return targets (n, 2) for pucks (x, y, vx, ...) that cross `crossing_x` at `crossing`."""
        x, y, vx = puck[:, :3].T
        approaching = vx < -_APPROACH_SPEED
        arriving = (x - self.crossing_x < -vx * self.push_time) & (-vx < self.fastest_push)
        across = np.where(approaching, crossing, y).clip(-self.reach_y, self.reach_y)
        return np.stack([self.line_x + self.push * (arriving | ~approaching), across], axis=-1)
