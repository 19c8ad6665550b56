import math

import numpy as np
import pytest

from airhockey_policy.arm.adapter import Adapter
from airhockey_policy.arm.homing import plan_homing
from airhockey_policy.arm.joint_states import JointReader, JointReading
from airhockey_policy.arm.kinematics import joint_velocity
from airhockey_policy.arm.limiter import Command
from airhockey_policy.arm.points import Pacer
from airhockey_policy.arm.settings import ArmSettings, MotionSettings
from airhockey_policy.arm.supervisor import State, Supervisor
from airhockey_policy.common.errors import AirHockeyError
from airhockey_policy.policy.interception import FREE_CONTRACT
from support.paths import reference
from support.setups import ARM, HOME_XY, IIWA, setup_with

NAMES = list("abcdefg")
HOME_TIP = *HOME_XY, 0.0645
MOVED = setup_with(robot={"base_x": -1.504, "base_y": 0.02, "base_z": -0.07, "striker_length": 0.6})


def active(arm=None, **motion):
    supervisor = Supervisor(ARM, MotionSettings())
    supervisor.configure(arm or ArmSettings(), MotionSettings(**motion))
    supervisor.joints = JointReading(ARM.home, np.zeros(7))
    supervisor.arm()
    while supervisor.state is State.HOMING:
        supervisor.tick()
    return supervisor


def follow(supervisor, ticks):
    for _ in range(ticks):
        supervisor.joints = JointReading(*supervisor.tick()[:2])


def test_forward_kinematics_match_the_reference():
    rows = reference("arm_fk.csv")
    assert np.abs(ARM.pose(rows[:, :7]).tip - rows[:, 7:]).max() < 1e-6


def test_home_is_found_for_any_mounting():
    assert np.array_equal(ARM.home, IIWA.chain.posture)
    for arm in (ARM, MOVED.kinematics):
        assert arm.pose(arm.home).tip == pytest.approx(HOME_TIP, abs=1e-6)


def test_jacobian_matches_finite_differences():
    joints = np.random.default_rng(0).uniform(-2, 2, 7)
    differences = (ARM.pose(joints + 1e-7 * np.eye(7)).tip - ARM.pose(joints).tip) / 1e-7
    assert np.allclose(ARM.pose(joints).jacobian(), differences.T, atol=1e-5)


@pytest.mark.parametrize("seed", range(16))
def test_no_input_yields_a_command_outside_the_limits(seed):
    rng = np.random.default_rng(seed)
    scale = rng.choice([0.2, 1.0, 1.0])
    settings = ArmSettings(40, 60, 0, 0, 1, 1) if seed % 4 < 2 else ArmSettings()
    supervisor = active(settings, speed_scale=scale, lagging_drive=bool(seed % 2))
    reader, commands = JointReader(NAMES, ARM.robot.chain), [ARM.home] * 2
    nonsense = [math.nan, math.inf, -math.inf, 1e300, -1e300, 6.0, -3.0, 0.0]
    for tick in range(900):
        position, velocity = commands[-1].copy(), supervisor.command.velocity.copy()
        if rng.random() < 0.1:
            (position, velocity)[rng.integers(2)][rng.integers(7)] = rng.choice(nonsense)
        if rng.random() < 0.02:
            position = rng.uniform(-3, 3, 7)
        supervisor.joints = reader.read(NAMES, position, velocity, tick / 50) or supervisor.joints
        if rng.random() < 0.03:
            target = rng.uniform((-1.3, -0.9), (0.2, 0.9)) * rng.choice([1, 1, 1, 1e300])
            supervisor.set_target(HOME_XY if rng.random() < 0.2 else target.tolist())
        if tick == 880:
            supervisor.set_target((rng.choice(nonsense[:3]), 0.0))
        if command := supervisor.tick():
            commands.append(command.position)
    commands = np.array(commands)
    assert np.ptp(commands, axis=0).max() > 0.1
    assert ARM.constraints.clearances(commands, ARM.pose(commands)).min() > 0
    assert (np.abs(np.diff(commands, axis=0)) / 0.02 <= 0.8501 * scale * IIWA.chain.speeds).all()
    assert (np.abs(np.diff(commands, 2, axis=0)) / 0.02**2 <= IIWA.accelerations).all()
    assert supervisor.state is State.STOPPED
    assert np.array_equal(commands[-1], commands[-2])


