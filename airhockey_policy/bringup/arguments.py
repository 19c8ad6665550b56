"""The launch arguments of each mode."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterable

from airhockey_policy.bringup.node_settings import NODES, BagShotSettings, PlayerSettings
from airhockey_policy.bringup.parameter_file import SIM_TIME
from airhockey_policy.common.errors import AirHockeyError
from airhockey_policy.common.scheduling import SchedulingSettings
from airhockey_policy.common.settings import Setting, Value, describe
from airhockey_policy.common.suggestions import DEFAULT_NAMESPACE
from airhockey_policy.policy.activity import PlaySettings
from airhockey_policy.world.parameters import DRIVER

_PARAMETERS = {name: s for node in NODES.values() for name, s in describe(node).items()}


def _from_nodes(*names: str, **defaults: Value) -> dict[str, Setting]:
    """Arguments that set the node parameters of the same name."""
    changed = {n: dataclasses.replace(_PARAMETERS[n], default=v) for n, v in defaults.items()}
    return {name: _PARAMETERS[name] for name in names} | changed


_COMMON = _from_nodes(
    "setup", "model", "blackout_ms", "blackout_onset_ms", "noise_mm", "viewer_host", "viewer_port"
) | {
    **describe(PlaySettings),
    "seed": dataclasses.replace(_PARAMETERS["seed"], help="Seed of the injected faults"),
    "namespace": Setting(DEFAULT_NAMESPACE, "Namespace of the nodes"),
    "params_file": Setting("", "A ROS 2 parameter file; launch arguments override it"),
    "log_level": Setting(
        "info", "ROS log level", choices=("debug", "info", "warn", "error", "fatal")
    ),
    "record": Setting(
        "false", "The bag's own folder, true for a dated one in ROS's home, or false"
    ),
    **SIM_TIME,
    "viewer": Setting(False, "Serve the live view to a browser"),
    "markers": Setting(False, "Publish markers for RViz"),
}
_CONTROL = _from_nodes("speed_scale", *describe(SchedulingSettings)) | {
    "compose": Setting(False, "Run tracker, policy and mallet in one process"),
}
_HARDWARE = {
    "record": dataclasses.replace(_COMMON["record"], default="true"),
    **_from_nodes("record_images"),
    "driver": DRIVER,
    **_from_nodes("controller", "tracker", "puck_topic", "puck_type", "puck_body"),
    **_from_nodes("calibration", "up_axis", "units"),
}
_BAG_SHOTS = _from_nodes(*describe(BagShotSettings))
_NETWORK = Setting(False, "Let other machines see a run that needs no hardware")

MODES = {
    "sim": _COMMON
    | _CONTROL
    | _from_nodes("shots", "count", "serve", "results", "lockstep", "drive", blackout_ms=400.0)
    | _BAG_SHOTS
    | {"network": _NETWORK},
    "hil": _COMMON
    | _CONTROL
    | _HARDWARE
    | _from_nodes("puck", "shots", "serve", "results", arm="real", count=0)
    | _BAG_SHOTS
    | {"network": _NETWORK},
    "robot": _COMMON | _CONTROL | _HARDWARE | _from_nodes("puck_frame", "table_frame"),
    "replay": _COMMON
    | _from_nodes(*(name for name in describe(PlayerSettings) if name.startswith("bag")))
    | _from_nodes("puck_frame", "table_frame", "calibration", "up_axis", "units"),
}


def parse_assignments(words: Iterable[str]) -> dict[str, str]:
    """Return `name:=value` words as a mapping."""
    pairs = {}
    for word in words:
        name, separator, value = word.partition(":=")
        if not separator:
            raise AirHockeyError(f"found {word!r}, expected name:=value")
        pairs[name] = value
    return pairs
