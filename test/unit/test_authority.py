"""Who and what may move the arm: models, sensors, joint states, files and transports."""

import itertools
from dataclasses import replace

import numpy as np
import pytest

from airhockey_policy.arm.joint_states import Consistency, JointReading
from airhockey_policy.arm.settings import ArmSettings
from airhockey_policy.bringup.parameter_file import read_parameters
from airhockey_policy.common.errors import AirHockeyError
from airhockey_policy.policy.catalogue import load_defender, load_model, shipped_models
from airhockey_policy.policy.contract import Contract
from airhockey_policy.policy.fitness import StepTimes, check_contract, check_speed
from airhockey_policy.policy.session import MAX_STEPS_PER_TICK, Session
from airhockey_policy.recording.folders import disk_problem
from airhockey_policy.ros.transport import udp_environment
from airhockey_policy.simulation.drives import IdealDrive
from airhockey_policy.simulation.match import MirroredMatch
from airhockey_policy.simulation.world import World
from airhockey_policy.tracking.calibration import load_calibration
from airhockey_policy.tracking.screening import Screen, ScreenSettings
from airhockey_policy.tracking.shot_detector import ShotSettings
from airhockey_policy.world import CHALLENGE
from support.clocked import NAMES, Lab
from support.paths import ROOT
from support.setups import ARM, IIWA, TABLE


def test_a_slow_model_is_refused_with_its_figure():
    model = load_defender("k0", CHALLENGE)
    check_speed(model, itertools.count(step=0.009).__next__)
    with pytest.raises(AirHockeyError, match="takes 35 ms a step, expected at most 10 ms"):
        check_speed(model, itertools.count(step=0.035).__next__)


def test_a_model_that_turns_slow_is_a_problem_and_a_hiccup_is_none():
    times = StepTimes()
    for seconds in [0.001, 0.3, 0.001] * 20 + [0.001] * 10 + [0.035] * 4:
        times.add(seconds)
    assert not times.problem
    for seconds in [0.035] + [0.001] * 20:
        times.add(seconds)
        assert times.problem.startswith("the model takes 35 ms a step")
    steps = []
    times.measure_anew(lambda: steps.append(1), itertools.count(step=0.023).__next__)
    assert (times.problem.startswith("the model takes 23 ms a step"), len(steps)) == (True, 1)
    times.measure_anew(lambda: None, itertools.count(step=0.001).__next__)
    times.add(0.035)
    assert not times.problem


@pytest.mark.parametrize("name", shipped_models())
def test_every_shipped_contract_is_usable(name):
    assert check_contract(load_model(name, CHALLENGE).contract, CHALLENGE.kinematics) is None


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"workspace_low": (-913, -466), "workspace_high": (-200, 466)}, "x -913 to -200 m"),
        ({"workspace_low": (-0.9, 0.1), "workspace_high": (-0.2, 0.4)}, "y 0.1 to 0.4 m"),
        ({"locked_steps": 125}, "still 125 mm from a goal post"),
        ({"arm": ArmSettings(speed_fraction=0.01)}, "still 93 mm from a goal post"),
    ],
)
def test_a_contract_that_the_arm_cannot_use_is_refused_with_its_figure(fields, cause):
    with pytest.raises(AirHockeyError, match=cause):
        check_contract(replace(Contract(), **fields), CHALLENGE.kinematics)


def test_a_late_detection_is_caught_up_with_over_several_ticks():
    session = Session(
        load_defender("k0_robust", CHALLENGE), CHALLENGE, ShotSettings(lost_timeout_ms=2000)
    )
    act, counts, numbers = session.actor.act, [], []
    session.actor.act = lambda step: numbers.append(step.number) or act(step)
    for tick in range(70):
        before, puck = len(numbers), (0.8 - 0.016 * tick, 0.0)
        session.step(None if 1 <= tick < 50 else puck, JointReading(ARM.home, np.zeros(7)))
        counts.append(len(numbers) - before)
    assert numbers == list(range(70))
    assert (max(counts), counts[-1]) == (MAX_STEPS_PER_TICK, 1)


