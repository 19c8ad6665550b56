"""URDFs as makers publish them."""

import json
import math
from dataclasses import replace

import numpy as np
import pytest
import trimesh

from airhockey_policy import AirHockeyError, Controller
from airhockey_policy.arm.adapter import Adapter
from airhockey_policy.arm.joint_states import Consistency, JointReader
from airhockey_policy.arm.limiter import Command
from airhockey_policy.arm.urdf.fitting import covering
from airhockey_policy.policy.catalogue import load_defender
from airhockey_policy.simulation.episodes import episodes_for, play, score
from airhockey_policy.simulation.planar.batch import PlanarTask
from airhockey_policy.simulation.shots.sources import load_shots
from airhockey_policy.tracking.faults import FaultSettings
from airhockey_policy.training.run_settings import require_same_settings, run_settings
from airhockey_policy.world import load_setup
from support.urdf_arm import arm_with

END = "</robot>"
ENDLESS = 'name="j6" type="revolute"', 'name="j6" type="continuous"'
# A link after the third joint undoes half of its turn.
MIMIC = (
    *('<parent link="l3"/>', '<parent link="bar"/>'),
    END,
    '<link name="bar"/><joint name="follower" type="revolute"><parent link="l3"/>'
    '<child link="bar"/><origin xyz="0.05 0 0"/><axis xyz="0 1 0"/>'
    '<limit lower="-1" upper="1.2" velocity="1"/>'
    f'<mimic joint="j3" multiplier="-0.5" offset="0.2"/></joint>{END}',
)


def shaped(link, geometry):
    shape = f'<collision><origin xyz="0 0 0.2"/><geometry>{geometry}</geometry></collision>'
    return f'<link name="{link}">', f'<link name="{link}">{shape}'


def outside(points, capsules):
    """Return how far each point is outside all of the capsules."""
    gaps = []
    for start, end, radius in capsules:
        offsets, axis = points - start, np.subtract(end, start)
        along = (offsets @ axis / (axis @ axis + 1e-12)).clip(0, 1)
        gaps.append(np.linalg.norm(offsets - along[:, None] * axis, axis=1) - radius)
    return np.min(gaps, axis=0)


def shot_at(controller, start, wrap):
    """Yield the commands for an arm that follows exactly, while it homes and then meets a shot."""
    command = controller.step(None, start, 0 * start)
    while controller.state == "homing":
        yield (command := controller.step(None, wrap(command.position), command.velocity))
    for step in range(60):
        puck = (0.6 - 0.04 * (step - 10), 0.35) if 10 <= step < 48 else None
        yield (command := controller.step(puck, wrap(command.position), command.velocity))
    assert controller.state == "active"


def armed(setup, offset=0.0, wrap=lambda joints: joints):
    controller = Controller("k0_keeper", setup)
    controller.reset(start := wrap(controller.home + offset))
    return np.array([command.position for command in shot_at(controller, start, wrap)]), start


@pytest.mark.parametrize(
    "extra",
    [
        '<transmission name="t"><type>maker/Own</type><actuator name="a"/></transmission>',
        '<gazebo><sensor:camera name="${eye}"><xacro:left_over/></sensor:camera></gazebo>',
        '<material/><link name="lamp"><visual><geometry><cone/></geometry></visual></link>',
        "<!-- a -- b --><?xml version='1.0'?>",
    ],
)
def test_what_says_nothing_about_the_chain_does_not_matter(tmp_path, extra):
    changed = arm_with(tmp_path, END, extra + END, "<robot ", '<robot version="2.0" ')
    assert changed == arm_with(tmp_path)


def test_a_file_of_unclosed_comments_is_refused(tmp_path):
    """A search that began anew at each of them would outlast the suite's timeout."""
    with pytest.raises(AirHockeyError, match="not a valid URDF"):
        arm_with(tmp_path, END, "<!--" * 1_000_000)


def test_soft_limits_hold(tmp_path):
    soft = '<safety_controller soft_lower_limit="-0.35" soft_upper_limit="0.35"/>'
    plain = armed(arm_with(tmp_path))[0]
    path = armed(arm_with(tmp_path, '<axis xyz="0 0 1"/>', f'<axis xyz="0 0 1"/>{soft}'))[0]
    assert np.abs(path[:, 0]).max() < 0.35 < np.abs(plain[:, 0]).max()


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        (('velocity="2.8"', 'velocity="85"'), "j3 has the velocity 85, which can only be degrees"),
        (('velocity="', 'velocity="2'), "j1 has the velocity 22.5, which can only be degrees"),
        (('upper="2.2"', 'upper="120"'), "j2 has a limit of 120, which can only be degrees"),
        (('upper="2.2"', 'upper="wide"'), "j2 has upper='wide' in its <limit>, expected a number"),
    ],
)
def test_degrees_are_refused_as_that(tmp_path, changes, cause):
    with pytest.raises(AirHockeyError, match=cause):
        arm_with(tmp_path, *changes)


@pytest.mark.parametrize(("turn", "onward"), [(4 * math.pi, 0), (-2 * math.pi, 0), (5.7, 0.583)])
def test_a_continuous_joint_goes_home_the_short_way(tmp_path, turn, onward):
    path, start = armed(arm_with(tmp_path, *ENDLESS), turn * np.eye(6)[5])
    assert path[-1, 5] - start[5] == pytest.approx(onward, abs=0.02)


def test_a_driver_may_wrap_a_continuous_joint(tmp_path):
    setup = arm_with(tmp_path, *ENDLESS)
    posture = (*setup.kinematics.home[:5], 3.0)
    chain = replace(setup.robot.chain, posture=posture)
    setup = replace(setup, robot=replace(setup.robot, chain=chain))
    path, _ = armed(setup, 0.4 * np.eye(6)[5], lambda joints: chain.nearest(joints, 0))
    assert path[0, 5] > -math.pi > path[-1, 5]
    assert np.abs(np.diff(path[:, 5])).max() < 0.02


