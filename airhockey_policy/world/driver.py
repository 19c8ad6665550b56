"""What stands between our commands and the arm's servo."""

from __future__ import annotations

from dataclasses import dataclass, replace

from airhockey_policy.arm.limiter import MAX_SPEED_FRACTION
from airhockey_policy.arm.link import Link
from airhockey_policy.arm.robot import URDF, Robot
from airhockey_policy.common.errors import AirHockeyError
from airhockey_policy.common.settings import Setting, setting

# No driver at all, as in the paper: position and velocity go straight to a simulated servo.
IDEAL = "ideal"
KINDS = ("lbr", "iiwa_ros2", "ur", "ros2_control")
# The drivers of each robot. The first is its usual one.
_KINDS_OF = {
    "iiwa14": ("lbr", "iiwa_ros2", "ros2_control"),
    "iiwa7": ("lbr", "iiwa_ros2", "ros2_control"),
    "ur5e": ("ur", "ros2_control"),
    "gantry": ("ros2_control",),
    URDF: ("ros2_control", "ur", "lbr", "iiwa_ros2"),
}
_FILTER_MS = 30.0


@dataclass(frozen=True)
class Driver:
    """The defaults are lbr_fri_ros2_stack's. `DRIVERS` has those of each kind."""

    kind: str = setting("lbr", "The arm's ROS driver", choices=(*KINDS, IDEAL))
    rate_hz: float = setting(100.0, "The controller manager's rate", unit="Hz", low=50, high=2000)
    lag_ms: float = setting(40.0, "By which the arm trails its commands", unit="ms", high=200)
    speed_limit: float = setting(
        0.8,
        "Largest share of the joint speed limits that the driver can take",
        low=0.1,
        high=MAX_SPEED_FRACTION,
    )
    humble: bool = setting(False, "Whether the trajectory controller is that of ROS 2 Humble")

    @property
    def is_ideal(self) -> bool:
        return self.kind == IDEAL

    @property
    def link(self) -> Link:
        return Link(1 / self.rate_hz, self.lag_ms / 1000, self.point_limit)

    @property
    def delay(self) -> float:
        """The seconds by which the path that enters the driver's filter trails our commands."""
        # Humble's controller does not sample a cycle ahead.
        return 0.0 if self.is_ideal else self.link.lead + self.humble * self.link.cycle

    @property
    def filters(self) -> bool:
        """Whether it smooths a step of one tick enough to keep it within the speed limits."""
        return self.lag_ms >= _FILTER_MS

    @property
    def point_limit(self) -> float:
        """The share of the speed limits that is safe if each command is sent as a single point.

        The controller then doubles its first cycle or, on Humble, stands still for it.
        docs/measure/stream.py gives the peaks that follow.
        """
        if self.is_ideal:
            return MAX_SPEED_FRACTION
        if not self.filters:
            return 0.4
        if self.humble:
            return 0.6
        return 0.8 if self.lag_ms >= Driver.lag_ms else 0.75

    def on_humble(self) -> Driver:
        return replace(self, humble=True)

    def require_fit(self, robot: Robot) -> None:
        """Refuse a driver that cannot drive this robot."""
        if self.kind not in (fitting := _KINDS_OF[robot.kind]):
            raise AirHockeyError(
                f"driver is {self.kind}, but the setup's robot is the {robot.kind}: give the setup "
                f"of your robot, or the driver {' or '.join(fitting)}"
            )


DRIVERS = {
    "lbr": Driver(),
    "iiwa_ros2": Driver("iiwa_ros2", 225.0, 0.0),
    # Its 30 ms of look-ahead are taken as a filter.
    "ur": Driver("ur", 500.0, 30.0),
    "ros2_control": Driver("ros2_control", 100.0, 0.0),
    IDEAL: Driver(IDEAL, 50.0, 0.0, MAX_SPEED_FRACTION),
}
# What `drive` puts in the place of a setup's own driver, in a simulation.
DRIVES = {
    IDEAL: DRIVERS[IDEAL],
    "lagging": DRIVERS["lbr"],
    "humble_lbr": DRIVERS["lbr"].on_humble(),
    "humble_iiwa_ros2": DRIVERS["iiwa_ros2"].on_humble(),
}
OWN_DRIVE = "setup"
DRIVE = Setting(
    OWN_DRIVE,
    "The simulated driver: the setup's, the paper's ideal one, or another",
    choices=(OWN_DRIVE, *DRIVES),
)


def usual_driver(robot: Robot) -> Driver:
    return DRIVERS[_KINDS_OF[robot.kind][0]]