def followed(samples):
    screen = Screen(ScreenSettings(), load_calibration("identity", "mocap"), TABLE)
    ours = [(raw, stamp) for raw, stamp in samples if not screen.is_another_body(raw, stamp)]
    return [screen.locate(*sample) for sample in ours if screen.is_timely(*[sample[1]] * 2)], screen


@pytest.mark.parametrize("marker", [(-0.4, -0.3, 0.0), (2.0, 0.0, 0.0), (0.0, 0.3, 0.5)])
@pytest.mark.parametrize("delay", [-0.004, 0, 0.004])
def test_of_a_resting_marker_and_the_puck_the_puck_is_followed(marker, delay):
    samples = []
    for n in range(120):
        puck = (0.6 - 0.02 * max(n - 60, 0), 0.1 + 1e-5 * n, 0.0), n / 120
        samples += [((*marker[:2], marker[2] + 1e-5 * n), n / 120 + delay), puck]
    points, screen = followed(sorted(samples, key=lambda sample: sample[1]))
    assert points[-55:] == [pytest.approx((0.6 - 0.02 * n, 0.1), abs=0.002) for n in range(5, 60)]
    assert screen.bodies.other[:2] == pytest.approx(marker[:2])


def test_false_detections_and_a_puck_that_is_moved_are_no_second_body():
    rng, samples = np.random.default_rng(0), []
    for n in range(3000):
        place = [(0.6, 0.1), (-0.3, -0.2)][n // 200 % 2]
        false = n % 10 == 5
        samples.append(((*(rng.uniform(-0.5, 0.5, 2) if false else place), 1e-6 * n), n / 120))
    points, screen = followed(samples)
    assert len(points) >= 2995
    assert screen.bodies.other is None


def test_one_arms_states_never_conflict_and_a_second_opinion_does():
    states, consistency = Lab(jitter_ms=5).arm().play(3).motion, Consistency(NAMES, IIWA)
    for ms, position, velocity in states:
        assert not consistency.conflict(NAMES, position, velocity, ms / 1000)
        assert not consistency.conflict(["finger"], [ms], [], ms / 1000)
    assert consistency.conflict(["c"], [position[2] + 0.03], [], (ms + 3) / 1000).startswith("c is")


def test_a_real_puck_is_saved_or_conceded_by_the_simulated_mallet():
    match, outcomes = MirroredMatch(IdealDrive(World(1, CHALLENGE))), []
    for tick in range(400):
        y, x = (0.0, 0.092)[tick // 200], 0.6 - 0.04 * max(tick % 200 - 10, 0)
        match.track((x, y) if x > -1.1 else None, tick / 50)
        match.advance(20)
        outcomes.append(match.referee(True))
    assert [outcome.value for outcome in outcomes if outcome] == ["returned", "conceded"]


def test_little_room_for_the_bag_is_a_problem():
    assert (disk_problem(1000), disk_problem(999)) == ("", "only 999 MB are free for the bag")


@pytest.fixture
def read(tmp_path):
    def write_and_read(text):
        (path := tmp_path / "lab.yaml").write_text(text)
        return read_parameters(path, "/airhockey")

    return write_and_read


def test_repeated_blocks_of_a_parameter_file_all_apply(read):
    first = "/**:\n  ros__parameters: &ours\n    base_z: -0.07\n    speed_scale: 0.2\n"
    second = "/**:\n  ros__parameters: {noise_mm: 2}\n  ros__parameters: {base_z: -0.07}\n"
    found = read(first + second + "mallet: {ros__parameters: {<<: *ours, speed_scale: 0.3}}")
    assert found["mallet"] == {"base_z": -0.07, "speed_scale": 0.3}
    assert found["tracker"] == {"noise_mm": 2}


@pytest.mark.parametrize(
    ("name", "text", "value"),
    [
        ("blackout_ms", "0100", 100),
        ("blackout_ms", "1e2", 100),
        ("seed", "0x10", 16),
        ("calibration", "2026-01-02", "2026-01-02"),
        ("calibration", "1.10", "1.10"),
        ("calibration", "no", "no"),
        ("repeat_is_lost", "No", False),
    ],
)
def test_a_value_means_what_was_typed(read, name, text, value):
    assert read(f"tracker:\n  ros__parameters:\n    {name}: {text}")["tracker"] == {name: value}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("/**: {ros__parameters: {blackout_ms: 1:30}}", "blackout_ms is '1:30'"),
        ("/**: {ros__parameters: {base_z: 0, base_z: -0.07}}", "base_z is given twice"),
        (
            "/**: {ros__parameters: {noise_mm: 1}}\n/**: {ros__parameters: {noise_mm: 2}}",
            "noise_mm is given twice, as '1' and from line 2 on as '2'",
        ),
        (
            "/**: {ros__parameters: {noise_mm: 1}}\n/*: {ros__parameters: {noise_mm: 2}}",
            "noise_mm differs between",
        ),
    ],
)
def test_a_value_that_would_be_lost_or_misread_is_refused(read, text, cause):
    with pytest.raises(AirHockeyError, match=cause):
        read(text)


