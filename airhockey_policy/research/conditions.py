"""Named conditions of tracking, drive and physics under which the studies play wild shots."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from airhockey_policy.policy.defender import Defender
from airhockey_policy.rules.outcomes import Outcome
from airhockey_policy.rules.shot import Shot
from airhockey_policy.simulation.episodes import Rollout, episodes_for, play
from airhockey_policy.simulation.shots.aiming import fly, wild_shot
from airhockey_policy.simulation.shots.wild import WILD_SPLITS
from airhockey_policy.simulation.task import Episode
from airhockey_policy.table.physics import Physics
from airhockey_policy.tracking.faults import HARD_FAULTS, FaultSettings
from airhockey_policy.world import CHALLENGE, Setup
from airhockey_policy.world.driver import IDEAL

PAPER_SETUP = CHALLENGE.behind(IDEAL)
LIVELY_TABLE = Physics(drag=0.35, dry_drag=0.018, rim_restitution=0.92, mallet_restitution=0.8)


@dataclass(frozen=True)
class Condition:
    """What is changed about a setup.

    Attributes:
        lagging: whether the arm is behind the setup's driver, and not the paper's ideal drive.
        physics: fields of `Physics` that replace the setup's.
        lag_ms: replaces the lag of that driver.
        speed: every shot is launched that fast, and only those that then score are played.
    """

    faults: FaultSettings = field(default_factory=FaultSettings)
    lagging: bool = False
    physics: Mapping[str, Any] = field(default_factory=dict)
    lag_ms: float | None = None
    speed: float = 0.0

    def world(self, setup: Setup) -> Setup:
        """Return the setup behind this condition's drive."""
        if not self.lagging:
            return setup.behind(IDEAL)
        lag_ms = setup.driver.lag_ms if self.lag_ms is None else self.lag_ms
        return replace(setup, driver=replace(setup.driver, lag_ms=lag_ms))

    def play(
        self, defender: Defender, setup: Setup, split: str, count: int | None = None
    ) -> list[Rollout]:
        return list(play(defender, self.episodes(setup, split, count)))

    def episodes(self, setup: Setup, split: str, count: int | None = None) -> list[Episode]:
        # A `Setup` would uncouple the rim's glide from its restitution, so these stay outside it.
        physics, indices = replace(setup.physics, **self.physics), range(WILD_SPLITS[split].size)
        shots = [wild_shot(split, index, physics, setup.table) for index in indices[:count]]
        if self.speed:
            shots = [self._at_speed(shot) for shot in shots]
            shots = [s for s in shots if fly(s, physics, setup.table)[0] is Outcome.CONCEDED]
        return episodes_for(shots, self.world(setup), self.faults, 0, physics)

    def _at_speed(self, shot: Shot) -> Shot:
        factor = self.speed / math.hypot(shot.vx, shot.vy)
        return replace(shot, vx=factor * shot.vx, vy=factor * shot.vy)


HEADLINES = {
    "clean": Condition(),
    "blackout": Condition(FaultSettings(blackout_ms=400, noise_mm=5)),
    "hard": Condition(HARD_FAULTS, lagging=True),
    "real_table": Condition(physics=vars(LIVELY_TABLE)),
}


def saves(rollouts: Iterable[Rollout]) -> int:
    """Count as the paper does: among all shots, also those that would have missed."""
    return sum(rollout.outcome.saved for rollout in rollouts)
