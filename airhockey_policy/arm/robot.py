"""Which robot plays, where it stands, and what it carries."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import PurePath

from airhockey_policy.arm.chain import Chain, Joint, Vector
from airhockey_policy.arm.presets import CHAINS, IIWA14
from airhockey_policy.common.arrays import Floats
from airhockey_policy.common.settings import setting

URDF = "urdf"
GANTRY = "gantry"


@dataclass(frozen=True)
class Mount:
    """The defaults are the Challenge's, whose striker ends at the mallet's universal joint."""

    base_x: float = setting(-1.51, "The base link in the table frame", unit="m", low=-3, high=3)
    base_y: float = setting(0.0, "The same, across the table", unit="m", low=-2, high=2)
    base_z: float = setting(-0.1, "The same, upwards", unit="m", low=-1.5, high=2.5)
    striker_length: float = setting(0.585, "Along the tip link's z axis", unit="m", low=0, high=1)


@dataclass(frozen=True, kw_only=True)
class Robot(Mount):
    """`urdf`, `base_link` and `tip_link` only say where `chain` was read."""

    kind: str = setting("iiwa14", "A preset, or urdf", choices=(*CHAINS, URDF))
    base_yaw: float = setting(
        0.0, "The base's turn about z", unit="rad", low=-round(math.tau, 2), high=round(math.tau, 2)
    )
    tip_height: float = setting(
        0.0645, "Of the striker's end, above the surface", unit="m", low=0, high=0.3
    )
    upright: bool = setting(False, "For a rigid mallet: keep the striker vertical")
    acceleration_time: float = setting(
        0.1, "The least time in which a joint reaches its full speed", unit="s", low=0.05, high=0.5
    )
    urdf: str = setting("", "The URDF file, from the setup file's folder")
    base_link: str = setting("", "The URDF's link that stands at the base's pose")
    tip_link: str = setting("", "The URDF's link that carries the striker")
    chain: Chain = IIWA14

    @property
    def name(self) -> str:
        """The preset's, or that of the URDF file."""
        return PurePath(self.urdf).stem or self.kind

    @property
    def base(self) -> Vector:
        """A gantry cannot change its height, so that is whatever puts the mallet on the table."""
        z = self.tip_height + self.striker_length if self.kind == GANTRY else self.base_z
        return self.base_x, self.base_y, z

    @cached_property
    def accelerations(self) -> Floats:
        return (1 / self.acceleration_time) * self.chain.speeds

    def moves_as(self, other: Robot) -> bool:
        """Whether the two are the same, but for the thickness of their links."""
        ours, theirs = (replace(r, chain=replace(r.chain, capsules=())) for r in (self, other))
        return ours == theirs

    def gantry_axes(self) -> dict[str, Joint]:
        """Return the axes of a gantry whose travel is given, by its key in a setup."""
        axes = zip(("travel_x", "travel_y"), self.chain.joints, CHAINS[GANTRY].joints, strict=True)
        return {key: a for key, a, usual in axes if (a.low, a.high) != (usual.low, usual.high)}

    @property
    def assumption(self) -> str:
        """What is not known well enough to move a real one, and the remedy. Empty if nothing."""
        if self.kind == GANTRY and len(self.gantry_axes()) < len(self.chain):
            return "the gantry's travel is only assumed: give travel_x and travel_y in the setup"
        if self.kind == URDF and not self.chain.capsules:
            return "this stored setup lacks the links' thickness: launch with setup:=FILE"
        return ""
