"""The sum of a referee's calls, for the console, the live view and the report alike."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import NamedTuple

from airhockey_policy.rules.calls import Call, GameStart, Launch, Verdict
from airhockey_policy.rules.game import GameScore, Rally


@dataclass
class Tally:
    """Saves are of the shots `on_goal`. An `unknown` shot is one whose end no tracker saw."""

    saves: int = 0
    on_goal: int = 0
    misses: int = 0
    unknown: int = 0

    def add(self, shot: Verdict) -> None:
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


class Decision(NamedTuple):
    """How a shot or a rally ended. `number` is the call's, and grows with each."""

    number: int
    call: Verdict | Rally


@dataclass
class Scoreboard:
    """`tally` counts every shot, served or in a game. `shot` is the number of the latest.

    A goal in a game ends a shot and a rally, and the rally is then the `latest` decision.
    """

    calls: int = 0
    shot: int = 0
    in_shot: bool = False
    in_game: bool = False
    tally: Tally = field(default_factory=Tally)
    by_model: dict[str, Tally] = field(default_factory=dict)
    games: list[GameScore] = field(default_factory=list)
    verdict: Verdict | None = None
    latest: Decision | None = None

    def add(self, call: Call) -> Call:
        """Return the call, with its shot's number if it is about one."""
        self.calls += 1
        if isinstance(call, Launch | Verdict):
            if isinstance(call, Launch) or not self.in_shot or call.shot > self.shot:
                self.shot = max(call.shot, self.shot + 1)
            call, self.in_shot = replace(call, shot=self.shot), isinstance(call, Launch)
        if isinstance(call, Verdict):
            self.tally.add(call)
            self.by_model.setdefault(call.model, Tally()).add(call)
            self.verdict, self.latest = call, Decision(self.calls, call)
        elif isinstance(call, Rally):
            if not self.in_game:  # Its start came before we listened.
                self._begin_game()
            self.games[-1].rallies.append(call)
            self.latest = Decision(self.calls, call)
        elif isinstance(call, GameStart):
            self._begin_game()
        elif not isinstance(call, Launch):
            self.in_game = False
        return call

    def _begin_game(self) -> None:
        self.games.append(GameScore())
        self.in_game = True
