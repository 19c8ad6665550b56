"""What a real arm's driver must meet, judged without ROS."""

from dataclasses import replace

import numpy as np
import pytest

from airhockey_policy.arm.urdf.reading import read_chain
from airhockey_policy.world import CHALLENGE, load_setup
from airhockey_policy.world.answers import DISCOVERY_TIME, REPLY_TIME, Answer, Discovery, Unknown
from airhockey_policy.world.description import Description
from airhockey_policy.world.driver import DRIVERS
from airhockey_policy.world.driver_checks import HALTS, Facts, Needs, first, judge, speed_cap
from support import descriptions as described
from support.descriptions import IIWA_ROS2_JOINTS, LBR_JOINTS, MOCK, UR_JOINTS

UR = load_setup("ur5e")
OLD, NEW = "open_loop_control", "interpolate_from_desired_state"
SOUND = Facts(
    state="active",
    controller={"joints": LBR_JOINTS, "update_rate": 0, NEW: True},
    manager={"update_rate": 500, "enforce_command_limits": True},
    description=Description(described.lbr(), CHALLENGE, LBR_JOINTS),
    speed_share=1.0,
)


def needs(kind="lbr", **others):
    return Needs(DRIVERS[kind], LBR_JOINTS, "/lbr/arm", **others)


def said(level, wanted=None, **facts):
    return first(judge(wanted or needs(), replace(SOUND, **facts)), level)


def shown(level, text, setup=CHALLENGE, names=LBR_JOINTS):
    return first(Description(text, setup, names).findings, level)


def test_a_sound_driver_has_no_finding_but_ok():
    assert {finding.level for finding in judge(needs(), SOUND)} == {"ok"}


@pytest.mark.parametrize(
    ("facts", "cause", "remedy"),
    [
        ({"state": "inactive"}, "is inactive", "--activate arm -c /lbr/controller_manager"),
        ({"state": "unconfigured"}, "is unconfigured", "start the driver with it"),
        ({"state": "", "listening": False}, "is not loaded", "correct controller"),
        ({"goal": True}, "FollowJointTrajectory goal", "cancel it"),
        ({"same_arm": False}, "different arms", "launch again"),
        ({"controller": {NEW: False}}, "from the measured state", "config/controllers/"),
        ({"controller": {"allow_trajectory_replacement": True}}, "blends", "config/controllers/"),
        ({"controller": {"interpolation_method": "none"}}, "jumps", "splines"),
        ({"controller": {"joints": LBR_JOINTS[1:]}}, "has the joints lbr_A2", "joint_names"),
        ({"controller": {"update_rate": 50}}, "runs at 50 Hz", "rate_hz: 50"),
        ({"manager": {"update_rate": 60}}, "runs at 60 Hz", "rate_hz: 60"),
    ],
)
def test_a_refusal_has_its_cause_and_its_remedy(facts, cause, remedy):
    (error,) = (f for f in judge(needs(), replace(SOUND, **facts)) if f.level == "error")
    assert cause in error.found
    assert remedy in error.remedy


@pytest.mark.parametrize(
    ("distribution", "heeded"),
    [("humble", {OLD}), ("jazzy", {OLD, NEW}), ("kilted", {NEW}), ("lyrical", {NEW})],
)
@pytest.mark.parametrize("switch", [OLD, NEW])
def test_only_a_switch_that_the_release_heeds_counts(distribution, heeded, switch):
    controller = {OLD: False, NEW: False} | {switch: True}
    refusal = said("error", needs(distribution=distribution), controller=controller)
    assert bool(refusal) == (switch not in heeded)


def test_a_manager_that_could_enforce_limits_and_does_not_is_a_warning():
    manager = {"enforce_command_limits": False}
    assert "enforce_command_limits is false" in said("warning", manager=manager)
    assert not said("error", manager=manager)
    assert not said("warning", needs(distribution="humble"), manager={"update_rate": 100})


@pytest.mark.parametrize(
    ("kind", "distribution", "manager", "allowed"),
    [
        ("lbr", "humble", {}, True),
        ("iiwa_ros2", "jazzy", {"enforce_command_limits": True}, True),
        ("iiwa_ros2", "jazzy", {"enforce_command_limits": False}, False),
        ("iiwa_ros2", "humble", {"enforce_command_limits": True}, False),
        ("iiwa_ros2", "jazzy", Unknown("nobody"), False),
    ],
)
def test_the_forward_controller_needs_a_filter_or_limits(kind, distribution, manager, allowed):
    refusal = said("error", needs(kind, forward=True, distribution=distribution), manager=manager)
    assert ("controller:=trajectory" in refusal) != allowed


def test_only_the_forward_controller_needs_its_joints_in_our_order():
    controller = {"joints": LBR_JOINTS[::-1]}
    assert "in that order" in said("error", needs(forward=True), controller=controller)
    assert not said("error", controller=controller)


def test_what_cannot_be_asked_is_named_and_refuses_nothing():
    findings = judge(needs("ur"), Facts())
    assert len(findings) == 5
    assert all(f.level == "warning" and "could not check" in f.found for f in findings)
    assert "does not list it" in said("warning", state="")


@pytest.mark.parametrize("fact", ["state", "controller", "manager", "description", "speed_share"])
def test_an_answer_on_its_way_is_waited_for(fact):
    facts = {"description": Unknown("nobody"), fact: Unknown("soon", on_its_way=True)}
    assert (said("waiting", needs("ur"), **facts), said("error", needs("ur"), **facts)) == (
        "soon",
        "",
    )


