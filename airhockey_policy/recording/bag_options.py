"""How to find our topics in a bag. Importable without the libraries that read one."""

from __future__ import annotations

from dataclasses import dataclass

from airhockey_policy.common.settings import setting
from airhockey_policy.tracking.calibration import UNITS

ON_GOAL = "on_goal"
OFF_GOAL = "off_goal"


@dataclass(frozen=True)
class FrameOptions:
    puck_frame: str = setting("", "The puck's frame in TF, live or in a bag")
    table_frame: str = setting("", "The table's: at its centre, x along it and z up")


@dataclass(frozen=True)
class ApproachOptions:
    approaches: str = setting(
        ON_GOAL, "Which of a bag's approaches are played", choices=(ON_GOAL, OFF_GOAL)
    )


@dataclass(frozen=True)
class TopicOptions(FrameOptions):
    """Each is needed only where the bag leaves a choice."""

    namespace: str = setting("", "The recorded system's namespace, if there are several")
    sensor_topic: str = setting("", "The recorded poses or images, if there are several")
    puck_body: str = setting("", "The puck's name, if the recorded poses are of several bodies")
    puck_topic: str = setting("", "The recorded tracker's PoseArray")
    target_topic: str = setting("", "The recorded policy's PointStamped")
    joint_states_topic: str = setting("", "The recorded JointState, if there are several")
    joint_names: str = setting("", "The arm's recorded joints, if their names leave doubt")
    calibration: str = setting("", "For the recorded poses: a file, or identity")
    up_axis: str = setting("z", "With identity: the sensor's up", choices=("z", "y"))
    units: str = setting("m", "With identity: the sensor's unit", choices=tuple(UNITS))
    setup: str = setting("", "A setup file or a shipped one; default: the bag's own, or challenge")


@dataclass(frozen=True)
class FootageOptions:
    sensor_topic: str = setting("", "A bag's images, if it has several")
    frame_rate: float = setting(
        0.0,
        "Of a folder of pictures, or of a film in slow motion; 0 for the film's own times, or 30",
        unit="Hz",
        high=2000,
    )
