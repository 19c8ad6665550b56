"""What a camera's calibration takes from pictures: the empty table, and the puck on it."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from airhockey_policy.common.errors import AirHockeyError
from airhockey_policy.table.geometry import Point
from airhockey_policy.tracking.calibration import Calibration
from airhockey_policy.tracking.camera import drawing
from airhockey_policy.tracking.camera.backdrop import encode_mask, encode_plan
from airhockey_policy.tracking.camera.images import Pixels, shrunk, size_of
from airhockey_policy.tracking.camera.learning import learn
from airhockey_policy.tracking.camera.lens import Lens
from airhockey_policy.tracking.camera.plan import Plan
from airhockey_policy.tracking.camera.settings import COLOUR, DARK, CameraSettings
from airhockey_policy.tracking.camera.strength import Strength, above
from airhockey_policy.tracking.camera.view import CameraView

# Between half of this and this many pictures are kept, spread evenly, and no larger than so.
_MOST_KEPT = 80
_LONGEST_SIDE = 1280  # pixels


class Findings(NamedTuple):
    """`puck` is where it is in the picture `shown`, and `summary` says what was learned."""

    calibration: Calibration
    view: CameraView
    shown: Pixels
    puck: Point | None
    summary: str

    def picture(self) -> bytes:
        sketch = drawing.Sketch(self.shown, self.view)
        if self.puck:
            sketch.mark(self.puck)
        words = {"puck": drawing.GREEN, "table and the robot's goal": drawing.MAGENTA}
        return drawing.png(drawing.with_legend(sketch.pixels, words))


class CameraSurvey:
    """Keeps a sample of a camera's images. `size` is theirs, and `lens` their CameraInfo's."""

    def __init__(
        self, images: Iterable[Pixels], settings: CameraSettings, lens: Lens | None = None
    ) -> None:
        self.settings, self.lens, self.pictures = settings, lens, list[Pixels]()
        stride, shapes = 1, set()
        for number, image in enumerate(images):
            shapes.add(image.shape)
            if len(shapes) > 1:
                raise AirHockeyError(
                    f"picture {number + 1} differs from those before it in size or in being grey"
                )
            self.size = size_of(image)
            if number % stride == 0:
                self.pictures.append(shrunk(image, _LONGEST_SIDE).copy())
            if len(self.pictures) > _MOST_KEPT:
                self.pictures, stride = self.pictures[::2], 2 * stride

    def learn(self, calibration: Calibration) -> Findings:
        """Complete a calibration with the puck's look and the empty table, if a puck is seen."""
        view, middle = self._view(calibration), self.pictures[len(self.pictures) // 2]
        plan = Plan(view)
        lesson = learn(plan, [plan.of(picture) for picture in self.pictures], self.settings)
        if lesson is None:
            summary = (
                f"no puck of {2000 * view.table.puck_radius:.0f} mm shows in the pictures: check "
                "the setup's table and puck_radius, or film the puck as it moves about"
            )
            return Findings(calibration, view, middle, None, summary)
        look, empty, pucks = lesson
        kind = DARK if look.puck_look == COLOUR else look.puck_look
        if look.puck_look == COLOUR and middle.ndim == 3:
            kind = f"of hue {round(look.puck_hue) % 360}°"
        summary = (
            f"The puck is {kind} and {2000 * look.puck_radius:.0f} mm across, in {len(pucks)} of "
            f"{len(self.pictures)} pictures."
        )
        if empty is None:
            summary += " Nothing moves in them, so the empty table is not known."
        number = min(pucks, key=lambda number: pucks[number].misfit)
        encoded = "" if empty is None else encode_plan(empty)
        calibration = replace(calibration, look=look, empty_table=encoded)
        return Findings(calibration, view, self.pictures[number], pucks[number].point, summary)

    def with_paint(self, calibration: Calibration, empty: Pixels) -> Findings:
        """Complete a calibration with a picture that has no puck, and so cannot show its look."""
        view, look = self._view(calibration), self.settings.look()
        middle = view.pixels(np.array([(0, 0), (view.table.puck_radius, 0)]))
        strength = Strength(look, empty.ndim == 3, float(np.linalg.norm(middle[1] - middle[0])))
        paint = above(strength.of(empty, float(np.median(empty))), strength.edge)
        calibration = replace(calibration, look=look, paint=encode_mask(paint))
        return Findings(calibration, view, empty, None, "")

    def _view(self, calibration: Calibration) -> CameraView:
        assert calibration.table is not None
        return CameraView(calibration, self.settings, calibration.table, self.size, self.lens)
