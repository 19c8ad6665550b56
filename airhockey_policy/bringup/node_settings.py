"""The parameters of each node. Importable without ROS, so that a launch can check them first."""

from __future__ import annotations

import os
from dataclasses import dataclass, replace
from typing import Any

from airhockey_policy import topics
from airhockey_policy.arm.joint_states import parse_names
from airhockey_policy.arm.robot import Mount
from airhockey_policy.arm.settings import MotionSettings
from airhockey_policy.arm.watchdog import WatchdogSettings
from airhockey_policy.common.errors import AirHockeyError
from airhockey_policy.common.scheduling import SchedulingSettings
from airhockey_policy.common.settings import MAX_SEED, Setting, describe, setting
from airhockey_policy.policy.activity import DEFEND, GAME, KEEPER, PlaySettings
from airhockey_policy.policy.guard import GuardSettings
from airhockey_policy.recording.bag_options import ApproachOptions, FrameOptions, TopicOptions
from airhockey_policy.tracking.calibration import IDENTITY, UNITS, Calibration, load_calibration
from airhockey_policy.tracking.camera.settings import CameraSettings
from airhockey_policy.tracking.shot_detector import ShotSettings
from airhockey_policy.tracking.tracker import TrackingSettings
from airhockey_policy.world import CHALLENGE, Setup
from airhockey_policy.world.driver import DRIVE, Driver
from airhockey_policy.world.parameters import SetupSettings

# The default of `joint_names`, which stands for the joints of the setup's robot.
_NAMES_OF_THE_ROBOT = ",".join(f"joint_{number}" for number in range(1, 8))


def _like(other: Setting, help: str = "") -> Any:
    """Declare a field with the default and the valid values of another setting."""
    return setting(**vars(other) | {"help": help or other.help})


def _bag_option(name: str) -> Any:
    return _like(describe(TopicOptions)[name])


def on_this_ros(setup: Setup, controller: str) -> Setup:
    """Return it for a real arm behind that controller, or refuse a driver that does not fit."""
    setup.driver.require_fit(setup.robot)
    if controller == "trajectory" and os.environ.get("ROS_DISTRO") == "humble":
        return replace(setup, driver=setup.driver.on_humble())
    return setup


def bag_options(settings: FrameOptions) -> TopicOptions:
    """Return what a node's settings say about a bag: the frames, and all that begin with `bag_`."""
    ours = {k.removeprefix("bag_"): v for k, v in vars(settings).items() if k.startswith("bag_")}
    return TopicOptions(**ours, puck_frame=settings.puck_frame, table_frame=settings.table_frame)


@dataclass(frozen=True)
class NodeSettings(SetupSettings):
    lockstep: bool = setting(False, "Run on stamps, as fast as possible, without watchdogs")


@dataclass(frozen=True)
class JointSettings(SetupSettings):
    joint_names: str = setting(
        _NAMES_OF_THE_ROBOT, "The arm's joints, base first. By default those of the setup's robot"
    )
    joint_states_topic: str = setting("joint_states", "Where the driver publishes its state")

    def __post_init__(self) -> None:
        self.names()

    def names(self) -> list[str]:
        chain = self.load_setup().robot.chain
        usual = self.joint_names == _NAMES_OF_THE_ROBOT
        return chain.names if usual else parse_names(self.joint_names, len(chain))


@dataclass(frozen=True)
class SensorSettings(FrameOptions, CameraSettings):
    tracker: str = setting("mocap", "Kind of sensor", choices=("mocap", "camera", "tf"))
    puck_topic: str = setting(topics.RAW_PUCK, "The sensor's poses or images; for tf, /tf")
    puck_type: str = setting(
        "auto",
        "Motion capture's message: whichever is published, PoseStamped or PointStamped",
        choices=("auto", "pose", "point"),
    )
    puck_body: str = setting("", "The puck's name in a list of bodies")

    def __post_init__(self) -> None:
        if self.tracker == "tf" and not self.puck_frame:
            raise AirHockeyError("tracker tf needs puck_frame, and table_frame or a calibration")

    @property
    def topic(self) -> str:
        usual = self.tracker == "tf" and self.puck_topic == topics.RAW_PUCK
        return "/tf" if usual else self.puck_topic


@dataclass(frozen=True)
class TrackerSettings(NodeSettings, SchedulingSettings, TrackingSettings, SensorSettings):
    calibration: str = setting("", "A file from `airhockey calibrate`, or identity")
    up_axis: str = setting("z", "With identity: the sensor's up", choices=("z", "y"))
    units: str = setting("m", "With identity: the sensor's unit", choices=tuple(UNITS))
    seed: int = setting(0, "Seed of the injected faults", high=MAX_SEED, live=True)

    def load_calibration(self) -> Calibration | None:
        source = self.calibration or (IDENTITY if self.tracker == "tf" and self.table_frame else "")
        return load_calibration(source, self.tracker, self.up_axis, self.units)


