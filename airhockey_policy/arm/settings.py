"""How fast and how firmly the arm moves."""

from __future__ import annotations

from dataclasses import dataclass, replace

from airhockey_policy.arm.limiter import MAX_SPEED_FRACTION
from airhockey_policy.common.settings import setting


@dataclass(frozen=True)
class ArmSettings:
    """The adapter's gains and speeds. A model carries those it was trained with."""

    gain: float = setting(13.5, "Tip speed per metre of planar error", unit="1/s", low=1, high=40)
    height_gain: float = setting(60.0, "The same for height", unit="1/s", low=5, high=60)
    damping: float = setting(0.25, "Share of the planar tip speed subtracted", high=0.6)
    height_damping: float = setting(0.3, "The same for height", high=0.6)
    speed_fraction: float = setting(0.5, "Share of the joint speed limits", low=0.01, high=1)
    acceleration_fraction: float = setting(
        0.5, "Share of the joint acceleration limits", low=0.05, high=1
    )


@dataclass(frozen=True)
class MotionSettings:
    """The last two follow from a driver: take them from `Setup.motion`."""

    speed_scale: float = setting(
        1.0, "Share of the playing and homing speed, for first runs", low=0.05, high=1, live=True
    )
    homing_speed: float = setting(
        0.25, "Speed of the fastest joint while homing", unit="rad/s", low=0.1, high=0.5
    )
    lagging_drive: bool = setting(
        False, "Add each step to the last command, not to the measured position"
    )
    speed_limit: float = setting(
        MAX_SPEED_FRACTION,
        "Largest share of the joint speed limits that the driver can take",
        low=0.1,
        high=MAX_SPEED_FRACTION,
    )

    def in_game(self) -> MotionSettings:
        """Steps from the measured pose would let the mallet sink during a long stroke."""
        return replace(self, lagging_drive=True)
