"""Links have a thickness, which bounds mounts, the workspace, homing and every command."""

import math
from dataclasses import replace

import mujoco
import numpy as np
import pytest

from airhockey_policy import AirHockeyError
from airhockey_policy.arm.collisions import MARGIN, Box, striker_capsules, table_boxes
from airhockey_policy.arm.homing import plan_homing
from airhockey_policy.arm.limiter import Command, Limiter
from airhockey_policy.arm.placement import poses_at
from airhockey_policy.arm.state import State
from airhockey_policy.world import CHALLENGE, load_setup
from airhockey_policy.world.writing import setup_file
from support.clocked import Lab
from support.setups import ROBOTS, setup_with

UR5E = ROBOTS["ur5e"]
POST = Box((-0.6, 0.4, 0.5), (0.04, 0.04, 1.0))
STAND = Box((-1.51, 0.0, -0.5), (0.4, 0.4, 0.8))
RIGHT = math.pi / 2


def poses(setup, count):
    chain = setup.robot.chain
    return np.random.default_rng(1).uniform(chain.low, chain.high, (count, len(chain)))


def mujoco_distances(setup, joints):
    """Return the least from a link to the table, and from all that moves to an obstacle."""
    arm, spec = setup.kinematics, mujoco.MjSpec()
    frames = np.vstack([arm.pose(joints).links, arm.base[None]])
    links, boxes = setup.robot.chain.capsules, [*table_boxes(setup.table), *setup.obstacles]
    capsules = [*links, *striker_capsules(arm)]
    for capsule in capsules:
        start, end = ((frames[capsule.joint] @ (*p, 1))[:3] for p in (capsule.start, capsule.end))
        kind, size = mujoco.mjtGeom.mjGEOM_CAPSULE, (capsule.radius, 0, 0)
        spec.worldbody.add_geom(type=kind, fromto=[*start, *end + 1e-6], size=size)
    for box in boxes:
        size = np.divide(box.size, 2)
        spec.worldbody.add_geom(type=mujoco.mjtGeom.mjGEOM_BOX, pos=box.centre, size=size)
    data = mujoco.MjData(model := spec.compile())
    mujoco.mj_kinematics(model, data)
    return min(
        mujoco.mj_geomDistance(model, data, a, len(capsules) + b, 5, None)
        for a, capsule in enumerate(capsules)
        for b, box in enumerate(boxes)
        if (capsule.joint >= 0 if box in setup.obstacles else a < len(links))
    )


def test_clearances_from_boxes_are_mujocos_or_a_little_less():
    setup = replace(UR5E, obstacles=(POST,))
    for joints in poses(setup, 30):
        ours, theirs = (
            setup.kinematics.collisions.from_surroundings(joints),
            mujoco_distances(setup, joints),
        )
        assert ours <= 0 if theirs <= 0 else theirs - 0.005 < ours < theirs + 0.001


@pytest.mark.parametrize("name", ["iiwa7", "ur5e", "scara", "gantry"])
def test_no_clearance_changes_faster_than_its_levers_say(name):
    setup = replace(ROBOTS[name], obstacles=(POST,))
    collisions, start = setup.kinematics.collisions, poses(setup, 200)
    step = np.random.default_rng(2).normal(0, 0.05, start.shape)
    before, after = collisions.clearances(start), collisions.clearances(start + step)
    assert (after >= before - np.abs(step) @ collisions.levers - 1e-6).all()


def test_a_folded_arm_meets_itself():
    collisions = UR5E.kinematics.collisions
    folded = collisions.clearances(np.array([0, -RIGHT, 2.95, 0, 0, 0]))
    assert collisions.describe(folded).endswith(("inside link 1", "inside link 2", "the base"))
    assert collisions.clearances(UR5E.kinematics.home).min() > MARGIN


@pytest.mark.parametrize(
    ("robot", "obstacles", "cause"),
    [
        ({"base_x": -1.14, "base_z": -0.25}, (), r"link \d is \d+ mm inside the table"),
        ({}, (Box((-0.8, 0.0, 0.3), (0.05, 0.05, 0.5)),), r"\d+ mm inside obstacle 1"),
    ],
)
def test_a_mount_that_collides_is_refused_with_the_link_and_the_depth(robot, obstacles, cause):
    setup = replace(UR5E, robot=replace(UR5E.robot, **robot), obstacles=obstacles)
    with pytest.raises(AirHockeyError, match=cause + ".*airhockey place"):
        setup.check()


def test_the_arms_own_stand_is_no_collision():
    arm = replace(CHALLENGE, obstacles=(STAND,)).kinematics
    assert np.array_equal(arm.workspace, CHALLENGE.kinematics.workspace)


