"""From a mode and its arguments to nodes and parameters. Both launchers start this plan."""

from __future__ import annotations

import importlib.util
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from airhockey_policy.bringup import LAUNCHER_PID
from airhockey_policy.bringup.arguments import MODES
from airhockey_policy.bringup.driver_presets import driver_preset
from airhockey_policy.bringup.names import absolute_namespace, require_name
from airhockey_policy.bringup.node_settings import NODES, PlayerSettings, bag_options
from airhockey_policy.bringup.parameter_file import (
    SIM_TIME,
    Parameters,
    known_settings,
    read_parameters,
)
from airhockey_policy.bringup.plans import NodePlan, Plan
from airhockey_policy.common.errors import AirHockeyError, unknown
from airhockey_policy.common.files import check_writable
from airhockey_policy.common.scheduling import parse_cpus
from airhockey_policy.common.settings import BOOLEANS, Value, convert_all, updated
from airhockey_policy.policy.activity import GAME
from airhockey_policy.policy.catalogue import load_attacker, load_defender
from airhockey_policy.recording.folders import check_bag_folder
from airhockey_policy.simulation import drivers
from airhockey_policy.world.parameters import configured, setup_from

# No simulated arm can be hurt, so a busy desktop should not stop it.
_SIMULATED_TIMEOUTS: dict[str, Value] = {
    "joint_timeout_ms": 1000.0,
    "target_timeout_ms": 1000.0,
    "following_window_ms": 1000.0,
    "max_mallet_error_mm": 100.0,
}
_SIMULATED_PUCK: dict[str, Value] = {
    "tracker": "mocap",
    "puck_type": "pose",
    "calibration": "identity",
    "up_axis": "z",
    "units": "m",
    "puck_topic": "puck/raw",
}
_REPLAYED: dict[str, Value] = {
    "lockstep": False,
    "puck_topic": "puck/raw",
    "joint_states_topic": "joint_states",
    "command_topic": "joint_trajectory",
}
_MODULES = {"recorder": ["mcap", "rosbags"], "viewer": ["viser"], "markers": ["visualization_msgs"]}
_SIMULATED_ARM = ("joint_states_topic", "command_topic")


def plan(
    mode: str, given: Mapping[str, object], inherited: Sequence[Path | tuple[str, object]] = ()
) -> Plan:
    """Check everything that can be checked before a node starts, and return what to start.

    A parameter comes from the first of: a given argument, `params_file`, the files and values
    `inherited` from a parent launch file, the mode's preset.
    """
    if mode not in MODES:
        raise unknown("mode", mode, MODES)
    explicit = convert_all(MODES[mode], given, f"{mode} argument")
    arguments = _without_sim_time({name: s.default for name, s in MODES[mode].items()}) | explicit
    namespace = absolute_namespace(str(arguments["namespace"]))
    files = [Path(str(arguments["params_file"])).expanduser()] if arguments["params_file"] else []
    notes: list[str] = []
    layers = [_layer(source, namespace, notes) for source in (*inherited, *files)]
    layers.append(_spread(explicit))
    chosen = _merge([_spread(arguments), *layers])
    real_arm = mode == "robot" or (mode == "hil" and chosen["simulator"]["arm"] == "real")
    real_puck = mode == "robot" or (mode == "hil" and chosen["simulator"]["puck"] == "real")

    if not real_puck and mode != "replay":
        layers[:-1] = [_without_the_sensor(layer, notes) for layer in layers[:-1]]

    preset = _spread(_SIMULATED_TIMEOUTS if mode == "sim" else {})
    if real_arm:
        driver = str(explicit["driver"]) if "driver" in explicit else None
        robot = setup_from(chosen["policy"]).robot
        preset = _spread(driver_preset(driver, str(chosen["mallet"]["controller"]), robot))
    elif mode != "replay":
        drive = str(chosen["simulator"]["drive"]) if mode == "sim" else "lagging"
        preset["mallet"]["speed_limit"] = drivers.speed_limit(drive)
    else:
        from airhockey_policy.bringup.replay_preset import replay_preset  # Slow to import.

        player = updated(PlayerSettings(), _without_sim_time(chosen["player"]))
        setup = str(_merge(layers)["player"].get("setup", ""))
        preset = _spread(replay_preset(player, str(chosen["tracker"]["calibration"]), setup))
    if mode == "sim" and chosen["policy"]["play"] == GAME:
        preset["policy"]["model"] = "k0_keeper"
        if arguments["viewer"]:  # A person may play, for as long as they like.
            preset["simulator"]["count"] = 0
    fixed = _spread(_REPLAYED if mode == "replay" else _fixed(mode, real_arm, real_puck, chosen))
    _refuse_conflicts(mode, _merge(layers), fixed)
    parameters = _merge([_spread(arguments), preset, *layers, fixed])
    parameters = _merge([parameters, _spread(_resolved_setup(parameters["policy"]))])
    record = str(arguments["record"])
    wanted = {
        "simulator": mode != "replay" and not (real_arm and real_puck),
        "mallet": mode != "replay",
        "player": mode == "replay",
        "recorder": BOOLEANS.get(record.lower(), bool(record)),
        "viewer": arguments["viewer"],
        "markers": arguments["markers"],
    }
    parameters["simulator"]["await_recorder"] = wanted["recorder"]
    if record.lower() not in BOOLEANS:
        parameters["recorder"]["folder"] = record
    parameters = {node: values for node, values in parameters.items() if wanted.get(node, True)}
    _check(parameters)

    environment = {LAUNCHER_PID: str(os.getpid())}
    if not (real_arm or real_puck or arguments.get("network")):
        environment |= local_discovery()
    counted = parameters.get("simulator", {}).get("count")
    return Plan(
        namespace,
        [NodePlan(name, values) for name, values in parameters.items()],
        str(arguments["log_level"]),
        environment,
        "player" if mode == "replay" else "simulator" if counted else None,
        bool(arguments.get("compose")),
        tuple(notes),
    )


