"""A camera over a table as labs have it: painted, with blur, hands and other resolutions."""

import functools
import json

import cv2
import numpy as np
import pytest

from airhockey_policy.common.errors import AirHockeyError
from airhockey_policy.table.geometry import CHALLENGE_TABLE
from airhockey_policy.tracking import calibration_fit
from airhockey_policy.tracking.calibration import load_calibration, parse_calibration
from airhockey_policy.tracking.camera.feed import CameraFeed
from airhockey_policy.tracking.camera.fitting import CameraPoints
from airhockey_policy.tracking.camera.following import Miss
from airhockey_policy.tracking.camera.lens import Lens
from airhockey_policy.tracking.camera.placed import PlacedPuck
from airhockey_policy.tracking.camera.settings import RAW, CameraSettings
from airhockey_policy.tracking.camera.stamps import Stamps
from airhockey_policy.tracking.camera.survey import CameraSurvey
from airhockey_policy.tracking.screening import Screen, ScreenSettings
from support import films, pictures
from support.paths import ROOT, beside_the_checkout
from support.pictures import RED, SKIN, WHITE, draw

PLACES = np.array(list(calibration_fit.places(CHALLENGE_TABLE).values()))
FRAME = 33_333_333  # ns


@functools.cache
def learned(swapped=False):
    images = [draw(tuple(place), painted=True) for place in PLACES]
    images = [image[..., ::-1].copy() for image in images] if swapped else images
    placed, lens = PlacedPuck(images, CameraSettings()), Lens.of(pictures.camera_info())
    pixels = np.array([placed.locate(image) for image in images])
    fit = CameraPoints(pixels, PLACES, CHALLENGE_TABLE, RAW, (640, 480), lens).fit(10)
    findings = CameraSurvey(images, CameraSettings(), lens).learn(fit)
    return parse_calibration(findings.calibration.to_json(), "camera")


def feed_for(calibration, settings=None, **info):
    feed = CameraFeed(settings or CameraSettings(), calibration, CHALLENGE_TABLE)
    feed.lens = Lens.of(pictures.camera_info(**info))
    return feed


def locate(image, calibration=None, settings=None, **info):
    calibration = calibration or learned()
    pixel = feed_for(calibration, settings, **info).read(image, 0)
    return pixel and calibration.to_table(pixel)[:2]


def follow(feed, images):
    """Return for each image the puck or the reason why there is none."""
    return [(feed.read(image, n * FRAME), feed.found)[1] for n, image in enumerate(images)]


@pytest.mark.parametrize(("swapped", "hue"), [(False, 0), (True, 240)])
def test_a_live_calibration_learns_paint_and_colour_from_its_own_six_pictures(swapped, hue):
    assert max(learned(swapped).fit["residuals_mm"]) < 2
    assert abs((learned(swapped).look.puck_hue - hue + 180) % 360 - 180) < 3
    empty = draw(None, painted=True)
    assert locate(empty[..., ::-1].copy() if swapped else empty, learned(swapped)) is None


