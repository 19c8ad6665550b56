import json
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from airhockey_policy.common.errors import AirHockeyError
from airhockey_policy.table.geometry import CHALLENGE_TABLE
from airhockey_policy.tracking import calibration_fit
from airhockey_policy.tracking.calibration import load_calibration
from airhockey_policy.tracking.camera.feed import CameraFeed
from airhockey_policy.tracking.camera.images import ENCODINGS, decode
from airhockey_policy.tracking.camera.lens import Lens
from airhockey_policy.tracking.camera.settings import CameraSettings
from support import pictures

TABLE = np.array(list(calibration_fit.places(CHALLENGE_TABLE).values()))


def sensed(points, scale=1.0, y_up=False):
    rotation = Rotation.from_euler("zx", (40, -90 * y_up + 2), degrees=True)
    return scale * (rotation.apply(np.c_[points, np.zeros(len(points))]) + np.array([1, 2, 0.8]))


def points_file(folder, sensor, table):
    path = folder / "points.csv"
    header = "Sensor X (mm);Sensor Y (mm);Sensor Z (mm);table_x;table_y"
    np.savetxt(path, np.c_[sensor, table], delimiter=";", header=header, comments="")
    return path


@pytest.mark.parametrize(("scale", "y_up"), [(1, False), (1000, True)])
def test_calibrate_finds_units_axes_and_pose(cli, refused, tmp_path, scale, y_up):
    output = tmp_path / "table.json"
    words = ("calibrate", "--points", points_file(tmp_path, sensed(TABLE, scale, y_up), TABLE))
    code, text, _ = cli(*words, "--output", output)
    assert (code, "0.0 mm rms" in text) == (0, True)
    (probe,) = sensed([(0.3, -0.2)], scale, y_up)
    assert load_calibration(str(output), "mocap").to_table(probe) == pytest.approx(
        (0.3, -0.2, 0), abs=1e-6
    )
    assert "exists" in refused(*words, "--output", output)


LINE = np.c_[np.linspace(-0.9, 0.9, 6), np.zeros(6)]


@pytest.mark.parametrize(
    ("sensor", "table", "cause"),
    [
        (sensed(TABLE[:3]), TABLE[:3], "at least 4"),
        (sensed(LINE), LINE, "one line"),
        (np.ones((6, 3)), TABLE, "one line or point"),
        (sensed(TABLE * (1, -1)), TABLE, "left and right swapped"),
        (sensed(TABLE, 100), TABLE, "metres or millimetres"),
        (sensed(TABLE), 1000 * TABLE, "off the table"),
        (sensed(TABLE + 0.04 * np.eye(6, 2, -2)), TABLE, "mm off"),
    ],
)
def test_a_degenerate_fit_is_refused(refused, tmp_path, sensor, table, cause):
    output = tmp_path / "table.json"
    assert cause in refused(
        "calibrate", "--points", points_file(tmp_path, sensor, table), "--output", output
    )
    assert not output.exists()


def test_a_mirrored_camera_fit_is_refused():
    with pytest.raises(AirHockeyError, match="mirrored"):
        calibration_fit.fit("camera", pictures.project(TABLE * (1, -1)), TABLE, CHALLENGE_TABLE)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"format_version": 4}, "format_version is 4"),
        ({"tracker": "camera"}, "made for the tracker 'camera'"),
        ({"matrix": [[1, 0], [0, 1]]}, "finite numbers"),
        ({"matrix": (2 * np.eye(3, 4)).tolist()}, "not a rotation"),
        ({"kind": "recipe"}, "not a calibration"),
        ({"pixels": "mine"}, "its pixels are 'mine'"),
        ({"lens": {"matrix": [1, 2]}}, "numbers that are missing"),
        ({"look": {"puck_hue": "red"}}, "puck_hue is 'red'"),
    ],
)
def test_a_bad_calibration_file_is_refused(tmp_path, changes, cause):
    content = json.loads(load_calibration("identity", "mocap").to_json()) | changes
    (path := tmp_path / "table.json").write_text(json.dumps(content))
    with pytest.raises(AirHockeyError, match=cause):
        load_calibration(str(path), "mocap")


