"""Other tables and robots, through the nodes."""

import json
import shutil

import numpy as np
import pytest

from airhockey_policy.bringup.wiring import plan
from airhockey_policy.common.errors import AirHockeyError
from airhockey_policy.world import load_setup
from support.findings import sound
from support.paths import needs_ros
from support.rig import UR, lab
from support.system import parameter_file, private_domain, up
from support.urdf_arm import arm_with

pytestmark = needs_ros
LAB = """
table: {length: 2.13, width: 1.07}
physics: {drag: 0.2, rim_restitution: 0.85}
robot: {kind: ur5e, base_x: -1.4, base_z: 0, base_yaw: 1, striker_length: 0.15, upright: true}
"""


def mallet(mode, **arguments):
    return next(n.parameters for n in plan(mode, arguments).nodes if n.name == "mallet")


@pytest.mark.long
def test_sim_plays_a_setup_as_evaluate_does_and_its_bag_needs_no_flag(tmp_path, cli, refused):
    (folder := tmp_path / "lab").mkdir()
    (setup := folder / "lab.yaml").write_text(LAB)
    (shots := tmp_path / "shots.csv").write_text("x,y,vx,vy\n1,0.1,-2.5,0\n0.9,0,-2,1.1\n.5,0,-2,0")
    bag, results = tmp_path / "bag", tmp_path / "results.json"
    arguments = f"setup:={setup}", f"shots:={shots}", f"record:={bag}", f"results:={results}"
    with (
        private_domain() as domain,
        up(domain, "sim", *arguments, "count:=3", "lockstep:=true", "model:=k0_robust") as system,
    ):
        assert system.wait() == 0
    words = "--setup", setup, "--policy", "k0_robust", "--blackout-ms", 400, "--json"
    offline = json.loads(cli("evaluate", "--shots", shots, *words)[1].splitlines()[-1])
    graph = results.read_text()
    assert (offline["outcomes"], offline["saves"]) == (json.loads(graph)["outcomes"], 3)
    shutil.rmtree(folder)
    replayed = json.loads(cli("replay", bag, "--model", "k0_robust", "--json")[1])
    assert (replayed["shots"], replayed["max_target_difference_mm"]) == (3, 0)
    assert "Saved 3 of 3" in cli("report", bag, "--output", tmp_path / "a.html")[1]
    assert 'class="table" x="-1065" y="-535"' in (tmp_path / "a.html").read_text()
    assert "is of a 2.13 x 1.07 m table" in refused("evaluate", "--shots", bag)
    live = next(n for n in plan("replay", {"bag": str(bag)}).nodes if n.name == "policy")
    assert load_setup(live.parameters["setup"]).robot.base_yaw == 1


@pytest.mark.long
def test_a_ur_is_examined_armed_and_driven_on_its_drivers_topics(tmp_path):
    arm = load_setup("ur5e").kinematics
    arguments = "setup:=ur5e", "calibration:=identity", "model:=kalman"
    with lab(tmp_path, *arguments, driver=UR, joints=arm.home + 0.05 * np.eye(6)[0]) as rig:
        findings = sound(*rig.run("doctor", "--json"))
        assert findings["setup"]["found"].startswith("ur5e at a 1.948 x 1.038 m table")
        for check in ("controller state", "controller settings", "description", "robot"):
            assert findings[check]["found"].startswith("could not check")
        assert "homing would take" in findings["arm"]["found"]
        rig.arm()
        rig.start_moving()
        rig.stop()
    commands = np.array(rig.commands)
    assert list(rig.messages[-1].joint_names) == UR["names"]
    assert arm.constraints.clearances(commands, arm.pose(commands)).min() > 0


def generic(names):
    return UR | {"names": names, "trajectory": "/joint_trajectory_controller/joint_trajectory"}


@pytest.mark.long
def test_a_continuous_wrist_that_stands_turns_on_is_armed_and_left_there(tmp_path):
    arm = arm_with(tmp_path, '"j6" type="revolute"', '"j6" type="continuous"').kinematics
    start, driver = arm.home + 4.02 * np.pi * np.eye(6)[5], generic(arm.robot.chain.names)
    arguments = f"setup:={tmp_path}/arm.yaml", "calibration:=identity"
    with lab(tmp_path, *arguments, driver=driver, joints=start) as rig:
        rig.arm()
        rig.start_moving()
        rig.stop()
    assert np.abs(np.array(rig.commands)[:, 5] - start[5]).max() < 0.1


def test_a_real_gantry_is_not_armed_on_an_assumed_travel(tmp_path):
    driver, home = generic(["gantry_x", "gantry_y"]), load_setup("gantry").kinematics.home
    with lab(tmp_path, "setup:=gantry", "calibration:=identity", driver=driver, joints=home) as rig:
        code, output = rig.run("arm")
        assert (code != 0, rig.commands) == (True, [])
        assert "give travel_x and travel_y" in output


def test_the_driver_follows_the_robot(monkeypatch):
    monkeypatch.setenv("ROS_DISTRO", "lyrical")
    for setup, names in (("ur5e", ",".join(UR["names"])), ("gantry", "gantry_x,gantry_y")):
        values = mallet("robot", setup=setup)
        assert values["command_topic"] == "/joint_trajectory_controller/joint_trajectory"
        assert values["joint_names"] == names
    with pytest.raises(AirHockeyError, match="driver is ur, but the setup's robot is the iiwa14"):
        mallet("robot", driver="ur")


def test_a_mount_among_the_parameters_overrides_the_default_and_is_simulated(tmp_path):
    def given(**values):
        return {"params_file": parameter_file(tmp_path, **values).split(":=")[1]}

    for node in plan("sim", given(base_z=-0.07)).nodes:
        assert load_setup(node.parameters["setup"]).robot.base == (-1.51, 0, -0.07)
    with pytest.raises(AirHockeyError, match="mm out of reach"):
        plan("robot", given(base_x=-2.5))
