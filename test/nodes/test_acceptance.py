"""`airhockey test` on the nodes, and `airhockey export` on the bag that it keeps."""

import csv
import json
import shutil
import signal
from xml.etree import ElementTree

import pytest

from support.paths import ROOT, needs_ros
from support.rig import PATIENT, rig_only
from support.system import AIRHOCKEY, Process, private_domain

pytestmark = [needs_ros, pytest.mark.long]
SIM = """
cases:
  - name: actions
    arguments: {model: kalman, blackout_ms: 0, count: 0}
    actions:
      - {at_shot: 1, do: cut_sensor}
      - {do: wait, expect: {puck: hidden, within_ms: 60000}}
      - {do: restore_sensor}
      - {do: swap, model: k0_keeper, expect: {model: k0_keeper, within_ms: 60000}}
      - {after_s: 2.5, do: stop, expect: {state: stopped, within_ms: 60000}}
      - {after_s: 1, do: arm, expect: {state: active, within_ms: 60000}}
      - {do: cut_joint_states, expect: {state: stopped, reason: stale, within_ms: 60000}}
    expect: {max_stops: 0, max_latency_ms: 60000}
  - name: parked
    arguments:
      {model: =parked.onnx, count: 2, noise_mm: 2, flicker: 0.1, shots: shots.csv, lockstep: true}
    expect: {min_save_rate: 1}
"""


def test_actions_are_followed_and_a_failed_case_keeps_a_bag_that_exports(tmp_path, cli, refused):
    shutil.copy(ROOT / "models/k0.onnx", tmp_path / "=parked.onnx")  # Too slow for this shot.
    (tmp_path / "shots.csv").write_text("x,y,vx,vy\n0,0.09,-8,0")
    (tmp_path / "cases.yaml").write_text(SIM)
    command = [*AIRHOCKEY, "test", "cases.yaml", "--junit", "out.xml"]
    with private_domain() as domain, Process(command, domain, tmp_path) as process:
        assert process.wait() == 1
    cases = ElementTree.parse(tmp_path / "out.xml").find("testsuite")
    assert [case.findtext("failure") for case in cases] == [None, "min_save_rate is 1, measured 0"]
    (kept,) = tmp_path.glob("test-results/*/*")
    assert "Saved 0 of 2 shots" in (kept / "report.html").read_text()

    words = "export", kept / "bag", "--output", tmp_path / "tables"
    assert cli(*words)[0] == 0
    shots, ticks = (
        list(csv.DictReader((tmp_path / "tables" / name).read_text("utf-8-sig").splitlines()))
        for name in ("shots.csv", "ticks.csv")
    )
    for shot in shots:
        assert (shot["model"], shot["outcome"]) == ("'=parked.onnx", "conceded")
        assert (float(shot["noise_mm"]), float(shot["flicker"])) == (2, 0.1)
        assert float(shot["miss_distance_m"]) == pytest.approx(0.09 - 0.0798, abs=0.005)
    flying = [tick for tick in ticks if tick["shot"] == "2" and tick["clean_y_m"]]
    assert float(flying[1]["clean_y_m"]) == pytest.approx(0.09, abs=1e-4)
    assert float(flying[1]["mallet_x_m"]) == pytest.approx(-0.86, abs=0.02)
    assert json.loads((tmp_path / "tables/export.json").read_text())["ticks"] == len(ticks)
    assert "exists" in refused(*words)
    assert "airhockey export" in refused("report", kept / "bag", "--output", tmp_path / "x.csv")


def test_a_real_arm_waits_for_a_person_and_ctrl_c_brakes_it_and_still_reports(tmp_path):
    case = {"mode": "hil", "arguments": {"count": 99, **PATIENT}, "expect": {"max_stops": 0}}
    (tmp_path / "cases.yaml").write_text(json.dumps({"cases": [case, case]}))
    command = [*AIRHOCKEY, "test", "cases.yaml", "--junit", "out.xml"]
    with rig_only() as rig, Process(command, rig.domain, tmp_path) as process:
        rig.puck = lambda: None
        rig.wait(lambda: "airhockey arm" in process.output)
        rig.ticks(100)
        assert (rig.state.startswith("disarmed"), rig.commands) == (True, [])
        rig.arm()
        rig.wait(lambda: any(abs(target.point.y) > 0.02 for target in rig.targets))
        process.popen.send_signal(signal.SIGINT)
        rig.wait(lambda: process.ended)
        assert process.wait() == 1
        assert (rig.commands[-1] == rig.commands[-2]).all()
    cases = ElementTree.parse(tmp_path / "out.xml").find("testsuite")
    assert [case.findtext("failure") for case in cases] == ["interrupted", "not run: interrupted"]