def test_the_workspace_and_play_keep_clear_of_a_post():
    setup = replace(CHALLENGE, obstacles=(POST,))
    arm, lab = setup.kinematics, Lab(setup=setup).arm()
    assert arm.workspace[1][0] < -0.65 or arm.workspace[1][1] < 0.35
    lab.run(1500, target=POST.centre[:2])
    path = np.array([joints for _, joints, _ in lab.motion])
    assert lab.state is State.ACTIVE
    assert arm.collisions.clearances(path).min() > 0


@pytest.mark.parametrize("prepared", [False, True])
def test_the_limiter_brakes_a_command_that_heads_into_an_obstacle(prepared):
    arm = replace(CHALLENGE, obstacles=(POST,)).kinematics
    limiter, command = Limiter(arm, 1.0, 0.85), Command.at_rest(arm.home)
    way, gaps = np.linspace(arm.table.home, POST.centre[:2], 20), []
    for goal in poses_at(arm, np.vstack([way, *[way[-1]] * 30])):
        if prepared:
            limiter.prepare(command)
        command = limiter.limit(command, goal, command.rate)
        gaps.append(arm.collisions.from_surroundings(command.position))
    assert MARGIN - 0.002 < min(gaps) < 0.03


def test_homing_stays_near_the_table_and_touches_nothing():
    arm, rng, homed = UR5E.kinematics, np.random.default_rng(0), 0
    for start in arm.home + rng.uniform(-1.5, 1.5, (25, 6)) * (1, 0.5, 0.5, 2, 2, 2):
        try:
            path = plan_homing(arm, start, 0.5)
        except AirHockeyError:
            continue
        homed += 1
        beyond = np.abs(arm.pose(path).tip[:, :2]) - (arm.table.half_length, arm.table.half_width)
        away = np.linalg.norm(beyond.clip(0), axis=1)
        assert away.max() < away[0] + 0.16
        assert (
            arm.collisions.clearances(path).min()
            > min(arm.collisions.clearances(start).min(), 0) - 0.001
        )
    assert homed >= 12


def test_homing_is_refused_where_an_obstacle_bars_every_way():
    roof = Box((-0.9, 0.0, 0.95), (0.4, 2.0, 0.02))
    arm = replace(UR5E, obstacles=(roof,)).check().kinematics
    with pytest.raises(AirHockeyError, match="inside obstacle 1"):
        plan_homing(arm, np.array([0, 0.3 - RIGHT, 0, -RIGHT, 0, 0]), 0.25)


def test_obstacles_survive_the_file_and_the_nodes_text(tmp_path):
    setup = replace(UR5E, obstacles=(POST, STAND))
    (file := tmp_path / "lab.yaml").write_text(setup_file(setup, "", {}))
    assert load_setup(file) == load_setup(setup.to_text()) == setup


@pytest.mark.parametrize(
    ("obstacles", "cause"),
    [
        ([{"centre": [0, 0, 0]}], "the size of obstacle 1 is None, expected a list of 3"),
        ([{"centre": [0, 0, 0], "size": [400, 400, 800]}], "size of obstacle 1 is 400"),
        ([{"center": [0, 0], "size": [1, 1, 1]}], "centre of obstacle 1 is .0, 0., expected"),
        ([{}] * 21, "up to 20 lines"),
    ],
)
def test_a_bad_obstacle_is_refused_with_its_cause(obstacles, cause):
    with pytest.raises(AirHockeyError, match=cause):
        setup_with(obstacles=obstacles)


def test_an_arm_that_is_too_folded_to_rise_at_home_comes_down_further_out():
    robot = replace(UR5E.robot, base_z=0.35, base_x=-1.25)
    arm = replace(UR5E, robot=robot).kinematics
    risen = arm.reach(np.array([*arm.table.home, 0.26]), arm.home)
    joints = list(robot.chain.joints)
    end = (risen[2] - 0.01) / 0.95
    joints[2] = replace(joints[2], low=-end, high=end)
    chain = replace(robot.chain, joints=tuple(joints))
    wall = Box((-0.8, 0.3, 0.03), (0.3, 0.02, 0.06))  # So the way must lead from above.
    arm = replace(UR5E, robot=replace(robot, chain=chain), obstacles=(wall,)).check().kinematics
    start = arm.reach(np.array([-0.86, 0.42, 0.0645]), arm.home)
    assert arm.constraints.clearances(risen, arm.pose(risen))[2] < 0
    assert plan_homing(arm, start, 0.25)[-1] == pytest.approx(arm.home)
