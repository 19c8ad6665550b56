"""What the live page says in words. Backticks mark a command."""

from __future__ import annotations

from pathlib import PurePath
from typing import Literal, NamedTuple

from airhockey_policy.arm.state import SHUTTING_DOWN, State
from airhockey_policy.common.suggestions import airhockey
from airhockey_policy.policy.activity import Activity
from airhockey_policy.rules.calls import Verdict
from airhockey_policy.rules.game import FAULT_TICKS, End, Rally
from airhockey_policy.rules.outcomes import Outcome
from airhockey_policy.rules.scoreboard import Tally
from airhockey_policy.table.geometry import PERIOD
from airhockey_policy.tools.live_view.view import View

_TOO_LONG = f"{PERIOD * FAULT_TICKS:g} s on one half"
_CALLS = {
    End.GOAL_FOR: "The robot scores",
    End.GOAL_AGAINST: "The opponent scores",
    End.FAULT: f"The robot's fault: {_TOO_LONG}",
    End.OPPONENT_FAULT: f"The opponent's fault: {_TOO_LONG}",
    End.DEAD: "Dead puck",
}
_CALLS_TO_A_PLAYER = _CALLS | {
    End.GOAL_AGAINST: "You score!",
    End.OPPONENT_FAULT: f"Your fault: {_TOO_LONG}",
}


class Banner(NamedTuple):
    title: str
    detail: str
    tone: Literal["calm", "dark", "amber", "red"]


class Score(NamedTuple):
    left: str
    figures: str
    right: str
    note: str


def banner(view: View, namespace: str) -> Banner:
    """Return the most pressing thing to say."""
    state, arm = view.state, airhockey("arm", namespace)
    if view.ended or state.reason == SHUTTING_DOWN:
        # Control goes on when the viewer alone is ended.
        doubt = "" if state.reason == SHUTTING_DOWN else ", or its view has"
        return Banner(f"The run has ended{doubt}", "Nothing here is live any more.", "dark")
    if state.state is State.STOPPED:
        return Banner("Arm stopped", f"Why: {state.reason}. {arm} resumes.", "red")
    if not view.live:
        doctor = airhockey("doctor", namespace)
        return Banner(view.tracking, f"{doctor} looks for the cause.", "dark")
    if state.state is State.DISARMED:
        return Banner("Arm disarmed", f"{arm} homes it, and then it plays.", "amber")
    if view.activity is Activity.OUT_OF_REACH:
        detail = "Fetch it only after the arm's own safety stop."
        return Banner("Puck out of reach", detail, "amber")
    return Banner(view.tracking, "", "dark" if view.blackout else "calm")


def score(view: View) -> Score:
    """The points of the game that is on, or else the model's saves."""
    if view.game and view.in_game:
        counts = view.game.to_dict()
        faults = "Faults {faults} : {opponent_faults}".format(**counts)
        return Score(
            "Robot",
            "{points_for} : {points_against}".format(**counts),
            "You" if view.far_mallet else "Opponent",
            faults if counts["faults"] + counts["opponent_faults"] else "",
        )
    tally = view.by_model.get(view.model, Tally())
    return Score("Saved", f"{tally.saves} of {tally.on_goal}", "on goal", PurePath(view.model).name)


def announcement(view: View) -> tuple[int, str]:
    """Return the number of the referee's latest decision, and its words if it deserves any."""
    number, call = view.latest or (0, None)
    if isinstance(call, Rally):
        return number, (_CALLS_TO_A_PLAYER if view.far_mallet else _CALLS).get(call.end, "")
    conceded = isinstance(call, Verdict) and call.outcome is Outcome.CONCEDED
    return number, "Goal against the robot" if conceded and not view.in_game else ""


def rows(view: View) -> list[tuple[str, str]]:
    """Each model's saves, and how the system stands."""
    scores = [
        (PurePath(model).name or "Score", view.by_model.get(model, Tally()).summary())
        for model in dict.fromkeys([*view.by_model, view.model])
    ]
    scores += [("Last shot", view.last_outcome)] * bool(view.last_outcome)
    if view.game and not view.in_game:
        scores.append(("Last game", view.game.points))
    return scores + ([] if view.ended else _states(view))


def _states(view: View) -> list[tuple[str, str]]:
    latency = "median {:.1f} ms, largest {:.1f} ms".format(*view.latency_ms or (0, 0))
    doing = f", {view.activity.text}" if view.activity and view.live else ""
    return [
        ("Arm", view.state or "no mallet node is heard"),
        ("Policy", PurePath(view.model).name + doing or "no policy node is heard"),
        ("Latency", latency if view.latency_ms and view.live else "not reported"),
    ]
