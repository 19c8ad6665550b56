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
from airhockey_policy.recording.tally import Tally
from airhockey_policy.recording.timeline import JOINTS, Event
from airhockey_policy.rules.game import GameScore
from airhockey_policy.tools.report import plots
from airhockey_policy.tools.report.statistics import Statistics

MAX_PLOTS = 5000
MAX_EVENTS = 5000
_FAULTS = ("fault", "hole")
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
        self.tally = Tally()
        self.unsaved: list[int] = []
        self.game: GameScore | None = None
        self._rally_times: list[int] = []
        self._broken: list[tuple[str, str]] = []
        self._cut_short: int | None = None
        self._texts: dict[str, str] = {}
        self._figures: list[str] = []
        self._events: list[Event] = []
        self._statistics = Statistics()
        self._start = self._end = 0
        collector = ShotCollector(recording.setup.kinematics, empty_table=self._no_robot)
        for tick in recording.ticks(without=STEP_TOPICS):
            self._start, self._end = self._start or tick.time, tick.time
            self._statistics.add_tick(tick)
            self._events += tick.events[: MAX_EVENTS - len(self._events)]
            self._add(collector.add(tick))
            if tick.game:
                self.game = self.game or GameScore()
            if self.game and tick.rally:
                self.game.rallies.append(tick.rally)
                self._rally_times.append(tick.time)
        self._add(collector.finish())

    @property
    def headline(self) -> str:
        shots = self.tally.shots
        if shots and self._no_robot:
            return f"With no robot, {len(self.unsaved)} of {shots} shots went in"
        parts = [self.tally.summary()] if shots else []
        if self.game:
            parts.append(
                "Goals: {goals_for} for, {goals_against} against".format(**self.game.to_dict())
            )
        return ". ".join(parts) or "No shot"

    def notes(self) -> list[str]:
        recording = self._recording
        notes = [f"The bag lacks {r}: {_LACKS[r]}." for r in _LACKS if r not in recording.topics]
        if self._no_robot:
            notes = ["The bag holds no robot, so shots at the -x end are judged as undefended."]
        elif topics.REFEREE not in recording.topics:
            notes.append("No referee was recorded, so outcomes are judged from the tracked puck.")
        holes = [event for event in self._events if event.kind == "hole"]
        notes += [f"At {self._clock(hole.time)} {hole.text}." for hole in holes]
        if holes:
            notes.append("A shot that falls into a hole is missing, or may be judged wrongly.")
        if self._cut_short:
            notes.append(f"The run ended during shot {self._cut_short}, which is not counted.")
        if self.tally.shots > MAX_PLOTS or len(self._events) >= MAX_EVENTS:
            notes.append(f"Only the first {MAX_PLOTS} shots are drawn, and as many events listed.")
        return notes + recording.bag.warnings

    def page(self) -> str:
        name = escape(self._recording.bag.path.absolute().name)
        begun = datetime.fromtimestamp(self._start / 1e9, timezone.utc)
        style = resources.files(__package__).joinpath("report.css").read_text()
        faults = [event for event in self._events if event.kind in _FAULTS]
        others = [event for event in self._events if event.kind not in _FAULTS]
        outcomes = [(self._texts[label], count) for label, count in self.outcomes.most_common()]
        links = ", ".join(f'<a href="#shot-{n}">{n}</a>' for n in self.unsaved[:MAX_PLOTS])
        return f"""<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8"><title>Air hockey: {name}</title>
<meta name="viewport" content="width=device-width, initial-scale=1"><style>{style}</style></head>
<body><h1>{self.headline}</h1>
<p>{name}: {self._clock(self._end)} (minutes:seconds) from {begun:%Y-%m-%d %H:%M:%S} UTC,
on a {self._recording.setup.table}</p>
{"".join(f'<p class="note">{escape(note)}</p>' for note in self.notes())}
{self._game()}<h2>Outcomes</h2>{_table(outcomes, "The bag holds no shot.")}
{f"<p>Not saved: {links}</p>" if links else ""}
{self._conditions()}
<p>To see what a model would have done: <code>{escape(self._command())}</code></p>
<h2>Faults</h2>{_table(self._rows(faults), "None was recorded.")}
<h2>Broken constraints</h2>{_table(self._broken, "None was broken in a shot.")}
<h2>Tracker</h2>{_table(self._statistics.tracker().items(), "No shot to measure.")}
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

    def _game(self) -> str:
        if self.game is None:
            return ""
        rallies = zip(self._rally_times[:MAX_EVENTS], self.game.rallies, strict=False)
        rows = [
            (self._clock(t), r.end.value, f"{r.seconds:.1f} s", r.crossings) for t, r in rallies
        ]
        table = _table(rows, "", ("Ended at", "With", "Lasted", "Crossings of the centre line"))
        return f"<h2>Game</h2><p>{self.game.summary()}.</p>{table}"

    def _conditions(self) -> str:
        header = "Model", "Injected faults", "Saved, of those on goal", "Missed", "Measured noise"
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

    def _add(self, shot: RecordedShot | None) -> None:
        if shot is None:
            return
        if not shot.finished:
            self._cut_short = shot.number
            return
        self.outcomes[shot.label] += 1
        self._texts[shot.label] = shot.text
        if shot.broken and len(self._broken) < MAX_EVENTS:
            self._broken.append((f"Shot {shot.number}", ", ".join(shot.broken)))
        self.tally.add(shot)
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
                f"{plots.shot_plot(shot)}<figcaption><b>Shot {shot.number}: {shot.text}</b>, "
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
    return f"<table>{head}{body}</table>" if body else f"<p>{if_empty}</p>"