def test_posture_does_not_drift_over_many_shots():
    supervisor, rng = active(), np.random.default_rng(1)
    for _ in range(30):
        for target in rng.uniform((-0.9, -0.2), (-0.65, 0.2), (2, 2)):
            supervisor.set_target(target)
            follow(supervisor, 15)
        supervisor.set_target(HOME_XY)
        follow(supervisor, 50)
        assert np.allclose(supervisor.command.position, ARM.home, atol=1e-9)


def test_new_arm_settings_wait_for_the_end_of_the_shot():
    supervisor = active()
    supervisor.set_target((-0.6, 0.4))
    follow(supervisor, 10)
    supervisor.configure(ArmSettings(speed_fraction=0.1), MotionSettings())
    follow(supervisor, 5)
    assert np.abs(supervisor.command.velocity / IIWA.chain.speeds).max() == pytest.approx(
        0.5, abs=0.02
    )
    supervisor.set_target(HOME_XY)
    follow(supervisor, 60)
    supervisor.set_target((-0.6, 0.4))
    follow(supervisor, 10)
    assert np.abs(supervisor.command.velocity / IIWA.chain.speeds).max() == pytest.approx(
        0.1, abs=0.01
    )


def test_a_moving_arm_or_a_foreign_frame_is_not_armed():
    supervisor = Supervisor(ARM, MotionSettings())
    supervisor.joints = JointReading(ARM.home, np.full(7, 0.3))
    with pytest.raises(AirHockeyError, match="moving"):
        supervisor.arm()
    supervisor.set_target((0.5, 0.0), "base_link")
    with pytest.raises(AirHockeyError, match="base_link"):
        supervisor.arm()
    assert supervisor.tick() is None


def test_homing_is_slow_and_clear_of_the_table_or_refused():
    rng, homed = np.random.default_rng(2), 0
    starts = [np.zeros(7), *(ARM.home + rng.normal(0, s, 7) for s in [0.03, 0.2, 1.0] * 30)]
    for number, start in enumerate(starts):
        try:
            path = np.vstack([start, start, plan_homing(ARM, start, 0.25)])
        except AirHockeyError:
            assert number, "the upright pose must have a way home"
            continue
        homed += 1
        tip = ARM.pose(path).tip
        over_a_rim = (tip[:, 0] < -0.926) | (np.abs(tip[:, 1]) > 0.471)
        assert tip[0, 2] > 0.0445
        assert (tip[:, 2] > np.where(over_a_rim, 0.12, min(0.056, tip[0, 2] - 0.0005))).all()
        assert np.abs(np.diff(path, axis=0)).max() <= 0.25 * 0.02 + 1e-9
        assert (np.abs(np.diff(path, 2, axis=0)) / 0.02**2 < 0.25 * IIWA.accelerations).all()
        assert np.array_equal(path[-1], ARM.home)
    assert 30 < homed < len(starts)


def shifted(joints, offset):
    goal = ARM.pose(joints).tip + offset
    for _ in range(30):
        pose = ARM.pose(joints)
        joints = joints + joint_velocity(pose.jacobian(), (goal - pose.tip) / 2)
    return joints


def test_homing_that_is_stopped_again_and_again_does_not_sink_a_sagging_mallet():
    command = shifted(ARM.home, (0.24, 0.14, 0))
    for _ in range(6):
        command = plan_homing(ARM, shifted(command, (0, 0, -0.003)), 0.25)[10]
        assert ARM.pose(command).tip[2] == pytest.approx(HOME_TIP[2], abs=0.0005)