def local_discovery() -> dict[str, str]:
    """Return the environment that keeps DDS on this machine, whatever the shell has set."""
    environment = {
        "ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST",
        "ROS_STATIC_PEERS": "",
        "ROS_DISCOVERY_SERVER": "",
    }
    # Humble knows only the older variable, and later releases warn about it.
    if os.environ.get("ROS_DISTRO") == "humble":
        environment["ROS_LOCALHOST_ONLY"] = "1"
    return environment


def _layer(source: Path | tuple[str, object], namespace: str, notes: list[str]) -> Parameters:
    if isinstance(source, Path):
        return read_parameters(source, namespace, notes)
    name, value = source
    settings = [known[name] for known in map(known_settings, NODES) if name in known]
    return _spread({name: settings[0].convert(name, value)} if settings else {})


def _without_the_sensor(layer: Parameters, notes: list[str]) -> Parameters:
    """A lab's one file describes its sensor, also for a run whose puck is simulated."""
    names = sorted(layer["tracker"].keys() & sensor_names(layer["tracker"]))
    if names:
        notes.append(f"The puck is simulated, so the given {', '.join(names)} are not used")
    return {
        node: {k: v for k, v in values.items() if k not in names} for node, values in layer.items()
    }


def sensor_names(values: Mapping[str, object]) -> set[str]:
    """Return the parameters that describe a real sensor, given those of the tracker."""
    frames = ["puck_frame", "table_frame"] * (values.get("tracker") == "tf")
    return {*_SIMULATED_PUCK, "puck_body", *frames}


def _spread(values: Mapping[str, Value]) -> Parameters:
    """Give each value to every node that has a parameter of its name."""
    return {node: {k: v for k, v in values.items() if k in known_settings(node)} for node in NODES}


def _merge(layers: list[Parameters]) -> Parameters:
    return {node: {k: v for layer in layers for k, v in layer[node].items()} for node in NODES}


def _resolved_setup(values: Mapping[str, Value]) -> dict[str, Value]:
    """Every node gets the same setup as text, with any mount that a parameter has overridden."""
    setup = setup_from(values).check()
    names = values.get("joint_names", ",".join(setup.robot.chain.names))
    return {"setup": setup.to_text(), "joint_names": names}


def _fixed(mode: str, real_arm: bool, real_puck: bool, chosen: Parameters) -> dict[str, Value]:
    """The parameters that make a mode what it is, which no argument or file may change."""
    fixed: dict[str, Value] = {"simulated_arm": not real_arm}
    if mode == "sim":
        fixed |= {"arm": "sim", "puck": "sim"}
        fixed["lagging_drive"] = chosen["simulator"]["drive"] != "ideal"
    else:
        fixed |= {"lockstep": False, "lagging_drive": True}
        fixed["drive"] = "ideal" if real_arm else "lagging"
    if not real_arm:
        fixed |= {name: known_settings("mallet")[name].default for name in _SIMULATED_ARM}
    if not real_puck:
        fixed |= _SIMULATED_PUCK
    return fixed


def _refuse_conflicts(mode: str, wanted: Parameters, fixed: Parameters) -> None:
    for node, values in fixed.items():
        for name, value in values.items():
            if wanted[node].get(name, value) != value:
                raise AirHockeyError(
                    f"{name} is {wanted[node][name]!r}, but {mode} with this arm and puck "
                    f"needs {value!r}"
                )


def _without_sim_time(values: Mapping[str, Value]) -> dict[str, Value]:
    return {name: value for name, value in values.items() if name not in SIM_TIME}


def _check(parameters: Parameters) -> None:
    settings: dict[str, Any] = {}
    for node, values in parameters.items():
        settings[node] = configured(NODES[node](), _without_sim_time(values))
        parse_cpus(str(values.get("cpu_affinity", "")))
        for name, value in values.items():
            if name.endswith("_topic") and (value or known_settings(node)[name].default):
                require_name(name, str(value))
    policy = settings["policy"]
    setup = policy.load_setup()
    load_defender(policy.model, simulated=False, setup=setup)
    load_attacker(policy.attacker)
    settings["tracker"].load_calibration()
    needed = ["rclpy", *["cv2"] * (settings["tracker"].tracker == "camera")]
    needed += ["tf2_msgs"] * (settings["tracker"].tracker == "tf")
    if settings["tracker"].lockstep and parameters["tracker"].get("use_sim_time"):
        raise AirHockeyError("lockstep keeps its own time, so it takes no use_sim_time")
    needed += [module for node in settings for module in _MODULES.get(node, ())]
    if "recorder" in settings and settings["recorder"].folder:
        check_bag_folder(Path(settings["recorder"].folder).expanduser())
    if simulator := settings.get("simulator"):
        from airhockey_policy.simulation.shots.sources import open_shots  # A robot has no MuJoCo.

        if simulator.puck == "sim":
            options = bag_options(simulator)
            open_shots(simulator.shots, setup, options, simulator.approaches, just_check=True)
        if simulator.results:
            inputs = (
                simulator.shots,
                policy.model,
                policy.attacker,
                settings["tracker"].calibration,
            )
            check_writable(Path(simulator.results).expanduser(), inputs)
        if simulator.lockstep and simulator.drive != "ideal":
            raise AirHockeyError("lockstep needs drive ideal")
    for module in needed:
        if importlib.util.find_spec(module) is None:
            raise ModuleNotFoundError(name=module)
