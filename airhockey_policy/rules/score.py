"""The score of a run, in the one form that `evaluate` and the simulator node both report."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, field
from typing import Any

from airhockey_policy.rules.outcomes import Outcome

FORMAT_VERSION = 1


@dataclass
class Score:
    """Outcomes in shot order, and in how many shots each safety constraint was broken."""

    outcomes: list[Outcome] = field(default_factory=list)
    broken: Counter[str] = field(default_factory=Counter)

    def add(self, outcome: Outcome, broken: set[str]) -> None:
        self.outcomes.append(outcome)
        self.broken.update(broken)

    @property
    def saves(self) -> int:
        return sum(outcome.saved for outcome in self.outcomes)

    @property
    def save_rate(self) -> float:
        return self.saves / max(len(self.outcomes), 1)

    def to_dict(self) -> dict[str, Any]:
        return {
            "format_version": FORMAT_VERSION,
            "shots": len(self.outcomes),
            "saves": self.saves,
            "conceded": self.outcomes.count(Outcome.CONCEDED),
            "save_rate": self.save_rate,
            "broken_constraints": dict(self.broken),
            "outcomes": [outcome.value for outcome in self.outcomes],
        }

    def summary(self) -> str:
        if not self.outcomes:
            return "No shot was played."
        counts = Counter(outcome.value for outcome in self.outcomes).most_common()
        text = (
            f"Saved {self.saves} of {len(self.outcomes)} shots, save rate {self.save_rate:.1%} "
            f"({', '.join(f'{count} {name}' for name, count in counts)})"
        )
        if self.broken:
            text += f". Broken constraints: {dict(self.broken)}"
        return text
