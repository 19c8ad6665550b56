"""What the live page says in words, as HTML."""

from __future__ import annotations

from html import escape
from pathlib import PurePath

import numpy as np

from airhockey_policy.arm.state import SHUTTING_DOWN, State
from airhockey_policy.policy.activity import Activity
from airhockey_policy.policy.actor import MEMORY_CHANNELS
from airhockey_policy.rules.scoreboard import Tally
from airhockey_policy.tools import solids
from airhockey_policy.tools.live_view.view import View

_CALM = "background:#cffafe;color:#111"
_DARK = "background:#111827;color:#fbbf24"
_RED = "background:#b91c1c;color:#fff"
_AMBER = "background:#fde68a;color:#111"
_LEGEND = {"puck": solids.PUCK, "hidden puck": solids.HIDDEN_PUCK, "as seen": solids.SEEN}
_LEGEND |= {"mallet": solids.MALLET, "its target": solids.TARGET}


def block(content: str, style: str = "") -> str:
    return f'<div style="margin:4px 10px;font-size:13px;{style}">{content}</div>'


def banner(view: View) -> tuple[str, str, str]:
    """Return the most pressing thing to say, what goes with it, and its colours."""
    state = view.state
    if view.ended or state.reason == SHUTTING_DOWN:
        # Control goes on when the viewer alone is ended.
        doubt = "" if state.reason == SHUTTING_DOWN else ", or its view has"
        return f"The run has ended{doubt}", "Nothing here is live any more.", _DARK
    if state.state is State.STOPPED:
        return "Arm stopped", f"Why: {state.reason}. `airhockey arm` resumes.", _RED
    if not view.live:
        return view.tracking, "`airhockey doctor` looks for the cause.", _DARK
    if state.state is State.DISARMED:
        return "Arm disarmed", "`airhockey arm` homes it, and then it plays.", _AMBER
    if view.activity is Activity.OUT_OF_REACH:
        return "Puck out of reach", "Fetch it only after the arm's own safety stop.", _AMBER
    return view.tracking, "", _DARK if view.blackout else _CALM


def readout(view: View) -> str:
    title, detail, colours = banner(view)
    style = f"padding:8px;text-align:center;{colours}"
    parts = escape(detail).split("`")
    detail = "".join(f"<code>{part}</code>" if n % 2 else part for n, part in enumerate(parts))
    heading = f'<div role="status" style="font-size:18px;font-weight:700">{title}</div>'
    rows = _scores(view) + ([] if view.ended else _states(view))
    lines = (block(f"<b>{escape(name)}</b> {escape(value)}") for name, value in rows)
    names = _LEGEND | ({"yours": solids.OPPONENT} if view.simulated else {})
    legend = (
        f'<span style="color:rgb{rgb}">&#9679;</span>&nbsp;{name.replace(" ", "&nbsp;")}'
        for name, rgb in names.items()
    )
    return block(heading + detail, style) + "".join(lines) + block(" &nbsp; ".join(legend))


def memory_grid(memory: list[float]) -> str:
    if not memory:
        return block("<b>Memory</b> none in use")
    levels = np.tanh(np.nan_to_num(memory[:MEMORY_CHANNELS]) / 2)
    cells = "".join(
        f'<i style="height:14px;background:rgba({"220,38,38" if level > 0 else "37,99,235"},'
        f'{abs(level):.1f})"></i>'
        for level in levels
    )
    grid = "display:grid;grid-template-columns:repeat(16,1fr);gap:1px;border:1px solid #d1d5db"
    return block(f"<b>Memory</b> {len(levels)} channels, red above zero") + block(cells, grid)


def _scores(view: View) -> list[tuple[str, str]]:
    rows = []
    if view.game:
        score, other = view.game.to_dict(), "you" if view.far_mallet else "opponent"
        text = "robot {points_for} : {points_against} " + other
        text += ", faults {faults} : {opponent_faults}" * bool(
            score["faults"] + score["opponent_faults"]
        )
        rows.append(("Game", text.format(**score)))
    if view.simulated and not (view.far_mallet or view.ended):
        rows.append(("To play", "drag on the far half of the table"))
    for model in dict.fromkeys([*view.by_model, view.model]):
        saves = view.by_model.get(model, Tally()).summary()
        rows.append((PurePath(model).name or "Score", saves))
    return rows + [("Last shot", view.last_outcome)] * bool(view.last_outcome)


def _states(view: View) -> list[tuple[str, str]]:
    latency = "median {:.1f} ms, largest {:.1f} ms".format(*view.latency_ms or (0, 0))
    doing = f", {view.activity.text}" if view.activity and view.live else ""
    return [
        ("Arm", view.state or "no mallet node is heard"),
        ("Policy", PurePath(view.model).name + doing or "no policy node is heard"),
        ("Latency", latency if view.latency_ms and view.live else "not reported"),
    ]
