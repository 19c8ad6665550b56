"""`airhockey doctor`'s judgement of what it saw on a running system."""

from __future__ import annotations

import statistics
from collections.abc import Iterator

import numpy as np

from airhockey_policy.arm.adapter import OPEN_LOOP_HEIGHT_GAIN
from airhockey_policy.arm.homing import plan_homing
from airhockey_policy.arm.robot import Mount
from airhockey_policy.arm.state import ArmStatus, State
from airhockey_policy.common.errors import AirHockeyError
from airhockey_policy.common.findings import Finding
from airhockey_policy.common.settings import describe
from airhockey_policy.common.suggestions import airhockey
from airhockey_policy.recording.folders import FREE_MB
from airhockey_policy.table import geometry
from airhockey_policy.tools.doctor.seen import Survey, Topic
from airhockey_policy.tracking.calibration import Calibration

_MAX_OFFSET = 0.05
_GOOD_RESIDUAL_MM = 5.0
# The least rate in Hz, and what to do about a topic that is silent or slow.
_STREAMS = {
    "sensor": (28, "start the sensor's driver at 30 Hz or more, or correct puck_topic"),
    "joint states": (45, "start the arm's driver, or correct driver or joint_states_topic"),
    "puck": (45, "restart the tracker node, and take load off this machine"),
    "target": (45, "restart the policy node, and take load off this machine"),
}


def examine(survey: Survey) -> Iterator[Finding]:
    for role in _STREAMS:
        yield from _stream(role, survey.topics[role])
    yield _controller(survey.topics["command"])
    yield from _driver(survey)
    yield _setup(survey)
    yield _joints(survey)
    yield _calibration(survey)
    if survey.sensor_warning:
        yield Finding("warning", "camera", survey.sensor_warning, "see `--picture FILE`")
    if survey.sensor_problem:
        yield Finding("error", "puck", survey.sensor_problem, "correct the sensor's settings")
    elif survey.calibration and survey.puck_readings:
        yield _puck(survey, survey.calibration)
    yield from _model(survey)
    yield _arm(survey)
    yield from _recorder(survey)
    yield _transport(survey)


def _stream(role: str, topic: Topic) -> Iterator[Finding]:
    least_rate, remedy = _STREAMS[role]
    if not topic.publishers:
        yield Finding("error", role, f"nobody publishes {topic.name}", remedy)
        return
    if wrong := [p.type for p in topic.publishers if p.type != topic.type]:
        found = f"{topic.name} carries {wrong[0]}, expected {topic.type}"
        yield Finding("error", role, found, "correct the topic's name, or tracker and puck_type")
        return
    if len(topic.publishers) > 1 and not topic.type.endswith(("JointState", "TFMessage")):
        found = f"{topic.name} has the publishers {', '.join(p.node for p in topic.publishers)}"
        yield Finding("error" if role == "target" else "warning", role, found, "stop all but one")
    span = topic.arrivals[-1] - topic.arrivals[0] if topic.arrivals else 0.0
    rate = (len(topic.arrivals) - 1) / span if span else 0.0
    quality = "reliable" if topic.publishers[0].reliable else "best effort"
    if rate < least_rate:
        found = f"{topic.name} runs at {int(rate)} Hz, expected {least_rate} or more"
        yield Finding("error", role, found, remedy)
    else:
        yield Finding("ok", role, f"{topic.name} at {rate:.0f} Hz, {quality}")
    if topic.ages and role in ("sensor", "joint states"):
        age = statistics.median(topic.ages)
        found = f"stamps are {1000 * age:.1f} ms old on arrival"
        if abs(age) > _MAX_OFFSET:
            remedy = "synchronise the machines with chrony or PTP; what remains is real delay"
            yield Finding("warning", f"{role} clock", found, remedy)
        else:
            yield Finding("ok", f"{role} clock", found)


