"""A robot as data: a serial chain of turning and sliding joints, with their limits. SI units."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from airhockey_policy.common.arrays import Floats
from airhockey_policy.common.errors import AirHockeyError

MAX_JOINTS = 12
Vector = tuple[float, ...]
NO_TURN = (1.0, 0.0, 0.0, 0.0)


@dataclass(frozen=True)
class Joint:
    """It turns about, or slides along, the z axis of a frame that is fixed to the link before.

    `orientation` is that frame's, as a unit (w, x, y, z) quaternion.
    """

    name: str
    offset: Vector
    orientation: Vector
    low: float
    high: float
    speed: float
    sliding: bool = False

    def __post_init__(self) -> None:
        _require_frame(f"the joint {self.name}", self.offset, self.orientation)
        if not (-100 < self.low < self.high < 100 and 0 < self.speed < 100):
            raise AirHockeyError(
                f"the joint {self.name} has the limits {self.low:g} to {self.high:g} and the speed "
                f"{self.speed:g}, expected a range and a speed above zero, in radians or metres"
            )


@dataclass(frozen=True)
class Chain:
    """From the base link to the tip link, whose pose in the last link `tip_offset` and
    `tip_orientation` give.

    Attributes:
        posture: joint positions near which home is looked for first, with the arm facing +x.
        watched: the name and index of each link that must stay clear of the table.
    """

    joints: tuple[Joint, ...]
    tip_offset: Vector = (0.0, 0.0, 0.0)
    tip_orientation: Vector = NO_TURN
    posture: Vector = ()
    watched: tuple[tuple[str, int], ...] = ()

    def __post_init__(self) -> None:
        if not 2 <= len(self) <= MAX_JOINTS:
            raise AirHockeyError(f"{len(self)} joints move the tip, expected 2 to {MAX_JOINTS}")
        _require_frame("the tip link", self.tip_offset, self.tip_orientation)
        if len(self.posture) not in (0, len(self)) or not math.isfinite(sum(self.posture)):
            raise AirHockeyError(f"posture has {len(self.posture)} numbers, expected {len(self)}")
        if any(index not in range(len(self)) for _, index in self.watched):
            raise AirHockeyError("a watched link is not in the chain")

    def __len__(self) -> int:
        return len(self.joints)

    @property
    def names(self) -> list[str]:
        return [joint.name for joint in self.joints]

    @cached_property
    def low(self) -> Floats:
        return np.array([joint.low for joint in self.joints])

    @cached_property
    def high(self) -> Floats:
        return np.array([joint.high for joint in self.joints])

    @cached_property
    def speeds(self) -> Floats:
        return np.array([joint.speed for joint in self.joints])


def _require_frame(owner: str, offset: Vector, orientation: Vector) -> None:
    near = len(offset) == 3 and math.hypot(*offset) < 10
    if not (near and len(orientation) == 4 and abs(math.hypot(*orientation) - 1) < 1e-6):
        raise AirHockeyError(f"{owner} is at {offset}, expected an origin within 10 m, in metres")


def homogeneous(offset: Sequence[float], quaternion: Sequence[float]) -> Floats:
    """Return the 4x4 matrix of an offset and a unit (w, x, y, z) quaternion."""
    w, x, y, z = quaternion
    skew = np.array([[0.0, -z, y], [z, 0.0, -x], [-y, x, 0.0]])
    frame = np.eye(4)
    frame[:3, :3] += 2 * w * skew + 2 * skew @ skew
    frame[:3, 3] = offset
    return frame


def yawed(angle: float) -> Vector:
    """Return the quaternion of a turn about z."""
    return math.cos(angle / 2), 0.0, 0.0, math.sin(angle / 2)
