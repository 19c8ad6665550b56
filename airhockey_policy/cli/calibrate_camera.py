"""A camera's ways to be calibrated: from footage, from points alone, and live."""

from __future__ import annotations

import os
import sys
import webbrowser
from argparse import Namespace
from collections.abc import Iterable
from itertools import islice
from typing import TYPE_CHECKING

import numpy as np

from airhockey_policy.bringup.node_settings import SensorSettings
from airhockey_policy.cli import placing
from airhockey_policy.cli.options import report, settings_from
from airhockey_policy.common.arrays import Floats
from airhockey_policy.common.errors import AirHockeyError
from airhockey_policy.common.files import unused_name, write_atomically
from airhockey_policy.recording.bag_options import FootageOptions
from airhockey_policy.recording.footage import Footage
from airhockey_policy.table.geometry import Point, Table
from airhockey_policy.tools.clicking.server import ClickingPage, Verdict
from airhockey_policy.tracking import calibration_fit
from airhockey_policy.tracking.calibration import Calibration
from airhockey_policy.tracking.camera import drawing
from airhockey_policy.tracking.camera.clicks import places_of
from airhockey_policy.tracking.camera.fitting import CameraPoints
from airhockey_policy.tracking.camera.images import Pixels, read_picture
from airhockey_policy.tracking.camera.lens import DIVISION, Lens
from airhockey_policy.tracking.camera.placed import PlacedPuck
from airhockey_policy.tracking.camera.settings import RAW, RECTIFIED, UNKNOWN, CameraSettings
from airhockey_policy.tracking.camera.survey import CameraSurvey

if TYPE_CHECKING:
    from airhockey_policy.ros.sensors import StillPuck

MAX_FRAMES = 10_000


