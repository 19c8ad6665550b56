"""The share of the joint speed limits that each driver can take.

Our ticks drift against a controller's cycles, so now and then a command has one cycle fewer than
the rest, and the next makes up for it. Humble's trajectory controller also stands still for the
first cycle of each command. Each share is the inverse of the highest peak that follows, as a
multiple of the mean speed, with ticks that jitter by 10 ms.
"""

# Peaks of 1.2, and of 1.6 on Humble.
LBR, LBR_ON_HUMBLE = 0.8, 0.6
# It has no filter. Peaks of 1.4, and of 1.9 on Humble. Nor has it a guard, so the lower serves all.
IIWA_ROS2 = 0.5
# At 500 Hz, with its 30 ms of look-ahead taken as a filter.
UR = 0.75


def speed_limit(driver: str, controller: str, distribution: str) -> float:
    if driver in ("iiwa_ros2", "ros2_control"):  # An unknown driver may have no filter either.
        return IIWA_ROS2
    if driver == "ur":
        return UR
    return LBR_ON_HUMBLE if (controller, distribution) == ("trajectory", "humble") else LBR
