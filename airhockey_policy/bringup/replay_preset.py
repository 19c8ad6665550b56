"""What a bag says about how the live nodes must be set up in order to replay it."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path

from airhockey_policy.bringup.node_settings import PlayerSettings, bag_options
from airhockey_policy.common.errors import AirHockeyError
from airhockey_policy.common.settings import Value
from airhockey_policy.policy.guard import GuardSettings
from airhockey_policy.recording import messages
from airhockey_policy.recording.puck import RecordedPuck
from airhockey_policy.recording.recording import CAMERA_INFO, SENSOR, Recording
from airhockey_policy.recording.timeline import JOINTS
from airhockey_policy.tracking.calibration import IDENTITY, load_calibration
from airhockey_policy.tracking.camera.settings import CameraSettings
from airhockey_policy.tracking.camera.view import needs_camera_info
from airhockey_policy.tracking.screening import ScreenSettings
from airhockey_policy.tracking.shot_detector import ShotSettings


def open_recording(
    settings: PlayerSettings, calibration: str = IDENTITY, setup: str = ""
) -> Recording:
    """`calibration` is the live tracker's, if one was given. `setup` replaces the bag's."""
    if not settings.bag:
        raise AirHockeyError("replay needs bag:=FOLDER, a recorded bag")
    options = replace(bag_options(settings), calibration=calibration, setup=setup)
    return Recording(Path(settings.bag).expanduser(), options)


def replay_preset(settings: PlayerSettings, calibration: str, setup: str = "") -> dict[str, Value]:
    """Return parameters for the live nodes. `calibration` and `setup` are those given, if any."""
    recording = open_recording(settings, calibration, setup)
    puck = RecordedPuck(recording, images=True)
    preset: dict[str, Value] = {"setup": recording.setup.to_text()}
    if JOINTS in recording.topics:
        preset["joint_names"] = ",".join(recording.joint_names())
    elif messages.JOINT_STATE in recording.bag.topics.values():
        recording.require(JOINTS)
    for recorded in (ShotSettings(), GuardSettings()):
        preset |= vars(recording.settings("policy", recorded))
    if puck.is_tracked:
        return preset | {"calibration": IDENTITY, "repeat_is_lost": False}
    preset |= vars(recording.settings("tracker", ScreenSettings()))
    preset["calibration"] = puck.calibration
    if puck.is_indirect:
        next(puck.readings())  # A wrong frame is refused before any node starts.
        return preset
    kind = recording.bag.topics[recording.topics[SENSOR]]
    if kind in messages.IMAGES:
        camera = recording.settings("tracker", CameraSettings()).for_topic(recording.topics[SENSOR])
        made = load_calibration(puck.calibration, "camera")
        if made is None or needs_camera_info(made, camera):
            recording.require(CAMERA_INFO)
        preset |= vars(camera)
        preset |= {"tracker": "camera", "camera_info_topic": ""}
    return preset | {"puck_type": "point" if kind == messages.POINT else "pose"}
