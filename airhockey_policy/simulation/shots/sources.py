"""Shots from wherever a user names them: a split, a file of launches, or recordings."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from airhockey_policy.common.errors import AirHockeyError, unknown
from airhockey_policy.common.spreadsheet import nearest_layout
from airhockey_policy.recording.approaches import Approach, find_approaches
from airhockey_policy.recording.bag_files import names_bags
from airhockey_policy.recording.bag_options import OFF_GOAL, ON_GOAL, TopicOptions
from airhockey_policy.recording.track_files import TRACK
from airhockey_policy.rules.outcomes import Outcome
from airhockey_policy.rules.shot import Shot
from airhockey_policy.simulation.shots.aiming import is_aimed, wild_shot
from airhockey_policy.simulation.shots.csv_files import LAUNCHES, read_shots
from airhockey_policy.simulation.shots.paper import SPLITS, generate_split
from airhockey_policy.simulation.shots.wild import WILD_SPLITS
from airhockey_policy.world import Setup

UNFINISHED = "unfinished"


@dataclass(frozen=True)
class ShotSource:
    """For recordings, `counts` says what was found in them, and `notes` what could not be read."""

    shots: Sequence[Shot]
    counts: dict[str, int] = field(default_factory=dict)
    notes: Sequence[str] = ()

    def summary(self) -> str:
        return (
            "Found {approaches} approaches in {bags} recording{s}: {on_goal} on goal, "
            "{off_goal} off goal, {unfinished} whose end was not recorded"
        ).format(**self.counts, s="s" * (self.counts["bags"] != 1))


def is_recording(source: str) -> bool:
    """Whether a source of shots names a bag, a track, or a folder of them."""
    if not source or source in SPLITS or source in WILD_SPLITS:
        return False
    path = Path(source).expanduser()
    return names_bags(path) or (
        os.path.isfile(path) and nearest_layout(path, (LAUNCHES, TRACK)) is TRACK
    )


def load_shots(source: str, setup: Setup, count: int | None = None) -> list[Shot]:
    """Return the first `count` launches of a split, or of a CSV file with `x,y,vx,vy`.

    A wild split is aimed for the setup's physics, since a bank shot for one table misses on
    another. For recordings too, use `open_shots`.
    """
    if source in SPLITS:
        return generate_split(source, setup.table)[:count]
    if source in WILD_SPLITS:
        indices = range(WILD_SPLITS[source].size)[:count]
        return [wild_shot(source, index, setup.physics, setup.table) for index in indices]
    if is_recording(source):
        raise AirHockeyError(
            f"{source}: recorded shots need the robot's protocol, as in `airhockey evaluate` or "
            "`airhockey up sim`; expected a split or a file of launches here"
        )
    path = Path(source).expanduser()
    if not source or not (path.suffix or path.exists()):
        choices = [
            *SPLITS,
            *WILD_SPLITS,
            "or a CSV file with the columns x,y,vx,vy, a track or a bag",
        ]
        raise unknown("split", source, choices)
    return read_shots(path, setup.table)[:count]


def open_shots(
    source: str,
    setup: Setup,
    options: TopicOptions | None = None,
    approaches: str = ON_GOAL,
    count: int | None = None,
) -> ShotSource:
    """Of a recording, the shots are those approaches that went in, or would have but for a mallet.

    With `off_goal` they are the others. With `count` there are no more than that, and the search
    ends at the last one.
    """
    options = replace(options or TopicOptions(), setup=setup.to_text())
    if not is_recording(source):
        if options.puck_frame or options.table_frame or options.calibration:
            raise AirHockeyError(
                f"{source} is no bag or folder of bags, so it takes no frames or calibration"
            )
        return ShotSource(load_shots(source, setup, count))
    found, bags, notes = _read(Path(source).expanduser(), setup, options, approaches, count)
    kinds = Counter(map(_kind, found))
    counts = {"bags": bags, "approaches": len(found)}
    counts |= {kind: kinds[kind] for kind in (ON_GOAL, OFF_GOAL, UNFINISHED)}
    shots = [shot for shot in found if _kind(shot) == approaches]
    result = ShotSource(shots[:count], counts, notes)
    if not result.shots:
        raise AirHockeyError(f"{source} has no shot to play. {result.summary()}. {' '.join(notes)}")
    return result


def _kind(approach: Approach) -> str:
    if approach.outcome is None:
        return UNFINISHED
    return ON_GOAL if approach.outcome is Outcome.CONCEDED else OFF_GOAL


def _judged(approach: Approach, setup: Setup) -> Approach:
    """Where a mallet met it, the simulator says how it would have ended."""
    if approach.onward is None:
        return approach
    aimed = is_aimed(approach.onward, setup.physics, setup.table)
    return replace(approach, outcome=Outcome.CONCEDED if aimed else Outcome.MISSED)


def _read(
    path: Path, setup: Setup, options: TopicOptions, kind: str, count: int | None
) -> tuple[list[Approach], int, list[str]]:
    # Slow to import, and of no use to a split.
    from airhockey_policy.recording.tracks import BagTrack, Track, each_track

    def approaches(track: Track) -> list[Approach]:
        recorded = track.roles.recorded_setup if isinstance(track, BagTrack) else None
        if recorded and not recorded.table.resembles(setup.table):
            raise AirHockeyError(
                f"{track.path} is of a {recorded.table}, and this setup has a {setup.table}: "
                "give its setup"
            )
        some, lacking = [], count and count - sum(_kind(shot) == kind for shot in found)
        for approach in find_approaches(track.puck(setup.table), track.path.name, setup):
            some.append(_judged(approach, setup))
            if lacking and not (lacking := lacking - (_kind(some[-1]) == kind)):
                break
        return some

    found, notes, bags = list[Approach](), list[str](), 0
    for some in each_track([path], options, approaches, notes):
        found, bags = found + some, bags + 1
        if count and sum(_kind(shot) == kind for shot in found) >= count:
            break
    return found, bags, notes