def _controller(topic: Topic) -> Finding:
    listeners = [endpoint for endpoint in topic.subscribers if endpoint.type == topic.type]
    if not listeners:
        remedy = "activate the controller in the driver, or correct controller or command_topic"
        return Finding("error", "controller", f"nobody takes {topic.type} on {topic.name}", remedy)
    if any(endpoint.latched for endpoint in listeners):
        found = f"a subscriber of {topic.name} asks for transient-local QoS, so it gets nothing"
        return Finding("error", "controller", found, "make it volatile: commands are never latched")
    if len(topic.publishers) > 1:
        found = f"{', '.join(p.node for p in topic.publishers)} all command {topic.name}"
        return Finding("error", "controller", found, "stop every one but the mallet node")
    return Finding("ok", "controller", f"{listeners[0].node} listens on {topic.name}")


def _driver(survey: Survey) -> Iterator[Finding]:
    if survey.driver is None and not survey.mallet.simulated_arm:
        yield Finding("warning", "driver", "could not check it: the mallet node has said nothing")
    for finding in survey.driver or ():
        if finding.level == "waiting":
            yield Finding("warning", finding.check, f"could not check it yet: {finding.found}")
        else:
            yield finding


def _setup(survey: Survey) -> Finding:
    setup = survey.mallet.load_setup()
    if (other := survey.tracker.load_setup().table) != setup.table:
        found = f"the tracker has a {other}, and the mallet a {setup.table}"
        return Finding("error", "setup", found, "give every node the same setup")
    if setup.robot.assumption and not survey.mallet.simulated_arm:
        return Finding("error", "setup", setup.robot.assumption, "then launch again")
    (back, right), (front, left) = setup.kinematics.workspace
    found = (
        f"{setup.robot.kind} at a {setup.table}; it plays in x {back:.2f} to {front:.2f} m and "
        f"y {right:.2f} to {left:.2f} m"
    )
    if survey.joints:
        x, y, z = setup.kinematics.tip(survey.joints.position)
        found += f". The striker's end is now at x {x:.3f}, y {y:.3f}, z {z:.3f} m"
    return Finding("ok", "setup", found)


def _joints(survey: Survey) -> Finding:
    if survey.joints is None:
        remedy = "choose the right driver, or set joint_names in a params_file"
        return Finding("error", "joint names", f"no usable state: {survey.joint_problem}", remedy)
    if survey.joint_conflict:
        names = ", ".join(p.node for p in survey.topics["joint states"].publishers)
        found = f"{names} disagree: {survey.joint_conflict}"
        return Finding("error", "joint names", found, "only the driver may report the arm's joints")
    return Finding("ok", "joint names", ",".join(survey.mallet.names()))


def _calibration(survey: Survey) -> Finding:
    remedy = "run `airhockey calibrate` and launch with calibration:=FILE"
    if survey.calibration is None:
        return Finding("error", "calibration", "the tracker has none", remedy)
    residual = survey.calibration.fit.get("rms_mm")
    if not isinstance(residual, float):
        return Finding("ok", "calibration", survey.tracker.calibration or "the table's frame")
    found = f"{survey.tracker.calibration}, {residual:.1f} mm rms"
    if residual > _GOOD_RESIDUAL_MM:
        return Finding("warning", "calibration", found, remedy)
    return Finding("ok", "calibration", found)


def _puck(survey: Survey, calibration: Calibration) -> Finding:
    readings = [r for r in survey.puck_readings if r and any(r) and np.isfinite(r).all()]
    repeats = survey.tracker.repeat_is_lost and survey.tracker.tracker != "camera"
    if not readings or (repeats and len(set(map(tuple, readings))) == 1):
        sources = {p.node.rpartition("/")[2] for p in survey.topics["sensor"].publishers}
        if sources == {"simulator"}:
            return Finding("ok", "puck", "simulated, and not in play")
        remedy = "lay it on the table in the sensor's view, and run this again"
        return Finding("warning", "puck", "the sensor does not see the puck", remedy)
    tracker = survey.statuses.get("tracker")
    if tracker and tracker.values.get("second_body") == str(True):
        return Finding("warning", "puck", tracker.message, "clear the table of other markers")
    x, y, z = np.median([calibration.to_table(reading) for reading in readings], axis=0)
    found = f"at x {x:.3f}, y {y:.3f}, z {z:.3f} m in the table frame"
    table = survey.tracker.load_setup().table
    inside = abs(x) <= table.half_length and abs(y) <= table.half_width
    if inside and abs(z) <= survey.tracker.max_height_mm / 1000:
        return Finding("ok", "puck", found)
    remedy = "if it does lie on the table, calibrate again, or correct up_axis and units"
    return Finding("error", "puck", f"{found}, which is not on the table", remedy)