@dataclass(frozen=True)
class PolicySettings(
    NodeSettings,
    SchedulingSettings,
    ShotSettings,
    GuardSettings,
    PlaySettings,
    Mount,
    JointSettings,
):
    model: str = setting(KEEPER, "A shipped model, a baseline or an ONNX file", live=True)


@dataclass(frozen=True)
class CommandSettings(JointSettings):
    command_topic: str = setting("joint_trajectory", "The controller's command topic")
    controller: str = setting(
        "trajectory", "JointTrajectory or Float64MultiArray", choices=("trajectory", "forward")
    )
    forward_steps: int = setting(
        2, "Commands per tick for the forward controller, which cannot interpolate", low=1, high=5
    )


@dataclass(frozen=True)
class MalletSettings(
    NodeSettings,
    SchedulingSettings,
    WatchdogSettings,
    MotionSettings,
    Mount,
    CommandSettings,
):
    simulated_arm: bool = setting(False, "Arm without being asked. Never for a real arm")
    lagging_drive: bool = setting(
        CHALLENGE.motion.lagging_drive,
        "Add each step to the last command, not to the measured position. By default the setup's",
    )
    speed_limit: float = _like(
        describe(Driver)["speed_limit"],
        "Largest share of the joint speed limits that the driver can take. By default the setup's",
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.simulated_arm:
            self.load_setup()
        elif self.command_topic != CommandSettings.command_topic:
            raise AirHockeyError("simulated_arm is refused with a driver's command_topic")
        if self.lockstep and not self.simulated_arm:
            raise AirHockeyError("lockstep has no watchdogs, so it is refused with a real arm")
        if self.simulated_arm and self.controller != "trajectory":
            raise AirHockeyError("the simulated arm takes only controller trajectory")

    def load_setup(self) -> Setup:
        """A node that is started by hand, too, must know whose controller it drives."""
        setup = super().load_setup()
        return setup if self.simulated_arm else on_this_ros(setup, self.controller)


@dataclass(frozen=True)
class BagShotSettings(FrameOptions, ApproachOptions):
    """Where the puck is in the bags that `shots` names. The live tracker is not concerned."""

    bag_namespace: str = _bag_option("namespace")
    bag_sensor_topic: str = _bag_option("sensor_topic")
    bag_calibration: str = _bag_option("calibration")
    bag_up_axis: str = _bag_option("up_axis")
    bag_units: str = _bag_option("units")
    bag_puck_body: str = _bag_option("puck_body")


@dataclass(frozen=True)
class SimulatorSettings(NodeSettings, Mount, BagShotSettings, ShotSettings, JointSettings):
    shots: str = setting(
        "validation", "A split, a file of launches, a track, a bag, or a folder of tracks or bags"
    )
    count: int = setting(20, "Shots after which the run ends; 0 is endless", high=10**7)
    results: str = setting("", "A file for the score as JSON")
    seed: int = setting(0, "Seed of the sensor's dither", high=MAX_SEED)
    arm: str = setting("sim", "With real, the mallet follows joint states", choices=("sim", "real"))
    puck: str = setting("sim", "With real, the tracker's puck is refereed", choices=("sim", "real"))
    drive: str = _like(DRIVE)
    serve: bool = setting(True, "Serve shot after shot; if false, only when fired", live=True)
    play: str = setting(
        DEFEND,
        "With game, a puck lies until it is played. From the launch on, the policy's counts",
        choices=(DEFEND, GAME),
    )


@dataclass(frozen=True)
class RecorderSettings(NodeSettings, CommandSettings, SensorSettings):
    folder: str = setting("", "The bag's own folder; empty for a dated one in ROS's home")
    record_images: bool = setting(False, "Record a camera's images, not only the puck in them")
    simulated_arm: bool = setting(False, "Keep the commands under their own topic's name")


@dataclass(frozen=True)
class PlayerSettings(NodeSettings, FrameOptions):
    bag: str = setting("", "The bag to play")
    bag_namespace: str = _bag_option("namespace")
    bag_sensor_topic: str = _bag_option("sensor_topic")
    bag_joint_states_topic: str = _bag_option("joint_states_topic")
    bag_joint_names: str = _bag_option("joint_names")
    bag_puck_body: str = _bag_option("puck_body")


@dataclass(frozen=True)
class DisplaySettings(NodeSettings, Mount, JointSettings):
    pass


@dataclass(frozen=True)
class ViewerSettings(DisplaySettings):
    viewer_host: str = setting(
        "127.0.0.1", "The live view's address. Beyond this machine its controls need a token"
    )
    viewer_port: int = setting(8080, "Its port, or the next free one", low=1024, high=64_000)


# Control goes on when one of these ends.
OPTIONAL_NODES = ("recorder", "referee", "viewer", "markers")
CONTROL_NODES = ("tracker", "policy", "mallet")
NODES: dict[str, type[NodeSettings]] = {
    "simulator": SimulatorSettings,
    "tracker": TrackerSettings,
    "policy": PolicySettings,
    "mallet": MalletSettings,
    "player": PlayerSettings,
    "recorder": RecorderSettings,
    "referee": DisplaySettings,
    "viewer": ViewerSettings,
    "markers": DisplaySettings,
}
