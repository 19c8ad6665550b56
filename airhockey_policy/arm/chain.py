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
MAX_CAPSULES = 120
Vector = tuple[float, ...]
NO_TURN = (1.0, 0.0, 0.0, 0.0)


@dataclass(frozen=True)
class Joint:
    """It turns about, or slides along, the z axis of a frame that is fixed to the link before.

    Attributes:
        name: of the driver's joint. Several that move as one have the same name and limits.
        orientation: that frame's, as a unit (w, x, y, z) quaternion.
        endless: whether it turns for ever. `low` and `high` are then only a usual range.
        ratio: of its own travel to the driver's joint's.
    """

    name: str
    offset: Vector
    orientation: Vector
    low: float
    high: float
    speed: float
    sliding: bool = False
    endless: bool = False
    ratio: float = 1.0

    def __post_init__(self) -> None:
        _require_frame(f"the joint {self.name}", self.offset, self.orientation)
        if not abs(self.ratio) < 100:
            raise AirHockeyError(f"a joint mimics {self.name} {self.ratio:g} times over")
        if not (-100 < self.low < self.high < 100 and 0 < self.speed < 100):
            raise AirHockeyError(
                f"the joint {self.name} has the limits {self.low:g} to {self.high:g} and the speed "
                f"{self.speed:g}, expected a range and a speed above zero, in radians or metres"
            )


@dataclass(frozen=True)
class Capsule:
    """All that is within `radius` of a line, in the frame that a joint moves. -1 is the base."""

    name: str
    joint: int
    start: Vector
    end: Vector
    radius: float

    def __post_init__(self) -> None:
        for point in (self.start, self.end):
            _require_frame(f"the link {self.name}", point, NO_TURN)
        if not 0 < self.radius < 10:
            raise AirHockeyError(f"the link {self.name} has the radius {self.radius:g} m")


@dataclass(frozen=True)
class Chain:
    """From the base link to the tip link, whose pose in the last link `tip_offset` and
    `tip_orientation` give. Its length, and that of a list of joint positions, is that of `driven`.

    Attributes:
        posture: joint positions near which home is looked for first, with the arm facing +x.
        watched: the name and index of each link that must stay clear of the table.
        capsules: hold the links.
    """

    joints: tuple[Joint, ...]
    tip_offset: Vector = (0.0, 0.0, 0.0)
    tip_orientation: Vector = NO_TURN
    posture: Vector = ()
    watched: tuple[tuple[str, int], ...] = ()
    capsules: tuple[Capsule, ...] = ()

    def __post_init__(self) -> None:
        if (count := len(self)) < 2 or (count := len(self.joints)) > MAX_JOINTS:
            raise AirHockeyError(f"{count} joints move the tip, expected 2 to {MAX_JOINTS}")
        _require_frame("the tip link", self.tip_offset, self.tip_orientation)
        if len(self.posture) not in (0, len(self)) or not math.isfinite(sum(self.posture)):
            raise AirHockeyError(f"posture has {len(self.posture)} numbers, expected {len(self)}")
        if any(index not in range(len(self.joints)) for _, index in self.watched):
            raise AirHockeyError("a watched link is not in the chain")
        if any(capsule.joint not in range(-1, len(self.joints)) for capsule in self.capsules):
            raise AirHockeyError("a capsule's link is not in the chain")
        if len(self.capsules) > MAX_CAPSULES:
            raise AirHockeyError(f"its links have over {MAX_CAPSULES} parts: remove small ones")

    def __len__(self) -> int:
        return len(self.driven)

    @cached_property
    def driven(self) -> list[Joint]:
        """One for each of the driver's joints, base first."""
        return list({joint.name: joint for joint in self.joints}.values())

    @property
    def names(self) -> list[str]:
        return [joint.name for joint in self.driven]

    @cached_property
    def coupling(self) -> Floats:
        """Takes positions of the driven joints, as a row, to those of all joints."""
        return np.array([[j.ratio * (j.name == name) for j in self.joints] for name in self.names])

    @cached_property
    def has_mimics(self) -> bool:
        return not np.array_equal(self.coupling, np.eye(len(self)))

    @cached_property
    def low(self) -> Floats:
        return np.array([joint.low for joint in self.driven])

    @cached_property
    def high(self) -> Floats:
        return np.array([joint.high for joint in self.driven])

    @cached_property
    def ends(self) -> Floats:
        """As `low` and `high`, but infinite for an endless joint."""
        endless = [joint.endless for joint in self.driven]
        return np.where(endless, [[-np.inf], [np.inf]], [self.low, self.high])

    @cached_property
    def speeds(self) -> Floats:
        return np.array([joint.speed for joint in self.driven])

    def nearest(self, joints: Floats, to: Floats) -> Floats:
        """Return the same pose, with each endless joint within half a turn of `to`."""
        if self._turns is None:
            return joints
        pose: Floats = joints + self._turns * np.round((to - joints) / math.tau)
        return pose

    @cached_property
    def _turns(self) -> Floats | None:
        turns = np.array([math.tau * joint.endless for joint in self.driven])
        return turns if turns.any() else None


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
