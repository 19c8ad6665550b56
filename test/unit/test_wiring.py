import pytest

from airhockey_policy.bringup.node_settings import MalletSettings, PolicySettings
from airhockey_policy.bringup.wiring import plan
from airhockey_policy.common.errors import AirHockeyError
from airhockey_policy.common.settings import updated
from airhockey_policy.world import load_setup
from airhockey_policy.world.driver import DRIVERS
from airhockey_policy.world.parameters import configured
from support.paths import ROOT, needs_ros

pytestmark = needs_ros


def parameters(mode, **arguments):
    return {node.name: node.parameters for node in plan(mode, arguments).nodes}


@pytest.fixture
def file(tmp_path):
    def write(text):
        (path := tmp_path / "parameters.yaml").write_text(text)
        return str(path)

    return write


def test_sim_plays_twenty_shots_with_a_blackout_on_this_machine_only(monkeypatch):
    monkeypatch.setenv("ROS_DISTRO", "humble")
    sim = parameters("sim")
    assert (sim["simulator"]["count"], sim["tracker"]["blackout_ms"]) == (20, 400)
    assert (
        plan("sim", {}).environment.items()
        >= {
            "ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST",
            "ROS_LOCALHOST_ONLY": "1",
            "ROS_STATIC_PEERS": "",
        }.items()
    )
    assert "ROS_STATIC_PEERS" not in plan("sim", {"network": "true"}).environment


def test_whole_and_decimal_numbers_are_the_same():
    assert plan("sim", {"blackout_ms": "400", "count": "5"}) == plan(
        "sim", {"blackout_ms": "400.0", "count": "5.0"}
    )


@pytest.mark.parametrize(
    ("driver", "controller", "joint", "states", "commands"),
    [
        (
            "lbr",
            "trajectory",
            "lbr_A1",
            "/lbr/joint_states",
            "/lbr/joint_trajectory_controller/joint_trajectory",
        ),
        (
            "lbr",
            "forward",
            "lbr_A1",
            "/lbr/joint_states",
            "/lbr/forward_position_controller/commands",
        ),
        (
            "iiwa_ros2",
            "trajectory",
            "joint_a1",
            "/joint_states",
            "/iiwa_arm_controller/joint_trajectory",
        ),
        (
            "iiwa_ros2",
            "forward",
            "joint_a1",
            "/joint_states",
            "/forward_position_controller/commands",
        ),
    ],
)
def test_driver_presets(driver, controller, joint, states, commands):
    robot = parameters("robot", driver=driver, controller=controller)
    mallet = robot["mallet"]
    assert set(robot) == {"tracker", "policy", "mallet", "recorder", "referee"}
    assert mallet["joint_names"].startswith(f"{joint},")
    assert (robot["policy"]["joint_states_topic"], mallet["command_topic"]) == (states, commands)
    assert (mallet["simulated_arm"], mallet["lagging_drive"]) == (False, True)


@pytest.mark.parametrize(("distribution", "humble"), [("jazzy", False), ("humble", True)])
def test_a_real_arms_node_knows_humble_however_it_is_started(monkeypatch, distribution, humble):
    monkeypatch.setenv("ROS_DISTRO", distribution)
    launched = parameters("robot")["mallet"]
    assert (load_setup(launched["setup"]).driver.humble, launched["speed_limit"]) == (humble, 0.8)
    assert MalletSettings().load_setup().driver.humble == humble
    assert not MalletSettings(simulated_arm=True).load_setup().driver.humble


@pytest.mark.parametrize(
    ("mode", "arguments", "driver"),
    [
        ("sim", {}, DRIVERS["lbr"]),
        ("sim", {"setup": "gantry", "lockstep": True}, DRIVERS["ros2_control"]),
        ("sim", {"drive": "ideal"}, DRIVERS["ideal"]),
        ("hil", {"setup": "ur5e", "arm": "sim"}, DRIVERS["ur"]),
        ("hil", {"driver": "iiwa_ros2"}, DRIVERS["iiwa_ros2"]),
        ("robot", {"setup": "gantry"}, DRIVERS["ros2_control"]),
    ],
)
def test_every_node_gets_the_one_driver_and_the_keeper(monkeypatch, mode, arguments, driver):
    monkeypatch.setenv("ROS_DISTRO", "jazzy")
    nodes = parameters(mode, **arguments)
    assert {load_setup(values["setup"]).driver for values in nodes.values()} == {driver}
    mallet, motion = nodes["mallet"], (driver.speed_limit, not driver.is_ideal)
    assert (mallet["speed_limit"], mallet["lagging_drive"]) == motion
    assert nodes["policy"]["model"] == "k0_keeper"


