"""From a mode and its arguments to nodes and parameters. Both launchers start this plan."""

from __future__ import annotations

import importlib.util
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from airhockey_policy.bringup import LAUNCHER_PID, WITH_RECORDER, drivers
from airhockey_policy.bringup.arguments import MODES
from airhockey_policy.bringup.names import absolute_namespace, require_name
from airhockey_policy.bringup.node_settings import NODES, PlayerSettings, bag_options, on_this_ros
from airhockey_policy.bringup.parameter_file import (
    SIM_TIME,
    Parameters,
    known_settings,
    read_parameters,
)
from airhockey_policy.bringup.plans import NodePlan, Plan
from airhockey_policy.common.errors import AirHockeyError, unknown
from airhockey_policy.common.files import ReportKind, check_writable
from airhockey_policy.common.scheduling import parse_cpus
from airhockey_policy.common.settings import BOOLEANS, Value, convert_all, updated
from airhockey_policy.common.suggestions import overriding
from airhockey_policy.policy.activity import GAME
from airhockey_policy.policy.catalogue import load_attacker, load_defender
from airhockey_policy.recording.folders import check_bag_folder
from airhockey_policy.world import Setup
from airhockey_policy.world.parameters import configured, parameters_of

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
_MODULES = {"recorder": ["mcap", "rosbags"], "markers": ["visualization_msgs"]}
_SIMULATED_ARM = ("joint_states_topic", "command_topic")
_RMW = "RMW_IMPLEMENTATION"
_FAST_DDS = "rmw_fastrtps_cpp"
_KEEP_LOCAL = ("rmw_fastrtps", "rmw_cyclonedds", "rmw_connextdds")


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

    fixed = _spread(_REPLAYED if mode == "replay" else _fixed(mode, real_arm, real_puck))
    _refuse_conflicts(mode, by_user := _merge(layers), fixed)

    preset = _replay_preset(chosen, by_user) if mode == "replay" else {}
    if mode == "sim":
        preset |= _SIMULATED_TIMEOUTS
        if chosen["policy"]["play"] == GAME and arguments["viewer"]:
            preset["count"] = 0  # A person may play, for as long as they like.
    values = preset | by_user["simulator"] | by_user["mallet"] | explicit
    if real_arm:
        setup = _real_setup(values, explicit, str(chosen["mallet"]["controller"]))
        preset |= drivers.driver_preset(setup, str(chosen["mallet"]["controller"]))
    else:
        setup = drivers.chosen_setup(values, explicit)
    preset.setdefault("joint_names", ",".join(setup.robot.chain.names))
    resolved = _spread(parameters_of(setup))
    parameters = _merge([_spread(arguments), _spread(preset), *layers, fixed, resolved])
    record = str(arguments["record"])
    wanted = {
        "simulator": mode != "replay" and not (real_arm and real_puck),
        "mallet": mode != "replay",
        "player": mode == "replay",
        "recorder": BOOLEANS.get(record.lower(), bool(record)),
        "viewer": arguments["viewer"],
        "markers": arguments["markers"],
    }
    shown = any(wanted[node] for node in ("recorder", "viewer", "markers"))
    wanted["referee"] = shown and not wanted["simulator"]  # A simulator referees its own table.
    if record.lower() not in BOOLEANS:
        parameters["recorder"]["folder"] = record
    parameters = {node: values for node, values in parameters.items() if wanted.get(node, True)}
    _check(parameters)

    environment = {LAUNCHER_PID: str(os.getpid()), WITH_RECORDER: "1" * bool(wanted["recorder"])}
    if not (real_arm or real_puck or arguments.get("network")):
        environment |= overriding(local_discovery())
        if _RMW in environment:
            notes.append(
                f"{os.environ[_RMW]} cannot be kept to this machine, so this run uses Fast DDS. To "
                f"act on it, `export {_RMW}={_FAST_DDS}` first: without that, `airhockey arm` "
                "goes to the lab's system"
            )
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
    # Zenoh ignores all of these, and its router may lead to a robot.
    if not (os.environ.get(_RMW) or _FAST_DDS).startswith(_KEEP_LOCAL):
        environment[_RMW] = _FAST_DDS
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


def _real_setup(
    values: Mapping[str, Value], explicit: Mapping[str, Value], controller: str
) -> Setup:
    """`drive` chooses a simulated driver, so it says nothing about a real one."""
    chosen = drivers.chosen_setup({k: v for k, v in values.items() if k != "drive"}, explicit)
    setup = on_this_ros(chosen, controller)
    if explicit.keys() & {"setup", "driver"}:
        drivers.refuse_another_drivers_joints(setup, values.get("joint_names"))
    return setup


def _replay_preset(chosen: Parameters, by_user: Parameters) -> dict[str, Value]:
    from airhockey_policy.bringup.replay_preset import replay_preset  # Slow to import.

    player = updated(PlayerSettings(), _without_sim_time(chosen["player"]))
    setup = str(by_user["player"].get("setup", ""))
    return replay_preset(player, str(chosen["tracker"]["calibration"]), setup)


def _fixed(mode: str, real_arm: bool, real_puck: bool) -> dict[str, Value]:
    """The parameters that make a mode what it is, which no argument or file may change."""
    fixed: dict[str, Value] = {"simulated_arm": not real_arm}
    if mode == "sim":
        fixed |= {"arm": "sim", "puck": "sim"}
    else:
        fixed["lockstep"] = False
    if real_arm:
        fixed["lagging_drive"] = True
    else:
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
    load_defender(policy.model, setup, simulated=False)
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
            open_shots(simulator.shots, setup, options, simulator.approaches, count=1)
        if simulator.results:
            inputs = (
                simulator.shots,
                policy.model,
                policy.attacker,
                settings["tracker"].calibration,
            )
            check_writable(Path(simulator.results).expanduser(), inputs, own=ReportKind.RESULTS)
    for module in needed:
        if importlib.util.find_spec(module) is None:
            raise ModuleNotFoundError(name=module)
