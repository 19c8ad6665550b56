"""Names and contents of the topics, shared by the nodes and by the readers of bags."""

from __future__ import annotations

import json
import math
from typing import Any

from airhockey_policy.common.errors import AirHockeyError
from airhockey_policy.table.geometry import Point

RAW_PUCK = "puck/raw"
PUCK = "puck"
CLEAN_PUCK = "puck/clean"
TARGET = "mallet/target"
STANCE = "mallet/stance"
READING = "puck/reading"
CONTRACT = "policy/contract"
CALIBRATION = "tracker/calibration"
MALLET_STATE = "mallet/state"
DRIVER_CHECKS = "mallet/driver_checks"
MODEL = "policy/model"
STEPS = "policy/steps"
MEMORY = "policy/memory"
CROSSING = "policy/crossing"
REFEREE = "referee"
MARKERS = "markers"
ARM = "mallet/arm"
STOP = "mallet/stop"
RESET = "policy/reset"
FIRE = "simulator/fire"
LAST_STOP = "mallet/last_stop"
TRACKER_FAULT = "tracker/fault"
POLICY_FAULT = "policy/fault"
RECORDED_COMMANDS = "mallet/commands"
ACTIVITY = "policy/activity"
ATTACKER = "policy/attacker"
ATTACK_STEPS = "policy/attack_steps"
OPPONENT_TARGET = "opponent/target"
OPPONENT = "opponent/mallet"
DIAGNOSTICS = "/diagnostics"
PARAMETER_EVENTS = "/parameter_events"

FORMAT_VERSION = 1
STEPS_LABEL = f"policy steps, format {FORMAT_VERSION}"


def step_size(joints: int) -> int:
    """Of a row of `policy/steps`: its number, the joint state, and mallet, puck and target."""
    return 2 * joints + 7


def settings_topic(node: str) -> str:
    return f"{node}/settings"


def encode(**fields: Any) -> str:
    """Return the text of a message on a JSON topic. Bags keep it, so it has a version."""
    return json.dumps({"format_version": FORMAT_VERSION, **fields})


def decode(text: str) -> dict[str, Any]:
    fields = dict(json.loads(text))
    if (version := fields.pop("format_version", None)) != FORMAT_VERSION:
        raise AirHockeyError(
            f"its format_version is {version!r:.20}, and this release reads {FORMAT_VERSION}"
        )
    return fields


def stamp_of(message: Any) -> int:
    """Return the stamp of a message's header, in nanoseconds."""
    return int(message.header.stamp.sec * 1_000_000_000 + message.header.stamp.nanosec)


def puck_position(message: Any) -> Point | None:
    """Return the puck of a tracker's PoseArray, or None if it is hidden or not finite."""
    for pose in message.poses:
        x, y = pose.position.x, pose.position.y
        return (x, y) if math.isfinite(x) and math.isfinite(y) else None
    return None
