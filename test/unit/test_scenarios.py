"""`airhockey test` without ROS: its file, its verdicts, and its actions on a clock of our own."""

from pathlib import Path
from xml.etree import ElementTree

import pytest

from airhockey_policy.arm.state import ArmStatus
from airhockey_policy.bringup.drivers import chosen_setup
from airhockey_policy.tools.acceptance.actions import Script, Situation, read_action
from airhockey_policy.tools.acceptance.scenario import read_scenario
from support.paths import ROOT

CASES = """
format_version: 1
arguments: {shots: shots.csv}
cases:
  - name: good
    mode: offline
    arguments: {model: kalman, flicker: 0.1}
    expect: {min_save_rate: 1, max_stops: 0, max_broken_constraints: 0}
"""
MORE = """
  - name: "=parked <&>"
    mode: offline
    arguments: {model: inactive}
    expect: {no_fewer_saves_than: good}
  - {name: absent, mode: offline, arguments: {model: absent.onnx}, expect: {max_stops: 0}}
"""


@pytest.fixture
def scenario(tmp_path, monkeypatch):
    (tmp_path / "lab").mkdir()
    (tmp_path / "lab/shots.csv").write_text("x,y,vx,vy\n0.5,0.1,-3,0\n0.5,-0.1,-3,0")
    monkeypatch.chdir(tmp_path)

    def write(text):
        (path := tmp_path / "lab/cases.yaml").write_text(text)
        return path

    return write


def test_cases_that_pass_exit_0_and_leave_nothing(cli, scenario):
    code, output, _ = cli("test", scenario(CASES))
    assert (code, "2 of 2" in output, Path("test-results").exists()) == (0, True, False)


def test_a_shot_off_goal_is_counted_apart(cli, scenario):
    Path("lab/shots.csv").write_text("x,y,vx,vy\n0.5,0.1,-3,0\n0.5,0.4,-3,0")
    code, output, _ = cli("test", scenario(CASES))
    assert (code, output.splitlines()[1].split()[2:6]) == (0, ["1", "of", "1", "1"])


def test_compare_plays_behind_the_setups_driver():
    setup = '{"driver": {"speed_limit": 0.5}}'
    for case in read_scenario("compare", {"model": "kalman", "setup": setup}):
        assert chosen_setup(case.arguments, case.arguments).motion.speed_limit == 0.5


def test_a_miss_and_a_case_that_cannot_run_both_fail_and_are_written_down(cli, scenario):
    code, output, _ = cli("test", scenario(CASES + MORE), "--junit", "out.xml", "seed:=3")
    assert (code, "1 of 3 cases passed" in output) == (1, True)
    suite = ElementTree.parse("out.xml").find("testsuite")
    failures = {case.get("name"): case.findtext("failure") for case in suite}
    assert (suite.get("failures"), failures["good"]) == ("2", None)
    assert failures["=parked <&>"] == "0 saves, and good has 2"
    assert "absent.onnx: cannot read it" in failures["absent"]
    assert [path.parent.name for path in Path("test-results").rglob("*.json")] == ["2__parked_"]


@pytest.mark.parametrize(
    ("right", "wrong", "cause"),
    [
        ("min_save_rate", "min_saverate", "case 1: unknown expectation 'min_saverate'"),
        ("rate: 1", "rate: 90", "expected a number from 0 to 1"),
        ("flicker", "flickr", "unknown argument 'flickr'"),
        ("expect:", "expects:", "unknown key 'expects'"),
        ("    expect:", "    #", "expects nothing"),
        ("version: 1", "version: 2", "this release reads 1"),
        ("mode: offline", "mode: offline\n    actions: [{do: stop}]", "actions need real time"),
        ("mode: offline", "mode: hil", "would never end"),
        ("mode: offline", "actions: [{do: set, node: mallet, name: base_z, value: 0}]", "live"),
        ("mode: offline", "actions: [{do: stop, expect: {state: stoped}}]", "action 1: state is"),
        ("max_stops: 0", "no_fewer_saves_than: later", "unknown earlier case"),
        ("arguments: {shots", "needs: [model]\narguments: {shots", "needs model:=VALUE"),
    ],
)
def test_a_bad_file_is_refused_before_anything_starts(cli, scenario, right, wrong, cause):
    code, output, error = cli("test", scenario(CASES.replace(right, wrong)))
    assert (code, output, len(error.splitlines())) == (2, "", 1)
    assert cause in error


def test_a_stored_scenario_of_format_1_still_reads():
    cases = read_scenario(str(ROOT / "test/data/scenario_format_1.yaml"), {})
    assert [(case.mode, len(case.actions)) for case in cases] == [("sim", 0), ("hil", 1)]


def test_the_shipped_scenarios_give_each_case_what_concerns_it():
    cases = read_scenario("commissioning", {"puck_topic": "/a", "setup": "ur5e"})
    assert ["puck_topic" in case.arguments for case in cases] == [False, False, False, True]
    assert {case.arguments["setup"] for case in cases} == {"ur5e"}
    shipped, new = read_scenario("compare", {"model": "kalman"})
    assert shipped.arguments == new.arguments | {"model": "k0_keeper"}


@pytest.mark.parametrize(
    ("expected", "stops_at", "failure", "timings"),
    [
        ("stopped", 2.58, "", ["action 1 (cut_joint_states): 80 ms"]),
        ("stopped", 2.7, "the arm was active", []),
        ("active", 9, "", ["action 1 (cut_joint_states): held"]),
        ("active", 2.58, "the arm was stopped", []),
    ],
)
def test_an_action_comes_at_its_time_and_its_state_by_the_deadline(
    expected, stops_at, failure, timings
):
    entry = {"at_shot": 2, "after_s": 0.5, "do": "cut_joint_states"}
    action = read_action(entry | {"expect": {"state": expected, "within_ms": 100}}, Path())
    situation, done, now = Situation(launches={1: 0.0, 2: 2.0}), [], 0.0
    script = Script([action], lambda _: done.append(now) or now)
    for now in (step / 100 for step in range(400)):
        situation.arm = ArmStatus("stopped: stale" if now >= stops_at else "active: playing")
        script.advance(situation, now)
    assert (done, script.left, script.timings) == ([2.5], [], timings)
    assert [failure in line for line in script.failures] == [True] * bool(failure)
