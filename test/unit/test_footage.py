"""From a film to a calibration and a track, on the command line."""

import json
import os
import subprocess
import sys
import tracemalloc

import cv2
import numpy as np
import pytest

from airhockey_policy.cli.main import main
from airhockey_policy.recording.track_files import read_track
from support import films, pictures
from support.paths import beside_the_checkout
from support.system import HANG_SECONDS


@pytest.fixture(scope="module")
def calibration(tmp_path_factory):
    folder = tmp_path_factory.mktemp("calibration")
    film, output = films.video(folder / "play.mp4", films.play()[0]), folder / "camera.json"
    words = "--footage", film, "--points", films.points_file(folder), "--output", output
    assert main(["calibrate", *map(str, words)]) == 0
    return output


@pytest.fixture
def track(cli, tmp_path):
    """Returns the rows, and all that was printed."""

    def run(footage, calibration, *words):
        output = tmp_path / "track.csv"
        words = "--calibration", calibration, "--output", output, "--force", *words
        code, *printed = cli("track", footage, *words)
        assert code == 0, printed
        assert output.read_text().startswith("t_s,puck_x_m,puck_y_m,u_px,v_px\n")
        return np.atleast_2d(np.genfromtxt(output, delimiter=",", skip_header=1)), "".join(printed)

    return run


def stepping_back(seconds):
    return seconds - (seconds > 1000.2)


EVEN = np.arange(16) / 30
FOOTAGE = {
    "play.avi": (films.video, EVEN),
    "phone.mp4": (films.phone_video, np.r_[np.arange(8) / 60, 8 / 60 + np.arange(8) / 20]),
    "pictures": (films.folder, EVEN),
    "bag": (lambda path, frames: films.bag(path, frames, stamp=stepping_back), EVEN),
}


@pytest.mark.parametrize("name", FOOTAGE)
def test_any_footage_gives_a_track_with_a_row_for_each_frame(track, calibration, tmp_path, name):
    (write, times), (frames, pucks) = FOOTAGE[name], films.play()
    rows, printed = track(write(tmp_path / name, frames), calibration)
    assert rows[:, 0] == pytest.approx(times, abs=0.001)
    assert np.isnan(rows[:2, 1:]).all()
    assert rows[2:, 1:3] == pytest.approx(np.array(pucks[2:]), abs=0.008)
    assert rows[2:, 3:] == pytest.approx(films.pixels_of(pucks[2:]), abs=1.5)
    assert np.array_equal(read_track(tmp_path / "track.csv")[:, :3], rows[:, :3], equal_nan=True)
    assert "in 14 of 16 frames" in printed
    assert "2  no blob of its look has its size and shape" in printed
    assert ("stamps step back" in printed) is (name == "bag")


def test_the_preview_rings_the_puck_and_a_given_rate_wins(track, calibration, tmp_path):
    (frames, pucks), preview = films.play(), tmp_path / "seen.mp4"
    film = calibration.with_name("play.mp4")
    rows, _ = track(film, calibration, "--preview", preview, "--frame-rate", 120)
    assert rows[:, 0] == pytest.approx(EVEN / 4, abs=1e-5)
    video = cv2.VideoCapture(str(preview))
    *_, last = (video.read()[1].astype(int) for _ in frames)
    green = np.argwhere(last[:240, :, 1] > last[:240, :, ::2].max(2) + 80)
    assert green.mean(0)[::-1] == pytest.approx(films.pixels_of(pucks[-1]), abs=2)


def test_a_long_film_needs_no_more_memory_than_a_short_one(track, calibration, tmp_path):
    peaks = []
    for repeats in (1, 5):
        film = films.video(tmp_path / f"{repeats}.avi", films.play()[0] * repeats)
        tracemalloc.start()
        track(film, calibration)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < peaks[0] + films.play()[0][0].nbytes


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("notes.mp4", b"t_s,puck_x_m\n0,1\n", "expected a video"),
        ("notes.txt", b"Only words here.\n" * 400, "expected a video"),
        ("empty.mov", b"", "expected a video"),
        ("photo.jpg", b"no picture", "no PNG or JPEG"),
        ("folder", None, "expected a video"),
    ],
)
def test_what_is_no_footage_gets_one_error_and_leaves_the_old_track(
    refused, calibration, tmp_path, name, content, cause
):
    path, output = tmp_path / name, tmp_path / "track.csv"
    path.mkdir() if content is None else path.write_bytes(content)
    output.write_text("mine")
    words = path, "--calibration", calibration, "--output", output, "--force"
    error = refused("track", *words)
    assert name in error
    assert cause in error
    assert (output.read_text(), len(list(tmp_path.iterdir()))) == ("mine", 2)


def test_ffmpeg_adds_no_complaints_of_its_own(calibration, tmp_path):
    """It reads its settings once, and this process has used it before."""
    (path := tmp_path / "notes.mp4").write_text("No film.")
    words = "track", path, "--calibration", calibration, "--output", tmp_path / "track.csv"
    command = [sys.executable, "-m", "airhockey_policy", *words]
    quiet = {k: v for k, v in os.environ.items() if not k.startswith("OPENCV")}
    run = subprocess.run(command, capture_output=True, text=True, timeout=HANG_SECONDS, env=quiet)
    assert (run.returncode, len(run.stderr.splitlines())) == (2, 1)


