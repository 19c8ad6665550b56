"""`airhockey report`: one self-contained page about a bag."""

from __future__ import annotations

import shlex
from collections import Counter
from collections.abc import Iterable, Sequence
from datetime import datetime, timezone
from html import escape
from importlib import resources

from airhockey_policy import topics
from airhockey_policy.common.settings import describe
from airhockey_policy.recording.recording import STEP_TOPICS, Recording
from airhockey_policy.recording.shots import RecordedShot, ShotCollector
from airhockey_policy.recording.timeline import JOINTS, Event, Tick
from airhockey_policy.rules.game import Rally
from airhockey_policy.rules.outcomes import Outcome
from airhockey_policy.rules.scoreboard import Scoreboard
from airhockey_policy.tools.report import plots
from airhockey_policy.tools.report.statistics import Statistics

MAX_PLOTS = 5000
MAX_EVENTS = 5000
_PROBLEMS = ("problem", "hole")
_HEADLINE_GAMES = 3
_LACKS = {
    JOINTS: "the mallet is not drawn, and no save can be told from a miss",
    topics.TARGET: "targets and their latency are not shown",
    topics.CLEAN_PUCK: "the puck's path through an injected blackout is not known",
    topics.MALLET_STATE: "the arm's stops are not listed",
}


class Report:
    """Reads the bag once. It keeps text and figures, never the messages."""

    def __init__(self, recording: Recording) -> None:
        self._recording = recording
        self._no_robot = not recording.has_robot
        self.outcomes: Counter[str] = Counter()
        self.board = Scoreboard()
        self.unsaved: list[int] = []
        self._rallies: list[list[tuple[object, ...]]] = []
        self._broken: list[tuple[str, str]] = []
        self._cut_short: int | None = None
        self._figures: list[str] = []
        self._events: list[Event] = []
        self._statistics = Statistics()
        self._start = self._end = 0
        collector = ShotCollector(recording.setup.kinematics, empty_table=self._no_robot)
        for tick in recording.ticks(without=STEP_TOPICS):
            self._start, self._end = self._start or tick.time, tick.time
            self._statistics.add_tick(tick)
            self._events += tick.events[: MAX_EVENTS - len(self._events)]
            for shot in collector.add(tick):
                self._add(shot)
            self._add_calls(tick)
        if unfinished := collector.finish():
            self._cut_short = unfinished.number

    @property
    def headline(self) -> str:
        tally, games = self.board.tally, self.board.games
        if tally.shots and self._no_robot:
            return f"With no robot, {len(self.unsaved)} of {tally.shots} shots went in"
        parts = [f"Game {number}: {game.points}" for number, game in enumerate(games, 1)]
        parts = parts if len(games) <= _HEADLINE_GAMES else [f"{len(games)} games"]
        return ". ".join([tally.summary()] * bool(tally.shots) + parts) or "No shot"

    def notes(self) -> list[str]:
        recording = self._recording
        notes = [f"The bag lacks {r}: {_LACKS[r]}." for r in _LACKS if r not in recording.topics]
        if self._no_robot:
            notes = ["The bag holds no robot, so shots at the -x end are judged as undefended."]
        elif not recording.calls:
            notes.append("No referee was recorded, so outcomes are judged from the tracked puck.")
        elif self.board.games and not recording.calls.numbered:
            notes.append("Its referee called no games, so those are judged from the tracked puck.")
        if recording.calls.lost:
            notes.append(f"The bag lacks {recording.calls.lost} of the referee's calls.")
        holes = [event for event in self._events if event.kind == "hole"]
        notes += [f"At {self._clock(hole.time)} {hole.text}." for hole in holes]
        if holes:
            harm = "is drawn in part" if recording.calls else "is missing, or may be judged wrongly"
            notes.append(f"A shot that falls into a hole {harm}.")
        if self._cut_short:
            notes.append(f"The run ended during shot {self._cut_short}, which is not counted.")
        if self.board.tally.shots > MAX_PLOTS or len(self._events) >= MAX_EVENTS:
            notes.append(f"Only the first {MAX_PLOTS} shots are drawn, and as many events listed.")
        return notes + recording.bag.warnings

    def page(self) -> str:
        name = escape(self._recording.bag.path.absolute().name)
        begun = datetime.fromtimestamp(self._start / 1e9, timezone.utc)
        style = resources.files(__package__).joinpath("report.css").read_text()
        problems = [event for event in self._events if event.kind in _PROBLEMS]
        others = [event for event in self._events if event.kind not in _PROBLEMS]
        links = ", ".join(f'<a href="#shot-{n}">{n}</a>' for n in self.unsaved[:MAX_PLOTS])
        simulated = " of simulated time" * self._recording.lockstep
        return f"""<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8"><title>Air hockey: {name}</title>
<meta name="viewport" content="width=device-width, initial-scale=1"><style>{style}</style></head>
<body><h1>{self.headline}</h1>
<p>{name}: {self._clock(self._end)} (minutes:seconds){simulated} from {begun:%Y-%m-%d %H:%M:%S} UTC,
on a {self._recording.setup.table}</p>
{"".join(f'<p class="note">{escape(note)}</p>' for note in self.notes())}
{self._games()}<h2>Outcomes</h2>{_table(self.outcomes.most_common(), "The bag holds no shot.")}
{f"<p>Not saved: {links}</p>" if links else ""}
{self._conditions()}
<p>To see what a model would have done: <code>{escape(self._command())}</code></p>
<h2>Stops and problems</h2>{_table(self._rows(problems), "None was recorded.")}
<h2>Broken constraints</h2>{_table(self._broken, "None was broken in a shot.")}
<h2>Tracker</h2>{self._tracker()}
<h2>Latency</h2>{self._latency()}
<h2>Models, parameters and the arm's state</h2>{_table(self._rows(others), "None was recorded.")}
<h2>Settings at the start</h2>{self._settings()}
<h2>Shots</h2><p>From above, with the defended goal on the left:
<b class="seen">the puck's path</b>, <b class="sample">what the policy saw</b>,
<b class="hidden">puck hidden</b>,
 <b class="mallet">mallet</b>, <b class="target">target</b>.
The discs mark the moment at which the puck came furthest.</p>
<div class="shots">{"".join(self._figures)}</div></body></html>
"""

    def _games(self) -> str:
        header = "Ended at", "With", "Points", "Lasted", "Crossings"
        games = zip(self.board.games, self._rallies, strict=True)
        return "".join(
            f"<h2>Game {number}</h2><p>{game.summary()}.</p>{_table(rows, '', header)}"
            for number, (game, rows) in enumerate(games, 1)
        )

    def _tracker(self) -> str:
        tables = (
            f"<h3>Injected: {injected or 'nothing'}</h3>{_table(figures.items(), '')}"
            for injected, figures in self._statistics.tracker()
        )
        return "".join(tables) or "<p>Too little to measure.</p>"

    def _conditions(self) -> str:
        header = "Model", "Injected", "Saved, of those on goal", "Missed"
        return "" if self._no_robot else _table(self._statistics.conditions(), "", header)

    def _settings(self) -> str:
        nodes = self._recording.first_settings().items()
        folds = (
            f"<details><summary>{node}</summary>{_table(sorted(values.items()), '')}</details>"
            for node, values in nodes
        )
        return "".join(folds) or "<p>None was recorded.</p>"

    def _command(self) -> str:
        recording, bag = self._recording, str(self._recording.bag.path)
        words = ["replay", bag, "--model", "MODEL", "--shot", "NUMBER"]
        if not recording.has_tracker:
            words = ["evaluate", "--policy", "MODEL", "--shots", bag]
        for name, setting in describe(recording.options).items():
            if (value := getattr(recording.options, name)) != setting.default:
                words += [f"--{name.replace('_', '-')}", value]
        return shlex.join(["airhockey", *words])

    def _add_calls(self, tick: Tick) -> None:
        for call in tick.calls:
            self.board.add(call)
            if len(self._rallies) < len(self.board.games):
                self._rallies.append([])
            if isinstance(call, Rally) and len(self._rallies[-1]) < MAX_EVENTS:
                points = "{points_for} : {points_against}".format(**self.board.games[-1].to_dict())
                lasted = f"{call.seconds:.1f} s"
                row = self._clock(tick.time), call.end.value, points, lasted, call.crossings
                self._rallies[-1].append(row)

    def _add(self, shot: RecordedShot) -> None:
        text = shot.outcome.text if shot.outcome else shot.label
        self.outcomes[Outcome.MISSED.text if shot.outcome and not shot.on_goal else text] += 1
        if shot.broken and len(self._broken) < MAX_EVENTS:
            self._broken.append((f"Shot {shot.number}", ", ".join(shot.broken)))
        failed = shot.on_goal and not shot.saved
        self.unsaved += [shot.number] * failed
        self._statistics.add_shot(shot)
        if len(self._figures) < MAX_PLOTS:
            details = [
                f"at {self._clock(shot.time)}",
                f"{shot.hidden_ms:.0f} ms hidden",
                "" if shot.noise_mm is None else f"{shot.noise_mm:.1f} mm of noise",
                shot.model,
            ]
            remarks = [
                shot.injected and f"Injected: {shot.injected}.",
                shot.explanation(),
                f"Broken: {', '.join(shot.broken)}." * bool(shot.broken),
            ]
            self._figures.append(
                f'<figure id="shot-{shot.number}" class="{"unsaved" * failed}">'
                f"{plots.shot_plot(shot)}<figcaption><b>Shot {shot.number}: {text}</b>, "
                f"{escape(', '.join(filter(None, details)))}<br>"
                f"{escape(' '.join(filter(None, remarks)))}</figcaption></figure>\n"
            )

    def _latency(self) -> str:
        if self._recording.lockstep:
            return "<p>This run was in lockstep, where stamps are simulated.</p>"
        delays = self._statistics.target_delays_ms
        table = _table(self._statistics.latency().items(), "The stamps give no latency.")
        return table + (plots.histogram(delays) if delays else "")

    def _rows(self, events: list[Event]) -> list[tuple[str, str, str]]:
        return [(self._clock(event.time), event.kind, event.text) for event in events]

    def _clock(self, time: int) -> str:
        minutes, seconds = divmod(round(max(time - self._start, 0) / 1e9, 1), 60)
        return f"{minutes:.0f}:{seconds:04.1f}"


def _table(rows: Iterable[Sequence[object]], if_empty: str, header: Sequence[str] = ()) -> str:
    body = "".join(
        f"<tr>{''.join(f'<td>{escape(str(cell))}</td>' for cell in row)}</tr>" for row in rows
    )
    head = f"<tr>{''.join(f'<th>{name}</th>' for name in header)}</tr>" * bool(header)
    if not body:
        return f"<p>{if_empty}</p>" * bool(if_empty)
    return f'<div class="rows"><table>{head}{body}</table></div>'
