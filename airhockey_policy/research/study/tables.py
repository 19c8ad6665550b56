"""The study's tables, computed from its finished jobs. Rates are in percent."""

from __future__ import annotations

import itertools
import statistics
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cache
from typing import Any

import numpy as np

from airhockey_policy.common.arrays import Bools
from airhockey_policy.policy.contract import OBSERVATION_SIZE
from airhockey_policy.policy.runtime import Policy
from airhockey_policy.research.bootstrap import Bootstrap, Estimate
from airhockey_policy.research.families import FAMILIES
from airhockey_policy.research.study import design
from airhockey_policy.research.study.budgets import Budget
from airhockey_policy.research.study.design import HEADLINE, seeded
from airhockey_policy.research.study.evaluation_jobs import Condition, key, shots_of
from airhockey_policy.research.study.scheduler import Store
from airhockey_policy.research.study.training_jobs import model_of
from airhockey_policy.rules.outcomes import Outcome
from airhockey_policy.table.geometry import ticks

Row = dict[str, Any]
_SAVES = [outcome.value for outcome in Outcome if outcome.saved]
_PRINCIPAL_SEED = 74303
_SUBGROUP_SEED = 9302026
_NOISE_SEED = 29302026
_MEMORY_SEED = 4303
_LATENCY_BLOCKS = 10


def _columns(name: str, estimate: Estimate) -> Row:
    values = (estimate.value, *estimate.interval)
    return {name + end: round(v, 2) for end, v in zip(("", "_low", "_high"), values, strict=True)}


