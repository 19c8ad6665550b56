"""These run where the package is built in a ROS workspace."""

import importlib.util
import os
import shutil

import pytest

from support.messages import environment_with
from support.paths import ROOT
from support.system import AIRHOCKEY, Process, private_domain

# From the repository's root our own launch/ folder imports as `launch`, so ask for launch_ros.
pytestmark = pytest.mark.skipif(
    importlib.util.find_spec("launch_ros") is None or shutil.which("ros2") is None,
    reason="ROS's launcher (launch_ros, ros2) is not installed",
)
DRIVER = """
from launch import LaunchDescription
from launch.actions import DeclareLaunchArgument, LogInfo
from launch.substitutions import LaunchConfiguration

def generate_launch_description():
    model = DeclareLaunchArgument("model", default_value="iiwa7")
    return LaunchDescription([model, LogInfo(msg=["the arm is ", LaunchConfiguration("model")])])
"""
PARENT = """
from launch import LaunchDescription
from launch.actions import DeclareLaunchArgument, IncludeLaunchDescription, LogInfo, OpaqueFunction
from launch.substitutions import LaunchConfiguration
from launch_ros.actions import SetParameter

def generate_launch_description():
    return LaunchDescription([
        DeclareLaunchArgument("model", default_value="iiwa14"),
        DeclareLaunchArgument("namespace", default_value="lbr"),
        SetParameter("robot_name", "lbr"),
        OpaqueFunction(function=lambda _: [
            IncludeLaunchDescription({path!r}, launch_arguments=[({name!r}, "1")]),
        ]),
        DeclareLaunchArgument("seed", default_value="ours"),
        LogInfo(msg=["the seed is ", LaunchConfiguration("seed")]),
    ])
"""


def launch(folder, *arguments, file=("airhockey_policy", "sim.launch.py")):
    command = ["ros2", "launch", *file, *arguments]
    with private_domain() as domain, Process(command, domain, cwd=folder) as process:
        return process.wait(), process.output


def launch_parent(folder, name):
    text = PARENT.format(path=str(ROOT / "launch/sim.launch.py"), name=name)
    (path := folder / "parent.launch.py").write_text(text)
    return launch(folder, file=[path])


def test_ros2_launch_plays_the_shots(tmp_path):
    code, output = launch(tmp_path, "count:=2", "blackout_ms:=400")
    assert code == 0
    assert "of 2 shots on goal, save rate" in output


def test_ros2_launch_refuses_an_unknown_argument(tmp_path):
    code, output = launch(tmp_path, "blackuot_ms:=400")
    assert code != 0
    assert "unknown sim argument 'blackuot_ms'" in output


def test_a_parents_names_do_not_become_ours_nor_ours_the_parents(tmp_path):
    code, output = launch_parent(tmp_path, "count")
    assert code == 0
    for text in ("[airhockey.policy]: Using the model k0_keeper", "of 1 shot", "the seed is ours"):
        assert text in output


def test_a_parents_misspelt_argument_is_refused(tmp_path):
    code, output = launch_parent(tmp_path, "cont")
    assert (code != 0, "unknown sim argument 'cont'" in output) == (True, True)


def test_the_example_of_a_whole_lab_starts_beside_a_stand_in_for_the_driver(tmp_path):
    index = tmp_path / "share/ament_index/resource_index/packages/lbr_bringup"
    driver = tmp_path / "share/lbr_bringup/launch/hardware.launch.py"
    for path, text in ((index, ""), (driver, DRIVER)):
        path.parent.mkdir(parents=True)
        path.write_text(text)
    environment = environment_with("tf2_msgs") | {"ROS_HOME": str(tmp_path)}
    environment["AMENT_PREFIX_PATH"] = f"{tmp_path}:{os.environ['AMENT_PREFIX_PATH']}"
    command = ["ros2", "launch", ROOT / "config/examples/lab.launch.py"]
    with private_domain() as domain, Process(command, domain, tmp_path, **environment) as lab:
        lab.wait_for_output("[cell.airhockey.policy]: Using the model k0_keeper")
        assert "the arm is iiwa14" in lab.output
        words = "set", "tracker", "noise_mm", "1", "--namespace", "cell/airhockey"
        with Process([*AIRHOCKEY, *words], domain) as setter:
            assert setter.wait() == 0
