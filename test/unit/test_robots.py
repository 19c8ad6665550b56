"""Each robot and table, from its kinematics to its play."""

import math
import re
from dataclasses import replace

import mujoco
import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from airhockey_policy import AirHockeyError, Controller
from airhockey_policy.arm.homing import plan_homing
from airhockey_policy.arm.kinematics import Kinematics
from airhockey_policy.arm.presets import CHAINS
from airhockey_policy.arm.robot import Robot
from airhockey_policy.arm.state import State
from airhockey_policy.arm.urdf.reading import read_chain
from airhockey_policy.policy.catalogue import load_defender
from airhockey_policy.rules.outcomes import Outcome
from airhockey_policy.simulation.episodes import episodes_for, play, score
from airhockey_policy.simulation.model import scene_model
from airhockey_policy.simulation.robot import SimulatedRobot
from airhockey_policy.simulation.robot_protocol import play_shots
from airhockey_policy.simulation.shots.aiming import fly
from airhockey_policy.simulation.shots.sources import load_shots
from airhockey_policy.tools.live_view.view import View
from airhockey_policy.tools.solids import arm_links, table_shapes
from airhockey_policy.tracking.calibration_fit import places
from airhockey_policy.tracking.faults import FaultSettings
from airhockey_policy.world import CHALLENGE
from support.clocked import Lab
from support.setups import NARROW, ROBOTS, SEVEN_FOOT, TABLE, setup_with

each_robot = pytest.mark.parametrize("setup", ROBOTS.values(), ids=ROBOTS)
# Denavit-Hartenberg parameters (a, d, alpha), from Universal Robots' and KUKA's data sheets.
RIGHT = math.pi / 2
MAKERS = {
    "ur5e": (
        (0, -0.425, -0.3922, 0, 0, 0),
        (0.1625, 0, 0, 0.1333, 0.0997, 0.0996),
        (RIGHT, 0, 0, RIGHT, -RIGHT, 0),
    ),
    "iiwa7": (
        [0] * 7,
        (0.34, 0, 0.4, 0, 0.4, 0, 0.091),
        (-RIGHT, RIGHT, RIGHT, -RIGHT, -RIGHT, RIGHT, 0),
    ),
    "iiwa14": (
        [0] * 7,
        (0.36, 0, 0.42, 0, 0.4, 0, 0.081),
        (-RIGHT, RIGHT, RIGHT, -RIGHT, -RIGHT, RIGHT, 0),
    ),
}


def bare(chain):
    robot = Robot(0, 0, 0, 0.3, chain=chain)
    return Kinematics(robot, TABLE)


def poses(chain, count=20):
    return np.random.default_rng(0).uniform(chain.low, chain.high, (count, len(chain)))


def wild(setup, count):
    return load_shots("wild_validation", setup, count)


@pytest.mark.parametrize("kind", MAKERS)
def test_a_preset_has_its_makers_dimensions(kind):
    arm = bare(CHAINS[kind])
    for joints in poses(CHAINS[kind]):
        # The UR's own base is turned half round against ROS's base_link.
        place, turn = np.zeros(3), Rotation.from_euler("z", math.pi * (kind == "ur5e"))
        for angle, a, d, alpha in zip(joints, *MAKERS[kind], strict=True):
            turn = turn * Rotation.from_euler("z", angle)
            place, turn = place + turn.apply((a, 0, d)), turn * Rotation.from_euler("x", alpha)
        assert arm.tip(joints) == pytest.approx(place + turn.apply((0, 0, 0.3)), abs=1e-9)


def test_a_gantrys_joints_are_the_mallets_place_from_its_base():
    arm = ROBOTS["gantry"].kinematics
    assert arm.tip(np.array([0.3, -0.2])) == pytest.approx((-0.674, -0.2, 0.0645))


