"""`airhockey calibrate`."""

from __future__ import annotations

from argparse import Namespace
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

from airhockey_policy.bringup.arguments import DEFAULT_NAMESPACE
from airhockey_policy.bringup.names import absolute_namespace, require_name
from airhockey_policy.bringup.node_settings import SensorSettings
from airhockey_policy.cli.options import Parser, new_output, settings_from
from airhockey_policy.common.errors import AirHockeyError
from airhockey_policy.common.files import check_writable, unused_name, write_atomically
from airhockey_policy.common.settings import Setting
from airhockey_policy.ros.transport import choose_transport
from airhockey_policy.table.geometry import Table
from airhockey_policy.tracking import calibration_fit
from airhockey_policy.tracking.calibration import Calibration, sensor_kind
from airhockey_policy.world import load_setup

if TYPE_CHECKING:
    from airhockey_policy.ros.sensors import StillPuck
    from airhockey_policy.tracking.camera.survey import CameraSurvey

T = TypeVar("T")
_MAX_RESIDUAL = Setting(10.0, "Refuse a fit with a larger residual", "mm", 0.01, 100)


def register(commands: Parser) -> None:
    parser = commands.command("calibrate", "Fit the sensor's frame to the table's", _calibrate)
    parser.add_argument(
        "--points",
        type=Path,
        metavar="FILE",
        help="CSV with sensor_x,sensor_y,sensor_z,table_x,table_y (a camera has no sensor_z, and "
        "its pixels must be undistorted); without it, you place the puck and it is read live",
    )
    parser.add_argument(
        "--empty-table",
        type=Path,
        metavar="FILE",
        help="for --points: a PNG or JPEG",
    )
    parser.add_argument("--picture", type=Path, metavar="FILE", help="save what a camera sees")
    parser.add_output("the file to write; default: %(default)s", Path("calibration.json"))
    parser.add_argument("--namespace", default=DEFAULT_NAMESPACE, help="of a relative topic")
    parser.add_setting("max_residual_mm", _MAX_RESIDUAL, _MAX_RESIDUAL.default)
    parser.add_settings(SensorSettings)
    parser.add_setup()


def _calibrate(options: Namespace) -> None:
    settings = settings_from(options, SensorSettings())
    inputs = options.points, options.setup, options.empty_table
    output, size = new_output(options, inputs), load_setup(options.setup).table
    kind, camera = sensor_kind(settings.tracker), None
    if kind == "camera":
        from airhockey_policy.tracking.camera.survey import CameraSurvey  # It needs OpenCV.

        camera = CameraSurvey(settings, size)
        if options.empty_table:
            camera.read_empty_table(options.empty_table)
    elif options.picture or options.empty_table:
        raise AirHockeyError("--picture and --empty-table are for --tracker camera")
    if options.picture:
        check_writable(options.picture, (*inputs, output), ".png", force=options.force)
        if options.points and not options.empty_table:
            raise AirHockeyError("with --points there is no --picture without --empty-table")
    points = options.points or _measure(settings, options, size, camera)
    calibration = calibration_fit.fit(kind, *calibration_fit.read_points(points, kind), size)
    _show(calibration)
    if camera:
        calibration = camera.completed(calibration)
        if options.picture:
            write_atomically(options.picture, camera.picture())
    residuals = calibration.fit["residuals_mm"]
    if max(residuals) > options.max_residual_mm:
        lens = ". Pixels must be undistorted, as those of a live calibration are"
        raise AirHockeyError(
            f"point {np.argmax(residuals) + 1} is {max(residuals):.1f} mm off, expected at most "
            f"{options.max_residual_mm:g} (--max-residual-mm): measure it again"
            + lens
            * bool(camera and options.points)
        )
    write_atomically(output, calibration.to_json().encode())
    if camera and not calibration.image_size:
        print("Without --empty-table it knows neither the table's paint nor the image's size.")
    print(f"Wrote {output}. Launch with calibration:={output}")


def _measure(
    settings: SensorSettings, options: Namespace, size: Table, camera: CameraSurvey | None
) -> Path:
    """Walk the user through the places. The readings are kept, whatever becomes of the fit."""
    choose_transport()
    from airhockey_policy.ros.client import connect
    from airhockey_policy.ros.sensors import StillPuck

    require_name("--puck-topic", settings.puck_topic)
    record, places = (
        unused_name(options.output.with_suffix(".points.csv")),
        calibration_fit.places(size),
    )
    columns = (
        *calibration_fit.SENSOR_COLUMNS[sensor_kind(settings.tracker)],
        *calibration_fit.TABLE_COLUMNS,
    )
    lines = [",".join(columns)]
    with connect(absolute_namespace(options.namespace)) as client:
        puck = StillPuck(client, settings, size)
        readings: Iterator[Sequence[float] | None] = (_ask(p, puck.measure) for p in places)
        if camera:
            readings = _photograph(puck, list(places), camera, record, options.picture)
        for reading, place in zip(readings, places.values(), strict=True):
            if reading:
                lines.append(",".join(f"{value:.9g}" for value in (*reading, *place)))
                write_atomically(record, "\n".join([*lines, ""]).encode())
    print(f"\nThe readings are in {record}.")
    return record


def _photograph(
    puck: StillPuck, places: list[str], camera: CameraSurvey, record: Path, picture: Path | None
) -> Iterator[Sequence[float] | None]:
    """The puck can be told from the table's paint only once it has been in every place."""
    images = [image for place in places if (image := _ask(place, puck.photograph)) is not None]
    if len(images) < len(places):
        raise AirHockeyError("a place was skipped before the empty table was known")
    assert puck.sensor.camera is not None
    empty = record.with_suffix(".empty.png")
    write_atomically(empty, camera.learn(images, puck.sensor.camera.lens))
    print(f"\nThe table without the puck is in {empty}.")

    def locate(image: Any) -> Sequence[float]:
        try:
            return camera.locate(image)
        finally:
            if picture:
                write_atomically(picture, camera.picture())

    for place, image in zip(places, images, strict=True):
        try:
            yield locate(image)
        except AirHockeyError as error:
            print(f"{error} {place}. Try again, or type s to skip that place.")
            yield _ask(place, lambda: locate(puck.photograph()))


def _ask(place: str, measure: Callable[[], T]) -> T | None:
    while True:
        try:
            skipped = input(f"Hold the puck {place}, then press Enter. ").strip().lower() == "s"
            return None if skipped else measure()
        except EOFError:
            raise AirHockeyError("input ended before every point was measured") from None
        except AirHockeyError as error:
            print(f"{error}. Try again.")


def _show(calibration: Calibration) -> None:
    fit = calibration.fit
    print("point  table x  table y  residual")
    for number, ((x, y), residual) in enumerate(
        zip(fit["table"], fit["residuals_mm"], strict=True)
    ):
        print(f"{number + 1:>5}  {x:>7.3f}  {y:>7.3f}  {residual:>5.1f} mm")
    print(f"Residual: {fit['rms_mm']:.1f} mm rms")
