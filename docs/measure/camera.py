"""Accuracy and speed of the camera path, on 640x480 images that MuJoCo renders.

Needs OpenGL. Without a display, install OSMesa and set MUJOCO_GL=osmesa.
"""

import argparse
import itertools
import json
import time
from types import SimpleNamespace

import cv2
import mujoco
import numpy as np

from airhockey_policy.simulation.model import scene_xml
from airhockey_policy.tracking import calibration_fit
from airhockey_policy.tracking.camera.feed import CameraFeed
from airhockey_policy.tracking.camera.fitting import CameraPoints
from airhockey_policy.tracking.camera.images import decode
from airhockey_policy.tracking.camera.lens import Lens
from airhockey_policy.tracking.camera.placed import PlacedPuck
from airhockey_policy.tracking.camera.settings import RAW, CameraSettings
from airhockey_policy.tracking.camera.survey import CameraSurvey
from airhockey_policy.world import CHALLENGE

TABLE = CHALLENGE.table
WIDTH, HEIGHT = 640, 480
FIELD_OF_VIEW = 56  # degrees
FOCAL = HEIGHT / 2 / np.tan(np.radians(FIELD_OF_VIEW / 2))
MATRIX = np.array([[FOCAL, 0, (WIDTH - 1) / 2], [0, FOCAL, (HEIGHT - 1) / 2], [0, 0, 1]])
DISTORTION = np.array([-0.15, 0.03, 0.0005, -0.0005, 0.0])
INFO = SimpleNamespace(
    k=MATRIX.ravel(),
    d=DISTORTION,
    distortion_model="plumb_bob",
    binning_x=0,
    binning_y=0,
    roi=SimpleNamespace(x_offset=0, y_offset=0),
)
PROPS = f"""<worldbody>
<light pos="0.5 0.5 2.5" dir="-0.2 -0.2 -1" diffuse="0.4 0.4 0.4" castshadow="false"/>
<camera name="overhead" pos="0.05 -0.12 1.7" euler="0.06 0.03 0.02" fovy="{FIELD_OF_VIEW}"/>
<body mocap="true" pos="9 9 0"><geom type="box" size="0.12 0.12 0.005" rgba="0.2 0.3 0.6 1"/></body>
"""


class Camera:
    """A slightly tilted camera with barrel distortion and sensor noise."""

    def __init__(self):
        scene = scene_xml(CHALLENGE.physics, CHALLENGE)
        model = mujoco.MjModel.from_xml_string(scene.replace("<worldbody>", PROPS))
        self._model, self._data = model, mujoco.MjData(model)
        self._renderer = mujoco.Renderer(model, HEIGHT, WIDTH)
        self._data.qpos[:8] = *CHALLENGE.kinematics.home, np.radians(30)
        self._rng = np.random.default_rng(0)
        pixels = np.indices((WIDTH, HEIGHT), float).T.reshape(-1, 1, 2)
        ideal = cv2.undistortPoints(pixels, MATRIX, DISTORTION, P=MATRIX)
        self._warp = ideal.reshape(HEIGHT, WIDTH, 2).astype(np.float32)

    def shoot(self, puck, covered=False):
        self._data.qpos[9:11] = puck
        self._data.mocap_pos[0] = (*(0.9 * np.array(puck)), 0.15) if covered else (9, 9, 0)
        mujoco.mj_forward(self._model, self._data)
        self._renderer.update_scene(self._data, "overhead")
        picture = cv2.remap(self._renderer.render(), self._warp, None, cv2.INTER_LINEAR)
        picture = self._rng.normal(picture, 3).clip(0, 255).astype(np.uint8)
        layout = {"height": HEIGHT, "width": WIDTH, "step": 3 * WIDTH}
        return SimpleNamespace(encoding="rgb8", data=picture.tobytes(), picture=picture, **layout)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--frames", type=int, default=300)
    parser.add_argument("--picture", help="save one rendered frame here")
    options = parser.parse_args()
    camera, places = Camera(), np.array(list(calibration_fit.places(TABLE).values()))
    images, settings = [decode(camera.shoot(place)) for place in places], CameraSettings()
    pixels, lens = np.array(list(map(PlacedPuck(images, settings).locate, images))), Lens.of(INFO)
    fit = CameraPoints(pixels, places, TABLE, RAW, (WIDTH, HEIGHT), lens).fit(10)
    calibration = CameraSurvey(images, settings, lens).learn(fit).calibration
    feed, seconds = CameraFeed(settings, calibration, TABLE), itertools.count()

    def find(image):
        """The frames are a second apart, so that no path helps."""
        feed.lens = Lens.of(INFO)
        return feed.read(decode(image), next(seconds) * 10**9)

    pucks = np.random.default_rng(1).uniform(places.min(0), places.max(0), (options.frames, 2))
    pucks = pucks[np.linalg.norm(pucks - TABLE.home, axis=1) > TABLE.reach]
    errors, times = [], []
    for puck in pucks:
        image = camera.shoot(puck)
        started = time.perf_counter()
        pixel = find(image)
        found = pixel and calibration.to_table(pixel)[:2]
        times.append(1000 * (time.perf_counter() - started))
        if found:
            errors.append(1000 * np.linalg.norm(found - puck))
    covered = [find(camera.shoot(p, True)) for p in pucks[::10]]
    if options.picture:
        cv2.imwrite(options.picture, image.picture[..., ::-1])
    result = {
        "frames": len(pucks),
        "found": len(errors),
        "rms_mm": np.sqrt(np.mean(np.square(errors))).round(2),
        "worst_mm": max(errors).round(2),
        "median_ms": np.median(times).round(2),
        "p99_ms": np.percentile(times, 99).round(2),
        "covered_frames": len(covered),
        "covered_and_hidden": covered.count(None),
    }
    print(json.dumps(result))


if __name__ == "__main__":
    main()
