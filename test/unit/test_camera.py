"""A camera over a table as labs have it: painted, with blur, hands and other resolutions."""

import functools
import json
from types import SimpleNamespace

import cv2
import numpy as np
import pytest

from airhockey_policy.common.errors import AirHockeyError
from airhockey_policy.table.geometry import CHALLENGE_TABLE
from airhockey_policy.tracking import calibration_fit
from airhockey_policy.tracking.calibration import load_calibration, parse_calibration
from airhockey_policy.tracking.camera.feed import CameraFeed
from airhockey_policy.tracking.camera.images import Lens
from airhockey_policy.tracking.camera.settings import CameraSettings
from airhockey_policy.tracking.camera.survey import CameraSurvey
from support import pictures
from support.paths import ROOT, beside_the_checkout
from support.pictures import SKIN, WHITE, draw

PLACES = np.array(list(calibration_fit.places(CHALLENGE_TABLE).values()))


@functools.cache
def learned():
    survey = CameraSurvey(CameraSettings(), CHALLENGE_TABLE)
    images = [draw(tuple(place), painted=True) for place in PLACES]
    survey.learn(images, Lens(pictures.camera_info()))
    fit = calibration_fit.fit(
        "camera", np.array([survey.locate(image) for image in images]), PLACES, CHALLENGE_TABLE
    )
    return parse_calibration(survey.completed(fit).to_json(), "camera")


def png(image, milliseconds=0):
    stamp = SimpleNamespace(sec=0, nanosec=milliseconds * 10**6)
    data = cv2.imencode(".png", image)[1].tobytes()
    return SimpleNamespace(format="png", data=data, header=SimpleNamespace(stamp=stamp))


def feed_for(calibration, **info):
    feed = CameraFeed(CameraSettings(), calibration, CHALLENGE_TABLE)
    feed.info = pictures.camera_info(**info)
    return feed


def locate(image, calibration=None, **info):
    calibration = calibration or learned()
    pixel = feed_for(calibration, **info).read(png(image))
    return pixel and calibration.to_table(pixel)[:2]


def test_calibration_learns_the_paint_from_its_own_six_pictures():
    assert max(learned().fit["residuals_mm"]) < 2
    assert json.loads(learned().to_json())["format_version"] == 2
    assert json.loads(pictures.calibration().to_json())["format_version"] == 1
    assert locate(draw(None, painted=True)) is None


@pytest.mark.parametrize(
    "puck", [(0.01, 0.32), (-0.15, -0.02), (0, 0.15), (0.3, 0.1), (0.59, 0.29), (-0.71, 0.0)]
)
def test_the_puck_is_found_on_lines_and_beside_spots_and_the_mallet(puck):
    assert locate(draw(puck, painted=True)) == pytest.approx(puck, abs=0.005)


def test_a_spot_that_is_half_hidden_or_a_mallet_that_has_moved_misleads_nobody():
    arm = [((0.58, 0.27), 0.03, WHITE), ((-0.8, 0), 0.06, WHITE)]
    assert locate(draw(None, painted=True, discs=arm)) is None
    there = [*arm, ((-0.8, 0), 0.03165, pictures.RED)]
    assert locate(draw(None, painted=True, discs=there)) == pytest.approx((-0.8, 0), abs=0.005)


@pytest.mark.parametrize("hidden", [0.0, 0.02, 0.04])
def test_part_of_a_red_mallet_is_no_blurred_puck(hidden):
    image = draw(None, discs=[((-0.3 - 0.52 + hidden + 0.02, 0), 0.5, (90, 90, 90))])
    assert locate(image, pictures.calibration()) is None


def test_unknown_spots_are_never_taken_for_the_puck_and_are_warned_of():
    feed = feed_for(pictures.calibration())
    assert [feed.read(png(draw((0.3, 0.1), painted=True))) for _ in range(2)] == [None] * 2
    assert "5 blobs fit the puck" in feed.warning


@pytest.mark.parametrize(("table", "blur"), [((40,) * 3, 0.05), ((40,) * 3, 0.1), (WHITE, 0.119)])
def test_a_blurred_puck_is_found_at_the_middle_of_its_streak(table, blur):
    moments = [
        draw((0.25 + blur * t, -0.12 + blur * t / 4), table=table)
        for t in np.linspace(-0.5, 0.5, 9)
    ]
    image = np.mean(moments, axis=0).astype(np.uint8)
    assert locate(image, pictures.calibration()) == pytest.approx((0.25, -0.12), abs=0.01)


@pytest.mark.parametrize("gap", [0.2, 0.08])
def test_a_hand_near_the_puck_or_touching_it_is_not_taken_for_it(gap):
    hand = [((0.3 + gap + 0.04 * n, 0.1), 0.05, SKIN) for n in range(5)]
    assert locate(draw((0.3, 0.1), discs=hand)) == pytest.approx((0.3, 0.1), abs=0.005)
    assert locate(draw(None, discs=hand)) is None


def test_a_highlight_on_the_puck_does_not_hide_it():
    image = draw((0.3, 0.1), discs=[((0.3, 0.1), 0.012, WHITE)])
    assert locate(image) == pytest.approx((0.3, 0.1), abs=0.005)


@pytest.mark.parametrize(("width", "source"), [(640, "its CameraInfo"), (560, "the calibration")])
def test_another_resolution_is_refused_with_both_sizes(width, source):
    with pytest.raises(AirHockeyError, match=f"is 560x420, but {source} is for 640x480"):
        locate(cv2.resize(draw((0, 0)), (560, 420)), width=width, height=width * 3 // 4)


@pytest.mark.parametrize(
    ("version", "found"), [(1, None), (2, pytest.approx((0.3, 0.1), abs=0.005))]
)
def test_a_stored_calibration_of_each_format_still_serves(version, found):
    stored = load_calibration(str(ROOT / f"test/data/calibration_format_{version}.json"), "camera")
    assert locate(draw((0.3, 0.1)), stored) == pytest.approx((0.3, 0.1), abs=0.005)
    assert locate(draw((0.3, 0.1), painted=True), stored) == found


def test_lost_frames_are_reported():
    feed, image = feed_for(learned()), draw((0.3, 0.1))
    for number in range(36):
        if number % 3:
            feed.read(png(image, 25 * number))
    assert "32% of the frames are lost" in feed.warning


def test_a_file_that_is_no_image_is_refused(refused, tmp_path):
    (path := tmp_path / "empty.png").write_text("x,y")
    words = "--tracker", "camera", "--empty-table", path, "--output", tmp_path / "camera.json"
    assert "empty.png: the image is no PNG or JPEG" in refused("calibrate", *words)


def test_a_picture_that_was_drawn_elsewhere(cli, tmp_path):
    folder, output = beside_the_checkout("cases/camera"), tmp_path / "camera.json"
    words = "--tracker", "camera", "--points", folder / "points.csv", "--output", output
    assert cli("calibrate", *words)[0] == 0
    image = cv2.imread(str(folder / "plain.png"))
    found = locate(image, load_calibration(str(output), "camera"), d=[0] * 5)
    assert found == pytest.approx((-0.801, 0.301), abs=0.002)
