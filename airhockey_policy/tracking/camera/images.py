"""Pixels from a sensor_msgs/Image and the lens from a CameraInfo, without cv_bridge."""

from __future__ import annotations

from types import SimpleNamespace
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from airhockey_policy.common.arrays import Floats
from airhockey_policy.common.errors import AirHockeyError, unknown

MAX_PIXELS = 4096 * 4096
Pixels = NDArray[Any]

_COLOUR = {
    "mono": (1, None),
    "bgr": (3, None),
    "rgb": (3, cv2.COLOR_RGB2BGR),
    "bgra": (4, cv2.COLOR_BGRA2BGR),
    "rgba": (4, cv2.COLOR_RGBA2BGR),
    # OpenCV names a Bayer pattern by its second row, from the second column.
    "bayer_rggb": (1, cv2.COLOR_BayerBG2BGR),
    "bayer_bggr": (1, cv2.COLOR_BayerRG2BGR),
    "bayer_gbrg": (1, cv2.COLOR_BayerGR2BGR),
    "bayer_grbg": (1, cv2.COLOR_BayerGB2BGR),
}
# Channels, bytes per channel, and the conversion to BGR.
ENCODINGS = {
    f"{name}{8 * size}": (channels, size, conversion)
    for name, (channels, conversion) in _COLOUR.items()
    for size in (1, 2)
}
ENCODINGS |= dict.fromkeys(("yuv422", "uyvy"), (2, 1, cv2.COLOR_YUV2BGR_UYVY))
ENCODINGS |= dict.fromkeys(("yuv422_yuy2", "yuyv"), (2, 1, cv2.COLOR_YUV2BGR_YUY2))


def decode(image: Any) -> Pixels:
    """Return an Image or a CompressedImage as 8-bit BGR (h, w, 3) or grey (h, w)."""
    if hasattr(image, "format"):
        pixels, original = decode_file(bytes(image.data)), image.format.partition(";")[0].strip()
        pattern = ENCODINGS.get(original, (0, 0, None))[2] if original.startswith("bayer") else None
        return cv2.cvtColor(pixels, pattern) if pattern and pixels.ndim == 2 else pixels
    if image.encoding not in ENCODINGS:
        raise unknown("image encoding", image.encoding, ENCODINGS)
    channels, size, conversion = ENCODINGS[image.encoding]
    height, width, used = image.height, image.width, image.width * channels * size
    if min(height, width) < 8 or height * width > MAX_PIXELS or (channels == 2 and width % 2):
        raise AirHockeyError(
            f"the image is {width}x{height}, expected 8x8 to {MAX_PIXELS} pixels, and an even "
            "width for YUV"
        )
    if image.step < used or len(image.data) != image.step * height:
        raise AirHockeyError(
            f"the image has {len(image.data)} bytes in rows of {image.step}, expected {height} "
            f"rows of at least {used}"
        )
    pixels = np.frombuffer(image.data, np.uint8).reshape(height, image.step)[:, :used]
    if size == 2:
        pixels = pixels[:, 0 if image.is_bigendian else 1 :: 2]
    shaped = pixels.reshape((height, width, channels) if channels > 1 else (height, width))
    return shaped if conversion is None else cv2.cvtColor(shaped, conversion)


def decode_file(content: bytes) -> Pixels:
    """As `decode`, for the content of a PNG or JPEG file."""
    try:
        pixels = cv2.imdecode(np.frombuffer(content, np.uint8), cv2.IMREAD_ANYCOLOR)
    except cv2.error:
        pixels = None
    if pixels is None or min(pixels.shape[:2]) < 8 or len(pixels) * len(pixels[0]) > MAX_PIXELS:
        raise AirHockeyError(f"the image is no PNG or JPEG of 8x8 to {MAX_PIXELS} pixels")
    return pixels


class Lens:
    """Maps a raw image's pixels to those of an ideal full-size camera with the same matrix.

    `size` is the width and height that its images have, or zeros if it does not say.
    """

    def __init__(self, info: Any, rectified: bool = False) -> None:
        self._matrix = np.array(info.k, float).reshape(3, 3)
        self._coefficients = np.array(info.d, float)
        self._scale = np.maximum([info.binning_x, info.binning_y], 1)
        self._offset = np.array([info.roi.x_offset, info.roi.y_offset])
        sides = (
            getattr(info.roi, side, 0) or getattr(info, side, 0) for side in ("width", "height")
        )
        self.size = tuple(side // int(bins) for side, bins in zip(sides, self._scale, strict=True))
        # A zero focal length marks an uncalibrated camera.
        self._ideal = rectified or not self._matrix[0, 0] or not self._coefficients.any()
        self._fisheye = info.distortion_model == "equidistant"
        sizes = {"plumb_bob": (4, 5), "rational_polynomial": (8, 12, 14), "equidistant": (4,)}
        if self._ideal:
            self._ideal = not (self._fisheye and self._matrix[0, 0] and not rectified)
        elif info.distortion_model not in sizes:
            raise unknown("distortion model", info.distortion_model, sizes)
        if not self._ideal and len(self._coefficients) not in sizes[info.distortion_model]:
            raise AirHockeyError(
                f"{info.distortion_model} has {len(self._coefficients)} coefficients, expected "
                f"{' or '.join(map(str, sizes[info.distortion_model]))}"
            )

    @classmethod
    def ideal(cls) -> Lens:
        roi = SimpleNamespace(x_offset=0, y_offset=0)
        blank = {"k": [0] * 9, "d": [], "distortion_model": "", "binning_x": 0, "binning_y": 0}
        return cls(SimpleNamespace(**blank, roi=roi))

    def undistort(self, pixels: Floats) -> Floats:
        """Map (n, 2) pixels."""
        full: Floats = (pixels + 0.5) * self._scale - 0.5 + self._offset
        if self._ideal:
            return full
        undistort = cv2.fisheye.undistortPoints if self._fisheye else cv2.undistortPoints
        ideal = undistort(full[:, None], self._matrix, self._coefficients, P=self._matrix)
        return np.asarray(ideal, float)[:, 0]
