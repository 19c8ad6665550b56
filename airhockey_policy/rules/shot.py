"""A shot: how the puck sets off."""

from __future__ import annotations

from dataclasses import dataclass

# In m/s. Any faster and a simulated puck sinks so far into a rim that its bounce is unsound.
MAX_SPEED = 10.0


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
