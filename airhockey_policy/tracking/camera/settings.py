"""What the puck looks like to a camera. Importable without OpenCV."""

from __future__ import annotations

from dataclasses import dataclass

from airhockey_policy.common.settings import setting


@dataclass(frozen=True)
class CameraSettings:
    camera_info_topic: str = setting("", "CameraInfo topic; empty for the one beside the image")
    rectified: bool = setting(False, "Whether the images are free of distortion already")
    puck_look: str = setting(
        "colour",
        "What sets the puck off from the table; in a mono image, colour means dark",
        choices=("colour", "dark", "bright"),
    )
    puck_hue: float = setting(0.0, "Red is 0, green 120, blue 240", unit="degrees", high=360)
    hue_tolerance: float = setting(20.0, "Largest difference", unit="degrees", low=1, high=90)
    min_saturation: float = setting(0.4, "Least saturation of the puck's colour", high=1)
    grey_threshold: int = setting(128, "Grey level between puck and table", low=1, high=254)
