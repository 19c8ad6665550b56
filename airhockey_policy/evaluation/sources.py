"""Shots from wherever a user names them: a split, a CSV file, a bag or a folder of bags."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from airhockey_policy.errors import AirHockeyError
from airhockey_policy.recording.options import OFF_GOAL, ON_GOAL, TopicOptions
from airhockey_policy.simulation.shots import is_bag, load_shots
from airhockey_policy.table.outcomes import Outcome
from airhockey_policy.table.physics import Physics
from airhockey_policy.table.splits import Shot
from airhockey_policy.tracking.approaches import Approach, find_approaches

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
    physics: Physics | None = None,
    options: TopicOptions | None = None,
    approaches: str = ON_GOAL,
    just_check: bool = False,
) -> ShotSource:
    """Of a recording, the shots are those approaches that went in or, with `off_goal`, did not.

    To `just_check` that there is something to play, reading ends at the first bag with a shot.
    """
    options = options or TopicOptions()
    if not is_bag(source):
        if options.puck_frame or options.table_frame or options.calibration:
            raise AirHockeyError(
                f"{source} is no bag or folder of bags, so it takes no frames or calibration"
            )
        return ShotSource(load_shots(source, physics))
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
    from airhockey_policy.recording.bag_files import bags_in
    from airhockey_policy.recording.puck import RecordedPuck
    from airhockey_policy.recording.roles import Roles

    try:
        bags = list(bags_in(path))
    except OSError as error:
        raise AirHockeyError(f"{error.filename}: cannot read it: {error.strerror}") from None
    if not bags:
        raise AirHockeyError(f"{path}: holds no bag, expected .bag, .mcap or .db3 files in it")
    found, notes, failures = list[Approach](), list[str](), list[AirHockeyError]()
    for bag, files in bags:
        try:
            recording = Roles(bag, options, files)
            found += list(find_approaches(RecordedPuck(recording).samples(), bag.name))
            notes += recording.bag.warnings
        except AirHockeyError as error:
            failures.append(error)
        if until and until in map(_kind, found):
            break
    if len(failures) == len(bags):
        raise failures[0]
    return found, len(bags) - len(failures), notes + [f"Left out {error}" for error in failures]
