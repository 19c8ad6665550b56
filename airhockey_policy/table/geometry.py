"""Dimensions of the Robot Air Hockey Challenge's table, in metres and seconds.

The table frame has its origin at the centre of the surface, z up and +x away from the defender.
"""

PERIOD = 0.02
PERIOD_NS = 20_000_000
TABLE_FRAME = "table"

HALF_LENGTH = 0.974
HALF_WIDTH = 0.519
GOAL_HALF_WIDTH = 0.125
PUCK_RADIUS = 0.03165
MALLET_RADIUS = 0.04815

# The mallet's reference point is the universal joint at the tip of the rod.
TIP_HEIGHT = 0.0645
HOME_XY = (-0.86, 0.0)
WORKSPACE_LOW = (-0.91335, -0.46585)
WORKSPACE_HIGH = (-0.2, 0.46585)

Point = tuple[float, float]


def ticks(milliseconds: float) -> int:
    """Return the nearest whole number of control periods."""
    return int(milliseconds / (1000 * PERIOD) + 0.5)