class Tables:
    """Each public generator is one table."""

    def __init__(self, budget: Budget, store: Store) -> None:
        self._budget, self._result = budget, cache(store.__getitem__)

    def all(self) -> dict[str, list[Row]]:
        tables = (
            *(self.save_rates, self.contrasts, self.subgroups, self.noise, self.outcomes),
            *(self.shadow_round, self.action_error, self.memory_controls, self.alias_audit),
            *(self.efficiency, self.teacher_training),
        )
        return {table.__name__: list(table()) for table in tables}

    def chosen(self) -> dict[str, str]:
        """Return the job that made each model to ship, chosen on validation shots alone."""

        def merit(name: str) -> tuple[int, float]:
            saves = sum(int(self._saved("validation", [name], c).sum()) for c in design.SELECTION)
            return saves, -self._result(name).details["validation_mse"]

        students = {family: max(seeded(family, self._budget), key=merit) for family in FAMILIES}
        return {"teacher": "teacher", **students}

    def save_rates(self) -> Iterator[Row]:
        for condition in design.BLACKOUTS:
            bootstrap = self._principal_bootstrap(condition)
            teacher = bootstrap.rate(self._family("principal", "teacher", condition))
            for family in ("teacher", *FAMILIES):
                saved = self._family("principal", family, condition)
                yield {
                    "policy": family,
                    "blackout_ms": condition[0],
                    **_columns("save_rate", bootstrap.rate(saved)),
                    **_columns("gap_to_teacher", bootstrap.rate(saved) - teacher),
                    "seeds": " ".join(f"{100 * rate:.1f}" for rate in saved.mean(axis=1)),
                }

    def contrasts(self) -> Iterator[Row]:
        for condition in design.BLACKOUTS[-2:]:
            bootstrap = self._principal_bootstrap(condition)
            rates = {f: bootstrap.rate(self._family("principal", f, condition)) for f in FAMILIES}
            for one, other in itertools.permutations(FAMILIES, 2):
                difference = _columns("difference", rates[one] - rates[other])
                yield {"policy": one, "minus": other, "blackout_ms": condition[0], **difference}

    def subgroups(self) -> Iterator[Row]:
        yield from self._by_group("principal", FAMILIES, design.BLACKOUTS[-2:], _SUBGROUP_SEED)

    def noise(self) -> Iterator[Row]:
        yield from self._by_group("noise", design.NOISE_FAMILIES, design.NOISES, _NOISE_SEED)

    def outcomes(self) -> Iterator[Row]:
        for family in ("teacher", *FAMILIES):
            results = [self._result(f"principal_{name}") for name in self._names(family)]
            counts = Counter(o for r in results for array in r.arrays.values() for o in array)
            yield {
                "policy": family,
                "episodes": counts.total(),
                **{outcome.value: counts[outcome.value] for outcome in Outcome},
                "with_broken_constraint": sum(result.details["broken"] for result in results),
            }

    def shadow_round(self) -> Iterator[Row]:
        bootstrap = self._principal_bootstrap(HEADLINE)
        for family in FAMILIES:
            before, after = (
                bootstrap.rate(self._family("principal", name, HEADLINE))
                for name in (f"collector_{family}", family)
            )
            columns = _columns("before", before) | _columns("after", after)
            yield {"policy": family, **columns, **_columns("gain", after - before)}

    def action_error(self) -> Iterator[Row]:
        sources = {
            "validation": "",
            "held_back": "",
            "closed_loop": "principal_",
            "hidden": "principal_",
        }
        for family in FAMILIES:
            row: Row = {"policy": family}
            for kind, prefix in sources.items():
                values = (
                    self._result(prefix + n).details[f"{kind}_mse"] for n in self._names(family)
                )
                row[f"{kind}_mse"] = round(statistics.fmean(values), 4)
            yield row

    def memory_controls(self) -> Iterator[Row]:
        candidates = design.ppo_names(self._budget)
        ppo = max(candidates, key=lambda name: self._saved("validation", [name], (0, 0)).sum())
        bootstrap = Bootstrap(shots_of("test", self._budget.rehearsal), 1, _MEMORY_SEED)
        for condition in design.TRAINED_BLACKOUTS:
            teacher, memoryless, erased = (
                bootstrap.rate(self._saved("test", [name], condition))
                for name in ("teacher", ppo, "teacher_erased")
            )
            yield {
                "blackout_ms": condition[0],
                **_columns("teacher", teacher),
                **_columns("ppo", memoryless),
                **_columns("gap_to_ppo", teacher - memoryless),
                **_columns("erased", erased),
                **_columns("drop_when_erased", teacher - erased),
            }

    def alias_audit(self) -> Iterator[Row]:
        yield self._result("alias_audit").details["audit"]

    def efficiency(self) -> Iterator[Row]:
        """Time `Policy.step`, hot. The families take turns, so that drift touches all alike."""
        models = {family: self._result(name) for family, name in self.chosen().items()}
        policies = {family: Policy(model_of(models[family])) for family in FAMILIES}
        observation = np.linspace(-0.5, 0.5, OBSERVATION_SIZE, dtype=np.float32)
        observation[-3:] = 0
        times: dict[str, list[int]] = {family: [] for family in FAMILIES}
        for block, family in itertools.product(range(_LATENCY_BLOCKS + 1), FAMILIES):
            for _ in range(self._budget.latency_calls):
                started = time.perf_counter_ns()
                policies[family].step(observation)
                if block:  # The first block warms up.
                    times[family].append(time.perf_counter_ns() - started)
        for family in FAMILIES:
            counts = ("parameters", "core_parameters", "multiply_adds")
            median, tail = np.percentile(times[family], [50, 95]) / 1000
            yield {
                "policy": family,
                **{name: models[family].details[name] for name in counts},
                "median_us": round(float(median), 1),
                "p95_us": round(float(tail), 1),
            }

    def teacher_training(self) -> Iterator[Row]:
        shots = self._budget.teacher.validation_shots
        for record in self._result("teacher").details["history"]:
            rate = 100 * statistics.fmean(record["saves"]) / shots
            yield {"step": record["step"], "validation_save_rate": round(rate, 2)}

    def _by_group(
        self, split: str, families: Sequence[str], conditions: Sequence[Condition], seed: int
    ) -> Iterator[Row]:
        shots = shots_of(split, self._budget.rehearsal)
        bootstrap = Bootstrap(shots, self._budget.seeds, seed, stratified=True)
        alias = np.array([shot.group == "alias" for shot in shots])
        groups = {"all": None, "alias": alias, "support": ~alias}
        for condition, (group, among) in itertools.product(conditions, groups.items()):
            k0 = bootstrap.rate(self._family(split, "k0", condition), among)
            for family in ("teacher", *families):
                rate = bootstrap.rate(self._family(split, family, condition), among)
                yield {
                    "policy": family,
                    "blackout_ms": condition[0],
                    "noise_mm": condition[1],
                    "shots": group,
                    **_columns("save_rate", rate),
                    **_columns("k0_minus_this", k0 - rate),
                }

    def _principal_bootstrap(self, condition: Condition) -> Bootstrap:
        shots = shots_of("principal", self._budget.rehearsal)
        return Bootstrap(shots, self._budget.seeds, _PRINCIPAL_SEED + ticks(condition[0]))

    def _names(self, family: str) -> list[str]:
        return [family] if family == "teacher" else seeded(family, self._budget)

    def _family(self, split: str, family: str, condition: Condition) -> Bools:
        return self._saved(split, self._names(family), condition)

    def _saved(self, split: str, names: Sequence[str], condition: Condition) -> Bools:
        outcomes = [self._result(f"{split}_{name}").arrays[key(condition)] for name in names]
        return np.isin(outcomes, _SAVES)
