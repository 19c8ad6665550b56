"""The score of a run, in the one form that `evaluate`, the nodes and the reports give."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from airhockey_policy.rules.outcomes import Outcome

FORMAT_VERSION = 2


def is_on_goal(outcome: Outcome, aimed: bool = True) -> bool:
    """Whether a shot counts for the saves. A goal always does, also one of our own making.

    `aimed` says whether it would have scored on an empty table. Where nobody knows that, as for a
    real puck, a shot that the mallet has touched is taken to have been aimed.
    """
    return outcome is Outcome.CONCEDED or (aimed and not outcome.is_miss)


@dataclass
class Score:
    """Each shot's outcome and whether it was on goal, and how many broke each constraint.

    Saves are of the shots on goal. The others are misses, whatever the mallet did with them.
    """

    outcomes: list[Outcome] = field(default_factory=list)
    on_goal: list[bool] = field(default_factory=list)
    broken: Counter[str] = field(default_factory=Counter)

    def add(self, outcome: Outcome, broken: Iterable[str] = (), aimed: bool = True) -> None:
        self.outcomes.append(outcome)
        self.on_goal.append(is_on_goal(outcome, aimed))
        self.broken.update(broken)

    @property
    def shots_on_goal(self) -> int:
        return sum(self.on_goal)

    @property
    def misses(self) -> int:
        return len(self.outcomes) - self.shots_on_goal

    @property
    def saves(self) -> int:
        return sum(outcome.saved for outcome in self._counted)

    @property
    def save_rate(self) -> float:
        """Of the shots on goal, and 0 without one."""
        return self.saves / max(self.shots_on_goal, 1)

    @property
    def _counted(self) -> list[Outcome]:
        return [end for end, counts in zip(self.outcomes, self.on_goal, strict=True) if counts]

    def to_dict(self) -> dict[str, Any]:
        return {
            "format_version": FORMAT_VERSION,
            "shots": len(self.outcomes),
            "on_goal": self.shots_on_goal,
            "misses": self.misses,
            "saves": self.saves,
            "conceded": self.outcomes.count(Outcome.CONCEDED),
            "save_rate": self.save_rate,
            "broken_constraints": dict(self.broken),
            "outcomes": [outcome.value for outcome in self.outcomes],
        }

    def summary(self) -> str:
        if not self.outcomes:
            return "No shot was played."
        text = "No shot was on goal"
        if counts := Counter(outcome.value for outcome in self._counted).most_common():
            text = (
                f"Saved {self.saves} of {self.shots_on_goal} shots on goal, save rate "
                f"{self.save_rate:.1%} ({', '.join(f'{count} {name}' for name, count in counts)})"
            )
        if self.misses:
            text += f". {self.misses} missed the goal"
        if self.broken:
            text += f". Broken constraints: {dict(self.broken)}"
        return text
