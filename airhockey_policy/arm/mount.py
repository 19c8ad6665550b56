"""Where the arm stands, and what it carries."""

from __future__ import annotations

from dataclasses import dataclass

from airhockey_policy.arm import iiwa
from airhockey_policy.arm.kinematics import Kinematics
from airhockey_policy.settings import setting

_X, _Y, _Z = iiwa.BASE_POSITION


@dataclass(frozen=True)
class MountSettings:
    base_x: float = setting(_X, "The arm's base in the table frame", unit="m", low=-1.6, high=-1.4)
    base_y: float = setting(_Y, "The same, across the table", unit="m", low=-0.1, high=0.1)
    base_z: float = setting(_Z, "The same, upwards", unit="m", low=-0.2, high=0.05)
    striker_length: float = setting(
        iiwa.STRIKER_LENGTH, "From joint 7 to the universal joint", unit="m", low=0.45, high=0.7
    )

    def kinematics(self) -> Kinematics:
        return Kinematics((self.base_x, self.base_y, self.base_z), self.striker_length)
