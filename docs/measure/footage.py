"""The camera tracker on real footage, which is not shipped: docs/evidence/real-tables.md names it.

FOLDER holds rally.mp4, red_mallet.jpg and fisheye.jpg with their points, and the rally's setup and
labels. Each variant of the rally is calibrated and tracked by the command line, from files.
"""

import argparse
import contextlib
import io
import json
import tempfile
from pathlib import Path

import cv2
import numpy as np

from airhockey_policy.cli.main import main as airhockey

FADE = np.linspace(1, 0.4, 276)
VARIANTS = {
    "as it is": lambda image, _: image,
    "fading to 40%": lambda image, number: cv2.convertScaleAbs(image, alpha=FADE[number]),
    "red and blue swapped": lambda image, _: image[..., ::-1].copy(),
    "grey": lambda image, _: cv2.cvtColor(
        cv2.cvtColor(image, cv2.COLOR_BGR2GRAY), cv2.COLOR_GRAY2BGR
    ),
}
STILLS = {
    "red_mallet": ("{length: 1.2, width: 0.6, puck_radius: 0.03}", (977, 382)),
    "fisheye": ("{length: 2, width: 1, puck_radius: 0.04}", (173, 247)),
}
CODECS = {"lossless": ("FFV1", ".avi"), "MPEG-4": ("mp4v", ".mp4")}


def tracked(footage, points, setup, scratch):
    """Return the puck's pixel in each frame, and the calibration's residuals."""
    calibration, track = scratch / "camera.json", scratch / "track.csv"
    for words in (
        ("calibrate", "--footage", footage, "--points", points, "--output", calibration),
        ("track", footage, "--calibration", calibration, "--output", track),
    ):
        with contextlib.redirect_stdout(io.StringIO()):
            if airhockey([*map(str, words), "--setup", str(setup), "--force"]):
                raise SystemExit(1)
    rows = np.atleast_2d(np.genfromtxt(track, delimiter=",", skip_header=1))
    return rows[:, 3:], json.loads(calibration.read_text())["fit"]["residuals_mm"]


def rally(folder, scratch):
    labels = np.genfromtxt(folder / "rally_labels.csv", delimiter=",", skip_header=1)
    has_puck = np.isfinite(labels[:, 1])
    for name, change in VARIANTS.items():
        for codec, (fourcc, suffix) in CODECS.items():
            film, source = scratch / f"film{suffix}", cv2.VideoCapture(str(folder / "rally.mp4"))
            writer = cv2.VideoWriter(str(film), cv2.VideoWriter.fourcc(*fourcc), 30, (320, 240))
            for number in range(len(FADE)):
                writer.write(change(source.read()[1], number))
            writer.release()
            pixels, _ = tracked(film, folder / "rally_points.csv", folder / "rally.yaml", scratch)
            found = pixels[labels[:, 0].astype(int)]
            errors = np.linalg.norm(found - labels[:, 1:], axis=1)
            right = np.count_nonzero(errors <= 2)
            print(
                f"rally, {name}, {codec}: {right} of {has_puck.sum()} within 2 px, worst "
                f"{np.nanmax(errors):.1f}; {np.isfinite(found[:, 0]).sum() - right} other; "
                f"a puck in {np.isfinite(pixels[:, 0]).sum()} frames"
            )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    with tempfile.TemporaryDirectory() as name:
        rally(folder, scratch := Path(name))
        for still, (table, label) in STILLS.items():
            (setup := scratch / "lab.yaml").write_text(f"table: {table}\nrobot: {{kind: gantry}}")
            points = folder / f"{still}_points.csv"
            pixels, residuals = tracked(folder / f"{still}.jpg", points, setup, scratch)
            error = np.linalg.norm(pixels[0] - label)
            print(f"{still}: the puck to {error:.1f} px, the points to {max(residuals):.1f} mm")


if __name__ == "__main__":
    main()
