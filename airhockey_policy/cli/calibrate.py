"""`airhockey calibrate`."""

from __future__ import annotations

from argparse import Namespace
from pathlib import Path

import numpy as np

from airhockey_policy.bringup.node_settings import SensorSettings
from airhockey_policy.cli import placing
from airhockey_policy.cli.options import Parser, new_output, settings_from
from airhockey_policy.common.errors import AirHockeyError
from airhockey_policy.common.files import check_writable, write_atomically
from airhockey_policy.common.settings import Setting
from airhockey_policy.common.suggestions import DEFAULT_NAMESPACE
from airhockey_policy.recording.bag_options import FootageOptions
from airhockey_policy.table.geometry import Table
from airhockey_policy.tracking import calibration_fit
from airhockey_policy.tracking.calibration import Calibration, sensor_kind
from airhockey_policy.world import load_setup

_MAX_RESIDUAL = Setting(
    10.0,
    "Refuse a fit with a larger residual. Unless given, a camera may be 3 pixels off",
    "mm",
    0.01,
    100,
)


def register(commands: Parser) -> None:
    parser = commands.command("calibrate", "Fit the sensor's frame to the table's", _calibrate)
    parser.add_argument(
        "--footage",
        type=Path,
        metavar="VIDEO",
        help="a film of play, a folder of pictures or a bag of images, to learn the puck's look "
        "and the empty table from; without --points, you click the table's corners in a browser",
    )
    parser.add_argument(
        "--points",
        type=Path,
        metavar="FILE",
        help="CSV with sensor_x,sensor_y,sensor_z,table_x,table_y (a camera has no sensor_z, and "
        "its pixels are the footage's); with neither, you place the puck and it is read live",
    )
    parser.add_argument(
        "--empty-table", type=Path, metavar="FILE", help="for --points alone: a PNG or JPEG"
    )
    parser.add_argument(
        "--fit-lens", action="store_true", help="fit a camera's lens, whatever its CameraInfo says"
    )
    parser.add_argument("--picture", type=Path, metavar="FILE", help="save what a camera sees")
    parser.add_output("the file to write; default: %(default)s", Path("calibration.json"))
    parser.add_argument("--namespace", default=DEFAULT_NAMESPACE, help="of a relative topic")
    parser.add_setting("max_residual_mm", _MAX_RESIDUAL)
    parser.add_settings(SensorSettings)
    parser.add_settings(FootageOptions)
    parser.add_setup()


def _calibrate(options: Namespace) -> None:
    settings = settings_from(
        options, SensorSettings(tracker="camera" if options.footage else "mocap")
    )
    inputs = options.points, options.setup, options.empty_table, options.footage
    output, table = new_output(options, inputs), load_setup(options.setup).table
    limit = float(options.max_residual_mm or _MAX_RESIDUAL.default)
    if options.picture:
        check_writable(options.picture, (*inputs, output), ".png", force=options.force)
    if settings.tracker == "camera":
        from airhockey_policy.cli.calibrate_camera import CameraCalibrator  # It needs OpenCV.

        calibration, fault = CameraCalibrator(options, settings, table, limit).run()
    elif options.picture or options.empty_table or options.footage or options.fit_lens:
        raise AirHockeyError(
            "--footage, --picture, --empty-table and --fit-lens are for --tracker camera"
        )
    else:
        calibration, fault = _motion_capture(options, settings, table, limit)
    _show(calibration)
    if fault:
        raise AirHockeyError(fault)
    write_atomically(output, calibration.to_json().encode())
    print(f"Wrote {output}. Launch with calibration:={output}")


def _motion_capture(
    options: Namespace, settings: SensorSettings, table: Table, limit: float
) -> tuple[Calibration, str]:
    """Return the fit, and why it must be refused, if it must."""
    kind, points = sensor_kind(settings.tracker), options.points
    if not points:
        with placing.still_puck(options, settings, table) as puck:
            record = placing.Record(options.output, kind)
            for words, place in calibration_fit.places(table).items():
                record.add(placing.ask(words, puck.measure), place)
        print(f"\nThe readings are in {record.path}.")
        points = record.path
    calibration = calibration_fit.fit(kind, *calibration_fit.read_points(points, kind), table)
    residuals = calibration.fit["residuals_mm"]
    fault = (
        f"point {np.argmax(residuals) + 1} is {max(residuals):.1f} mm off, expected at most "
        f"{limit:g} (--max-residual-mm): measure it again"
    )
    return calibration, fault * (max(residuals) > limit)


def _show(calibration: Calibration) -> None:
    fit = calibration.fit
    print("point  table x  table y  residual")
    for number, (place, residual) in enumerate(zip(fit["table"], fit["residuals_mm"], strict=True)):
        x, y = ("any" if value is None else f"{value:.3f}" for value in place)
        print(f"{number + 1:>5}  {x:>7}  {y:>7}  {residual:>5.1f} mm")
    print(f"Residual: {fit['rms_mm']:.1f} mm rms")
