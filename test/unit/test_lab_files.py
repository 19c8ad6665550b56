"""Parameter files, parent launch files and tables as a lab already has them."""

import resource
import subprocess

import pytest

from airhockey_policy.bringup.inclusion import include
from airhockey_policy.bringup.wiring import plan
from airhockey_policy.common.errors import AirHockeyError
from airhockey_policy.common.files import read_text
from airhockey_policy.rules.shot import Shot
from airhockey_policy.simulation.shots.csv_files import read_shots
from airhockey_policy.world import CHALLENGE, load_setup
from support.paths import ROOT, needs_ros
from support.system import AIRHOCKEY, HANG_SECONDS

DUMP = ROOT / "test/data/mallet_parameters_0_1.yaml"
LAB = """
controller_manager: {ros__parameters: {update_rate: 100}}
/other_table/mallet: {ros__parameters: {speed_scale: 0.1}}
/**: {ros__parameters: {robot_name: lbr, base_z: -0.07, use_sim_time: true}}
/airhockey/policy:
  ros__parameters:
    model: kalman
    start_type_description_service: true
    qos_overrides: {/parameter_events: {publisher: {depth: 1000}}}
"""


def planned(given, inherited=()):
    result = plan("robot", given, inherited)
    return result, {node.name: node.parameters for node in result.nodes}


@needs_ros
def test_one_file_serves_the_whole_lab_and_what_is_not_ours_is_named(tmp_path):
    (path := tmp_path / "lab.yaml").write_text(LAB)
    result, nodes = planned({"params_file": path.as_posix()})
    assert (nodes["mallet"]["base_z"], nodes["mallet"]["speed_scale"]) == (-0.07, 1)
    assert nodes["policy"]["model"] == "kalman"
    assert all(values["use_sim_time"] for values in nodes.values())
    (note,) = result.notes
    assert "robot_name, /controller_manager, /other_table/mallet" in note


@needs_ros
@pytest.mark.parametrize(
    ("right", "wrong"),
    [
        ("base_z", "base-z"),
        ("base_z", "Base_Z"),
        ("base_z", "basez"),
        ("/policy", "/polcy"),
        ("model", "foo"),
    ],
)
def test_a_misspelt_name_of_ours_is_still_refused(tmp_path, right, wrong):
    (path := tmp_path / "lab.yaml").write_text(LAB.replace(right, wrong))
    with pytest.raises(AirHockeyError, match=f"unknown .*{wrong}"):
        planned({"params_file": path.as_posix()})


@needs_ros
@pytest.mark.parametrize(
    ("entry", "is_ours"),
    [
        ("mode: auto", False),
        ("controller_name: arm_controller", False),
        ("driver: can_bus", False),
        ("mode: k0", True),
        ("driver: iiwa_ros2", True),
        ("speed_scal: 0.2", True),
        ("speed_scal: 20", True),
    ],
)
def test_a_name_like_ours_is_a_misspelling_only_with_a_value_like_ours(tmp_path, entry, is_ours):
    (path := tmp_path / "lab.yaml").write_text(f"/**: {{ros__parameters: {{{entry}}}}}")
    name = entry.partition(":")[0]
    if is_ours:
        with pytest.raises(AirHockeyError, match=f"unknown .*'{name}'"):
            planned({"params_file": str(path)})
    else:
        assert planned({"params_file": str(path)})[0].notes[0].endswith(f"not ours: {name}")


@needs_ros
def test_a_released_nodes_dump_is_a_parameter_file():
    mallet = planned({"params_file": str(DUMP)})[1]["mallet"]
    assert (mallet["speed_scale"], mallet["speed_limit"]) == (0.6, 0.8)
    assert not mallet.keys() & {"cut_joint_states", "stamp_commands"}


@needs_ros
@pytest.mark.parametrize(
    ("setup", "cause"),
    [
        ("robot: {base_z: -0.07}", "base_z is -0.1 as a parameter and -0.07 in the setup"),
        ("driver: {speed_limit: 0.6}", "speed_limit is 0.8 as a parameter and 0.6 for the driver"),
        ("driver: {kind: iiwa_ros2, speed_limit: 0.8}", "joint_names is lbr_A1.*has joint_a1"),
        ("driver: {kind: ideal}", "lagging_drive is True as a parameter and False"),
    ],
)
def test_a_dump_cannot_undo_a_setup_that_was_named(tmp_path, setup, cause):
    (path := tmp_path / "lab.yaml").write_text(setup)
    with pytest.raises(AirHockeyError, match=cause):
        planned({"params_file": str(DUMP), "setup": str(path)})


@needs_ros
def test_a_dump_goes_with_a_newer_setup_that_agrees_and_yields_to_humble(monkeypatch):
    given = {"params_file": str(DUMP), "setup": "darmstadt"}
    assert load_setup(planned(given)[1]["tracker"]["setup"]) == load_setup("darmstadt")
    monkeypatch.setenv("ROS_DISTRO", "humble")
    assert load_setup(planned(given)[1]["mallet"]["setup"]).driver.humble