@pytest.mark.parametrize(
    "puck",
    [
        (0.01, 0.32),
        (-0.15, -0.02),
        (0, 0.15),
        (0.3, 0.1),
        (0.59, 0.29),
        (0.55, 0.235),
        (-0.71, 0.0),
    ],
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
    assert follow(feed, [draw((0.3, 0.1), painted=True)] * 2) == [Miss.SEVERAL] * 2
    assert "several blobs fit the puck" in feed.warning


def test_among_unknown_spots_the_one_that_moves_is_followed_and_no_other_once_it_is_gone():
    pucks = [(0.3 - 0.03 * n, 0.1) for n in range(4)]
    images = [draw(puck, painted=True) for puck in pucks]
    covers = [(spot, 0.05, WHITE) for spot in pictures.SPOTS[1:]]
    one_spot = draw(None, painted=True, discs=covers)
    found = follow(feed_for(pictures.calibration()), images + [one_spot] * 45)
    assert found[3] == pytest.approx(pucks[3], abs=0.005)
    assert set(found[4:]) == {Miss.MISSHAPEN}


def test_a_half_covered_puck_is_believed_only_on_its_path_and_for_a_moment():
    arm = [((0.4, 0.1), 0.1, (90, 90, 90))]
    pucks = [(x, 0.1) for x in (0.2, 0.23, 0.26, 0.293)]
    images = [draw(puck, painted=True, discs=arm) for puck in pucks]
    found = follow(feed_for(learned()), images + images[-1:] * 10)
    assert found[3] == pytest.approx(pucks[3], abs=0.006)
    assert found[-1] is Miss.MISSHAPEN
    assert locate(images[3]) is None


def test_a_puck_that_lies_against_a_mallet_of_its_colour_is_found():
    puck = (-0.8 + CHALLENGE_TABLE.reach - 0.002, 0.0)
    assert locate(draw(puck), pictures.calibration()) == pytest.approx(puck, abs=0.005)


@pytest.mark.parametrize(
    ("colour", "table"),
    [(RED, WHITE), ((25, 25, 25), WHITE), ((40, 220, 230), (150, 70, 20)), (WHITE, (40, 40, 40))],
    ids=["red", "black", "yellow on blue", "white on black"],
)
def test_any_puck_is_learned_and_told_from_half_covered_mallets_of_its_colour(colour, table):
    frames, pucks = films.play(16, colour, table)
    points = CameraPoints(
        films.pixels_of(films.LANDMARKS), films.LANDMARKS, CHALLENGE_TABLE, RAW, films.SIZE
    )
    calibration = CameraSurvey(frames[::2], CameraSettings()).learn(points.fit(10)).calibration
    feed = CameraFeed(CameraSettings(), calibration, CHALLENGE_TABLE)
    empty = [films.frame(None, n / 30, colour, table) for n in range(16, 44)]
    found = follow(feed, frames + empty)
    assert np.array(found[2:16]) == pytest.approx(np.array(pucks[2:]), abs=0.008)
    assert all(isinstance(miss, Miss) for miss in found[:2] + found[16:])


def test_the_puck_is_no_paint_though_it_lay_still_for_most_of_the_film():
    pucks = [(0.1, -0.3)] * 7 + [(0.3, y) for y in np.linspace(-0.4, 0.4, 5)]
    images = [draw(pucks[0])] * 7 + [draw(puck) for puck in pucks[7:]]
    calibration = CameraSurvey(images, CameraSettings()).learn(learned()).calibration
    assert locate(images[0], calibration) == pytest.approx(pucks[0], abs=0.005)


def test_a_far_puck_of_five_pixels_survives_the_erasing_of_lines():
    corners = np.float32([(0, 0), (400, 0), (400, 240), (0, 240)])
    slant = cv2.getPerspectiveTransform(
        corners, np.float32([(0, 0), (380, 70), (380, 170), (0, 240)])
    )
    pixels = cv2.perspectiveTransform(films.pixels_of(films.LANDMARKS)[None], slant)[0]
    image = cv2.warpPerspective(films.frame((0.8, 0.35)), slant, films.SIZE)
    fit = CameraPoints(pixels, films.LANDMARKS, CHALLENGE_TABLE, RAW, films.SIZE).fit(10)
    empty = cv2.warpPerspective(films.frame(None), slant, films.SIZE)
    calibration = CameraSurvey([empty], CameraSettings()).with_paint(fit, empty).calibration
    assert locate(image, calibration) == pytest.approx((0.8, 0.35), abs=0.01)


@pytest.mark.parametrize(
    "light",
    [0.17, (0.6, 0.85, 1.0), np.linspace(1, 0.4, 640)[:, None]],
    ids=["short exposure", "warm", "from one side"],
)
@pytest.mark.parametrize("knows_the_table", [True, False])
def test_the_light_may_change(light, knows_the_table):
    image = (draw((0.3, 0.1), painted=knows_the_table) * light).astype(np.uint8)
    calibration = learned() if knows_the_table else pictures.calibration()
    assert locate(image, calibration) == pytest.approx((0.3, 0.1), abs=0.005)


@pytest.mark.parametrize(
    ("image", "cause"),
    [
        (lambda: draw((0.3, 0.1)) // 40, Miss.TOO_DARK),
        (lambda: draw(None, discs=[((-0.8, 0), 0.06, WHITE)]), Miss.NOTHING),
        (lambda: draw(None), Miss.MISSHAPEN),
    ],
)
def test_a_hidden_puck_has_a_reason(image, cause):
    follow(feed := feed_for(pictures.calibration()), [image()] * 2)
    assert feed.hidden_because is cause
    assert ("too dark" in feed.warning) is (cause is Miss.TOO_DARK)


def test_a_given_setting_wins_over_what_was_learned():
    image = draw((0.3, 0.1), painted=True, discs=[((-0.3, 0.1), 0.03165, (30, 200, 30))])
    green = locate(image, settings=CameraSettings(puck_hue=120))
    assert green == pytest.approx((-0.3, 0.1), abs=0.005)
    assert locate(image, settings=CameraSettings(min_saturation=0.95)) is None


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


def test_another_resolution_is_refused_with_both_sizes():
    image = cv2.resize(draw((0, 0)), (560, 420))
    with pytest.raises(AirHockeyError, match="is 560x420, but the calibration is for 640x480"):
        locate(image, width=560, height=420)
    with pytest.raises(AirHockeyError, match="is 560x420, but its CameraInfo is for 640x480"):
        locate(image, pictures.calibration(), width=640, height=480)


@pytest.mark.parametrize("version", [1, 2, 3])
def test_a_stored_calibration_of_each_format_still_serves_and_is_whole(version):
    path, here = ROOT / f"test/data/calibration_format_{version}.json", (0.3, 0.1)
    stored = load_calibration(str(path), "camera")
    assert json.loads(stored.to_json()) == json.loads(path.read_text())
    assert locate(draw(here), stored) == pytest.approx(here, abs=0.005)
    among_spots = None if version == 1 else pytest.approx(here, abs=0.005)
    assert locate(draw(here, painted=True), stored) == among_spots


def test_lost_frames_are_reported():
    feed, image = feed_for(learned()), draw((0.3, 0.1))
    for number in range(36):
        if number % 3:
            feed.read(image, 25_000_000 * number)
    assert "32% of the frames are lost" in feed.warning


@pytest.mark.parametrize(
    "error",
    [lambda t: -1.0 * (t % 1 > 0.66), lambda t: 1.0 * (t % 1 > 0.66), lambda t: 0.3 * (t % 1)],
    ids=["a second behind", "a second ahead", "sawtooth"],
)
def test_stamps_that_step_back_each_second_hide_the_puck_no_more(error):
    feed, screen = feed_for(learned()), Screen(ScreenSettings(), None, CHALLENGE_TABLE)
    timely = []
    for taken in 1000 + np.arange(180) / 30:
        arrival = taken + 0.02
        stamp = feed.stamps.mend(round(1e9 * (taken + error(taken))), round(1e9 * arrival))
        timely.append(screen.is_timely(stamp / 1e9, arrival))
    assert all(timely[60:])
    assert "stamps step back" in feed.warning


def test_stamps_are_trusted_again_after_a_clock_was_set_back_once():
    stamps, arrivals = Stamps(), [10**12 + n * FRAME for n in range(400)]
    given = [arrival - 3_500_000_000 * (n > 10) for n, arrival in enumerate(arrivals)]
    mended = [stamps.mend(*pair) for pair in zip(given, arrivals, strict=True)]
    assert (mended[:300], mended[-1], stamps.stepping) == (arrivals[:300], given[-1], False)


def test_a_file_that_is_no_image_is_refused(refused, tmp_path):
    (path := tmp_path / "empty.png").write_text("x,y")
    words = "--tracker", "camera", "--empty-table", path, "--output", tmp_path / "camera.json"
    assert "empty.png: the image is no PNG or JPEG" in refused("calibrate", *words)


@pytest.mark.parametrize(
    ("name", "model", "d", "puck"),
    [
        ("plain", "plumb_bob", [0] * 5, (-0.801, 0.301)),
        ("plain", "plumb_bob", [-0.02, 0.01] + [0] * 6, (-0.804, 0.302)),
        ("plain", "rational_polynomial", [-0.02, 0.01, 0, 0, 0], (-0.804, 0.302)),
        ("plain", "equidistant", [0.3, 0.1, 0, 0, 0], (-0.807, 0.303)),
        ("short_exposure", "plumb_bob", [0] * 5, (-0.801, 0.301)),
    ],
)
def test_a_picture_that_was_drawn_elsewhere(cli, tmp_path, name, model, d, puck):
    folder, output = beside_the_checkout("cases/camera"), tmp_path / "camera.json"
    words = "--tracker", "camera", "--points", folder / "points.csv", "--output", output
    assert cli("calibrate", *words)[0] == 0
    image, k = (
        cv2.imread(str(folder / f"{name}.png")),
        [411.43, 0, 239.5, 0, 411.43, 134.5, 0, 0, 1],
    )
    found = locate(image, load_calibration(str(output), "camera"), k=k, d=d, distortion_model=model)
    assert found == pytest.approx(puck, abs=0.002)