def test_an_answer_is_waited_for_only_so_long_and_goes_with_its_source():
    answer = Answer("the manager")
    assert answer.read(0, False) == Unknown("nobody offers the manager")
    assert answer.read(100, True).on_its_way
    assert answer.read(100 + REPLY_TIME, True) == Unknown("the manager does not answer")
    answer.take("inactive")
    assert answer.read(1000, True) == "inactive"
    assert not answer.read(1001, False).on_its_way
    assert answer.read(1002, True).on_its_way


def test_a_driver_that_starts_again_is_given_time_to_be_found():
    discovery, later = Discovery(), 10 + DISCOVERY_TIME
    looks = (0, 0), (10, 1), (later, 1), (20, 2), (30, 1)
    assert [discovery.under_way(*look) for look in looks] == [False, True, False, True, False]


@pytest.mark.parametrize("facts", [{"speed_share": 0.0}, {"program_running": False}])
def test_a_urs_stop_is_the_cause_of_its_inactive_controller_and_mock_hardware_has_none(facts):
    real, mock = (
        replace(SOUND, description=Description(text, UR, UR_JOINTS), **facts)
        for text in (described.ur(), described.ur(hardware=MOCK))
    )
    cause = judge(needs("ur"), replace(real, state="inactive"))[0]
    assert (cause.level, cause.check in HALTS, "paused" in cause.found) == ("error", True, True)
    assert (first(judge(needs("ur"), mock), "error"), speed_cap(needs("ur"), mock)) == ("", 1)


def test_a_urs_slider_caps_our_speed():
    assert speed_cap(needs("ur"), Facts(speed_share=0.3)) == 0.3
    assert speed_cap(needs("ur"), Facts()) == 1


@pytest.mark.parametrize("driver", ["iiwa14", "iiwa7"])
@pytest.mark.parametrize("kind", ["iiwa14", "iiwa7"])
def test_the_drivers_arm_must_be_the_setups(driver, kind):
    setup = load_setup(f'{{"robot": {{"kind": "{kind}", "base_x": -1.4}}, "driver": {{}}}}')
    setup = replace(setup, driver=replace(setup.driver, speed_limit=0.4))
    refusal = shown("error", described.lbr(driver), setup)
    assert (f"mm from the setup's {kind}" in refusal and "model:=" in refusal) == (driver != kind)


def test_other_link_frames_and_a_place_in_the_world_are_the_same_arm():
    setup = replace(CHALLENGE, driver=DRIVERS["iiwa_ros2"])
    (finding,) = Description(described.iiwa_ros2(), setup, IIWA_ROS2_JOINTS).findings
    assert finding.level == "ok"


def test_a_joint_that_turns_the_other_way_or_is_slower_is_refused():
    assert "mm from" in shown("error", described.lbr().replace("0 -1 0", "0 1 0"))
    assert "speed of 1.00" in shown("error", described.ur(speed=1.0), UR, UR_JOINTS)


def test_a_real_lbr_that_only_echoes_is_refused_and_its_mock_is_not():
    assert "open_loop: false" in shown("error", described.lbr(open_loop="True"))
    findings = Description(described.lbr(hardware=MOCK), CHALLENGE, LBR_JOINTS).findings
    assert [finding.level for finding in findings] == ["ok"]


@pytest.mark.parametrize(
    "text",
    [
        *("", "<robot>", "<robot/>", "<!DOCTYPE a><a/>", " " * 6_000_000, described.ur()),
        described.lbr().replace("0.2125", "nan"),
        described.lbr().replace('velocity="', 'speed="'),
        described.lbr().replace('<parent link="link_0"/>', '<parent link="link_8"/>')[:-9],
    ],
    ids=range(9),
)
def test_a_description_that_cannot_be_used_is_not_checked(text):
    assert "could not check the arm" in shown("warning", text)
    assert not shown("error", text)


def test_a_urs_factory_calibration_is_taken_and_stored(tmp_path):
    (file := tmp_path / "ur.urdf").write_text(text := described.ur(error=0.005))
    assert "launch them again" in shown("error", text, UR, UR_JOINTS)
    setup = load_setup(Description(text, UR, UR_JOINTS).calibrated().check().to_text())
    true = replace(UR, robot=replace(UR.robot, chain=read_chain(file, "link_0", "link_8")))
    poses = np.random.default_rng(0).uniform(-3, 3, (20, 6))
    assert setup.kinematics.pose(poses).tip == pytest.approx(true.kinematics.pose(poses).tip)
    again = Description(text, setup, UR_JOINTS)
    assert (again.calibrated(), [f.level for f in again.findings]) == (setup, ["ok"])


def test_neither_nominal_figures_nor_another_ur_pass_for_a_calibration():
    nominal, larger = described.ur(), described.ur(error=0.001, scale=1.4)
    assert [Description(text, UR, UR_JOINTS).calibrated() for text in (nominal, larger)] == [UR, UR]
    assert "no factory calibration" in shown("warning", nominal, UR, UR_JOINTS)
    assert "start the driver for your arm" in shown("error", larger, UR, UR_JOINTS)


def test_a_labs_own_urdf_may_add_a_stand(tmp_path):
    stand = described.ur().replace('xyz="0 0 0" rpy="0 0 0"', 'xyz="0 0 0.1" rpy="0 0 0"', 1)
    (tmp_path / "ur.urdf").write_text(stand)
    (file := tmp_path / "lab.yaml").write_text(
        "robot: {kind: urdf, urdf: ur.urdf, base_link: link_0, tip_link: link_8, base_x: -1.3,"
        " striker_length: 0.15, posture: [0, -1.4, 1.9, -2.07, -1.57, 0]}"
    )
    assert not shown("error", described.ur(), load_setup(file), UR_JOINTS)