@needs_ros
def test_a_parent_launch_file_keeps_its_own_names_and_shares_its_namespace_and_clock():
    parent = {"model": "iiwa14", "namespace": "lbr", "controller": "position", "noise_mm": "2"}
    parent |= {"ros_namespace": "/cell", "speed_scale": "0.5", "rviz": "true"}
    parent["global_params"] = [("use_sim_time", True), ("robot_name", "lbr"), ("model", "iiwa7")]
    given, inherited, notes = include(
        "robot", {"speed_scale": "0.5", "rviz": "true"}, parent, False
    )
    result, nodes = planned(given, inherited)
    assert (result.namespace, nodes["policy"]["model"]) == ("/cell/airhockey", "k0_keeper")
    assert (nodes["mallet"]["speed_scale"], nodes["tracker"]["noise_mm"]) == (0.5, 2)
    assert nodes["tracker"]["use_sim_time"] is True
    assert len(notes) == 4
    assert include("robot", {}, {"model": "kalman"}, False).given == {"model": "kalman"}


@pytest.mark.parametrize(("name", "top_level"), [("sped_scale", False), ("rviz", True)])
def test_a_misspelt_launch_argument_is_reported(name, top_level):
    with pytest.raises(AirHockeyError, match=f"unknown robot argument '{name}'"):
        include("robot", {name: "1"}, {name: "1"}, top_level)


ROWS = "0.5,0.1,-2,0.25,3\n0.6,0,-3,0,0\n"


@pytest.mark.parametrize(
    "text",
    [
        "id,x,y,vx,vy,spin\n#1,0.5,0.1,-2,0.25,3\n# fast\n#2,0.6,0,-3,0,0",
        f"x_m,y_m,vx_m_s,vy_mps,spin_rad_s\n{ROWS}",
        f"x / m,y / m,vx / m/s,Vy m s^-1,Spin Rad S\n{ROWS}",
        f"x,y,vx,vy,spin\nm,m,m/s,m/s,rad/s\n{ROWS}",
        f"x,y,vx,vy,spin\n[m],[m],[m/s],-,\n{ROWS}",
    ],
)
def test_labels_and_units_read_as_the_clean_file_does(tmp_path, caplog, text):
    (path := tmp_path / "shots.csv").write_text(text)
    assert read_shots(path, CHALLENGE.table) == [Shot(0.5, 0.1, -2, 0.25, 3), Shot(0.6, 0, -3, 0)]
    assert not caplog.text


@pytest.mark.parametrize(
    "header", ["x_mm,y,vx,vy,spin", "x,y,vx,vy,spin_rpm", "x,y,vx,vy,spin\ncm,m,,,"]
)
def test_another_unit_is_refused_wherever_it_is_stated(tmp_path, header):
    (path := tmp_path / "shots.csv").write_text(f"{header}\n{ROWS}")
    with pytest.raises(AirHockeyError, match="expected SI"):
        read_shots(path, CHALLENGE.table)


@pytest.mark.parametrize(
    ("text", "word"),
    [
        (f"x,y,vx,vy,omega\n{ROWS}", "column 'omega'"),
        (f"x,y,vx,vy,x_mm\n{ROWS}", "column 'x_mm'"),
        (f"x,y,vx,vy,spin\n# 0.7,0,-1,0,0\n{ROWS}", "line 2"),
        (f"0.7,0,-1,0,0\nx,y,vx,vy,spin\n{ROWS}", "line 1"),
    ],
)
def test_no_numbers_are_left_out_without_a_word(tmp_path, caplog, text, word):
    (path := tmp_path / "shots.csv").write_text(text)
    assert len(read_shots(path, CHALLENGE.table)) == 2
    assert f"left out the numbers in {word}" in caplog.text


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_text_is_read_however_it_was_encoded(tmp_path, encoding):
    (path := tmp_path / "a.txt").write_bytes("Größe € °".encode(encoding))
    assert read_text(path, 100) == "Größe € °"


ALIASES = "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n},' * 10}]\n" for n in range(10))
HOSTILE = {
    "aliases": ("--setup", lambda: ALIASES, "over the limit"),
    "loop": ("--setup", lambda: "a: &a [*a]", "over the limit"),
    "date": ("--setup", lambda: "robot: {base_z: 2026-13-45}", "'2026-13-45', expected a number"),
    "digits": ("--shots", lambda: f"x,y,vx,vy\n{'1' * 100_000}x,0,0,0", "over the limit"),
    "fewer digits": ("--shots", lambda: f"x,y,vx,vy\n{'1' * 49_000}x,0,0,0", "expected a number"),
    "brackets": ("--shots", lambda: "(" * 100_000, "over the limit"),
    "fewer brackets": ("--shots", lambda: "(" * 49_000, "no column x"),
    "commas": ("--shots", lambda: "," * 19_000_000, "over the limit"),
}


@pytest.mark.parametrize(("flag", "text", "cause"), HOSTILE.values(), ids=HOSTILE)
def test_a_huge_or_endless_file_gets_one_line_in_little_memory(tmp_path, flag, text, cause):
    (path := tmp_path / "input.txt").write_text(text())
    done = subprocess.run(
        [*AIRHOCKEY, "evaluate", flag, path],
        capture_output=True,
        text=True,
        timeout=HANG_SECONDS,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (2 * 10**9,) * 2),
    )
    (line,) = done.stderr.splitlines()
    assert (done.returncode, cause in line) == (2, True)
