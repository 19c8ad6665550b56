"""The patches of a mask, and their shapes."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import NamedTuple

import cv2
import numpy as np

from airhockey_policy.common.arrays import Floats
from airhockey_policy.tracking.camera.images import Pixels

Window = tuple[slice, slice]
_MAX_BLOBS = 30


class Blob(NamedTuple):
    """In pixels. `length` and `width` are those of an ellipse like it.

    `raggedness` is 0 for an ellipse, and grows with corners and dents. `mask` covers `window`.
    """

    centre: Floats
    area: float
    length: float
    width: float
    raggedness: float
    window: Window
    mask: Pixels


def blobs_in(mask: Pixels, least_area: float, margin: int = 0) -> Iterator[Blob]:
    """Yield the largest, with their holes filled. Their windows reach `margin` beyond them."""
    outlines = cv2.findContours(mask, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)[0]
    # An outer outline has a negative area. It runs through the outermost pixels, so it is small.
    areas = [-cv2.contourArea(outline, oriented=True) for outline in outlines]
    for number in sorted(range(len(areas)), key=areas.__getitem__, reverse=True)[:_MAX_BLOBS]:
        if areas[number] < least_area / 2:
            return
        x, y, width, height = cv2.boundingRect(outlines[number])
        left, top = max(x - margin, 0), max(y - margin, 0)
        window = np.s_[top : y + height + margin, left : x + width + margin]
        own = np.zeros_like(mask[window])
        cv2.drawContours(own, outlines, number, (255,), cv2.FILLED, offset=(-left, -top))
        moments = cv2.moments(own, binaryImage=True)
        if (area := moments["m00"]) < least_area:
            continue
        mean = (moments["nu20"] + moments["nu02"]) / 2
        difference = math.hypot((moments["nu20"] - moments["nu02"]) / 2, moments["nu11"])
        long, short = mean + difference, max(mean - difference, 1e-6)
        yield Blob(
            np.array([left + moments["m10"] / area, top + moments["m01"] / area]),
            area,
            4 * math.sqrt(area * long),
            4 * math.sqrt(area * short),
            max(4 * math.pi * math.sqrt(long * short) - 1, 0),
            window,
            own,
        )
