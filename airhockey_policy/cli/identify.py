"""`airhockey identify`."""

from __future__ import annotations

import json
from argparse import Namespace
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from airhockey_policy.cli.options import Parser, new_output, report, settings_from
from airhockey_policy.common.errors import AirHockeyError
from airhockey_policy.common.files import unused_name, write_atomically
from airhockey_policy.recording.bag_options import TopicOptions
from airhockey_policy.world.driver import usual_driver

if TYPE_CHECKING:
    from airhockey_policy.recording.identification.fit import Identification
    from airhockey_policy.recording.roles import Roles
    from airhockey_policy.world import Setup

_UNITS = {"length": "m", "width": "m", "drag": "1/s"}
_UNITS |= dict.fromkeys(("dry_drag", "tilt_x", "tilt_y"), "m/s²")


def register(commands: Parser) -> None:
    parser = commands.command("identify", "Measure a table's size and physics from bags", _identify)
    parser.add_argument("bags", nargs="+", type=Path, metavar="BAG", help="or a folder of bags")
    parser.add_output("the setup file to write; the picture goes beside it, as .svg")
    parser.add_argument("--json", action="store_true", help="print the result as one JSON object")
    parser.add_settings(TopicOptions, without=["target_topic", "joint_states_topic", "joint_names"])


def _identify(options: Namespace) -> None:
    from airhockey_policy.recording.identification.fit import identify
    from airhockey_policy.recording.identification.prediction import (
        HORIZON,
        errors_mm,
        free_flights,
    )
    from airhockey_policy.recording.tracks import LARGEST_TABLE, each_track
    from airhockey_policy.tools.prediction_picture import picture
    from airhockey_policy.world.writing import setup_file

    if options.output.suffix.lower() not in (".yaml", ".yml") or options.output.stem == "metadata":
        raise AirHockeyError(f"{options.output}: expected a name such as lab.yaml for the setup")
    output, notes = new_output(options, inputs=options.bags), list[str]()
    paths, in_bags = options.bags, settings_from(options, TopicOptions())
    bases, tracks = zip(
        *each_track(
            paths, in_bags, lambda r: (_lab_setup(r.roles, notes), r.puck(LARGEST_TABLE)), notes
        ),
        strict=True,
    )
    found = identify(tracks, bases[0])
    lines = _lines(found)
    heading = f"From `airhockey identify`. {_sensing(found)}"
    write_atomically(output, setup_file(found.setup, heading, lines).encode())
    errors, written = {}, [output]
    if flights := free_flights(tracks, found.setup):
        setups = {"before": bases[0], "measured": found.setup}
        errors = {name: float(np.median(errors_mm(flights, s))) for name, s in setups.items()}
        image = output.with_suffix(".svg")
        written.append(image if options.force else unused_name(image))
        write_atomically(written[-1], picture(flights, found.setup, bases[0]).encode())
    for note in (*notes, *found.notes):
        report(note)
    if options.json:
        estimates = {name: estimate._asdict() for name, estimate in found.estimates.items()}
        result = {"format_version": 1, "estimates": estimates, "missing": found.missing}
        print(json.dumps(result | {"sensing": found.sensing._asdict(), "median_error_mm": errors}))
        return
    print(_sensing(found), *(f"{name:<20}{line}" for name, line in lines.items()), sep="\n")
    if errors:
        print(
            f"{len(flights)} of these paths, {1000 * HORIZON:.0f} ms ahead, are predicted with a "
            f"median error of {errors['measured']:.0f} mm, against {errors['before']:.0f} mm before"
        )
    files = " and ".join(map(str, written))
    print(f"Wrote {files}. Check its robot and driver, then use setup:={output}")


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


def _sensing(found: Identification) -> str:
    return (
        "{:.0f} s at {:.0f} Hz, with {:.2f} mm of noise and {} gaps; the longest is {:.0f} ms."
    ).format(*found.sensing)


def _lines(found: Identification) -> dict[str, str]:
    lines = {}
    for name, (value, spread, count, basis) in found.estimates.items():
        figure = f"{value:.3f} ± {spread:.3f} {_UNITS.get(name, '')}".strip()
        lines[name] = f"{figure}, from {count} {basis}"
    lines |= {name: f"not measured, so as before: {why}" for name, why in found.missing.items()}
    unseen = ("goal_width", "puck_radius", "mallet_radius")
    lines |= dict.fromkeys(unseen, "not measured, so as before: use a ruler")
    return lines | {"mallet_restitution": "not measured, so as before: the mallet is not tracked"}
