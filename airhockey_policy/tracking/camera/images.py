"""Pixels from a sensor_msgs/Image or a picture's file, without cv_bridge."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from airhockey_policy.common.errors import AirHockeyError, unknown
from airhockey_policy.common.files import MEGABYTE, read_bytes

MAX_PIXELS = 4096 * 4096
MAX_PICTURE_BYTES = 60 * MEGABYTE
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
# OpenCV's own types, which say nothing of the channels' order but are BGR by its custom.
ENCODINGS |= {
    f"{8 * size}UC{channels}": ENCODINGS[f"{name}{8 * size}"]
    for name, channels in (("mono", 1), ("bgr", 3), ("bgra", 4))
    for size in (1, 2)
}
# A plane of brightness, and under it one of half the height with the colours.
_PLANAR = {"nv21": cv2.COLOR_YUV2BGR_NV21, "nv12": cv2.COLOR_YUV2BGR_NV12}
ENCODINGS |= {name: (1, 1, conversion) for name, conversion in _PLANAR.items()}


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
    planar = image.encoding in _PLANAR
    odd = ((channels == 2 or planar) and width % 2) or (planar and height % 2)
    if min(height, width) < 8 or height * width > MAX_PIXELS or odd:
        raise AirHockeyError(
            f"the image is {width}x{height}, expected 8x8 to {MAX_PIXELS} pixels, and even sides "
            "for YUV"
        )
    rows, step = height, image.step
    if planar:  # Some drivers count the second plane in `step`, and some do not.
        rows = height * 3 // 2
        step = len(image.data) // rows
    if step < used or len(image.data) != step * rows:
        raise AirHockeyError(
            f"the image has {len(image.data)} bytes in rows of {image.step}, expected {rows} "
            f"rows of at least {used}"
        )
    pixels = np.frombuffer(image.data, np.uint8).reshape(rows, step)[:, :used]
    if size == 2:
        words = np.ascontiguousarray(pixels).view(">u2" if image.is_bigendian else "<u2")
        pixels = _eight_bits(words)
    shaped = pixels.reshape((rows, width, channels) if channels > 1 else (rows, width))
    return shaped if conversion is None else cv2.cvtColor(shaped, conversion)


def decode_file(content: bytes) -> Pixels:
    """As `decode`, for the content of a PNG or JPEG file."""
    try:
        flags = cv2.IMREAD_ANYCOLOR | cv2.IMREAD_ANYDEPTH
        pixels = cv2.imdecode(np.frombuffer(content, np.uint8), flags)
    except cv2.error:
        pixels = None
    if (
        pixels is None
        or pixels.dtype not in (np.uint8, np.uint16)
        or min(pixels.shape[:2]) < 8
        or len(pixels) * len(pixels[0]) > MAX_PIXELS
    ):
        raise AirHockeyError(f"the image is no PNG or JPEG of 8x8 to {MAX_PIXELS} pixels")
    return pixels if pixels.dtype == np.uint8 else _eight_bits(pixels)


def read_picture(path: Path) -> Pixels:
    content = read_bytes(path, MAX_PICTURE_BYTES)
    try:
        return decode_file(content)
    except AirHockeyError as error:
        raise AirHockeyError(f"{path}: {error}") from None


def size_of(image: Pixels) -> tuple[int, int]:
    """Its width and height."""
    return image.shape[1], image.shape[0]


def shrunk(image: Pixels, longest_side: int) -> Pixels:
    if (scale := longest_side / max(size_of(image))) >= 1:
        return image
    width, height = (max(round(scale * side), 1) for side in size_of(image))
    return cv2.resize(image, (width, height), interpolation=cv2.INTER_AREA)


def in_colour(image: Pixels) -> Pixels:
    """Return a BGR copy."""
    return cv2.cvtColor(image, cv2.COLOR_GRAY2BGR) if image.ndim == 2 else image.copy()


def _eight_bits(words: Pixels) -> Pixels:
    """A sensor's 10, 12 or 14 bits may be the low ones of the 16, and no header says so."""
    bits = int(words.max()).bit_length()
    narrowed: Pixels = (words >> max(bits + bits % 2 - 8, 2)).astype(np.uint8)
    return narrowed
