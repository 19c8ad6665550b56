import csv
import json
import os
import subprocess
import sys

import pytest


def test_evaluate_prints_one_object_and_writes_a_trace(cli, tmp_path):
    (shots := tmp_path / "shots.csv").write_text("x,y,vx,vy\n0.5,0,-2,0\n0.5,0.092,-2,0\n")
    words = ("--policy", "centre", "--shots", shots, "--trace", tmp_path / "trace.csv", "--json")
    result = json.loads(cli("evaluate", *words, "--blackout-ms", "400.0", "--protocol", "paper")[1])
    assert (result["shots"], result["saves"], result["conceded"]) == (2, 1, 1)
    assert result["outcomes"] == ["returned", "conceded"]
    rows = list(csv.DictReader((tmp_path / "trace.csv").read_text().splitlines()))
    columns = ("shot", "t", "puck_x", "puck_y", "mallet_x", "mallet_y")
    assert [float(rows[0][name]) for name in columns] == [0, 0, 0.5, 0, -0.86, 0]
    assert (rows[-1]["shot"], float(rows[-1]["puck_x"]) < -0.974) == ("1", True)


def test_inspect_counts_the_parameters(cli):
    assert json.loads(cli("inspect", "k0", "--json")[1])["parameters"] == 12_002
    assert "12002" in cli("inspect", "k0")[1]


@pytest.mark.parametrize(
    ("words", "parts"),
    [
        ("dance", ("dance", "evaluate")),
        ("evaluate --blackout 4", ("'--blackout'", "--blackout-ms")),
        ("evaluate --policy k9", ("'k9'", "k0", "privileged")),
        ("evaluate --shots tests", ("'tests'", "validation")),
        ("evaluate --shots gone.csv", ("gone.csv", "No such file")),
        ("evaluate --blackout-ms -20", ("-20", "from 0")),
        ("evaluate --noise-mm nan", ("nan", "from 0")),
        ("evaluate --trace /nowhere/t.csv", ("/nowhere",)),
        ("up moon", ("'moon'", "sim, hil, robot")),
        ("up sim blackout:=4", ("'blackout'", "blackout_ms")),
        ("up sim count", ("name:=value",)),
        ("up sim count:=2.5", ("whole number",)),
        ("up sim model:=privileged", ("only in `airhockey evaluate`", "k0")),
        ("up sim namespace:=my-lab", ("'my-lab'", "letters")),
        ("up robot lockstep:=true", ("'lockstep'",)),
        ("up robot driver:=ur5", ("lbr, iiwa_ros2",)),
        ("up robot tracker:=camera calibration:=identity", ("pixels",)),
        ("set planner model k0", ("'planner'", "policy")),
        ("set tracker blackout 4", ("'blackout'", "blackout_ms")),
        ("train student --family k3 --output x.onnx", ("'k3'", "k4")),
    ],
)
def test_bad_input_gets_one_line_with_the_cause_and_the_choices(refused, words, parts):
    error = refused(*words.split())
    assert all(part in error for part in parts), error


def test_an_output_never_replaces_an_input(refused, tmp_path):
    (shots := tmp_path / "shots.csv").write_text("x,y,vx,vy\n0.5,0,-2,0\n")
    assert "also an input" in refused("evaluate", "--shots", shots, "--trace", shots)
    assert shots.read_text().startswith("x,y")


def test_running_a_model_starts_no_telemetry(tmp_path):
    # Where onnxruntime has telemetry, it keeps a device identifier and a queue in the user's cache.
    environment = os.environ | {"HOME": str(tmp_path), "XDG_CACHE_HOME": str(tmp_path)}
    for name in ("ORT_DISABLE_TELEMETRY", "CI"):
        environment.pop(name, None)
    script = "from airhockey_policy import Policy; Policy.load('k0')"
    subprocess.run([sys.executable, "-c", script], env=environment, check=True, timeout=60)
    assert not list(tmp_path.rglob("*onnxruntime*"))


def test_a_missing_extra_is_named():
    script = "import sys; sys.modules['mujoco'] = None\n"
    script += "from airhockey_policy.cli.main import main; main(['evaluate'])"
    error = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, timeout=60
    ).stderr
    assert error.strip().endswith('`pip install ".[sim]"` in the airhockey_policy checkout')
