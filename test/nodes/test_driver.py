"""What the mallet node asks a real arm's driver, over DDS. The rules are in test_driver_checks."""

import json

import numpy as np
import pytest

from airhockey_policy.recording.bag_options import TopicOptions
from airhockey_policy.recording.recording import Recording
from airhockey_policy.world import load_setup
from airhockey_policy.world.description import Description
from support import descriptions
from support.manager import Manager, UniversalRobot
from support.messages import environment_with
from support.paths import needs_ros
from support.rig import PATIENT, UR, rig_only
from support.system import parameter_file, up

pytestmark = [needs_ros, pytest.mark.long]
NOMINAL = load_setup("ur5e")
DESCRIPTION = descriptions.ur(error=0.005)
CONTROLLER = UR["trajectory"].rpartition("/")[0]


@pytest.fixture(scope="module")
def rig(tmp_path_factory):
    """A calibrated UR, whose driver has its stock settings and has not activated its controller."""
    folder, environment = tmp_path_factory.mktemp("ur"), environment_with("controller_manager_msgs")
    arguments = "setup:=ur5e", "calibration:=identity", "model:=kalman", f"record:={folder}/bag"
    with rig_only(driver=UR, joints=NOMINAL.kinematics.home) as rig:
        rig.manager, rig.robot = Manager(rig, CONTROLLER), UniversalRobot(rig, DESCRIPTION)
        rig.manager.controller["interpolate_from_desired_state"] = False
        rig.manager.parameters["enforce_command_limits"] = False
        rig.manager.state = "inactive"
        rig.bag = folder / "bag"
        settings = parameter_file(folder, **PATIENT)
        with up(rig.domain, "robot", settings, *arguments, **environment) as rig.system:
            rig.wait(lambda: rig.system.ended or (rig.targets and rig.state and rig.contract))
            yield rig


def mend_and_arm(rig):
    rig.manager.state, rig.manager.controller["interpolate_from_desired_state"] = "active", True
    rig.arm()


def refusal(rig):
    return rig.ticks(3) and rig.refusal()


def test_even_the_first_request_to_arm_is_refused_and_doctor_names_the_same_faults(rig):
    assert rig.refusal()
    rig.wait(lambda: "enforce_command_limits is false" in rig.system.output)
    rig.wait(lambda: f"{CONTROLLER} is inactive" in refusal(rig))
    code, output = rig.run("doctor", "--json")
    findings = {f["check"]: f for f in json.loads(output.splitlines()[-1])["findings"]}
    assert code == 1
    assert "{found}: {remedy}".format(**findings["controller state"]) in rig.refusal()
    checks = "controller settings", "limits", "description", "robot"
    assert [findings[check]["level"] for check in checks] == ["error", "warning", "ok", "ok"]
    rig.manager.state = "active"
    rig.wait(lambda: "from the measured state" in refusal(rig))
    assert not rig.commands


def test_a_controller_that_is_deactivated_in_play_stops_the_arm(rig):
    mend_and_arm(rig)
    rig.manager.state = "inactive"
    rig.wait_until_stopped()
    assert f"{CONTROLLER} is inactive" in rig.state


def test_a_goal_is_a_rival(rig):
    mend_and_arm(rig)
    rig.manager.report_goal("EXECUTING")
    rig.wait_until_stopped()
    assert "FollowJointTrajectory goal" in rig.state
    assert "FollowJointTrajectory goal" in rig.refusal()
    rig.manager.report_goal("SUCCEEDED")


def test_the_slider_slows_the_arm_and_a_pause_stops_it_where_it_is(rig):
    rig.robot.percent = 20.0
    mend_and_arm(rig)
    rig.start_moving()
    rig.ticks(25)
    assert rig.differences(1).max() <= 0.2 * 0.851 * np.pi * 0.02
    rig.blocked, rig.robot.percent = True, 0.0
    rig.wait_until_stopped()
    assert "speed scaling is 0" in rig.state
    assert rig.commands[-1] == pytest.approx(rig.joints, abs=1e-6)
    rig.blocked, rig.robot.percent, count = False, 100.0, len(rig.commands)
    rig.ticks(15)
    assert (rig.state.startswith("stopped"), len(rig.commands)) == (True, count)


def test_a_program_that_has_ended_stops_the_arm(rig):
    mend_and_arm(rig)
    rig.robot.run_program(False)
    rig.wait_until_stopped()
    assert "program is not running" in rig.state
    rig.robot.run_program(True)


def test_a_second_publisher_of_joint_states_is_the_cause_from_its_first_message(rig):
    from sensor_msgs.msg import JointState

    mend_and_arm(rig)
    rival = rig.node.create_publisher(JointState, UR["states"], 1)
    message = JointState(name=UR["names"], position=(rig.joints + 0.3).tolist())
    message.header.stamp = rig.stamp(-60)
    rig.after_state = lambda: rival.publish(message)
    rig.wait_until_stopped()
    rig.after_state = None
    rig.node.destroy_publisher(rival)
    assert f"the publishers of {UR['states']} disagree" in rig.state


def test_every_node_and_the_bag_have_the_factory_calibration(rig):
    calibrated = Description(DESCRIPTION, NOMINAL, UR["names"]).calibrated()
    assert calibrated != NOMINAL
    for node in ("policy", "mallet", "recorder"):
        assert load_setup(rig.client.get_parameters(node, ["setup"])["setup"]) == calibrated
    rig.system.popen.terminate()
    rig.wait(lambda: rig.system.ended)
    assert Recording(rig.bag, TopicOptions()).recorded_setup == calibrated