@pytest.mark.parametrize("seed", range(4))
def test_a_urdf_is_read_as_mujoco_reads_it(tmp_path, seed):
    rng, kinds = np.random.default_rng(seed), ["revolute", "fixed", "prismatic", "continuous"] * 2
    mass = '<inertial><mass value="1"/><inertia ixx="1" iyy="1" izz="1" ixy="0" ixz="0" iyz="0"/>'
    parts = [f'<link name="l{n}">{mass}</inertial></link>' for n in range(len(kinds) + 1)]
    for n, kind in enumerate(rng.permutation(kinds)):
        xyz, rpy, axis = (re.sub(r"[][,]", "", str(v)) for v in rng.normal(size=(3, 3)).tolist())
        parts.append(
            f'<joint name="j{n}" type="{kind}"><parent link="l{n}"/><child link="l{n + 1}"/>'
            f'<origin xyz="{xyz}" rpy="{rpy}"/><axis xyz="{axis if n % 3 else "0 0 -1"}"/>'
            '<limit lower="-1" upper="2" velocity="1" effort="1"/></joint>'
        )
    option = '<mujoco><compiler fusestatic="false"/></mujoco>'
    (path := tmp_path / "a.urdf").write_text(f'<robot name="a">{option}{"".join(parts)}</robot>')
    model, chain = mujoco.MjModel.from_xml_path(str(path)), read_chain(path, "l0", "l8")
    data, arm = mujoco.MjData(model), bare(chain)
    for data.qpos[:] in poses(chain):
        mujoco.mj_kinematics(model, data)
        link = data.body("l8")
        assert arm.tip(data.qpos) == pytest.approx(link.xpos + 0.3 * link.xmat[2::3], abs=1e-9)


@each_robot
def test_kinematics_agree_with_the_simulator_and_with_finite_differences(setup):
    arm, model = setup.kinematics, scene_model(setup.physics, setup)
    data, count = mujoco.MjData(model), len(setup.robot.chain)
    for joints in poses(setup.robot.chain):
        data.qpos[:count] = joints
        mujoco.mj_kinematics(model, data)
        assert arm.pose(joints).tip == pytest.approx(data.body("tip").xpos, abs=1e-9)
        assert arm.tip(joints) == pytest.approx(data.body("tip").xpos, abs=1e-9)
        task, jacobian = arm.linearise(joints)
        moved = arm.linearise(joints + 1e-7 * np.eye(count))[0]
        assert pytest.approx(jacobian, abs=1e-5) == (moved - task).T / 1e-7


@pytest.mark.parametrize("yaw", [0.7, -2.0, 3.14])
def test_home_is_found_however_the_base_is_turned(yaw):
    arm = setup_with(robot={"base_yaw": yaw}).check().kinematics
    assert arm.tip(arm.home) == pytest.approx((-0.86, 0, 0.0645), abs=1e-6)
    assert arm.constraints.clearances(arm.home, arm.pose(arm.home)).min() > 0.015


def test_an_arm_without_a_posture_gets_one_with_its_elbow_up():
    setup = ROBOTS["ur5e"]
    robot = replace(setup.robot, kind="urdf", chain=replace(setup.robot.chain, posture=()))
    arm = replace(setup, robot=robot).check().kinematics
    assert arm.pose(arm.home).links[2, 2, 3] > 0.5
    assert np.abs(arm.home).max() <= math.pi


@each_robot
def test_the_whole_workspace_is_reached_within_every_limit(setup):
    lab, arm = Lab(setup=setup).arm(), setup.kinematics
    (back, right), (front, left) = arm.workspace
    for corner in ((back, left), (front, left), (front, right), (back, right)):
        lab.run(1500, target=corner)
        assert math.dist(arm.tip(lab.driver.position)[:2], corner) < 0.01
    lab.run(2500)
    path = np.array([joints for _, joints, _ in lab.motion])
    assert (lab.state, lab.driver.tripped) == (State.ACTIVE, False)
    assert arm.constraints.clearances(path, arm.pose(path)).min() > 0
    assert lab.driver.position == pytest.approx(arm.home, abs=1e-3)