def test_a_wrap_is_no_speed_and_no_second_publisher(tmp_path):
    robot = arm_with(tmp_path, *ENDLESS).robot
    names = robot.chain.names
    reader, consistency = JointReader(names, robot.chain), Consistency(names, robot)
    for stamp, wrist in ((1.0, math.pi - 0.005), (1.01, 0.005 - math.pi)):
        reading = reader.read(names, [0] * 5 + [wrist], [], stamp)
        assert not consistency.conflict(names, [0] * 5 + [wrist], [], stamp)
    assert reading.velocity[5] == pytest.approx(1.0)


def test_a_mimic_joint_follows_its_leader_and_lends_it_its_limits(tmp_path):
    arm = arm_with(tmp_path, *MIMIC).kinematics
    free = arm_with(tmp_path, *MIMIC, '<mimic joint="j3"', '<unused joint="j3"').kinematics
    chain, joints = arm.robot.chain, np.array([0.3, 0.5, 0.7, -0.4, 0.9, 0.1])
    assert chain.names == [f"j{n}" for n in range(1, 7)]
    assert (chain.low[2], chain.high[2], chain.speeds[2]) == pytest.approx((-2.0, 2.4, 2.0))
    assert arm.tip(joints) == pytest.approx(free.tip(np.insert(joints, 3, 0.2 - 0.35)))
    task, jacobian = arm.linearise(joints)
    moved = arm.linearise(joints + 1e-7 * np.eye(6))[0]
    assert pytest.approx(jacobian, abs=1e-5) == (moved - task).T / 1e-7


def test_an_arm_with_a_mimic_joint_plays_in_both_simulators(tmp_path):
    setup = arm_with(tmp_path, *MIMIC)
    assert load_setup(setup.to_text()) == setup
    keeper, arm = load_defender("k0_keeper", setup), setup.kinematics
    episodes = episodes_for(load_shots("wild_validation", setup, 8), setup, FaultSettings())
    result = score(play(keeper, episodes))
    assert (result.saves, result.broken) == (8, {})
    task, command = PlanarTask(1, keeper.contract, episodes), Command.at_rest(arm.home)
    adapter, corner = (
        Adapter(arm, keeper.contract.arm, setup.motion),
        keeper.contract.workspace_high,
    )
    for _ in range(8):
        task.step([[1, 1]])
        command = adapter.track_open_loop(command, np.array(corner))
    assert task.states["position"][0, :6] == pytest.approx(command.position, abs=1e-5)


def test_a_flange_that_holds_the_striker_sideways_gets_a_word(tmp_path, caplog):
    arm_with(tmp_path)
    assert "sideways" not in caplog.text
    arm_with(tmp_path, tip="l6")
    assert "the z axis of l6 is across its last joint" in caplog.text


@pytest.mark.parametrize("suffix", ["stl", "dae"])
def test_a_links_mesh_is_found_in_its_package_and_held_by_capsules(tmp_path, suffix):
    mesh = trimesh.creation.box((100, 120, 500))
    (tmp_path / "maker/meshes").mkdir(parents=True)
    mesh.export(tmp_path / f"maker/meshes/l2.{suffix}")
    shape = f'<mesh filename="package://maker/meshes/l2.{suffix}" scale="0.001 0.001 0.001"/>'
    (folder := tmp_path / "maker/urdf").mkdir()
    # The joint's axis is y, which our frames turn onto z.
    points = (mesh.vertices / 1000 + (0, 0, 0.2))[:, [0, 2, 1]] * (1, -1, 1)
    capsules = [
        c for c in arm_with(folder, *shaped("l2", shape)).robot.chain.capsules if c.joint == 1
    ]
    assert outside(points, [(c.start, c.end, c.radius) for c in capsules]).max() <= 0
    assert max(capsule.radius for capsule in capsules) < 0.085


@pytest.mark.parametrize(
    ("geometry", "cause"),
    [('<mesh filename="package://gone/a.stl"/>', "a.stl was not found"), ("<cone/>", "a cone")],
)
def test_a_link_of_unknown_shape_is_generous_and_gets_a_word(tmp_path, caplog, geometry, cause):
    capsules = arm_with(tmp_path, *shaped("l2", geometry)).robot.chain.capsules
    assert [capsule.radius > 0.06 for capsule in capsules] == [True] * 7
    assert cause in caplog.text
    assert "mm thick from joint to joint" in caplog.text


@pytest.mark.parametrize("size", [(0.3, 0.3, 0.05), (0.1, 0.1, 0.6), (0.2, 0.2, 0), (0, 0, 0)])
def test_capsules_hold_a_whole_solid(size):
    rng = np.random.default_rng(0)
    capsules = covering(trimesh.creation.box().vertices * size)
    assert outside(rng.uniform(-0.5, 0.5, (2000, 3)) * size, capsules).max() <= 0


def test_a_setup_stored_without_thickness_opens_and_resumes_but_moves_no_real_arm(tmp_path):
    setup = arm_with(tmp_path)
    tree = json.loads(setup.to_text()) | {"format_version": 1}
    del tree["robot"]["chain"]["capsules"]
    for joint in tree["robot"]["chain"]["joints"]:
        del joint["endless"], joint["ratio"]
    stored = load_setup(json.dumps(tree)).check()
    assert (stored.is_built_as(setup), setup.robot.assumption) == (True, "")
    assert "launch with setup:=FILE" in stored.robot.assumption
    require_same_settings(tmp_path, {"setup": tree}, run_settings({}, setup))
