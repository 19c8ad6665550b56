"""All that `identify` takes from recordings of any kind."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from airhockey_policy.common.arrays import Floats
from airhockey_policy.common.errors import AirHockeyError
from airhockey_policy.recording.bag_options import TopicOptions
from airhockey_policy.recording.identification.estimates import Finding
from airhockey_policy.recording.identification.rig import Rig, measure_lag, read_rig
from airhockey_policy.recording.identification.touches import Touch, find_touches, measure_touches
from airhockey_policy.recording.roles import Roles
from airhockey_policy.recording.timeline import JOINTS
from airhockey_policy.recording.tracks import LARGEST_TABLE, Track, TrackFile, each_track
from airhockey_policy.world import Setup, load_setup
from airhockey_policy.world.driver import Driver, usual_driver

_NO_RIG = "it needs a bag of our own system in play"


class Survey(NamedTuple):
    """`base` is the setup to improve on, and `pucks` has each recording's (time, x, y).

    `findings` are those that need a mallet or an arm, and `touched` is where one met the puck.
    """

    base: Setup
    pucks: list[Floats]
    findings: list[Finding]
    touched: list[Floats]


class _Recorded(NamedTuple):
    """`driver_kind` is of the driver behind which the arm of `rig` ran."""

    setup: Setup
    puck: Floats
    touches: list[Touch]
    rig: Rig | None = None
    driver_kind: str = ""


def survey(paths: Sequence[Path], options: TopicOptions, notes: list[str]) -> Survey:
    given = load_setup(options.setup)
    found = list(each_track(paths, options, lambda track: _read(track, given, notes), notes))
    base = next((one for one in found if one.rig), found[0]).setup
    touched = [touch.point for one in found for touch in one.touches]
    return Survey(base, [one.puck for one in found], list(_findings(found, base.driver)), touched)


def _read(track: Track, given: Setup, notes: list[str]) -> _Recorded:
    puck = track.puck(LARGEST_TABLE)
    if isinstance(track, TrackFile):
        return _Recorded(given, puck, list(find_touches(puck, track.mallet, given.table.reach)))
    roles = track.roles
    setup = _lab_setup(roles, notes)
    try:
        # Without a setup of its own, nothing says what arm the joints are of, or where it stood.
        if JOINTS not in roles.topics or not (roles.has_system or roles.options.setup):
            return _Recorded(setup, puck, [])
        rig = read_rig(roles, track.origin)
    except AirHockeyError as error:
        notes.append(f"Left out the arm: {error}")
        return _Recorded(setup, puck, [])
    if roles.has_simulated_arm:
        notes.append(f"{track.path} is of a simulated arm, so what it shows of the rig is too.")
    touches = list(find_touches(puck, rig.mallet, setup.table.reach))
    return _Recorded(setup, puck, touches, rig, roles.driver_kind)


def _lab_setup(recording: Roles, notes: list[str]) -> Setup:
    """A real arm must never be moved by the limits of a driver that was only simulated."""
    setup = recording.setup
    if not recording.has_stand_in_driver or setup.driver == (usual := usual_driver(setup.robot)):
        return setup
    notes.append(
        f"{recording.bag.path} ran behind a simulated driver, so its robot's usual one, "
        f"{usual.kind}, is taken. Give --setup to keep your own."
    )
    return replace(setup, driver=usual)


def _findings(found: Sequence[_Recorded], driver: Driver) -> Iterator[Finding]:
    yield "mallet_restitution", measure_touches([t for one in found for t in one.touches])[0]
    if not (rigs := [one for one in found if one.rig]):
        yield from (("lag_ms", _NO_RIG), ("delay_ms", _NO_RIG))
        return
    if alike := [one.rig for one in rigs if one.rig and one.driver_kind == driver.kind]:
        yield "lag_ms", measure_lag([trail for rig in alike for trail in rig.trails], driver)
    else:
        yield "lag_ms", f"no bag ran behind the driver {driver.kind}"
    yield "delay_ms", measure_touches([touch for one in rigs for touch in one.touches])[1]
