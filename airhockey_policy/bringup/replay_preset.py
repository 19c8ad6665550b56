"""What a bag says about how the live nodes must be set up in order to replay it."""

from __future__ import annotations

from pathlib import Path

from airhockey_policy import topics
from airhockey_policy.arm.mount import MountSettings
from airhockey_policy.bringup.node_settings import PlayerSettings
from airhockey_policy.errors import AirHockeyError
from airhockey_policy.recording import messages
from airhockey_policy.recording.options import TopicOptions
from airhockey_policy.recording.recording import CAMERA_INFO, SENSOR, Recording
from airhockey_policy.recording.timeline import JOINTS
from airhockey_policy.settings import Value
from airhockey_policy.tracking.calibration import IDENTITY
from airhockey_policy.tracking.camera_settings import CameraSettings
from airhockey_policy.tracking.screening import ScreenSettings


def open_recording(settings: PlayerSettings) -> Recording:
    if not settings.bag:
        raise AirHockeyError("replay needs bag:=FOLDER, a recorded bag")
    options = TopicOptions(
        namespace=settings.bag_namespace,
        sensor_topic=settings.bag_sensor_topic,
        joint_states_topic=settings.bag_joint_states_topic,
        joint_names=settings.bag_joint_names,
    )
    recording = Recording(Path(settings.bag).expanduser(), options)
    recording.require(played_puck(recording), JOINTS)
    return recording


def played_puck(recording: Recording) -> str:
    """Return the role to play as the sensor: a bag without images still has the tracked puck."""
    roles = (SENSOR, topics.CLEAN_PUCK, topics.PUCK)
    return next((role for role in roles if role in recording.topics), SENSOR)


def replay_preset(settings: PlayerSettings, calibration: str) -> dict[str, Value]:
    """Return parameters for the live nodes. `calibration` is the one that was given, if any."""
    recording = open_recording(settings)
    preset: dict[str, Value] = {"joint_names": ",".join(recording.joint_names())}
    preset |= vars(recording.settings("policy", MountSettings()))
    if played_puck(recording) != SENSOR:
        return preset | {"calibration": IDENTITY, "repeat_is_lost": False}
    if not (calibration or recording.calibration):
        raise AirHockeyError(
            f"{settings.bag} lacks {topics.CALIBRATION}: give calibration:=FILE or "
            f"calibration:={IDENTITY}"
        )
    kind = recording.bag.topics[recording.topics[SENSOR]]
    if kind == messages.IMAGE:
        recording.require(CAMERA_INFO)
        preset |= vars(recording.settings("tracker", CameraSettings()))
        preset |= {"tracker": "camera", "camera_info_topic": ""}
    preset |= vars(recording.settings("tracker", ScreenSettings()))
    puck_type = "point" if kind == messages.POINT else "pose"
    return preset | {"calibration": " ".join(recording.calibration.split()), "puck_type": puck_type}
