"""The robots that need no URDF."""

from __future__ import annotations

import math
from collections.abc import Sequence

from airhockey_policy.arm import preset_capsules
from airhockey_policy.arm.chain import NO_TURN, Capsule, Chain, Joint, Vector

_S = math.sqrt(0.5)

# Each link's (w, x, y, z) orientation in its parent, and how far its joint turns either way.
_FLIPPED = 0.0, 0.0, _S, _S
_TILTED = _S, _S, 0.0, 0.0
_IIWA_TURNS = NO_TURN, _FLIPPED, _FLIPPED, _TILTED, _FLIPPED, _TILTED, _FLIPPED
_IIWA_ENDS = 2.96706, 2.0944, 2.96706, 2.0944, 2.96706, 2.0944, 3.05433


def _iiwa(
    offsets: Sequence[Vector], degrees_per_second: Sequence[float], capsules: tuple[Capsule, ...]
) -> Chain:
    """The tip link is link 7."""
    speeds = map(math.radians, degrees_per_second)
    parts = enumerate(zip(offsets, _IIWA_TURNS, _IIWA_ENDS, speeds, strict=True), 1)
    return Chain(
        tuple(Joint(f"joint_{n}", at, turn, -end, end, fast) for n, (at, turn, end, fast) in parts),
        posture=(0.0, -0.1960673, 0.0, -1.8436390, 0.0, 0.9704222, 0.0),
        watched=(("elbow", 3), ("wrist", 6)),
        capsules=capsules,
    )


# As the Robot Air Hockey Challenge has it.
IIWA14 = _iiwa(
    [
        *((0.0, 0.0, 0.1575), (0.0, 0.0, 0.2025), (0.0, 0.2045, 0.0), (0.0, 0.0, 0.2155)),
        *((0.0, 0.1845, 0.0), (0.0, 0.0, 0.2155), (0.0, 0.081, 0.0)),
    ],
    (85, 85, 100, 75, 130, 135, 135),
    preset_capsules.IIWA14,
)
# KUKA's figures, as in lbr_fri_ros2_stack: 0.34, 0.4, 0.4 and 0.091 m from axis to axis.
IIWA7 = _iiwa(
    [
        *((0.0, 0.0, 0.1475), (0.0, 0.0, 0.1925), (0.0, 0.2075, 0.0), (0.0, 0.0, 0.1925)),
        *((0.0, 0.2075, 0.0), (0.0, 0.0, 0.1925), (0.0, 0.091, 0.0)),
    ],
    (98, 98, 100, 130, 140, 180, 180),
    preset_capsules.IIWA7,
)


def _ur(name: str, offset: Vector, orientation: Vector, end: float = math.tau) -> Joint:
    return Joint(f"{name}_joint", offset, orientation, -end, end, math.pi)


# From base_link to tool0, with the figures of Universal_Robots_ROS2_Description.
UR5E = Chain(
    (
        _ur("shoulder_pan", (0.0, 0.0, 0.1625), (0.0, 0.0, 0.0, 1.0)),
        _ur("shoulder_lift", (0.0, 0.0, 0.0), (_S, _S, 0.0, 0.0)),
        _ur("elbow", (-0.425, 0.0, 0.0), NO_TURN, math.pi),
        _ur("wrist_1", (-0.3922, 0.0, 0.1333), NO_TURN),
        _ur("wrist_2", (0.0, -0.0997, 0.0), (_S, _S, 0.0, 0.0)),
        _ur("wrist_3", (0.0, 0.0996, 0.0), (_S, -_S, 0.0, 0.0)),
    ),
    posture=(0.0, -1.4, 1.9, -2.07, -math.pi / 2, 0.0),
    watched=(("elbow", 2), ("wrist", 3), ("flange", 5)),
    capsules=preset_capsules.UR5E,
)

# Its joints read the mallet's x and y from the base. Until a setup gives their travel, they
# outreach any table.
GANTRY = Chain(
    (
        Joint("gantry_x", (0.0, 0.0, 0.0), (_S, 0.0, _S, 0.0), -3.0, 3.0, 2.0, sliding=True),
        Joint("gantry_y", (0.0, 0.0, 0.0), (_S, -_S, 0.0, 0.0), -3.0, 3.0, 2.0, sliding=True),
    ),
    tip_orientation=(_S, 0.0, _S, 0.0),
    posture=(0.0, 0.0),
)

CHAINS = {"iiwa14": IIWA14, "iiwa7": IIWA7, "ur5e": UR5E, "gantry": GANTRY}
