"""Named conditions of tracking, drive and physics under which wild shots are played."""

from __future__ import annotations

from dataclasses import dataclass, field

from airhockey_policy.evaluation.episodes import Rollout, episodes_for, play
from airhockey_policy.policy.defender import Defender
from airhockey_policy.simulation.shots import load_shots
from airhockey_policy.table.physics import REAL_TABLE, Physics
from airhockey_policy.tracking.faults import FaultSettings


@dataclass(frozen=True)
class Condition:
    faults: FaultSettings = field(default_factory=FaultSettings)
    drive: str = "ideal"
    physics: Physics = field(default_factory=Physics)

    def play(self, defender: Defender, split: str, count: int | None = None) -> list[Rollout]:
        episodes = episodes_for(load_shots(split, self.physics)[:count], self.faults, 0, self.physics)
        return list(play(defender, episodes, self.drive))


HEADLINES = {
    "clean": Condition(),
    "blackout": Condition(FaultSettings(blackout_ms=400, noise_mm=5)),
    "hard": Condition(
        FaultSettings(blackout_ms=400, blackout_spread_ms=300, flicker=0.1, noise_mm=5, latency_ms=20),
        "lagging",
    ),
    "real_table": Condition(physics=REAL_TABLE),
}
