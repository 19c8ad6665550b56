"""What the puck looks like to a camera. Importable without OpenCV."""

from __future__ import annotations

import posixpath
from dataclasses import dataclass, replace
from typing import TypeVar

from airhockey_policy.common.settings import setting

S = TypeVar("S", bound="CameraSettings")
AUTO = "auto"
COLOUR = "colour"
DARK = "dark"
BRIGHT = "bright"
# Which pixels a calibration was made in.
UNKNOWN = "unknown"
RAW = "raw"
RECTIFIED = "rectified"
UNDISTORTED = "undistorted"
PIXELS = (UNKNOWN, RAW, RECTIFIED, UNDISTORTED)

_OF_A_COLOUR = ("puck_hue", "hue_tolerance", "min_saturation")


@dataclass(frozen=True)
class Look:
    """What a calibration has learned of the puck. One that saw no puck expects a red one."""

    puck_look: str = setting(COLOUR, "What sets it off", choices=(COLOUR, DARK, BRIGHT))
    puck_hue: float = setting(0.0, "Its hue", unit="degrees", high=360)
    hue_tolerance: float = setting(20.0, "Largest difference", unit="degrees", high=90)
    min_saturation: float = setting(0.35, "Saturation at its edge", high=1)
    min_contrast: float = setting(0.35, "Without colour: contrast at its edge", high=1)
    grey_threshold: int = setting(0, "Grey level at its edge; 0 to go by contrast", high=254)
    puck_radius: float = setting(0.0, "As it shows; 0 for the setup's", unit="m", high=0.1)


@dataclass(frozen=True)
class CameraSettings:
    camera_info_topic: str = setting("", "CameraInfo topic; empty for the one beside the image")
    rectified: bool = setting(
        False, "Whether the images are free of distortion already, as any image_rect topic's are"
    )
    calibration_pixels: str = setting(
        UNKNOWN,
        "For a calibration that does not say: whether its points are raw, rectified by the "
        "CameraInfo's P, or undistorted with its K",
        choices=PIXELS,
    )
    puck_look: str = setting(
        AUTO,
        "What sets the puck off from the table; auto as calibrated. In a mono image, colour "
        "means dark",
        choices=(AUTO, COLOUR, DARK, BRIGHT),
    )
    puck_hue: float = setting(
        -1.0, "Red is 0, green 120, blue 240; -1 as calibrated", unit="degrees", low=-1, high=360
    )
    hue_tolerance: float = setting(
        -1.0, "Largest difference; -1 as calibrated", unit="degrees", low=-1, high=90
    )
    min_saturation: float = setting(
        -1.0, "Least saturation of the puck's colour; -1 as calibrated", low=-1, high=1
    )
    grey_threshold: int = setting(
        -1, "Grey level between puck and table; -1 to go by contrast", low=-1, high=254
    )

    def look(self, learned: Look | None = None) -> Look:
        """Return `learned` with each setting that was given in its place."""
        numbers = {name: getattr(self, name) for name in (*_OF_A_COLOUR, "grey_threshold")}
        given = {name: value for name, value in numbers.items() if value >= 0}
        if self.puck_look != AUTO:
            given["puck_look"] = self.puck_look
        elif given.keys() & _OF_A_COLOUR:
            given["puck_look"] = COLOUR
        return replace(learned or Look(), **given)

    def for_topic(self: S, topic: str) -> S:
        """image_proc and the drivers that rectify all name their topics image_rect."""
        named = any(part.startswith("image_rect") for part in topic.split("/"))
        return replace(self, rectified=self.rectified or named)

    def info_topic(self, images: str) -> str:
        folder = posixpath.dirname(images.removesuffix("/compressed"))
        return self.camera_info_topic or posixpath.join(folder, "camera_info")
