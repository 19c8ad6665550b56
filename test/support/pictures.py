"""Overhead pictures of the table, drawn through a distorting lens."""

import functools
from types import SimpleNamespace

import cv2
import numpy as np

from airhockey_policy.table.geometry import CHALLENGE_TABLE
from airhockey_policy.tracking import calibration_fit

MATRIX = np.array([[480.0, 0, 320], [0, 480, 240], [0, 0, 1]])
DISTORTION = np.array([-0.2, 0.05, 0.001, -0.001, 0.0])
_LOOKING_DOWN, _HEIGHT = np.array([np.pi, 0, 0]), np.array([0, 0, 1.6])


def project(points, distortion=DISTORTION):
    points = np.c_[points, np.zeros(len(points))]
    return cv2.projectPoints(points, _LOOKING_DOWN, _HEIGHT, MATRIX, distortion)[0][:, 0]


def lens_fields():
    return {"k": MATRIX.ravel().tolist(), "d": DISTORTION.tolist(), "distortion_model": "plumb_bob"}


def camera_info(**changes):
    roi = SimpleNamespace(x_offset=0, y_offset=0)
    return SimpleNamespace(**lens_fields() | {"binning_x": 0, "binning_y": 0, "roi": roi} | changes)


def calibration():
    table = np.array(list(calibration_fit.places(CHALLENGE_TABLE).values()))
    return calibration_fit.fit("camera", project(table, np.zeros(5)), table, CHALLENGE_TABLE)


RED, SKIN, WHITE = (30, 30, 200), (120, 140, 220), (235, 235, 235)
SPOTS = [(x, y) for x in (-0.55, 0.55) for y in (-0.27, 0.27)]
_CIRCLE = np.array([(np.cos(a), np.sin(a)) for a in np.linspace(0, 2 * np.pi, 40)])


@functools.cache
def _plain(colour):
    return np.full((1920, 2560, 3), colour, np.uint8)


def draw(puck, covered=False, painted=False, table=WHITE, discs=()):
    """A BGR picture with a red puck and, to mislead, a red mallet. `discs` go on top."""
    fine = _plain(table).copy()

    def outline(points):
        return [(4 * project(points) + 1.5).round().astype(np.int32)]

    drawn = [
        (spot, CHALLENGE_TABLE.puck_radius, RED)
        for spot in SPOTS * painted + [puck]
        if spot is not None
    ]
    drawn += [((-0.8, 0), CHALLENGE_TABLE.mallet_radius, RED), *discs]
    drawn += [(np.add(puck, (0.09, 0)), 0.1, (200, 200, 200))] if covered else []
    for line in [0.15 * _CIRCLE, np.linspace((0, -0.519), (0, 0.519))] * painted:
        cv2.polylines(fine, outline(line), False, RED, 12)
    for centre, radius, colour in drawn:
        cv2.fillPoly(fine, outline(centre + radius * _CIRCLE), colour)
    return cv2.resize(fine, (640, 480), interpolation=cv2.INTER_AREA)
