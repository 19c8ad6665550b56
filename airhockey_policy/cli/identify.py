"""`airhockey identify`."""

from __future__ import annotations

import json
from argparse import Namespace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from airhockey_policy.cli.options import (
    Parser,
    drawing_beside,
    new_setup_file,
    report,
    settings_from,
)
from airhockey_policy.common.errors import AirHockeyError
from airhockey_policy.common.files import write_atomically
from airhockey_policy.recording.bag_options import TopicOptions

if TYPE_CHECKING:
    from airhockey_policy.recording.identification.fit import Identification

_UNITS = {"length": "m", "width": "m", "drag": "1/s", "lag_ms": "ms", "delay_ms": "ms"}
_UNITS |= dict.fromkeys(("dry_drag", "tilt_x", "tilt_y"), "m/s²")
# A recording that gives none of these is of no table and no rig, however its puck glides.
_ESSENTIAL = ("length", "width", "lag_ms", "delay_ms")


def register(commands: Parser) -> None:
    parser = commands.command("identify", "Measure a table and a rig from recordings", _identify)
    parser.add_argument(
        "bags", nargs="+", type=Path, metavar="RECORDING", help="a bag, a track, or a folder"
    )
    parser.add_output("the setup file to write; the picture goes beside it, as .svg")
    parser.add_argument("--json", action="store_true", help="print the result as one JSON object")
    parser.add_settings(TopicOptions, without=["target_topic"])


def _identify(options: Namespace) -> None:
    from airhockey_policy.recording.identification.fit import identify
    from airhockey_policy.recording.identification.prediction import (
        HORIZON,
        errors_mm,
        free_flights,
    )
    from airhockey_policy.recording.identification.survey import survey
    from airhockey_policy.tools.prediction_picture import picture
    from airhockey_policy.world.writing import setup_file

    output, notes = new_setup_file(options, options.bags), list[str]()
    in_bags = settings_from(options, TopicOptions())
    base, tracks, findings, touched = survey(options.bags, in_bags, notes)
    found = identify(tracks, base, findings, touched)
    if found.estimates.keys().isdisjoint(_ESSENTIAL):
        why = "; ".join(f"{name}: {found.missing[name]}" for name in _ESSENTIAL)
        raise AirHockeyError(
            f"the recordings show too little to measure ({why}): record a few minutes of play, "
            f"with the puck off all four rims. {' '.join(notes)}"
        )
    lines = _lines(found)
    heading = f"From `airhockey identify`. {_sensing(found)}"
    write_atomically(output, setup_file(found.setup, heading, lines).encode())
    errors, written = {}, [output]
    if flights := free_flights(tracks, found.setup):
        setups = {"before": base, "measured": found.setup}
        errors = {name: float(np.median(errors_mm(flights, s))) for name, s in setups.items()}
        written.append(drawing_beside(options))
        write_atomically(written[-1], picture(flights, found.setup, base).encode())
    for note in (*notes, *found.notes):
        report(note)
    if options.json:
        estimates = {name: estimate._asdict() for name, estimate in found.estimates.items()}
        result = {"format_version": 1, "estimates": estimates, "missing": found.missing}
        result |= {"limited": found.limited, "sensing": found.sensing._asdict()}
        print(json.dumps(result | {"median_error_mm": errors}))
    else:
        print(_sensing(found), *(f"{name:<20}{line}" for name, line in lines.items()), sep="\n")
    if errors and not options.json:
        print(
            f"{len(flights)} of these paths, {1000 * HORIZON:.0f} ms ahead, are predicted with a "
            f"median error of {errors['measured']:.0f} mm, against {errors['before']:.0f} mm before"
        )
    if beyond := "; ".join(f"{name} is {lines[name]}" for name in found.out_of_range):
        raise AirHockeyError(f"{output} is written, but is not true to the recordings: {beyond}")
    if not options.json:
        files = " and ".join(map(str, written))
        print(f"Wrote {files}. Check its robot and driver, then use setup:={output}")


def _sensing(found: Identification) -> str:
    return (
        "{:.0f} s at {:.0f} Hz, with {:.2f} mm of noise and {} gaps; the longest is {:.0f} ms."
    ).format(*found.sensing)


def _lines(found: Identification) -> dict[str, str]:
    lines = {}
    for name, (value, spread, count, basis) in found.estimates.items():
        unit = _UNITS.get(name, "")
        digits = 0 if unit == "ms" else 3
        figure = f"{value:.{digits}f} ± {spread:.{digits}f} {unit}".strip()
        lines[name] = f"{figure}, from {count} {basis}"
        if name in found.limited:
            lines[name] += f", and the nearest that a setup takes is {found.limited[name]:g}"
    lines |= {name: f"not measured, so as before: {why}" for name, why in found.missing.items()}
    unseen = ("goal_width", "puck_radius", "mallet_radius")
    return lines | dict.fromkeys(unseen, "not measured, so as before: use a ruler")