def test_a_mallet_that_is_barely_too_low_is_not_called_0_mm_too_low():
    with pytest.raises(AirHockeyError, match="is 1 mm too low"):
        plan_homing(ARM, shifted(ARM.home, (0, 0, -0.0202)), 0.25)


@pytest.mark.parametrize("speeds", [[], [math.nan] * 8])
def test_joints_are_read_by_name_and_missing_velocities_are_derived(speeds):
    reader, names = JointReader(NAMES, ARM.robot.chain), ["finger", *NAMES[::-1]]
    reader.read(names, [math.nan, *[0.0] * 7], speeds, 1.0)
    reading = reader.read(names, [math.nan, *(0.001 * np.arange(7))], speeds, 1.01)
    assert reading.velocity == pytest.approx(0.1 * np.arange(7)[::-1])
    assert reader.read(["finger"], [0.0], [], 1.02) is None
    assert "lack a" in reader.problem
    assert reader.read(NAMES, [90.0] * 7, [], 1.03) is None
    assert reader.read(NAMES, [0.0] * 7, [], 1.01) is None


@pytest.mark.parametrize("slow", [False, True])
@pytest.mark.parametrize("target_interval_ms", [1, 20, 70])
def test_commands_keep_their_rate_whatever_the_targets_do(target_interval_ms, slow):
    pacer, sent, wanted = Pacer(), [], False
    for millisecond in range(2000):
        wanted |= millisecond % target_interval_ms == 0
        if millisecond / 1000 >= pacer.due(wanted):
            wanted = False
            pacer.sent(millisecond / 1000, slow)
            sent.append(millisecond)
    assert 14 <= np.diff(sent).min() <= np.diff(sent).max() <= 31
    assert len(sent) <= 102 + slow


def test_the_shortcuts_for_one_arm_change_nothing():
    kinematics, rng = MOVED.kinematics, np.random.default_rng(0)
    for joints in rng.uniform(-2, 2, (20, 7)):
        assert kinematics.tip(joints) == pytest.approx(kinematics.pose(joints).tip, abs=1e-12)
    plain, prepared = (Adapter(kinematics, ArmSettings(), MOVED.motion) for _ in range(2))
    command = Command.at_rest(kinematics.home)
    for target in rng.uniform((-0.9, -0.3), (-0.6, 0.3), (20, 2)):
        expected = plain.track(command, target, *command[:2])
        command = prepared.track(command, target, *command[:2])
        prepared.prepare(command)
        assert np.array_equal(command, expected)


def test_a_late_joint_state_does_not_hold_the_arm_back():
    steady, starved = active(), active()
    for supervisor in (steady, starved):
        supervisor.set_target((-0.8, 0.4))
        follow(supervisor, 6)
    follow(steady, 4)
    for _ in range(4):
        starved.tick()
    tips = [ARM.tip(supervisor.command.position) for supervisor in (steady, starved)]
    assert math.dist(*tips) < 0.005


@pytest.mark.parametrize("seconds_a_turn", [3, -1.5])
def test_the_arm_gets_home_after_following_a_puck_in_circles_for_30_s(seconds_a_turn):
    supervisor = active(FREE_CONTRACT.arm, lagging_drive=True)
    for angle in math.tau * 0.02 * np.arange(1500) / seconds_a_turn:
        supervisor.set_target((-0.56 + 0.36 * math.cos(angle), 0.47 * math.sin(angle)))
        follow(supervisor, 1)
    assert np.abs(supervisor.command.position - ARM.home).max() > 1
    supervisor.set_target(HOME_XY)
    path = np.array([supervisor.tick().position for _ in range(150)])
    assert path[-1] == pytest.approx(ARM.home, abs=1e-6)
    assert ARM.constraints.clearances(path, ARM.pose(path)).min() > 0
