"""How much work a study does. Every family gets the same."""

from __future__ import annotations

from dataclasses import dataclass

from airhockey_policy.research.recipes import TEACHER_PRESETS, Schedule, TeacherRecipe

FIRST_SEED = 14303


@dataclass(frozen=True)
class Budget:
    """`rehearsal` plays six validation shots in place of each test split."""

    name: str
    teacher: TeacherRecipe
    base_episodes: int
    shadow_episodes: int
    collector: Schedule
    final: Schedule
    ppo_steps: int
    seeds: int = 5
    ppo_seeds: int = 3
    latency_calls: int = 10_000
    rehearsal: bool = False

    @property
    def student_seeds(self) -> range:
        return range(FIRST_SEED, FIRST_SEED + self.seeds)


def _paper_schedule(updates_per_epoch: int) -> Schedule:
    return Schedule(100 * updates_per_epoch, 128, 3e-4, accelerated=False, checks=100)


BUDGETS = {
    budget.name: budget
    for budget in (
        Budget(
            "smoke",
            TEACHER_PRESETS["smoke"],
            base_episodes=20,
            shadow_episodes=10,
            collector=Schedule(4, 8, checks=2),
            final=Schedule(6, 8, checks=2),
            ppo_steps=2048,
            seeds=2,
            ppo_seeds=1,
            latency_calls=20,
            rehearsal=True,
        ),
        Budget(
            "laptop",
            TEACHER_PRESETS["laptop"],
            base_episodes=8000,
            shadow_episodes=5000,
            collector=Schedule(1500, checks=3),
            final=Schedule(6000),
            ppo_steps=500_000,
        ),
        Budget(
            "paper",
            TEACHER_PRESETS["paper"],
            base_episodes=20_000,
            shadow_episodes=20_000,
            collector=_paper_schedule(125),
            final=_paper_schedule(250),
            ppo_steps=1_000_000,
        ),
    )
}