def _model(survey: Survey) -> Iterator[Finding]:
    contract, mallet = survey.contract, survey.mallet
    shared = [*describe(Mount), "joint_names", "joint_states_topic"]
    differing = [name for name in shared if getattr(survey.policy, name) != getattr(mallet, name)]
    if not survey.policy.load_setup().is_built_as(mallet.load_setup()):
        differing.insert(0, "setup")
    if differing:
        found = f"policy and mallet differ in {', '.join(differing)}"
        yield Finding("error", "arm settings", found, "start both with one launch and params_file")
    if contract is None:
        yield Finding("error", "model", "the policy has announced no contract", "restart it")
        return
    trained = contract.arm.speed_fraction
    allowed = mallet.speed_scale * min(trained, mallet.speed_limit)
    found = (
        f"{contract.name} was trained at {trained:.0%} of the joint speeds and gets {allowed:.0%}"
    )
    if mallet.lagging_drive and contract.arm.height_gain > OPEN_LOOP_HEIGHT_GAIN:
        found += f"; this driver caps its height gain at {OPEN_LOOP_HEIGHT_GAIN:g}"
    if allowed < trained:
        remedy = (
            f"expect missed shots: speed_scale is {mallet.speed_scale:g}, and this driver's "
            f"speed_limit {mallet.speed_limit:g}"
        )
        yield Finding("warning", "model", found, remedy)
    else:
        yield Finding("ok", "model", found)


def _arm(survey: Survey) -> Finding:
    arm = airhockey("arm", survey.namespace)
    if survey.mallets > 1:
        found = f"{survey.mallets} mallet nodes share this namespace"
        return Finding("error", "arm", found, f"end all but one: {arm} names them")
    if (tracker := survey.statuses.get("tracker")) and tracker.values.get("table_fault"):
        found, _, remedy = tracker.values["table_fault"].partition(". ")
        return Finding("error", "arm", found, remedy)
    status = ArmStatus(survey.mallet_state)
    if survey.joints is None or status.state not in (State.DISARMED, State.STOPPED):
        return Finding("ok", "arm", status)
    try:
        path = plan_homing(
            survey.mallet.load_setup().kinematics,
            survey.joints.position,
            survey.mallet.homing_speed,
        )
    except AirHockeyError as error:
        return Finding("error", "arm", f"{status}; it has no way home", str(error))
    if status.state is State.STOPPED:
        return Finding("warning", "arm", status, f"remove the cause, then {arm}")
    seconds = len(path) * geometry.PERIOD / survey.mallet.speed_scale
    return Finding("ok", "arm", f"{status}; homing would take {seconds:.1f} s")


def _recorder(survey: Survey) -> Iterator[Finding]:
    if survey.lacks_recorder:
        found = "it was launched, and has died or hangs: nothing is being recorded"
        yield Finding("warning", "recorder", found, "see the launch's log, and launch again")
    if status := survey.statuses.get("recorder"):
        where = f"{status.values.get('folder')}, with {status.values.get(FREE_MB)} MB free"
        if status.ok:
            yield Finding("ok", "recorder", f"recording to {where}")
        else:
            remedy = "make room on that disk, or launch with record:=FOLDER on another"
            if status.message.startswith("recording, with holes"):
                remedy = "take load off this machine and its disk"
            yield Finding("warning", "recorder", f"{status.message} ({where})", remedy)


def _transport(survey: Survey) -> Finding:
    if not survey.shared_memory_users:
        return Finding("ok", "transport", "no process that can be seen uses shared memory")
    found = f"Fast DDS's shared memory is used by {', '.join(survey.shared_memory_users)}"
    remedy = (
        "a program that starts can hold those up for 333 ms: start them with "
        "FASTDDS_BUILTIN_TRANSPORTS=UDPv4, or with a profile from config/dds"
    )
    return Finding("warning", "transport", found, remedy)
