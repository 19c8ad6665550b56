"""What a referee calls, and its form on the topic `referee`."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from airhockey_policy.rules.game import End, Rally
from airhockey_policy.rules.outcomes import Outcome
from airhockey_policy.rules.score import is_on_goal

UNKNOWN = "unknown"


@dataclass(frozen=True)
class Launch:
    """A shot began `step` ticks ago. The scoreboard gives `shot` its number."""

    step: int = 0
    shot: int = 0


@dataclass(frozen=True)
class Verdict:
    """A shot is over. `outcome` is None if the tracker did not see how it ended.

    `broken` names the constraints that the arm broke, and is None if the referee did not look.
    """

    outcome: Outcome | None
    on_goal: bool
    broken: list[str] | None = None
    model: str = ""
    shot: int = 0

    @classmethod
    def of(cls, outcome: Outcome | None, aimed: bool = True, **details: Any) -> Verdict:
        return cls(outcome, outcome is not None and is_on_goal(outcome, aimed), **details)

    @property
    def saved(self) -> bool:
        return self.on_goal and self.outcome is not None and self.outcome.saved

    @property
    def label(self) -> str:
        return self.outcome.value if self.outcome else UNKNOWN

    @property
    def text(self) -> str:
        return self.outcome.text if self.outcome else UNKNOWN


@dataclass(frozen=True)
class GameStart:
    """The rallies from here on have a score of their own."""


@dataclass(frozen=True)
class GameEnd:
    """The game's score is final."""


Call = Launch | Verdict | GameStart | Rally | GameEnd


def fields_of(call: Call) -> dict[str, Any]:
    if isinstance(call, Launch):
        return {"event": "launch", **vars(call)}
    if isinstance(call, Verdict):
        return {"event": "outcome", **vars(call), "outcome": call.label}
    if isinstance(call, Rally):
        return {"event": "rally", **call._asdict(), "end": call.end.value}
    return {"event": "game_start" if isinstance(call, GameStart) else "game_end"}


def call_from(fields: Mapping[str, Any]) -> Call:
    """A bag's calls may lack `on_goal`, `broken` and `model`."""
    event = fields["event"]
    if event == "launch":
        return Launch(int(fields["step"]), int(fields["shot"]))
    if event == "outcome":
        return Verdict.of(
            None if fields["outcome"] == UNKNOWN else Outcome(fields["outcome"]),
            bool(fields.get("on_goal", True)),
            broken=fields.get("broken") and list(map(str, fields["broken"])),
            model=str(fields.get("model", "")),
            shot=int(fields["shot"]),
        )
    if event == "rally":
        return Rally(End(fields["end"]), float(fields["seconds"]), int(fields["crossings"]))
    if event in ("game_start", "game_end"):
        return GameStart() if event == "game_start" else GameEnd()
    raise ValueError(f"its event is {event!r:.20}, which is no call")
