"""The one rule for what a command may replace."""

import json

import pytest

from airhockey_policy.common.errors import AirHockeyError
from airhockey_policy.common.files import ReportKind, check_writable
from airhockey_policy.rules.score import Score
from support.paths import ROOT

BAG = ROOT / "test/data/bag_format_1"
MINE = b"a month of somebody's work"
TRAINERS = ("student", "teacher", "robust", "fbm", "keeper", "attacker")
# Each command, and the file that is in its way.
COMMANDS = {
    f"wrap {ROOT}/models/k0.onnx --output FILE": "mine.onnx",
    f"report {BAG} --output FILE": "thesis.html",
    f"export {BAG} --output .": "ticks.csv",
    f"identify {BAG} --output FILE": "lab.yaml",
    "calibrate --points points.csv": "calibration.json",
    "calibrate --tracker camera --picture FILE": "photo.png",
    "track play.mp4 --calibration camera.json --output FILE": "track.csv",
    "track play.mp4 --calibration camera.json --output track.csv --preview FILE": "film.mp4",
    "doctor --picture FILE": "photo.png",
    "animate --output FILE": "film.gif",
    "evaluate --trace FILE": "measurements.csv",
    "match --seconds 1 --animation FILE": "film.gif",
    "bench --histogram FILE": "photo.png",
    "test compare model:=k0 --junit FILE": "robot.xml",
    "probe k0 --output FILE": "photo.png",
    "task hold --output FILE": "mine.onnx",
    **{f"train {kind} --output FILE": "mine.onnx" for kind in TRAINERS},
    "study --output .": "results.json",
    "study robustness --output .": "results.json",
    "study fbm --output .": "results.json",
    "up sim count:=1 results:=FILE": "calibration.json",
}


@pytest.mark.parametrize(
    ("command", "name"), COMMANDS.items(), ids=[c.replace(str(ROOT), "") for c in COMMANDS]
)
def test_no_command_replaces_a_users_file(refused, tmp_path, monkeypatch, command, name):
    monkeypatch.chdir(tmp_path)
    (tmp_path / name).write_bytes(MINE)
    remedies = {"study": "holds other files", "up": "remove it"}
    remedy = remedies.get(command.split()[0], "--force to replace it")
    assert remedy in refused(*command.replace("FILE", name).split())
    assert {path.name: path.read_bytes() for path in tmp_path.iterdir()} == {name: MINE}


@pytest.mark.parametrize(
    ("command", "is_a_report"),
    [
        (f"report {BAG} --output", True),
        ("evaluate --policy centre --count 1 --trace", True),
        (f"wrap {ROOT}/models/k0.onnx --output", False),
    ],
    ids=["report", "evaluate", "wrap"],
)
def test_force_replaces_any_file_and_a_report_replaces_its_own_kind(
    cli, tmp_path, command, is_a_report
):
    (path := tmp_path / "output").write_bytes(MINE)
    assert cli(*command.split(), path, "--force")[0] == 0
    assert path.read_bytes() != MINE
    assert (cli(*command.split(), path)[0] == 0) is is_a_report


def test_results_and_junit_files_are_told_from_each_other(tmp_path):
    from airhockey_policy.tools.acceptance.results import junit

    written = {
        ReportKind.RESULTS: json.dumps(Score().to_dict()).encode(),
        ReportKind.JUNIT: junit("compare", []),
    }
    for kind, content in written.items():
        (path := tmp_path / kind.name).write_bytes(content)
        check_writable(path, own=kind)
        for other in set(ReportKind) - {kind}:
            with pytest.raises(AirHockeyError, match="no report of this kind"):
                check_writable(path, own=other)


def test_force_never_replaces_an_input(refused, tmp_path):
    (path := tmp_path / "raw.onnx").write_bytes(MINE)
    assert "also an input" in refused("wrap", path, "--output", path, "--force")
