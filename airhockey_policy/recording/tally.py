"""The running count of recorded shots, for the report and the live view."""

from __future__ import annotations

from dataclasses import dataclass

from airhockey_policy.recording.shots import RecordedShot


@dataclass
class Tally:
    """Saves are of the shots `on_goal`. An `unknown` shot is one whose end no tracker saw."""

    saves: int = 0
    on_goal: int = 0
    misses: int = 0
    unknown: int = 0

    def add(self, shot: RecordedShot) -> None:
        if shot.outcome is None:
            self.unknown += 1
        elif shot.on_goal:
            self.on_goal += 1
            self.saves += shot.saved
        else:
            self.misses += 1

    @property
    def shots(self) -> int:
        return self.on_goal + self.misses + self.unknown

    def summary(self) -> str:
        text = f"Saved {self.saves} of {self.on_goal} shots on goal"
        if self.shots and not self.on_goal:
            text = (
                "No shot is known to have been on goal" if self.unknown else "No shot was on goal"
            )
        if self.misses:
            text += f". {self.misses} missed the goal"
        if self.unknown:
            text += f". {self.unknown} ended unseen"
        return text
