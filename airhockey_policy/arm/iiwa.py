"""The KUKA LBR iiwa 14 as the Robot Air Hockey Challenge mounts it. SI units."""

import numpy as np

JOINTS = 7
BASE_POSITION = (-1.51, 0.0, -0.1)
# From the origin of joint 7 to the universal joint that carries the mallet.
STRIKER_LENGTH = 0.585

_S = np.sqrt(0.5)
_UPRIGHT, _FLIPPED, _TILTED = (1.0, 0.0, 0.0, 0.0), (0.0, 0.0, _S, _S), (_S, _S, 0.0, 0.0)
# Each link's offset and (w, x, y, z) orientation in its parent. Every joint turns about local z.
LINK_OFFSETS = (
    (0.0, 0.0, 0.1575),
    (0.0, 0.0, 0.2025),
    (0.0, 0.2045, 0.0),
    (0.0, 0.0, 0.2155),
    (0.0, 0.1845, 0.0),
    (0.0, 0.0, 0.2155),
    (0.0, 0.081, 0.0),
)
LINK_ORIENTATIONS = (_UPRIGHT, _FLIPPED, _FLIPPED, _TILTED, _FLIPPED, _TILTED, _FLIPPED)

POSITION_LIMITS = np.array([2.96706, 2.0944, 2.96706, 2.0944, 2.96706, 2.0944, 3.05433])
SPEED_LIMITS = np.radians([85.0, 85.0, 100.0, 75.0, 130.0, 135.0, 135.0])
ACCELERATION_LIMITS = 10.0 * SPEED_LIMITS

HOME_POSE = np.array([0.0, -0.1960673, 0.0, -1.8436390, 0.0, 0.9704222, 0.0])
