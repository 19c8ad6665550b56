"""A camera's stream of images: the puck in each, what is wrong with them, and a picture of it."""

from __future__ import annotations

from collections import Counter, deque

import cv2
import numpy as np

from airhockey_policy.table.geometry import Point, Table
from airhockey_policy.tracking.arrivals import FrameLoss
from airhockey_policy.tracking.calibration import Calibration
from airhockey_policy.tracking.camera import drawing
from airhockey_policy.tracking.camera.backdrop import decode_picture
from airhockey_policy.tracking.camera.detector import CONVINCING, PuckFinder, Sighting
from airhockey_policy.tracking.camera.following import Follower, Miss
from airhockey_policy.tracking.camera.images import Pixels, in_colour, size_of
from airhockey_policy.tracking.camera.lens import Lens
from airhockey_policy.tracking.camera.plan import Plan
from airhockey_policy.tracking.camera.settings import CameraSettings
from airhockey_policy.tracking.camera.stamps import Stamps
from airhockey_policy.tracking.camera.view import CameraView, needs_camera_info

_MOST_LOST = 0.05
# Grey levels of the table. Under the first all is noise, and under the second much is.
_BLACK = 8
_DARK = 25
_RECENT_FRAMES = 30
_LEGEND = {
    "puck": drawing.GREEN,
    "in doubt": drawing.ORANGE,
    "its look": drawing.YELLOW,
    "known paint": drawing.BLUE,
    "table": drawing.MAGENTA,
}


class CameraFeed:
    """The live tracker and `airhockey track` both find the puck with this.

    Set `lens` to that of the latest CameraInfo. After `read`, `image` is the latest that could be
    used, and `found` the puck in it, in the table frame, or why there is none.
    """

    def __init__(
        self, settings: CameraSettings, calibration: Calibration | None, table: Table
    ) -> None:
        self.lens: Lens | None = None
        self.image: Pixels | None = None
        self.found: Point | Miss = Miss.NOTHING
        self.loss, self.stamps = FrameLoss(), Stamps()
        self._settings, self._calibration, self._table = settings, calibration, table
        self._follower, self._sightings = Follower(table), list[Sighting]()
        self._recent: deque[Miss | None] = deque(maxlen=_RECENT_FRAMES)
        self._prepared: object = None
        self.needs_lens = calibration is not None and needs_camera_info(calibration, settings)

    @property
    def view(self) -> CameraView:
        """That of `image`, given a calibration."""
        return self._plan.view

    @property
    def hidden_because(self) -> Miss | None:
        """The usual reason in the last frames, if most of them show no puck."""
        misses = Counter(filter(None, self._recent))
        return misses.most_common(1)[0][0] if 2 * misses.total() > len(self._recent) else None

    @property
    def warning(self) -> str:
        if self.hidden_because is Miss.TOO_DARK:
            return (
                f"the picture is too dark, with the table at {self._finder.brightness:.0f} of 255: "
                "add light, exposure or gain"
            )
        if self.hidden_because is Miss.SEVERAL:
            return (
                "several blobs fit the puck, so none is followed until it moves: clear the table, "
                "or let `airhockey calibrate` see its paint"
            )
        if self.stamps.stepping:
            return (
                "the images' stamps step back, so they are mended by the times of arrival: update "
                "the camera's driver"
            )
        if (share := self.loss.share) > _MOST_LOST:
            return f"{share:.0%} of the frames are lost: send them reliably, compressed or smaller"
        return ""

    def read(self, image: Pixels, stamp: int) -> Point | None:
        """Return the puck as the calibration takes it. `stamp` is in nanoseconds."""
        self.loss.add(stamp)
        if self._calibration is None:
            self.image = image
            return None
        if (given := (image.shape, self.lens)) != self._prepared:
            self._prepare(self._calibration, image)
            self._prepared = given
        self.image, self._sightings = image, self._finder.find(self._plan.of(image))
        brightness = self._finder.brightness
        self.found = self._follower.choose(self._sightings * (brightness >= _BLACK), stamp / 1e9)
        if isinstance(self.found, Miss):
            self.found = Miss.TOO_DARK if brightness < _DARK else self.found
            self._recent.append(self.found)
            return None
        self._recent.append(None)
        return self.view.reading(self.found)

    def picture(self) -> bytes | None:
        """Return a PNG of all that was just seen, with a legend."""
        if self.image is None or self._calibration is None:
            return None if self.image is None else drawing.png(self.image)
        sketch, finder = drawing.Sketch(self.image, self.view), self._finder
        for mask, colour in ((finder.paint.mask, drawing.BLUE), (finder.mask, drawing.YELLOW)):
            edges = cv2.findContours(mask, cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE)[0]
            points = (self._plan.to_table(np.vstack([*edge, edge[0]])) for edge in edges)
            sketch.draw([drawing.line(self.view, edge) for edge in points], colour)
        for point, misfit, _ in self._sightings:
            if point == self.found or misfit < CONVINCING:
                sketch.mark(point, drawing.GREEN if point == self.found else drawing.ORANGE)
        return drawing.png(drawing.with_legend(sketch.pixels, _LEGEND))

    def _prepare(self, calibration: Calibration, image: Pixels) -> None:
        plan = Plan(CameraView(calibration, self._settings, self._table, size_of(image), self.lens))
        empty = paint = None
        if calibration.empty_table and calibration.table:
            empty = in_colour(
                plan.adopt(decode_picture(calibration.empty_table), calibration.table)
            )
            empty = empty if image.ndim == 3 else cv2.cvtColor(empty, cv2.COLOR_BGR2GRAY)
        elif calibration.paint:
            paint = plan.of(in_colour(decode_picture(calibration.paint))[..., 0].copy())
        look = self._settings.look(calibration.look)
        self._plan, self._finder = plan, PuckFinder(plan, look, image.ndim == 3, empty, paint)
