"""The `Setup`, and the form in which nodes, bags and contracts carry it."""

from __future__ import annotations

import dataclasses
import json
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

from airhockey_policy.arm.collisions import Box
from airhockey_policy.arm.placement import PlacedArm
from airhockey_policy.arm.presets import CHAINS
from airhockey_policy.arm.robot import Robot
from airhockey_policy.arm.settings import MotionSettings
from airhockey_policy.common.settings import describe
from airhockey_policy.table.geometry import CHALLENGE_TABLE, Table
from airhockey_policy.table.physics import Physics
from airhockey_policy.world.driver import DRIVE, DRIVES, Driver, usual_driver
from airhockey_policy.world.sensor import Sensor

FORMAT_VERSION = 2
DEFAULT_SETUP = "challenge"
OBSTACLES = "obstacles"
_OF_THE_ROBOT = Driver("")


@dataclass(frozen=True)
class Setup:
    """A lab's whole world. The defaults are the Robot Air Hockey Challenge's table and arm.

    The default driver is the usual one of the robot.
    """

    table: Table = CHALLENGE_TABLE
    physics: Physics = field(default_factory=Physics)
    robot: Robot = field(default_factory=Robot)
    driver: Driver = _OF_THE_ROBOT
    sensor: Sensor = field(default_factory=Sensor)
    obstacles: tuple[Box, ...] = ()

    def __post_init__(self) -> None:
        usual = self.physics.rim_restitution == Physics.rim_restitution
        object.__setattr__(self, "physics", dataclasses.replace(self.physics, coupled=usual))
        if self.driver is _OF_THE_ROBOT:
            object.__setattr__(self, "driver", usual_driver(self.robot))

    @property
    def kinematics(self) -> PlacedArm:
        """The robot at this table. It is shared, so change nothing in it."""
        return _kinematics(self.robot, self.table, self.obstacles)

    @property
    def motion(self) -> MotionSettings:
        """How the arm is to be moved behind this driver."""
        driver = self.driver
        return MotionSettings(lagging_drive=not driver.is_ideal, speed_limit=driver.speed_limit)

    def behind(self, drive: str) -> Setup:
        """Return it behind one of `DRIVES`. The drive `setup` leaves it as it is."""
        driver = DRIVES.get(str(DRIVE.convert("drive", drive)), self.driver)
        return dataclasses.replace(self, driver=driver)

    def check(self) -> Setup:
        """Return this setup, or raise `AirHockeyError` if its robot cannot defend its goal."""
        _ = self.kinematics.workspace
        return self

    def is_built_as(self, other: Setup) -> bool:
        """Whether table and robot are the same, whatever the physics, driver and sensor."""
        return self.table == other.table and self.robot.moves_as(other.robot)

    def sections(self) -> dict[str, Any]:
        """Return the parts that are settings, by their names in a file."""
        return {name: part for name, part in vars(self).items() if name != OBSTACLES}

    def to_dict(self) -> dict[str, Any]:
        """It needs no other file: a chain that is no preset's is included."""
        sections: dict[str, Any] = {
            name: {key: getattr(part, key) for key in describe(part)}
            for name, part in self.sections().items()
        }
        if self.robot.chain != CHAINS.get(self.robot.kind):
            sections["robot"]["chain"] = dataclasses.asdict(self.robot.chain)
        if self.obstacles:
            sections[OBSTACLES] = list(map(dataclasses.asdict, self.obstacles))
        return {"format_version": FORMAT_VERSION, **sections}

    def to_text(self) -> str:
        """Return what `load_setup` and the parameter `setup` take for this."""
        return DEFAULT_SETUP if self == CHALLENGE else json.dumps(self.to_dict())


CHALLENGE = Setup()


@lru_cache(maxsize=64)
def _kinematics(robot: Robot, table: Table, obstacles: tuple[Box, ...]) -> PlacedArm:
    return PlacedArm(robot, table, obstacles)
