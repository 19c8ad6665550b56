"""Which jobs the study consists of, and what each needs."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

from airhockey_policy.research.families import FAMILIES
from airhockey_policy.research.recipes import Schedule
from airhockey_policy.research.study import evaluation_jobs, training_jobs
from airhockey_policy.research.study.budgets import FIRST_SEED, Budget
from airhockey_policy.research.study.evaluation_jobs import Condition, shots_of
from airhockey_policy.research.study.scheduler import Job

BLACKOUTS = [(length, 0) for length in range(0, 501, 100)]
TRAINED_BLACKOUTS = BLACKOUTS[:-1]
NOISES = [(length, noise) for length in (0, 400) for noise in (0, 1, 5)]
NOISE_FAMILIES = ("k0", "k4", "gru64")
HEADLINE = (400, 0)
# Validation conditions that choose the one seed of each family to ship.
SELECTION = [HEADLINE, (400, 5)]
_BASE_SEED = 12303
_SHADOW_SEED = 52303
# Rough seconds, for the estimate of the time left.
_EPISODE = 0.01
_UPDATE = 0.008
_PPO_STEP = 4e-4
_TEACHER_UPDATE = 0.18
_OVERHEAD = 0.5


def seeded(prefix: str, budget: Budget) -> list[str]:
    return [f"{prefix}_{seed}" for seed in budget.student_seeds]


def ppo_names(budget: Budget) -> list[str]:
    return [f"ppo_{FIRST_SEED + index}" for index in range(budget.ppo_seeds)]


def teacher_jobs(budget: Budget, checkpoint: Path) -> Iterator[Job]:
    """PPO needs no teacher, so it fills the other cores meanwhile."""
    recipe = budget.teacher
    cost = _TEACHER_UPDATE * recipe.steps / recipe.steps_per_update
    yield Job("teacher", partial(training_jobs.teacher, recipe, checkpoint), cost)
    for seed, name in enumerate(ppo_names(budget), FIRST_SEED):
        work = partial(training_jobs.ppo, budget.ppo_steps, seed)
        yield Job(name, work, _PPO_STEP * budget.ppo_steps)
        yield _playing(budget, "validation", name, [(0, 0)])


def student_jobs(budget: Budget) -> Iterator[Job]:
    base = seeded("base", budget)
    size, block = budget.base_episodes // budget.seeds, budget.shadow_episodes // budget.seeds
    for index, name in enumerate(base):
        work = partial(training_jobs.dataset, _BASE_SEED + index * size, size)
        yield Job(name, work, _EPISODE * size, ["teacher"])
    for family in sorted(FAMILIES, key=lambda family: family != "k0"):
        collectors, shadows = (
            seeded(f"{kind}_{family}", budget) for kind in ("collector", "shadow")
        )
        yield from _fitting(budget, collectors, family, budget.collector, base)
        for index, (name, collector) in enumerate(zip(shadows, collectors, strict=True)):
            work = partial(training_jobs.dataset, _SHADOW_SEED + index * block, block)
            yield Job(name, work, _EPISODE * block, ["teacher", collector])
        yield from _fitting(budget, seeded(family, budget), family, budget.final, base + shadows)
        for name in seeded(family, budget):
            yield _playing(budget, "validation", name, SELECTION)


def test_jobs(budget: Budget, frozen: Sequence[str]) -> Iterator[Job]:
    """These open the test splits, so none starts before everything in `frozen` is finished."""
    playing = partial(_playing, budget, after=frozen)
    yield playing("principal", "teacher", BLACKOUTS)
    yield playing("noise", "teacher", NOISES)
    for family in FAMILIES:
        for name in seeded(family, budget):
            yield playing("principal", name, BLACKOUTS, compare=True)
            yield playing("principal", f"collector_{name}", [HEADLINE])
            if family in NOISE_FAMILIES:
                yield playing("noise", name, NOISES)
    for name in ("teacher", *ppo_names(budget)):
        yield playing("test", name, TRAINED_BLACKOUTS)
    yield playing("test", "teacher", TRAINED_BLACKOUTS, erase=True)
    audit = partial(evaluation_jobs.alias_audit, shots_of("calibration", budget.rehearsal))
    yield Job("alias_audit", audit, _OVERHEAD)


def _fitting(
    budget: Budget, names: list[str], family: str, schedule: Schedule, data: list[str]
) -> Iterator[Job]:
    origin = f"airhockey study --budget {budget.name}"
    for name, seed in zip(names, budget.student_seeds, strict=True):
        work = partial(training_jobs.student, family, seed, schedule, origin)
        yield Job(name, work, _OVERHEAD + _UPDATE * schedule.updates, data)


def _playing(
    budget: Budget,
    split: str,
    model: str,
    conditions: Sequence[Condition],
    after: Sequence[str] = (),
    erase: bool = False,
    compare: bool = False,
) -> Job:
    shots = shots_of(split, budget.rehearsal)
    return Job(
        f"{split}_{model}" + "_erased" * erase,
        partial(evaluation_jobs.outcomes, shots, conditions, erase),
        _OVERHEAD + _EPISODE * len(shots) * len(conditions),
        [model, "teacher"] if compare else [model],
        after,
    )
