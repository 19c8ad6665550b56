"""Named conditions of tracking, drive and physics under which wild shots are played."""

from __future__ import annotations

import math
from dataclasses import dataclass, field, replace

from airhockey_policy.policy.defender import Defender
from airhockey_policy.rules.outcomes import Outcome
from airhockey_policy.rules.shot import Shot
from airhockey_policy.simulation.drives import DRIVER_LAG_MS
from airhockey_policy.simulation.episodes import Rollout, episodes_for, play
from airhockey_policy.simulation.shots.aiming import fly, wild_shot
from airhockey_policy.simulation.shots.wild import WILD_SPLITS
from airhockey_policy.simulation.task import Episode
from airhockey_policy.table.physics import REAL_TABLE, Physics
from airhockey_policy.tracking.faults import FaultSettings
from airhockey_policy.world import CHALLENGE, Setup


@dataclass(frozen=True)
class Condition:
    """With `speed`, every shot is launched that fast, and only those that then score are played."""

    faults: FaultSettings = field(default_factory=FaultSettings)
    drive: str = "ideal"
    physics: Physics = field(default_factory=Physics)
    lag_ms: float = DRIVER_LAG_MS
    speed: float = 0.0
    setup: Setup = field(default=CHALLENGE, repr=False)

    def on(self, setup: Setup) -> Condition:
        """Return it on a setup, whose physics it takes unless it has its own."""
        usual = self.physics == self.setup.physics
        return replace(self, setup=setup, physics=setup.physics if usual else self.physics)

    def play(self, defender: Defender, split: str, count: int | None = None) -> list[Rollout]:
        return list(play(defender, self.episodes(split, count), self.drive, self.lag_ms))

    def episodes(self, split: str, count: int | None = None) -> list[Episode]:
        indices = range(WILD_SPLITS[split].size)[:count]
        world = self.physics, self.setup.table
        shots = [wild_shot(split, index, *world) for index in indices]
        if self.speed:
            shots = [self._at_speed(shot) for shot in shots]
            shots = [shot for shot in shots if fly(shot, *world)[0] is Outcome.CONCEDED]
        return episodes_for(shots, self.faults, 0, self.physics, self.setup)

    def _at_speed(self, shot: Shot) -> Shot:
        factor = self.speed / math.hypot(shot.vx, shot.vy)
        return replace(shot, vx=factor * shot.vx, vy=factor * shot.vy)


HEADLINES = {
    "clean": Condition(),
    "blackout": Condition(FaultSettings(blackout_ms=400, noise_mm=5)),
    "hard": Condition(
        FaultSettings(
            blackout_ms=400, blackout_spread_ms=300, flicker=0.1, noise_mm=5, latency_ms=20
        ),
        "lagging",
    ),
    "real_table": Condition(physics=REAL_TABLE),
}
