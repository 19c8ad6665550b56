"""Which pixels a calibration was made in, and lenses that are known, fitted or wrong."""

from dataclasses import replace

import cv2
import numpy as np
import pytest

from airhockey_policy.common.errors import AirHockeyError
from airhockey_policy.table.geometry import CHALLENGE_TABLE as TABLE
from airhockey_policy.tracking import calibration_fit
from airhockey_policy.tracking.calibration import parse_calibration
from airhockey_policy.tracking.camera.clicks import places_of
from airhockey_policy.tracking.camera.fitting import CameraPoints
from airhockey_policy.tracking.camera.lens import Lens
from airhockey_policy.tracking.camera.plan import Plan
from airhockey_policy.tracking.camera.settings import RAW, RECTIFIED, CameraSettings
from airhockey_policy.tracking.camera.view import CameraView
from support import pictures
from support.films import LANDMARKS

SIZE = (640, 480)
P = np.array([[430.0, 0, 326, 0], [0, 445, 236, 0], [0, 0, 1, 0]])
LENS = Lens.of(pictures.camera_info(p=P.ravel()))
PROBES = np.array([(0.85, -0.4), (-0.5, 0.3), (0.45, 0.0), (0.0, 0.0)])


def raw(points):
    return pictures.project(points)


def rectified(points):
    return cv2.undistortPoints(raw(points), pictures.MATRIX, pictures.DISTORTION, P=P)[:, 0]


def fisheye(points):
    rays, matrix = (
        points[None] * (1, -1) / 0.7,
        np.array([[270.0, 0, 328], [0, 270, 235], [0, 0, 1]]),
    )
    return cv2.fisheye.distortPoints(rays, matrix, np.zeros(4))[0]


def fitted(pixels, kind=RAW, lens=None, places=LANDMARKS):
    points = CameraPoints(pixels, places, TABLE, kind, SIZE, lens)
    calibration = parse_calibration(points.fit(10).to_json(), "camera")
    return calibration, points.worst(calibration, 10)


def seen(calibration, lens=LENS, **settings):
    return CameraView(calibration, CameraSettings(**settings), TABLE, SIZE, lens).pixels(PROBES)


@pytest.mark.parametrize("had_camera_info", [True, False])
@pytest.mark.parametrize("made_in", [raw, rectified])
@pytest.mark.parametrize("used_on", [raw, rectified])
def test_a_calibration_serves_raw_and_rectified_images(made_in, used_on, had_camera_info):
    kind = RAW if made_in is raw else RECTIFIED
    calibration, fault = fitted(made_in(LANDMARKS), kind, LENS if had_camera_info else None)
    assert (calibration.pixels, fault) == (kind, "")
    found = seen(calibration, rectified=used_on is rectified)
    assert found == pytest.approx(used_on(PROBES), abs=0.1 if had_camera_info else 0.6)


def test_a_calibration_keeps_the_matrix_that_it_was_rectified_by():
    calibration, _ = fitted(rectified(LANDMARKS), RECTIFIED, LENS)
    assert seen(calibration, Lens.of(pictures.camera_info())) == pytest.approx(raw(PROBES), abs=0.1)


@pytest.mark.parametrize("is_rectified", [False, True])
def test_a_calibration_that_does_not_name_its_pixels_is_not_guessed_at(is_rectified):
    released = calibration_fit.fit("camera", rectified(LANDMARKS), LANDMARKS, TABLE)
    with pytest.raises(AirHockeyError, match=r"moves the puck by 1\d\d mm.*calibration_pixels"):
        seen(released, rectified=is_rectified)
    found = seen(released, rectified=is_rectified, calibration_pixels=RECTIFIED)
    assert found == pytest.approx((rectified if is_rectified else raw)(PROBES), abs=0.1)
    live = seen(pictures.calibration(), calibration_pixels="undistorted")
    assert live == pytest.approx(raw(PROBES), abs=0.1)


def test_a_topic_called_image_rect_is_rectified():
    topics = "/cam/image_rect_color/compressed", "/cam/image_raw"
    assert [CameraSettings().for_topic(topic).rectified for topic in topics] == [True, False]