class CameraCalibrator:
    """`limit` is the largest residual, in millimetres."""

    def __init__(
        self, options: Namespace, settings: SensorSettings, table: Table, limit: float
    ) -> None:
        self._options, self._table, self._limit = options, table, limit
        self._settings = settings.for_topic(settings.topic)

    def run(self) -> tuple[Calibration, str]:
        """Return the calibration, and why it must be refused, if it must."""
        options = self._options
        if options.empty_table and options.footage:
            raise AirHockeyError("--footage shows the empty table, so leave out --empty-table")
        empty = read_picture(options.empty_table) if options.empty_table else None
        if options.points and not options.footage:
            calibration, fault = self._from_points(empty)
        else:
            findings, fault = self._from_footage() if options.footage else self._live()
            calibration = findings.calibration
            self._save_picture(findings.picture())
            if not fault:
                print(findings.summary)
        if calibration.lens and calibration.lens.model == DIVISION:
            print("The lens bends the picture, so that was fitted too.")
        return calibration, fault

    def _from_points(self, empty: Pixels | None) -> tuple[Calibration, str]:
        if self._options.picture and empty is None:
            raise AirHockeyError("with --points there is no --picture without --empty-table")
        survey = None if empty is None else CameraSurvey([empty], self._settings)
        pixels, places = calibration_fit.read_points(self._options.points, "camera")
        kind = self._kind(self._settings.rectified, otherwise=UNKNOWN)
        size = survey.size if survey else None
        calibration, fault = self._fit(CameraPoints(pixels, places, self._table, kind, size))
        if survey and empty is not None:
            findings = survey.with_paint(calibration, empty)
            self._save_picture(findings.picture())
            calibration = findings.calibration
        else:
            print("Without --footage it knows neither the puck's look nor the empty table.")
        if calibration.pixels == UNKNOWN:
            print(
                "The pixels must be free of distortion. --calibration-pixels says which they are."
            )
        return calibration, fault

    def _from_footage(self) -> Verdict:
        options = self._options
        points = options.points and calibration_fit.read_points(options.points, "camera")
        footage = Footage(options.footage, settings_from(options, FootageOptions()), self._settings)
        images = (frame.image for frame in islice(footage, MAX_FRAMES))
        survey = self._survey(images, footage.settings, footage.lens)
        for note in footage.notes:
            report(note)
        if points:
            return self._judge(survey, *points)
        page = ClickingPage(
            survey.pictures[len(survey.pictures) // 2],
            survey.size,
            lambda clicks: self._judge(survey, clicks, places_of(clicks, self._table)),
        )
        print(f"Click the table's corners at {page.address}", flush=True)
        # Without a display, a text browser would take the terminal.
        if sys.stdout.isatty() and {"DISPLAY", "WAYLAND_DISPLAY"} & set(os.environ):
            webbrowser.open(page.address)
        clicks, findings = page.wait()
        record = placing.Record(options.output, "camera")
        for click, place in zip(clicks, places_of(clicks, self._table), strict=True):
            record.add(click, place)
        print(f"The points are in {record.path}, for --points with this --footage.")
        return Verdict(findings, "")

    def _live(self) -> Verdict:
        """The puck can be told from the table's paint only once it has been in every place."""
        record = placing.Record(self._options.output, "camera")
        with placing.still_puck(self._options, self._settings, self._table) as puck:
            assert puck.sensor.camera is not None
            places = calibration_fit.places(self._table)
            images = [_photograph(puck, words) for words in places]
            lens = puck.sensor.camera.lens
            if self._options.fit_lens or not (lens and lens.is_calibrated):
                # With one point on the side rims, a bent picture is the same as a misplaced puck.
                words = "on the centre line, touching the rim on the robot's right"
                places[words] = 0.0, -self._table.rim_y
                images.append(_photograph(puck, words))
            placed = PlacedPuck(images, self._settings)
            empty = unused_name(record.path.with_suffix(".empty.png"))
            write_atomically(empty, drawing.png(placed.empty))
            print(f"\nThe table without the puck is in {empty}.")
            found = {
                place: reading
                for (words, place), image in zip(places.items(), images, strict=True)
                if (reading := self._locate(puck, placed, image, words))
            }
        if not found:
            raise AirHockeyError("every place was skipped")
        pixels = np.array([pixel for pixel, _ in found.values()])
        survey = self._survey([image for _, image in found.values()], self._settings, lens)
        # `--points` alone takes pixels that are free of distortion.
        lens = None if self._settings.rectified else survey.lens
        for pixel, place in zip((lens or Lens()).undistort(pixels).tolist(), found, strict=True):
            record.add(pixel, place)
        print(f"The readings are in {record.path}.")
        return self._judge(survey, pixels, np.array(list(found)))

    def _locate(
        self, puck: StillPuck, placed: PlacedPuck, image: Pixels, place: str
    ) -> tuple[Point, Pixels] | None:
        """Return the puck's pixel and its image, which is a new one if the first will not do."""

        def locate(image: Pixels) -> tuple[Point, Pixels]:
            self._save_picture(drawing.png(image))
            return placed.locate(image), image

        try:
            return locate(image)
        except AirHockeyError as error:
            print(f"{error} {place}. Try again, or type s to skip that place.")
            return placing.ask(place, lambda: locate(puck.photograph()))

    def _survey(
        self, images: Iterable[Pixels], settings: CameraSettings, lens: Lens | None
    ) -> CameraSurvey:
        survey = CameraSurvey(images, settings, None if self._options.fit_lens else lens)
        if survey.lens and not survey.lens.fits(survey.size):
            report(
                "The CameraInfo is for {:g}x{:g} and the images are {}x{}, so it is likely another "
                "camera's, and is not used.".format(*survey.lens.size, *survey.size)
            )
            survey.lens = None
        return survey

    def _judge(self, survey: CameraSurvey, pixels: Floats, places: Floats) -> Verdict:
        kind = self._kind(survey.settings.rectified, otherwise=RAW)
        points = CameraPoints(pixels, places, self._table, kind, survey.size, survey.lens)
        calibration, fault = self._fit(points)
        findings = survey.learn(calibration)
        return Verdict(findings, fault or ("" if findings.puck else findings.summary))

    def _fit(self, points: CameraPoints) -> tuple[Calibration, str]:
        calibration, given = points.fit(self._limit), self._options.max_residual_mm is not None
        return calibration, points.worst(calibration, self._limit, exact=given)

    def _kind(self, rectified: bool, otherwise: str) -> str:
        """Return which pixels the points are in."""
        if self._options.points and self._settings.calibration_pixels != UNKNOWN:
            return self._settings.calibration_pixels
        return RECTIFIED if rectified else otherwise

    def _save_picture(self, png: bytes) -> None:
        if self._options.picture:
            write_atomically(self._options.picture, png)


def _photograph(puck: StillPuck, place: str) -> Pixels:
    if (image := placing.ask(place, puck.photograph)) is None:
        raise AirHockeyError("a place was skipped before the empty table was known")
    return image
