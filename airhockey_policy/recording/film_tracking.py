"""A track from footage, by the live tracker's own code."""

from __future__ import annotations

import itertools
import math
from collections import Counter
from collections.abc import Iterator
from contextlib import closing, nullcontext
from pathlib import Path

import cv2
import numpy as np

from airhockey_policy.common.errors import AirHockeyError
from airhockey_policy.common.files import replacing
from airhockey_policy.recording.footage import Footage
from airhockey_policy.recording.track_files import TRACK
from airhockey_policy.table.geometry import Point, Table
from airhockey_policy.tracking.calibration import Calibration
from airhockey_policy.tracking.camera import drawing
from airhockey_policy.tracking.camera.feed import CameraFeed
from airhockey_policy.tracking.camera.following import Miss
from airhockey_policy.tracking.camera.images import Pixels, shrunk, size_of
from airhockey_policy.tracking.screening import Screen, ScreenSettings

CODECS = {".mp4": "mp4v", ".avi": "MJPG"}
_COLUMNS = (*TRACK.required, "u_px", "v_px")
_LONGEST_SIDE = 1280  # pixels


class FilmTracker:
    """`found` counts the frames with the puck, and `misses` the others by their reason."""

    def __init__(self, footage: Footage, calibration: Calibration, table: Table) -> None:
        self.found, self.misses, self._footage = 0, Counter[str](), footage
        self._feed = CameraFeed(footage.settings, calibration, table)
        self._feed.lens = footage.lens
        # A camera gives the same centre for the same pixels.
        self._screen = Screen(ScreenSettings(repeat_is_lost=False), calibration, table)

    def write(self, track: Path, preview: Path | None) -> Iterator[int]:
        """Yield the count of frames as it grows. The files appear once it has ended."""
        with (
            replacing(track) as partial,
            partial.open("w", encoding="utf-8") as rows,
            replacing(preview) if preview else nullcontext() as film,
            closing(_Preview(film, self._footage.rate)) as writer,
        ):
            rows.write(",".join(_COLUMNS) + "\n")
            for count, (image, time) in zip(itertools.count(1), self._footage):
                puck, cells = self._locate(image, time), ",,,"
                if not isinstance(puck, str):
                    u, v = self._feed.view.pixels(np.array([puck]))[0]
                    cells = f"{puck[0]:.5f},{puck[1]:.5f},{u:.2f},{v:.2f}"
                rows.write(f"{time / 1e9:.6f},{cells}\n")
                if film:
                    writer.add(self._drawn(image, puck, time / 1e9))
                yield count

    def _locate(self, image: Pixels, time: int) -> Point | str:
        """Return the puck in the table frame, or why there is none."""
        try:
            reading = self._feed.read(image, time)
        except AirHockeyError as error:
            raise AirHockeyError(f"{self._footage.path}: {error}") from None
        if puck := self._screen.locate(reading, time / 1e9):
            self.found += 1
            return puck
        found = self._feed.found
        reason = found.value if isinstance(found, Miss) else "it jumps further than a puck can"
        self.misses[reason] += 1
        return reason

    def _drawn(self, image: Pixels, puck: Point | str, seconds: float) -> Pixels:
        sketch = drawing.Sketch(shrunk(image, _LONGEST_SIDE), self._feed.view)
        if isinstance(puck, str):
            words = {f"{seconds:.2f} s: {puck}": drawing.ORANGE}
        else:
            sketch.mark(puck)
            words = {f"{seconds:.2f} s: x {puck[0]:.3f}, y {puck[1]:.3f} m": drawing.GREEN}
        return drawing.with_legend(sketch.pixels, words)


class _Preview:
    """A video with a frame for each of the footage's, at the size of the first."""

    def __init__(self, path: Path | None, rate: float) -> None:
        self._path, self._rate = path, rate
        self._video: cv2.VideoWriter | None = None

    def add(self, picture: Pixels) -> None:
        assert self._path is not None
        if self._video is None:
            # Codecs take even sides only.
            self._size = tuple(2 * math.ceil(side / 2) for side in size_of(picture))
            codec = cv2.VideoWriter.fourcc(*CODECS[self._path.suffix.lower()])
            self._video = cv2.VideoWriter(str(self._path), codec, round(self._rate, 2), self._size)
            if not self._video.isOpened():
                raise AirHockeyError(f"this OpenCV cannot write {self._path.suffix} for --preview")
        self._video.write(cv2.resize(picture, self._size))

    def close(self) -> None:
        if self._video:
            self._video.release()
