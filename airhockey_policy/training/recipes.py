"""Settings of `train keeper` and `train attacker`, importable without torch."""

from __future__ import annotations

from dataclasses import dataclass

from airhockey_policy.common.settings import MAX_SEED, setting

SCRATCH = "scratch"
_ANY_SETUP = "Also train on other robots, and on the physics of any table"


@dataclass(frozen=True)
class KeeperRecipe:
    start: str = setting("k0_keeper", f"The linear-memory model to start from, or {SCRATCH}")
    any_setup: bool = setting(False, _ANY_SETUP)
    rounds: int = setting(5, "Rounds, each with new shots and a checkpoint", low=1, high=1000)
    iterations: int = setting(100, "PPO iterations in each of them", low=1, high=10_000)
    tables: int = setting(1024, "Tables that are played at once", low=16, high=16_384)
    episodes: int = setting(30_000, "Shots drawn for each round", low=100, high=500_000)
    learning_rate: float = setting(4e-4, "The first learning rate", high=1)
    deviation: float = setting(0.1, "The first action noise", low=0.01, high=1)
    foresight: float = setting(0.2, "Weight of waiting where the puck will cross", high=10)
    imitation: int = setting(0, "First iterations, which imitate a teacher", high=10_000)
    validation_shots: int = setting(200, "Shots that judge it in MuJoCo", low=1, high=500)
    seed: int = setting(0, "Seed of the shots, faults and batches", high=MAX_SEED)


@dataclass(frozen=True)
class AttackerRecipe:
    start: str = setting("k0_attacker", f"The attacker to start from, or {SCRATCH}")
    any_setup: bool = setting(False, _ANY_SETUP)
    rounds: int = setting(4, "Rounds, each with new pucks and a checkpoint", low=1, high=1000)
    iterations: int = setting(100, "PPO iterations in each of them", low=1, high=10_000)
    tables: int = setting(2048, "Tables that are played at once", low=16, high=16_384)
    episodes: int = setting(20_011, "Pucks drawn for each round", low=100, high=500_000)
    learning_rate: float = setting(5e-4, "The first learning rate", high=1)
    deviation: float = setting(0.25, "The first noise on a stroke", low=0.01, high=2)
    validation_pucks: int = setting(100, "Loose pucks that judge it in MuJoCo", low=1, high=500)
    seed: int = setting(0, "Seed of the pucks, faults and batches", high=MAX_SEED)
