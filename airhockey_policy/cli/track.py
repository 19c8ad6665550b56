"""`airhockey track`."""

from __future__ import annotations

import time
from argparse import Namespace
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from airhockey_policy.cli.options import Parser, new_output, report, settings_from
from airhockey_policy.common.errors import AirHockeyError
from airhockey_policy.common.files import check_writable
from airhockey_policy.recording.bag_options import FootageOptions
from airhockey_policy.tracking.calibration import Calibration, load_calibration
from airhockey_policy.tracking.camera.settings import RAW, RECTIFIED, CameraSettings
from airhockey_policy.tracking.camera.view import made_in
from airhockey_policy.world import load_setup

if TYPE_CHECKING:
    from airhockey_policy.recording.footage import Footage

_PROGRESS_INTERVAL = 2.0  # s


def register(commands: Parser) -> None:
    parser = commands.command("track", "Follow the puck through a film, without ROS", _track)
    parser.add_argument(
        "footage", type=Path, metavar="VIDEO", help="or a folder of pictures, or a bag of images"
    )
    parser.add_argument(
        "--calibration", required=True, metavar="FILE", help="from `airhockey calibrate`"
    )
    parser.add_output("the track to write, as CSV")
    parser.add_argument(
        "--preview", type=Path, metavar="VIDEO", help="draw the result over the film: .mp4 or .avi"
    )
    parser.add_argument("--setup", help="its table; default: the one that was calibrated")
    parser.add_settings(FootageOptions)
    parser.add_settings(CameraSettings)


def _track(options: Namespace) -> None:
    from airhockey_policy.recording.film_tracking import CODECS, FilmTracker
    from airhockey_policy.recording.footage import Footage

    inputs, preview = (options.footage, options.calibration, options.setup), options.preview
    output = new_output(options, inputs)
    if preview:
        if preview.suffix.lower() not in CODECS:
            raise AirHockeyError(f"{preview}: expected a name that ends in {' or '.join(CODECS)}")
        check_writable(preview, (*inputs, output), force=options.force)
    if not (calibration := load_calibration(options.calibration, "camera")):
        raise AirHockeyError("--calibration is empty, expected a file from `airhockey calibrate`")
    table = (None if options.setup else calibration.table) or load_setup(options.setup).table
    settings = settings_from(options, CameraSettings())
    footage = Footage(options.footage, settings_from(options, FootageOptions()), settings)
    if footage.lens is None:
        _without_camera_info(footage, calibration, stated=options.rectified is not None)
    tracker, count, shown = FilmTracker(footage, calibration, table), 0, time.monotonic()
    for count in tracker.write(output, preview):
        if time.monotonic() - shown >= _PROGRESS_INTERVAL:
            shown, total = time.monotonic(), f" of {footage.count}" * (footage.count >= count)
            report(f"Frame {count}{total}, with the puck in {tracker.found / count:.0%}")
    for note in footage.notes:
        report(note)
    print(f"Found the puck in {tracker.found} of {count} frames ({tracker.found / count:.0%}).")
    for reason, frames in tracker.misses.most_common():
        print(f"{frames:>8}  {reason}")
    print(f"Wrote {output}{f' and {preview}' * bool(preview)}.")


def _without_camera_info(footage: Footage, calibration: Calibration, stated: bool) -> None:
    """Settle which pixels the footage has. `stated` is whether --rectified was given."""
    pixels, rectified = made_in(calibration, footage.settings), footage.settings.rectified
    if pixels == RAW and rectified:
        raise AirHockeyError(
            f"{footage.path} is rectified and the calibration is for raw images, and no "
            "CameraInfo leads from one to the other: calibrate with this footage"
        )
    if pixels == RECTIFIED and calibration.lens and not rectified:
        if not stated:
            raise AirHockeyError(
                f"the calibration was made from rectified images: say whether {footage.path} is "
                "rectified too, with --rectified true or false"
            )
        footage.lens = calibration.lens
    elif pixels != RAW:  # Nothing says how its lens bends, so it is taken as the points were.
        footage.settings = replace(footage.settings, rectified=True)
