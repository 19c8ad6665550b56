"""`airhockey calibrate`."""

from __future__ import annotations

from argparse import Namespace
from pathlib import Path

import numpy as np

from airhockey_policy.arrays import Floats
from airhockey_policy.bringup.arguments import DEFAULT_NAMESPACE
from airhockey_policy.bringup.names import absolute_namespace, require_name
from airhockey_policy.bringup.node_settings import SensorSettings
from airhockey_policy.cli.options import Parser, new_output, settings_from
from airhockey_policy.errors import AirHockeyError
from airhockey_policy.files import unused_name, write_atomically
from airhockey_policy.ros.transport import choose_transport
from airhockey_policy.settings import Setting
from airhockey_policy.setups import load_setup
from airhockey_policy.table.geometry import Table
from airhockey_policy.tracking import fitting
from airhockey_policy.tracking.calibration import Calibration

_MAX_RESIDUAL = Setting(10.0, "Refuse a fit with a larger residual", "mm", 0.01, 100)


def register(commands: Parser) -> None:
    parser = commands.command("calibrate", "Fit the sensor's frame to the table's", _calibrate)
    parser.add_argument(
        "--points",
        type=Path,
        metavar="FILE",
        help="CSV with sensor_x,sensor_y,sensor_z,table_x,table_y (a camera has no sensor_z); "
        "without it, you place the puck and the sensor is read live",
    )
    parser.add_argument("--output", type=Path, default=Path("calibration.json"), metavar="FILE")
    parser.add_argument("--force", action="store_true", help="replace an existing output")
    parser.add_argument("--namespace", default=DEFAULT_NAMESPACE, help="of a relative topic")
    parser.add_setting("max_residual_mm", _MAX_RESIDUAL, _MAX_RESIDUAL.default)
    parser.add_settings(SensorSettings)
    parser.add_setup()


def _calibrate(options: Namespace) -> None:
    settings = settings_from(options, SensorSettings())
    output = new_output(options, inputs=(options.points, options.setup))
    size = load_setup(options.setup).table
    if options.points:
        sensor, table = fitting.read_points(options.points, settings.tracker)
    else:
        sensor, table = _measure(settings, options.namespace, output, size)
    calibration = fitting.fit(settings.tracker, sensor, table, size)
    _show(calibration)
    residuals = calibration.fit["residuals_mm"]
    if max(residuals) > options.max_residual_mm:
        raise AirHockeyError(
            f"point {np.argmax(residuals) + 1} is {max(residuals):.1f} mm off, expected at most "
            f"{options.max_residual_mm:g} (--max-residual-mm): measure it again"
        )
    write_atomically(output, calibration.to_json().encode())
    print(f"Wrote {output}. Launch with calibration:={output}")


def _measure(
    settings: SensorSettings, namespace: str, output: Path, size: Table
) -> tuple[Floats, Floats]:
    """Walk the user through the places. The readings are kept, whatever becomes of the fit."""
    choose_transport()
    from airhockey_policy.ros.client import connect
    from airhockey_policy.ros.sensors import StillPuck

    require_name("--puck-topic", settings.puck_topic)
    record = unused_name(output.with_suffix(".points.csv"))
    lines = [",".join((*fitting.SENSOR_COLUMNS[settings.tracker], *fitting.TABLE_COLUMNS))]
    with connect(absolute_namespace(namespace)) as client:
        puck = StillPuck(client, settings)
        for description, place in fitting.places(size).items():
            reading = None
            while reading is None:
                try:
                    input(f"Hold the puck {description}, then press Enter. ")
                    reading = puck.measure()
                except EOFError:
                    raise AirHockeyError("input ended before every point was measured") from None
                except AirHockeyError as error:
                    print(f"{error}. Try again.")
            lines.append(",".join(f"{value:.9g}" for value in (*reading, *place)))
            write_atomically(record, "\n".join([*lines, ""]).encode())
    print(f"\nThe readings are in {record}.")
    return fitting.read_points(record, settings.tracker)


def _show(calibration: Calibration) -> None:
    fit = calibration.fit
    print("point  table x  table y  residual")
    for number, ((x, y), residual) in enumerate(
        zip(fit["table"], fit["residuals_mm"], strict=True)
    ):
        print(f"{number + 1:>5}  {x:>7.3f}  {y:>7.3f}  {residual:>5.1f} mm")
    print(f"Residual: {fit['rms_mm']:.1f} mm rms")
