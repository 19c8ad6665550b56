"""Drawn films of play: a puck, and mallets of its colour under a hand and an arm."""

import functools
import struct

import cv2
import numpy as np

from airhockey_policy.table.geometry import CHALLENGE_TABLE as TABLE
from airhockey_policy.tracking import calibration_fit
from support import bags
from support.pictures import RED, SKIN, SPOTS, WHITE

SIZE = (400, 240)
SCALE = 180  # pixels in a metre
RATE = 30
LANDMARKS = np.array([(-1, 1), (-1, -1), (1, -1), (1, 1), (0, 1), (0, -1)]) * (
    TABLE.half_length,
    TABLE.half_width,
)
_FINE = 2


def pixels_of(points):
    return np.multiply(points, (SCALE, -SCALE)) + (np.array(SIZE) - 1) / 2


def bouncing(count, velocity=(1.7, 1.1), start=(0.3, 0.1)):
    """The puck in each frame."""
    reach = np.array([0.62, TABLE.rim_y])
    free = start + np.outer(np.arange(count) / RATE, velocity)
    return np.abs((free - reach) % (4 * reach) - 2 * reach) - reach


def frame(puck, seconds=0.0, colour=RED, table=WHITE, mallets=None):
    """The hand and the arm cover more or less of their mallets as time goes by."""
    fine = np.full((_FINE * SIZE[1], _FINE * SIZE[0], 3), 30, np.uint8)

    def at(point):
        return (16 * (_FINE * (pixels_of(point) + 0.5) - 0.5)).round().astype(int).tolist()

    def disc(point, radius, fill):
        cv2.circle(fine, at(point), round(16 * (_FINE * SCALE * radius - 0.5)), fill, -1, shift=4)

    cv2.rectangle(fine, at(LANDMARKS[0]), at(LANDMARKS[2]), table, -1, shift=4)
    cv2.line(fine, at(LANDMARKS[4]), at(LANDMARKS[5]), colour, 3, shift=4)
    for spot in [*SPOTS, *([] if puck is None else [puck])]:
        disc(spot, TABLE.puck_radius, colour)
    swing, grip = 0.3 * np.sin(4 * seconds), 0.065 + 0.04 * np.sin(7 * seconds)
    for (x, y), cover in zip(
        mallets or ((-0.78, swing), (0.78, -swing)), ((90, 90, 90), SKIN), strict=True
    ):
        disc((x, y), TABLE.mallet_radius, colour)
        holder = (x + np.sign(x) * grip, y), (1.3 * np.sign(x), y / 2)
        cv2.line(fine, *map(at, holder), cover, round(0.09 * _FINE * SCALE), shift=4)
    return cv2.resize(fine, SIZE, interpolation=cv2.INTER_AREA)


@functools.cache
def play(count=16, colour=RED, table=WHITE):
    """Return frames and the puck in each. The first two have none."""
    pucks = [None, None, *bouncing(count - 2, start=(-0.3, -0.1))]
    return [frame(puck, n / RATE, colour, table) for n, puck in enumerate(pucks)], pucks


def points_file(folder, pixels=None, places=LANDMARKS):
    pixels = pixels_of(places) if pixels is None else pixels
    (path := folder / "points.csv").write_bytes(
        calibration_fit.points_text("camera", pixels, places)
    )
    return path


def video(path, frames, codec="mp4v"):
    size = frames[0].shape[1::-1]
    writer = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*codec), RATE, size)
    for image in frames:
        writer.write(image)
    writer.release()
    return path


def phone_video(path, frames):
    """Stored on its side, with a first half at twice the rate and a second at two thirds."""
    turned = [cv2.rotate(image, cv2.ROTATE_90_COUNTERCLOCKWISE) for image in frames]
    content = bytearray(video(path, turned).read_bytes())
    # The index follows the frames, so it may grow. See ISO/IEC 14496-12 for its boxes.
    index = content.rindex(b"moov")
    struct.pack_into(">5i", content, content.index(b"tkhd", index) + 44, 0, 1 << 16, 0, -1 << 16, 0)
    times = content.index(b"stts", index)
    count, step = struct.unpack_from(">2I", content, times + 12)
    runs = struct.pack(">5I", 2, count // 2, step // 2, count - count // 2, 3 * step // 2)
    content[times + 8 : times + 20] = runs
    for box in (b"moov", b"trak", b"mdia", b"minf", b"stbl", b"stts"):
        start = content.index(box, index) - 4
        struct.pack_into(">I", content, start, struct.unpack_from(">I", content, start)[0] + 8)
    path.write_bytes(content)
    return path


def folder(path, frames):
    path.mkdir()
    for number, image in enumerate(frames):
        cv2.imwrite(str(path / f"Frame {number}.PNG"), image)
    return path


def bag(path, frames, topic="/cam/image_raw", info=None, stamp=lambda seconds: seconds):
    """`info` has the fields of a CameraInfo that are not zero."""
    kinds, (height, width), entries = bags.TYPES.types, frames[0].shape[:2], []
    for number, image in enumerate(frames):
        header = bags.header(stamp(seconds := 1000 + number / RATE), "camera")
        fields = header, height, width, "bgr8", 0, 3 * width, image.ravel()
        entries.append((seconds, topic, kinds["sensor_msgs/msg/Image"](*fields)))
    if info:
        zeros = {"d": [], "k": [0] * 9, "r": [0] * 9, "p": [0] * 12}
        arrays = {name: np.array(info.get(name, zeros[name]), float) for name in zeros}
        roi = kinds["sensor_msgs/msg/RegionOfInterest"](0, 0, 0, 0, False)
        message = kinds["sensor_msgs/msg/CameraInfo"](
            header,
            height,
            width,
            info["distortion_model"],
            **arrays,
            binning_x=0,
            binning_y=0,
            roi=roi,
        )
        entries.append((seconds, "/cam/camera_info", message))
    return bags.write(path, entries)
