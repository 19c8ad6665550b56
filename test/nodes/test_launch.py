"""These run where the package is built in a ROS workspace."""

import importlib.util
import shutil

import pytest

from support.system import Process, private_domain

# From the repository's root our own launch/ folder imports as `launch`, so ask for launch_ros.
pytestmark = pytest.mark.skipif(
    importlib.util.find_spec("launch_ros") is None or shutil.which("ros2") is None,
    reason="ROS's launcher (launch_ros, ros2) is not installed",
)


def launch(folder, *arguments):
    command = ["ros2", "launch", "airhockey_policy", "sim.launch.py", *arguments]
    with private_domain() as domain, Process(command, domain, cwd=folder) as process:
        return process.wait(), process.output


def test_ros2_launch_plays_the_shots(tmp_path):
    code, output = launch(tmp_path, "count:=2", "blackout_ms:=400")
    assert code == 0
    assert "of 2 shots, save rate" in output


def test_ros2_launch_refuses_an_unknown_argument(tmp_path):
    code, output = launch(tmp_path, "blackuot_ms:=400")
    assert code != 0
    assert "unknown sim argument 'blackuot_ms'" in output