def test_a_film_that_is_cut_short_is_read_up_to_there(track, calibration, tmp_path):
    film = films.video(tmp_path / "play.avi", films.play()[0])
    film.write_bytes(film.read_bytes()[: film.stat().st_size * 2 // 3])
    rows, printed = track(film, calibration)
    assert 2 < len(rows) < 14
    assert "cut short" in printed


def test_a_film_without_a_puck_is_refused_and_its_picture_is_kept(refused, tmp_path):
    film = films.folder(tmp_path / "film", films.play()[0][:2])
    words = "--points", films.points_file(tmp_path), "--picture", tmp_path / "seen.png"
    words += "--frame-rate", 30, "--output", tmp_path / "camera.json"
    assert "no puck of 63 mm shows" in refused("calibrate", "--footage", film, *words)
    assert {path.name for path in tmp_path.iterdir()} == {"film", "points.csv", "seen.png"}


def test_a_bags_camera_info_is_used_unless_it_is_another_cameras(cli, refused, track, tmp_path):
    frames, output = [pictures.draw((0.7, 0.3))], tmp_path / "camera.json"
    points = films.points_file(tmp_path, pictures.project(films.LANDMARKS))
    words = "calibrate", "--points", points, "--output", output, "--force", "--footage"
    right = films.bag(tmp_path / "right", frames, info=pictures.lens_fields())
    assert cli(*words, right)[0] == 0
    assert json.loads(output.read_text())["lens"]["model"] == "plumb_bob"
    wrong = films.bag(tmp_path / "wrong", frames, info=pictures.lens_fields() | {"d": [0.3]})
    assert "likely another camera's" in refused(*words, wrong)
    assert cli(*words, wrong, "--fit-lens")[0] == 0
    assert track(wrong, output)[0][0, 1:3] == pytest.approx((0.7, 0.3), abs=0.003)


def test_a_calibration_from_image_rect_asks_what_a_film_is(cli, refused, track, tmp_path):
    raw, output = pictures.draw((0.7, 0.3)), tmp_path / "camera.json"
    frames = [cv2.undistort(raw, pictures.MATRIX, pictures.DISTORTION)]
    bag = films.bag(tmp_path / "bag", frames, "/cam/image_rect", pictures.lens_fields())
    points = films.points_file(tmp_path, pictures.project(films.LANDMARKS, np.zeros(5)))
    assert cli("calibrate", "--footage", bag, "--points", points, "--output", output)[0] == 0
    film = films.folder(tmp_path / "film", [raw])
    words = "--calibration", output, "--output", tmp_path / "track.csv"
    assert "--rectified true or false" in refused("track", film, *words)
    rows, _ = track(film, output, "--rectified", "false")
    assert rows[0, 1:3] == pytest.approx((0.7, 0.3), abs=0.003)


def test_points_on_the_rims_have_one_coordinate(cli, refused, tmp_path):
    places = np.vstack([films.LANDMARKS, (0.4, 0.519)])
    path = films.points_file(tmp_path, pictures.project(places), places)
    text, words = path.read_text(), ("calibrate", "--tracker", "camera", "--points", path)
    path.write_text(text.replace("0.4,0.519", ","))
    assert "line 8 has neither" in refused(*words, "--output", tmp_path / "camera.json")
    path.write_text(text.replace("0.4,0.519", ",0.519"))
    code, printed, _ = cli(*words, "--output", tmp_path / "camera.json")
    assert (code, "any    0.519" in printed, "lens bends" in printed) == (0, True, True)


def test_a_real_rally_fading_with_red_and_blue_swapped(cli, track, tmp_path):
    folder, output = beside_the_checkout("footage"), tmp_path / "camera.json"
    video = cv2.VideoCapture(str(folder / "rally.mp4"))
    frames = [
        cv2.convertScaleAbs(video.read()[1][..., ::-1], alpha=gain)
        for gain in np.linspace(1, 0.4, 276)
    ]
    words = "--points", folder / "rally_points.csv", "--setup", folder / "rally.yaml"
    sample = films.video(tmp_path / "sample.mp4", frames[::12])
    assert cli("calibrate", "--footage", sample, *words, "--output", output)[0] == 0
    labels = np.genfromtxt(folder / "rally_labels.csv", delimiter=",", skip_header=1)
    found = track(films.video(tmp_path / "rally.avi", frames, "HFYU"), output)[0][
        labels[:, 0].astype(int)
    ]
    assert np.array_equal(np.isnan(found[:, 3:]), np.isnan(labels[:, 1:]))
    assert np.nanmax(np.linalg.norm(found[:, 3:] - labels[:, 1:], axis=1)) < 2


@pytest.mark.parametrize(
    ("name", "table", "puck"),
    [
        ("red_mallet", "{length: 1.2, width: 0.6, puck_radius: 0.03}", (977, 382)),
        ("fisheye", "{length: 2, width: 1, puck_radius: 0.04}", (173, 247)),
    ],
)
def test_a_real_still(cli, track, tmp_path, name, table, puck):
    folder, output = beside_the_checkout("footage"), tmp_path / "camera.json"
    (setup := tmp_path / "lab.yaml").write_text(f"table: {table}\nrobot: {{kind: gantry}}")
    words = "--points", folder / f"{name}_points.csv", "--setup", setup, "--output", output
    assert cli("calibrate", "--footage", folder / f"{name}.jpg", *words)[0] == 0
    assert max(json.loads(output.read_text())["fit"]["residuals_mm"]) < 15
    assert track(folder / f"{name}.jpg", output)[0][0, 3:] == pytest.approx(puck, abs=2)
