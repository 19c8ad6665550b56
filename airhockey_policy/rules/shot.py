"""A shot: how the puck sets off."""

from __future__ import annotations

from dataclasses import dataclass

# In m/s. People reach about 12, and the simulators hold their contacts up to this.
MAX_SPEED = 15.0


@dataclass(frozen=True)
class Shot:
    """The puck's state at launch: table frame, SI.

    In the paper's splits `group` is `alias` or a support group, and `unit` names what its
    bootstrap resamples: the two mirror images of an alias family share one.
    """

    x: float
    y: float
    vx: float
    vy: float
    spin: float = 0.0
    group: str = ""
    unit: str = ""