def test_an_upright_striker_stays_vertical_and_a_free_one_need_not():
    def largest_tilt(upright):
        setup = ROBOTS["ur5e"]
        setup = replace(setup, robot=replace(setup.robot, upright=upright))
        path = np.array([joints for _, joints, _ in Lab(setup=setup).arm().play(4).motion])
        downness = setup.kinematics.constraints.downness(setup.kinematics.pose(path))
        return math.degrees(math.acos(downness.min()))

    assert largest_tilt(True) < 1 < 10 < largest_tilt(False)


def test_a_ur_stays_under_its_speed_limits_behind_a_model_of_its_driver():
    setup = replace(ROBOTS["ur5e"], driver=ROBOTS["ur5e"].driver.on_humble())
    lab = Lab(jitter_ms=10, setup=setup).arm().play(12)
    assert (lab.state, lab.driver.tripped) == (State.ACTIVE, False)
    assert 0.7 < np.abs(lab.speeds()).max() < 1


def test_a_ur_homes_from_standing_straight_up_but_not_from_a_tilt_on_the_table():
    arm = ROBOTS["ur5e"].kinematics
    path = plan_homing(arm, np.array([0, -RIGHT, 0, -RIGHT, 0, 0]), 0.25)
    assert path[-1] == pytest.approx(arm.home)
    assert arm.pose(path).tip[:, 2].min() > 0.056
    with pytest.raises(AirHockeyError, match="tip tilt is outside its limit"):
        plan_homing(arm, arm.home + 0.1 * np.eye(6)[4], 0.25)


@each_robot
def test_a_blocked_arm_is_stopped(setup):
    controller = Controller("kalman", setup, lagging_drive=True)
    controller.reset(controller.home)
    for tick in range(60):
        puck = (0.6 - 0.04 * (tick - 20), 0.35) if tick > 20 else None
        controller.step(puck, controller.home, 0 * controller.home)
    assert (controller.state, controller.reason[:15]) == ("stopped", "following error")


DEFENDERS = ("kalman", "setup"), ("belief", "ideal"), ("k0_robust", "setup")


@pytest.mark.parametrize(
    ("setup", "policy", "drive"),
    [
        pytest.param(setup, *defender, marks=[pytest.mark.research] * (turn != number % 3))
        for number, setup in enumerate(ROBOTS.values())
        for turn, defender in enumerate(DEFENDERS)
    ],
)
def test_each_defender_plays_on_each_robot(setup, policy, drive):
    robot = SimulatedRobot(load_defender(policy, setup), setup.behind(drive))
    result = score(play_shots(robot, wild(setup, 6)))
    assert (result.saves, result.broken) == (6, {})


@pytest.mark.parametrize("setup", [SEVEN_FOOT, NARROW, ROBOTS["ur5e"], ROBOTS["turned"]])
@pytest.mark.parametrize(("policy", "split"), [("k0", "validation"), ("k0_robust", "wild")])
def test_a_released_model_keeps_its_skill_in_another_world(setup, policy, split):
    shots = wild(setup, 60) if split == "wild" else load_shots(split, setup, 60)
    episodes = episodes_for(shots, setup.behind("ideal"), FaultSettings(blackout_ms=200))
    result = score(play(load_defender(policy, CHALLENGE), episodes))
    assert (result.saves >= 57, result.broken) == (True, {})
    assert result.outcomes.count(Outcome.CONCEDED) <= 1


def test_shots_calibration_points_and_pictures_follow_the_table():
    setup = ROBOTS["scara"]
    table = setup.table
    shots = [*wild(setup, 20), *load_shots("validation", setup, 20)]
    assert {fly(shot, setup.physics, table)[0] for shot in shots} == {Outcome.CONCEDED}
    assert next(iter(places(table).values())) == pytest.approx((-1.03, 0.5))
    rim = next(shape for shape in table_shapes(False, table) if shape.name == "near left rim")
    assert (rim.centre[0], rim.size[1]) == pytest.approx((-1.11, 0.395))
    links = arm_links(View(setup, pose=setup.kinematics.pose(setup.kinematics.home)))
    rod = next(link for link in links if link.name == "the striker")
    assert (*rod.end, rod.radius) == pytest.approx([*table.home, 0.05, 0.015], abs=1e-6)
