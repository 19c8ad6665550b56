"""The one setup that a launch gives to every node, and the topics and names of its driver."""

from __future__ import annotations

import os
from collections.abc import Mapping

from airhockey_policy.arm.robot import URDF
from airhockey_policy.bringup.parameter_file import read_parameters
from airhockey_policy.common.errors import AirHockeyError
from airhockey_policy.common.files import share_directory
from airhockey_policy.common.settings import Value
from airhockey_policy.world import Setup
from airhockey_policy.world.driver import KINDS, OWN_DRIVE
from airhockey_policy.world.parameters import (
    names_a_setup,
    require_same_driver,
    require_same_mount,
    setup_from,
)

# From these on, the UR driver's default controller is the plain trajectory controller.
_UNSCALED = ("lyrical", "rolling")


def chosen_setup(values: Mapping[str, Value], explicit: Mapping[str, Value]) -> Setup:
    """`values` come from anywhere, and `explicit` are those of them that are launch arguments."""
    named = "setup" in explicit or names_a_setup(values)
    if named:
        require_same_mount(values)
    if named or any(values.get(name, OWN_DRIVE) != OWN_DRIVE for name in ("driver", "drive")):
        require_same_driver(values)
    return setup_from(values).check()


def driver_preset(setup: Setup, controller: str) -> dict[str, Value]:
    """Return the topics and joint names of the setup's driver."""
    preset = _shipped(setup.driver.kind, controller)
    if os.environ.get("ROS_DISTRO") in _UNSCALED:
        preset["command_topic"] = str(preset["command_topic"]).replace("/scaled_", "/")
    if setup.robot.kind == URDF:
        preset.pop("joint_names", None)
    return preset


def refuse_another_drivers_joints(setup: Setup, joint_names: Value | None) -> None:
    """A file that was dumped behind another driver would also bring that driver's topics."""
    names = {kind: _shipped(kind, "trajectory").get("joint_names") for kind in KINDS}
    ours = driver_preset(setup, "trajectory").get("joint_names")
    for kind, theirs in names.items():
        if ours and theirs and joint_names == theirs != ours:
            raise AirHockeyError(
                f"joint_names is {theirs}, as for the driver {kind}, and the driver "
                f"{setup.driver.kind} has {ours}: remove it and that driver's topics from the "
                f"parameter file, or give driver:={kind}"
            )


def _shipped(kind: str, controller: str) -> dict[str, Value]:
    file = share_directory() / "config/drivers" / f"{kind}_{controller}.yaml"
    return read_parameters(file, "")["mallet"]
