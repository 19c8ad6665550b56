"""Shots from wherever a user names them: a split, a CSV file, a bag or a folder of bags."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from airhockey_policy.common.errors import AirHockeyError, unknown
from airhockey_policy.recording.approaches import Approach, find_approaches
from airhockey_policy.recording.bag_options import OFF_GOAL, ON_GOAL, TopicOptions
from airhockey_policy.rules.outcomes import Outcome
from airhockey_policy.rules.shot import Shot
from airhockey_policy.simulation.shots.aiming import wild_shot
from airhockey_policy.simulation.shots.csv_files import read_shots
from airhockey_policy.simulation.shots.paper import SPLITS, generate_split
from airhockey_policy.simulation.shots.wild import WILD_SPLITS
from airhockey_policy.world import Setup

UNFINISHED = "unfinished"
_BAG_ENDINGS = (".bag", ".bag.active", ".mcap", ".db3", ".zstd", "metadata.yaml")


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


def is_bag(source: str) -> bool:
    """Whether a source of shots names a bag, or a folder of them."""
    if not source or source in SPLITS or source in WILD_SPLITS:
        return False
    return source.lower().endswith(_BAG_ENDINGS) or Path(source).expanduser().is_dir()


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
    if is_bag(source):
        raise AirHockeyError(
            f"{source}: a bag's shots need the robot's protocol, as in `airhockey evaluate` or "
            "`airhockey up sim`; expected a split or a CSV file here"
        )
    path = Path(source).expanduser()
    if not source or not (path.suffix or path.exists()):
        choices = [*SPLITS, *WILD_SPLITS, "or a CSV file with the columns x,y,vx,vy, or a bag"]
        raise unknown("split", source, choices)
    return read_shots(path, setup.table)[:count]


def open_shots(
    source: str,
    setup: Setup,
    options: TopicOptions | None = None,
    approaches: str = ON_GOAL,
    count: int | None = None,
) -> ShotSource:
    """Of a recording, the shots are those approaches that went in or, with `off_goal`, did not.

    With `count` there are no more than that, and reading ends at the bag that has the last one.
    """
    options = replace(options or TopicOptions(), setup=setup.to_text())
    if not is_bag(source):
        if options.puck_frame or options.table_frame or options.calibration:
            raise AirHockeyError(
                f"{source} is no bag or folder of bags, so it takes no frames or calibration"
            )
        return ShotSource(load_shots(source, setup, count))
    found, bags, notes = _read(Path(source).expanduser(), options, approaches, count)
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


def _read(
    path: Path, options: TopicOptions, kind: str, count: int | None
) -> tuple[list[Approach], int, list[str]]:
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
        return list(find_approaches(RecordedPuck(recording).samples(), bag.name, recording.setup))

    found, notes, bags = list[Approach](), list[str](), 0
    for some in each_bag([path], options, approaches, notes):
        found, bags = found + some, bags + 1
        if count and sum(_kind(shot) == kind for shot in found) >= count:
            break
    return found, bags, notes