def test_bare_nodes_default_to_what_the_robot_runs():
    mallet = configured(MalletSettings(), {"setup": "gantry"})
    assert (mallet.speed_limit, mallet.lagging_drive) == (0.8, True)
    assert configured(MalletSettings(), {}) == MalletSettings()
    assert PolicySettings().model == "k0_keeper"


def test_a_lower_speed_limit_reaches_every_nodes_setup(file):
    text = "mallet: {ros__parameters: {speed_limit: 0.4}}"
    for values in parameters("robot", setup="darmstadt", params_file=file(text)).values():
        assert load_setup(values["setup"]).driver.speed_limit == 0.4


def test_a_real_arm_refuses_the_ideal_driver(file):
    with pytest.raises(AirHockeyError, match="driver is ideal"):
        plan("robot", {"setup": file("driver: {kind: ideal}")})


def test_no_launch_switches_on_an_instrument(file):
    text = "/**: {ros__parameters: {cut_sensor: true, cut_joint_states: true}}"
    assert plan("robot", {"params_file": file(text)}).nodes == plan("robot", {}).nodes


def test_arguments_override_the_file_which_overrides_the_defaults(file):
    text = "/**:\n  ros__parameters: {noise_mm: 2, blackout_ms: 100}\n"
    text += "airhockey:\n  mallet:\n    ros__parameters: {base_z: -0.07}"
    robot = parameters("robot", params_file=file(text), noise_mm="3")
    assert (robot["tracker"]["noise_mm"], robot["tracker"]["blackout_ms"]) == (3, 100)
    assert robot["policy"]["base_z"] == robot["mallet"]["base_z"] == -0.07


@pytest.mark.parametrize(
    ("mode", "text", "cause"),
    [
        ("sim", "mallet: {ros__parameters: {command_topic: /lbr/x}}", "needs 'joint_trajectory'"),
        ("robot", "mallet: {ros__parameters: {simulated_arm: true}}", "needs False"),
        ("robot", "mallet: {ros__parameters: {lagging_drive: false}}", "needs True"),
        ("hil", "/**: {ros__parameters: {lockstep: true}}", "needs False"),
        ("sim", "tracker: {ros__parameters: {model: k0}}", "unknown parameter of /tracker 'model'"),
        ("sim", "polcy: {ros__parameters: {model: k0}}", "unknown node"),
        ("sim", "noise_mm: 5", "ros__parameters"),
        ("sim", "a: [", "not valid YAML"),
        ("robot", "mallet: {ros__parameters: {joint_names: [a, b]}}", "7 different names"),
        (
            "robot",
            "mallet: {ros__parameters: {base_x: -1.5}}\npolicy: {ros__parameters: {base_x: -1.45}}",
            "differs",
        ),
    ],
)
def test_a_file_cannot_undo_a_mode_or_hide_a_mistake(file, mode, text, cause):
    with pytest.raises(AirHockeyError, match=cause):
        plan(mode, {"params_file": file(text)})


@pytest.mark.parametrize("name", ["mocap", "camera"])
def test_the_shipped_tracker_files_load(name):
    pytest.importorskip({"camera": "cv2"}.get(name, "rclpy"))
    robot = parameters("robot", params_file=str(ROOT / "config/trackers" / f"{name}.yaml"))
    assert robot["tracker"]["tracker"] == name


def test_a_real_arm_gets_the_keeper_and_a_recording_unless_told_otherwise():
    for mode in ("robot", "hil"):
        assert parameters(mode)["policy"]["model"] == "k0_keeper"
        assert "recorder" in parameters(mode)
        assert "recorder" not in parameters(mode, record="False")
    assert set(parameters("sim")) == {"simulator", "tracker", "policy", "mallet"}


def test_a_simulated_arm_with_a_real_arms_watchdogs_waits_out_discovery():
    hil = parameters("hil", arm="sim", puck="real", calibration="identity")["mallet"]
    assert updated(MalletSettings(), hil).settling_time == 5
    assert updated(MalletSettings(), parameters("sim")["mallet"]).settling_time == 0


def test_scheduling_is_set_node_by_node_and_checked(file):
    text = "mallet: {ros__parameters: {cpu_affinity: '2,4-5', realtime_priority: 50}}"
    robot = parameters("robot", params_file=file(text))
    assert (robot["mallet"]["realtime_priority"], robot["policy"]["realtime_priority"]) == (50, 0)
    with pytest.raises(AirHockeyError, match="expected CPUs such as"):
        plan("robot", {"cpu_affinity": "3-1"})
