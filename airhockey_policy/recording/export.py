"""`airhockey export`: a bag as two CSV files. It keeps one shot in memory at most."""

from __future__ import annotations

import csv
import json
import math
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

from airhockey_policy.common.errors import AirHockeyError
from airhockey_policy.common.settings import describe
from airhockey_policy.recording.recording import STEP_TOPICS, Recording
from airhockey_policy.recording.shots import RecordedShot, ShotCollector
from airhockey_policy.recording.timeline import Tick
from airhockey_policy.rules.referee import nearest_approach
from airhockey_policy.table.geometry import PERIOD
from airhockey_policy.tracking.faults import FaultSettings

FORMAT_VERSION = 2
FILES = "shots.csv", "ticks.csv", "export.json"
_SHOT = "shot", "time_s", "model", "outcome", "saved", "miss_distance_m", "duration_s", "hidden_ms"
_POINTS = [f"{name}_{axis}_m" for name in ("seen", "clean", "target", "mallet") for axis in "xy"]


def export(recording: Recording, folder: Path) -> dict[str, int]:
    """Write `FILES`, all or none, and return how many rows the two tables have."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder, prefix=".partial") as partial:
            counts = _write(recording, Path(partial))
            for name in FILES:
                (Path(partial) / name).replace(folder / name)
    except OSError as error:
        raise AirHockeyError(f"{folder}: cannot write there: {error.strerror}") from None
    return counts


def _write(recording: Recording, folder: Path) -> dict[str, int]:
    counts = {"shots": -1, "ticks": -1}
    # With the byte order mark, Excel reads names as UTF-8.
    with (
        (folder / FILES[0]).open("w", newline="", encoding="utf-8-sig", errors="replace") as shots,
        (folder / FILES[1]).open("w", newline="", encoding="utf-8-sig", errors="replace") as ticks,
    ):
        writers = {"shots": csv.writer(shots), "ticks": csv.writer(ticks)}
        for table, row in _rows(recording):
            writers[table].writerow(map(_cell, row))
            counts[table] += 1
    about = {"format_version": FORMAT_VERSION, "bag": recording.bag.path.absolute().name, **counts}
    about |= {"setup": recording.setup.to_dict(), "warnings": recording.bag.warnings}
    (folder / FILES[2]).write_text(json.dumps(about, indent=1) + "\n")
    return counts


def _rows(recording: Recording) -> Iterator[tuple[str, Sequence[object]]]:
    arm, faults = recording.setup.kinematics, list(describe(FaultSettings))
    units = ["m" if joint.sliding else "rad" for joint in arm.robot.chain.driven]
    joints = [f"joint_{number}_{unit}" for number, unit in enumerate(units, 1)]
    speeds = [f"joint_velocity_{number}_{unit}_s" for number, unit in enumerate(units, 1)]
    yield "shots", [*_SHOT, *faults, "on_goal"]
    yield "ticks", ["time_s", "shot", "step", "state", *_POINTS, *joints, *speeds, "latency_ms"]
    collector, start = ShotCollector(arm, empty_table=not recording.has_robot), 0

    def shot_row(shot: RecordedShot) -> list[object]:
        gap = max(nearest_approach(shot.puck, shot.mallet) - shot.table.reach, 0)
        verdict = shot.label, int(shot.saved) if shot.on_goal else None
        on_goal = int(shot.on_goal) if shot.outcome else None
        injected = [getattr(shot.faults, name, None) for name in faults]
        when, length = (shot.time - start) / 1e9, PERIOD * len(shot.puck)
        measured = gap, length, shot.hidden_ms
        return [shot.number, when, shot.model, *verdict, *measured, *injected, on_goal]

    def tick_row(tick: Tick) -> list[object]:
        mallet = tick.joints and arm.tip(tick.joints.position)[:2]
        points = [
            v for p in (tick.seen, tick.clean, tick.target, mallet) for v in p or (None, None)
        ]
        state = [v for part in tick.joints or () for v in part.tolist()] or [None] * 2 * len(units)
        shot, status = None if tick.step is None else tick.shot, tick.state.state
        named = (tick.time - start) / 1e9, shot, tick.step, status and status.value
        return [*named, *points, *state, tick.latency_ms]

    for tick in recording.ticks(without=STEP_TOPICS):
        start = start or tick.time
        yield "ticks", tick_row(tick)
        for shot in collector.add(tick):
            yield "shots", shot_row(shot)
    if unfinished := collector.finish():
        yield "shots", shot_row(unfinished)


def _cell(value: object) -> object:
    """What is not known is empty. A spreadsheet must take no name for a formula or a number."""
    if isinstance(value, float):
        return f"{value:.6f}" if math.isfinite(value) else ""
    if isinstance(value, str) and value and not (value[0].isalpha() or value[0] == "/"):
        return f"'{value}"
    return value
