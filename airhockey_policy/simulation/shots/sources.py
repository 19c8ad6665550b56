"""Shots from wherever a user names them: a split, a CSV file, a bag or a folder of bags."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from airhockey_policy.common.errors import AirHockeyError
from airhockey_policy.recording.approaches import Approach, find_approaches
from airhockey_policy.recording.bag_options import OFF_GOAL, ON_GOAL, TopicOptions
from airhockey_policy.rules.outcomes import Outcome
from airhockey_policy.rules.shot import Shot
from airhockey_policy.simulation.shots.aiming import is_bag, load_shots
from airhockey_policy.world import CHALLENGE, Setup

UNFINISHED = "unfinished"


@dataclass(frozen=True)
class ShotSource:
    """For recordings, `counts` says what was found in them, and `notes` what could not be read."""

    shots: Sequence[Shot]
    counts: dict[str, int] = field(default_factory=dict)
    notes: Sequence[str] = ()

    def summary(self) -> str:
        return (
            "Found {approaches} approaches in {bags} bag{s}: {on_goal} on goal, {off_goal} off "
            "goal, {unfinished} whose end was not recorded"
        ).format(**self.counts, s="s" * (self.counts["bags"] != 1))


def open_shots(
    source: str,
    setup: Setup = CHALLENGE,
    options: TopicOptions | None = None,
    approaches: str = ON_GOAL,
    just_check: bool = False,
) -> ShotSource:
    """Of a recording, the shots are those approaches that went in or, with `off_goal`, did not.

    To `just_check` that there is something to play, reading ends at the first bag with a shot.
    """
    options = replace(options or TopicOptions(), setup=setup.to_text())
    if not is_bag(source):
        if options.puck_frame or options.table_frame or options.calibration:
            raise AirHockeyError(
                f"{source} is no bag or folder of bags, so it takes no frames or calibration"
            )
        return ShotSource(load_shots(source, setup.physics, setup.table))
    found, bags, notes = _read(Path(source).expanduser(), options, approaches if just_check else "")
    kinds = Counter(map(_kind, found))
    counts = {"bags": bags, "approaches": len(found)}
    counts |= {kind: kinds[kind] for kind in (ON_GOAL, OFF_GOAL, UNFINISHED)}
    result = ShotSource([shot for shot in found if _kind(shot) == approaches], counts, notes)
    if not result.shots:
        raise AirHockeyError(f"{source} has no shot to play. {result.summary()}. {' '.join(notes)}")
    return result


def _kind(approach: Approach) -> str:
    if approach.outcome is None:
        return UNFINISHED
    return ON_GOAL if approach.outcome is Outcome.CONCEDED else OFF_GOAL


def _read(path: Path, options: TopicOptions, until: str) -> tuple[list[Approach], int, list[str]]:
    # Slow to import, and of no use to a split.
    from airhockey_policy.recording.puck import RecordedPuck
    from airhockey_policy.recording.roles import Roles
    from airhockey_policy.recording.tracks import each_bag

    def approaches(recording: Roles) -> list[Approach]:
        bag, table, recorded = recording.bag.path, recording.setup.table, recording.recorded_setup
        if recorded and not recorded.table.resembles(table):
            raise AirHockeyError(
                f"{bag} is of a {recorded.table}, and this setup has a {table}: give its setup"
            )
        return list(find_approaches(RecordedPuck(recording).samples(), bag.name, table))

    found, notes, bags = list[Approach](), list[str](), 0
    for some in each_bag([path], options, approaches, notes):
        found, bags = found + some, bags + 1
        if until and until in map(_kind, found):
            break
    return found, bags, notes