RANGE, PROFILE = "ROS_AUTOMATIC_DISCOVERY_RANGE", "FASTDDS_DEFAULT_PROFILES_FILE"
UDP, LOOPBACK = (str(ROOT / "config/dds" / name) for name in ("udp.xml", "udp_loopback.xml"))


@pytest.mark.parametrize(
    ("shell", "profile", "discovery"),
    [
        ({}, UDP, None),
        ({RANGE: "LOCALHOST"}, LOOPBACK, "SYSTEM_DEFAULT"),
        ({RANGE: "LOCALHOST", PROFILE: UDP}, LOOPBACK, "SYSTEM_DEFAULT"),
        ({RANGE: "SYSTEM_DEFAULT", PROFILE: LOOPBACK}, LOOPBACK, "SYSTEM_DEFAULT"),
        ({RANGE: "LOCALHOST", PROFILE: "/lab/own.xml"}, None, None),
        ({RANGE: "LOCALHOST", "ROS_STATIC_PEERS": "robot"}, None, None),
        ({"ROS_LOCALHOST_ONLY": "1", "ROS_DISTRO": "humble"}, None, None),
        ({"FASTDDS_BUILTIN_TRANSPORTS": "LARGE_DATA"}, None, None),
    ],
)
def test_udp_is_the_default_and_a_users_own_choice_stands(shell, profile, discovery):
    added = udp_environment(shell)
    assert (added.get(PROFILE), added.get(RANGE)) == (profile, discovery)


def _sweep(consistency, speeds):
    """Every joint turns at 1.2 rad/s, read at 100 Hz. Returns the last position and its time."""
    for step in range(30):
        position = np.full(7, 0.012 * step)
        assert not consistency.conflict(NAMES, position, speeds, step / 100)
        assert not consistency.doubt
    return position, step / 100


@pytest.mark.parametrize(("step", "doubted"), [(0, False), (-0.02, True), (0.036, True)])
def test_a_near_second_opinion_on_a_moving_arm_is_doubted_and_an_obstacle_is_not(step, doubted):
    consistency = Consistency(NAMES, IIWA)
    position, now = _sweep(consistency, [1.3] * 7)
    assert not consistency.conflict(NAMES, position + step, [1.3] * 7, now + 0.01)
    assert bool(consistency.doubt) == doubted


def test_mock_hardware_without_velocities_does_not_contradict_itself():
    consistency = Consistency(NAMES, IIWA)
    for step in range(9):
        position = np.full(7, 0.001 * step**2)
        assert not consistency.conflict(NAMES, position, [0.0] * 7, step / 100)


def test_another_order_of_our_joints_is_doubted_and_a_grippers_message_is_not():
    consistency = Consistency(NAMES, IIWA)
    for names, doubted in (
        (NAMES, False),
        (["finger"], False),
        (NAMES, False),
        (NAMES[::-1], True),
    ):
        assert not consistency.conflict(names, [0.0] * len(names), [], 0.0)
        assert bool(consistency.doubt) == doubted