def message(picture, encoding, big_endian=False, bits=16):
    """Encode a BGR picture as a camera would, with padded rows."""
    name = encoding.removesuffix("8").removesuffix("16")
    name = {"UC1": "mono", "UC3": "bgr", "UC4": "bgra"}.get(name[-3:], name)
    channels = dict(zip("bgra", (*cv2.split(picture), picture[..., 0]), strict=True))
    if name == "mono":
        pixels = cv2.cvtColor(picture, cv2.COLOR_BGR2GRAY)
    elif name.startswith("bayer"):
        pixels = np.empty(picture.shape[:2], np.uint8)
        for index, colour in enumerate(name[-4:]):
            pixels[index // 2 :: 2, index % 2 :: 2] = channels[colour][
                index // 2 :: 2, index % 2 :: 2
            ]
    elif name.startswith("nv"):
        luma, u, v = np.split(cv2.cvtColor(picture, cv2.COLOR_BGR2YUV_I420), [480, 600])
        pairs = np.stack((u, v) if name == "nv12" else (v, u), -1)
        pixels = np.vstack([luma, pairs.reshape(240, 640)])
    elif "yu" in name or name == "uyvy":
        first = name in ("yuv422", "uyvy")
        pixels = cv2.cvtColor(picture, cv2.COLOR_BGR2YUV_UYVY if first else cv2.COLOR_BGR2YUV_YUY2)
    else:
        pixels = np.stack([channels[colour] for colour in name], -1)
    if "16" in encoding:
        pixels = (pixels.astype(np.uint16) << bits - 8).astype(">u2" if big_endian else "<u2")
    rows = np.pad(pixels.reshape(len(pixels), -1).view(np.uint8), ((0, 0), (0, 6)))
    layout = {"height": 480, "width": 640, "step": rows.shape[1], "is_bigendian": big_endian}
    return SimpleNamespace(encoding=encoding, data=rows.tobytes(), **layout)


def locate(image):
    feed = CameraFeed(CameraSettings(), pictures.calibration(), CHALLENGE_TABLE)
    feed.lens = Lens.of(pictures.camera_info())
    return feed.read(decode(image), 0) and feed.found


@pytest.mark.parametrize("encoding", ENCODINGS)
def test_the_puck_is_found_in_every_encoding_through_a_distorting_lens(encoding):
    image = message(pictures.draw((0.85, -0.4)), encoding, big_endian=encoding.startswith("b"))
    assert locate(image) == pytest.approx((0.85, -0.4), abs=0.003)


@pytest.mark.parametrize("encoding", ["mono16", "bayer_rggb16", "bgr16"])
@pytest.mark.parametrize("bits", [10, 12])
def test_the_low_bits_of_sixteen_give_the_same_picture(encoding, bits):
    picture = pictures.draw((0.85, -0.4))
    expected = decode(message(picture, encoding.replace("16", "8")))
    assert np.array_equal(decode(message(picture, encoding, bits=bits)), expected)


def test_a_partly_covered_puck_is_hidden_and_the_mallet_is_not_taken_for_it():
    assert locate(message(pictures.draw((0.2, 0.1), covered=True), "rgb8")) is None


@pytest.mark.parametrize(
    ("changes", "cause"),
    [({"encoding": "32FC1"}, "unknown image encoding"), ({"step": 640}, "rows")],
)
def test_a_bad_image_is_refused(changes, cause):
    image = message(pictures.draw((0, 0)), "bgr8")
    vars(image).update(changes)
    with pytest.raises(AirHockeyError, match=cause):
        decode(image)


def test_a_fisheye_lens_is_undone():
    coefficients, ideal = np.array([0.05, -0.01, 0, 0]), np.array([[0.5, -0.3]])
    pixel = cv2.fisheye.distortPoints(ideal[None], pictures.MATRIX, coefficients)[0]
    lens = Lens.of(pictures.camera_info(distortion_model="equidistant", d=coefficients))
    assert lens.undistort(pixel)[0] == pytest.approx(480 * ideal[0] + (320, 240), abs=0.01)