def test_a_region_of_interest_may_move_after_the_calibration():
    calibration, _ = fitted(raw(LANDMARKS), RAW, LENS)
    moved = seen(calibration, replace(LENS, offset=(10, 4)))
    assert moved == pytest.approx(raw(PROBES) - (10, 4), abs=0.1)


@pytest.mark.parametrize(
    ("model", "d", "same_as"),
    [
        ("plumb_bob", [-0.2, 0.05] + [0] * 6, [-0.2, 0.05, 0, 0, 0]),
        ("rational_polynomial", [-0.2, 0.05, 0, 0, 0.01], [-0.2, 0.05, 0, 0, 0.01, 0, 0, 0]),
        ("equidistant", [0.3, 0.1, 0, 0, 0], [0.3, 0.1, 0, 0]),
        ("equidistant", [], [0.0] * 4),
    ],
)
def test_coefficients_may_be_padded_with_zeros_or_cut_short(model, d, same_as):
    project = cv2.fisheye.projectPoints if model == "equidistant" else cv2.projectPoints
    ray, still = np.array([[[0.5, -0.3, 1]]]), np.zeros(3)
    pixel = project(ray, still, still, pictures.MATRIX, np.array(same_as, float))[0][0]
    lens = Lens.of(pictures.camera_info(distortion_model=model, d=d))
    assert lens.pixels(ray[0, :, :2]) == pytest.approx(pixel)
    assert lens.rays(pixel) == pytest.approx(ray[0, :, :2])


def test_a_lens_that_folds_back_shows_no_second_table():
    lens = Lens.of(pictures.camera_info(d=[-0.4]))
    near = calibration_fit.fit("camera", LANDMARKS * (900, -900) + (320, 240), LANDMARKS, TABLE)
    plan = Plan(CameraView(near, CameraSettings(), TABLE, SIZE, lens))
    places = plan.to_table(np.argwhere(plan.seen)[:, ::-1])
    assert np.linalg.norm(places, axis=1).max() < 0.55


@pytest.mark.parametrize("on_rims", [0, 4])
def test_a_fisheye_is_fitted_from_clicks_on_the_rims(on_rims):
    more = np.array([(0.5, 0.519), (-0.4, -0.519), (0.974, 0.1), (-0.974, 0.0)])[:on_rims]
    clicks = fisheye(np.vstack([LANDMARKS, more])).round()
    calibration, fault = fitted(clicks, places=places_of(clicks, TABLE))
    found = [
        calibration.to_table(pixel)[:2] for pixel in calibration.lens.undistort(fisheye(PROBES))
    ]
    assert (np.array(found), fault) == (pytest.approx(PROBES, abs=0.008), "")


@pytest.mark.parametrize("point", [0, 4])
@pytest.mark.parametrize("slip", [(0, -14), (14, 0), (-10, -10)])
def test_no_lens_is_bent_to_suit_a_misplaced_point(point, slip):
    pixels = pictures.project(LANDMARKS, np.zeros(5))
    pixels[point] += slip
    assert fitted(pixels)[0].lens is None


def test_another_cameras_camera_info_is_named_and_a_misplaced_point_is_not_blamed_on_it():
    stock = Lens.of(pictures.camera_info(d=[-0.362, 0.11]))
    assert (
        "likely another camera's" in fitted(pictures.project(LANDMARKS, np.zeros(5)), RAW, stock)[1]
    )
    fault = fitted(raw(LANDMARKS) + 25 * np.eye(6, 2, -4), RAW, LENS)[1]
    assert "mm off" in fault
    assert "CameraInfo" not in fault


@pytest.mark.parametrize("order", [[0, 1, 2, 3, 4, 5], [1, 0, 2, 3, 5, 4], [1, 0, 3, 2, 4, 5]])
@pytest.mark.parametrize("turn", [0, 90, 200])
def test_each_pair_of_clicks_may_come_either_way_round(order, turn):
    clicks = raw(LANDMARKS[order]) @ cv2.getRotationMatrix2D((0, 0), turn, 1)[:, :2]
    assert places_of(clicks, TABLE) == pytest.approx(LANDMARKS[order])
