"""Which ROS driver goes with which robot, and the parameters that each needs."""

from __future__ import annotations

import os

from airhockey_policy.arm.robot import URDF, Robot
from airhockey_policy.bringup.parameter_file import read_parameters
from airhockey_policy.common.errors import AirHockeyError
from airhockey_policy.common.files import share_directory
from airhockey_policy.common.settings import Value

DRIVERS = ("lbr", "iiwa_ros2", "ur", "ros2_control")
# The first of each is the usual one.
_DRIVERS_OF = {
    "iiwa14": ("lbr", "iiwa_ros2", "ros2_control"),
    "iiwa7": ("lbr", "iiwa_ros2", "ros2_control"),
    "ur5e": ("ur", "ros2_control"),
    "gantry": ("ros2_control",),
    URDF: ("ros2_control", "ur", "lbr", "iiwa_ros2"),
}
# From these on, the UR driver's default controller is the plain trajectory controller.
_UNSCALED = ("lyrical", "rolling")


def driver_preset(driver: str | None, controller: str, robot: Robot) -> dict[str, Value]:
    """Return the parameters for a driver or, for None, the usual one of this robot."""
    fitting, distribution = _DRIVERS_OF[robot.kind], os.environ.get("ROS_DISTRO", "")
    driver = driver or fitting[0]
    if driver not in fitting:
        raise AirHockeyError(
            f"driver is {driver}, but the setup's robot is the {robot.kind}: give the setup of "
            f"your robot, or the driver {' or '.join(fitting)}"
        )
    file = share_directory() / "config/drivers" / f"{driver}_{controller}.yaml"
    preset = read_parameters(file, "")["mallet"]
    if distribution in _UNSCALED:
        preset["command_topic"] = str(preset["command_topic"]).replace("/scaled_", "/")
    if robot.kind == URDF:
        preset.pop("joint_names", None)
    return {"speed_limit": driver_limits.speed_limit(driver, controller, distribution), **preset}
