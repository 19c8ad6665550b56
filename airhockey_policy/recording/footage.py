"""A camera's frames, one at a time, from a video, a picture, a folder of pictures or a bag."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import cv2

from airhockey_policy.common.errors import AirHockeyError
from airhockey_policy.recording import messages
from airhockey_policy.recording.bag_files import names_bags
from airhockey_policy.recording.bag_options import FootageOptions
from airhockey_policy.recording.bag_reader import Bag
from airhockey_policy.topics import stamp_of
from airhockey_policy.tracking.camera.images import MAX_PIXELS, Pixels, decode, read_picture
from airhockey_policy.tracking.camera.lens import Lens
from airhockey_policy.tracking.camera.settings import CameraSettings
from airhockey_policy.tracking.camera.stamps import Stamps

USUAL_RATE = 30.0  # Hz
_PICTURES = (".png", ".jpg", ".jpeg", ".bmp", ".tif", ".tiff", ".webp", ".pgm", ".ppm")
# FFmpeg makes a film of any text file, by typing it out.
_TYPED_TEXT = b"ansi"
# A film's own count of its frames is an estimate.
_LEAST_READ = 0.9


class Frame(NamedTuple):
    """`time` is in nanoseconds from the first frame."""

    image: Pixels
    time: int


class Footage:
    """`count` is about how many frames it has, or 0 if it does not say, and `rate` their rate.

    A bag may have a `lens`, and its topic may change `settings`. `notes` grow while it is read.
    """

    def __init__(self, path: Path, options: FootageOptions, settings: CameraSettings) -> None:
        self.path, self.settings, self.notes = path, settings, list[str]()
        self.lens: Lens | None = None
        self.count, self.rate, self._options = 0, USUAL_RATE, options
        try:
            path.stat()
            pictures = _pictures_in(path)
        except OSError as error:
            raise AirHockeyError(f"{path}: cannot read it: {error.strerror}") from None
        if pictures:
            self._frames = self._of_pictures(pictures)
        elif names_bags(path):
            self._frames = self._of_a_bag()
        else:
            self._frames = self._of_a_video()
        self.rate = options.frame_rate or self.rate

    def __iter__(self) -> Iterator[Frame]:
        """It can be read once. Where its clock stands or goes back, the times go on at its rate."""
        time = last = None
        for image, stamp in self._frames:
            if time is None or last is None:
                time = 0
            elif self._options.frame_rate or stamp <= last:
                time += round(1e9 / self.rate)
            else:
                time += stamp - last
            last = stamp
            yield Frame(image, time)
        if time is None:
            raise self._no_footage()

    def _of_pictures(self, pictures: list[Path]) -> Iterator[Frame]:
        self.count = len(pictures)
        if self.count > 1 and not self._options.frame_rate:
            self.notes.append(f"Pictures have no times, so --frame-rate {self.rate:g} is assumed.")
        return (Frame(read_picture(picture), 0) for picture in pictures)

    def _of_a_video(self) -> Iterator[Frame]:
        if not self.path.is_file():
            raise self._no_footage()
        # FFmpeg would write its own complaints, and follow a playlist onto the network.
        os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", "-8")
        os.environ["OPENCV_FFMPEG_CAPTURE_OPTIONS"] = "protocol_whitelist;file"
        cv2.setLogLevel(0)
        video = cv2.VideoCapture(str(self.path.resolve()), cv2.CAP_FFMPEG)
        codec = int(video.get(cv2.CAP_PROP_FOURCC))
        if not video.isOpened() or codec == int.from_bytes(_TYPED_TEXT, "little"):
            raise self._no_footage()
        if video.get(cv2.CAP_PROP_FRAME_WIDTH) * video.get(cv2.CAP_PROP_FRAME_HEIGHT) > MAX_PIXELS:
            raise AirHockeyError(f"{self.path}: its frames are over {MAX_PIXELS} pixels")
        video.set(cv2.CAP_PROP_ORIENTATION_AUTO, 1)  # Not every OpenCV does so by itself.
        self.count = max(int(video.get(cv2.CAP_PROP_FRAME_COUNT)), 0)
        self.rate = rate if 1 <= (rate := video.get(cv2.CAP_PROP_FPS)) <= 2000 else USUAL_RATE

        def frames() -> Iterator[Frame]:
            seconds, rate = 0.0, video.get(cv2.CAP_PROP_FPS)
            while (read := video.read())[0]:
                stamp = video.get(cv2.CAP_PROP_POS_MSEC)
                seconds = max(seconds, stamp / 1000)
                yield Frame(read[1], round(1e6 * stamp))
            if seconds * rate + 1 < _LEAST_READ * self.count - 1:
                self.notes.append(f"{self.path} is cut short or damaged after {seconds:.1f} s.")

        return frames()

    def _of_a_bag(self) -> Iterator[Frame]:
        if self.path.is_dir() and not any(map(_is_of_a_bag, self.path.iterdir())):
            raise self._no_footage()
        bag = Bag(self.path)
        self.notes = bag.warnings
        cameras = sorted(topic for topic, kind in bag.topics.items() if kind in messages.IMAGES)
        wanted = self._options.sensor_topic
        chosen = [topic for topic in cameras if wanted in ("", topic, topic.lstrip("/"))]
        if len(chosen) != 1:
            remedy = f"choose with --sensor-topic from: {', '.join(cameras)}"
            found = f"has no images on {wanted}" if wanted else "has several topics of images"
            raise AirHockeyError(
                f"{self.path}: {f'{found}; {remedy}' if cameras else 'holds no images'}"
            )
        self.settings = self.settings.for_topic(chosen[0])
        info = "/" + self.settings.info_topic(chosen[0]).lstrip("/")
        if bag.topics.get(info) == messages.CAMERA_INFO:
            if first := next(bag.entries([info]), None):
                self.lens = Lens.of(bag.decode(first))
        elif self.settings.camera_info_topic:
            raise AirHockeyError(f"{self.path}: has no CameraInfo on {info}")

        def frames() -> Iterator[Frame]:
            stamps, stepped = Stamps(), False
            for entry in bag.entries(chosen):
                message = bag.decode(entry)
                with bag.blaming(entry.topic):
                    image = decode(message)
                yield Frame(image, stamps.mend(stamp_of(message), entry.arrived))
                stepped |= stamps.stepping
            if stepped:
                self.notes.append("The stamps step back, and were mended by the times of arrival.")

        return frames()

    def _no_footage(self) -> AirHockeyError:
        return AirHockeyError(
            f"{self.path}: has no frame that can be read; expected a video such as an MP4, a "
            "picture, a folder of pictures or a bag of images"
        )


def _is_of_a_bag(file: Path) -> bool:
    return file.is_file() and names_bags(file)


def _pictures_in(path: Path) -> list[Path]:
    """In the order of their names, with frame 9 before frame 10."""

    def order(file: Path) -> list[tuple[str, float]]:
        parts = re.findall(r"(\D*)(\d+(?:\.\d+)?|$)", file.stem.lower())
        return [(text, float(number or -1)) for text, number in parts]

    if not path.is_dir():
        return [path] * (path.suffix.lower() in _PICTURES)
    files = [file for file in path.iterdir() if not file.name.startswith(".")]
    if any(file.suffix.lower() not in _PICTURES and _is_of_a_bag(file) for file in files):
        return []
    return sorted((file for file in files if file.suffix.lower() in _PICTURES), key=order)
