"""The README's and the checklist's commands, in order, with arguments added to make them short."""

import shutil

import pytest

from airhockey_policy.table.geometry import CHALLENGE_TABLE
from airhockey_policy.world import CHALLENGE
from support import bags
from support.findings import sound
from support.knocks import knocked, recorded
from support.manual import typed_in
from support.paths import ROOT, needs_ros
from support.rig import PATIENT, resting, rig_only
from support.system import AIRHOCKEY, Process, parameter_file, private_domain

pytestmark = [needs_ros, pytest.mark.long]
ONE_SHOT = "count:=1", "lockstep:=true"


class Reader:
    """Takes a page's commands one by one, so that a new one cannot go unnoticed."""

    def __init__(self, page, domain, folder):
        self.left, self._domain, self._folder = typed_in(page), domain, folder

    def take(self, start):
        words = self.left.pop(0)
        assert " ".join(words).startswith(start)
        return words

    def start(self, start, *more):
        words = self.take(f"airhockey {start}")[1:]
        return Process([*AIRHOCKEY, *words, *more], self._domain, self._folder)

    def finish(self, start, *more):
        with self.start(start, *more) as process:
            assert process.wait() == 0
            return process.output


def test_the_readme(tmp_path, cli):
    (shots := tmp_path / "shots.csv").write_text("x,y,vx,vy\n0.5,0.1,-2,-0.1")
    with private_domain() as domain:
        reader = Reader("README.md", domain, tmp_path)
        assert "Saved 1 of 1" in reader.finish("up sim viewer:=true play:=game", *ONE_SHOT)
        for needs_a_workspace in ("make test", "rosdep", "colcon"):
            reader.take(needs_a_workspace)
        assert "Saved 1 of 1" in reader.finish("up sim", *ONE_SHOT)
        assert "Saved 1 of 1" in cli(*reader.take("airhockey evaluate")[1:], "--shots", shots)[1]
        assert "Rallies: 1" in cli(*reader.take("airhockey match")[1:], "--seconds", 2)[1]
        with reader.start("up sim") as system:
            system.wait_for_output("Live view: ")
            reader.finish("set")
            system.wait_for_output("Using the model kalman")
    assert reader.left == []


def test_the_first_run_checklist(tmp_path, cli, monkeypatch):
    from airhockey_policy.bringup.arguments import parse_assignments
    from airhockey_policy.tools.acceptance.scenario import read_scenario
    from airhockey_policy.tracking.calibration_fit import places

    def finish(process):
        with process:
            rig.wait(lambda: process.ended)
            assert process.wait() == 0
            return process.output

    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("ROS_HOME", str(tmp_path))
    patient = parameter_file(tmp_path, **PATIENT)
    with rig_only(sensor="/vrpn_mocap/puck/pose") as rig:
        reader = Reader("docs/real-table.md", rig.domain, tmp_path)
        _, source, copy = reader.take("cp")
        shutil.copy(ROOT / source.rpartition(")/")[2], copy)
        assert "Saved 1 of 1" in reader.finish("up sim", *ONE_SHOT, "namespace:=first")

        process = reader.start("calibrate")
        for description, place in places(CHALLENGE_TABLE).items():
            rig.wait(lambda: description in process.output)  # noqa: B023
            rig.puck = resting(*place)
            process.popen.stdin.write(b"\n")
            process.popen.stdin.flush()
        finish(process)

        with reader.start("up hil", patient) as system:
            rig.wait(lambda: "Recording to" in system.output and rig.ticks(25))
        # Minutes of knocking take too long, so a bag of them replaces the one just recorded.
        shutil.rmtree("knocks")
        recorded(tmp_path / "knocks", knocked(CHALLENGE, 15))
        assert cli(*reader.take("airhockey identify")[1:], *bags.FRAMES)[0] == 0
        shutil.move(*reader.take("mv")[1:])

        rig.state = ""
        with reader.start("up hil", patient):
            rig.wait(lambda: rig.state.startswith("disarmed") and rig.ticks(10))
            with reader.start("doctor", "--json") as doctor:
                rig.wait(lambda: doctor.ended)
                findings = sound(doctor.wait(), doctor.output)
            assert "The striker's end is now at x -0.860" in findings["setup"]["found"]
            assert findings["puck"]["found"] == "simulated, and not in play"
            finish(reader.start("arm"))
            rig.wait(lambda: rig.state.startswith("active"))

        # It judges the latency on the wall clock, so it is only read.
        _, _, scenario, *arguments = reader.take("airhockey test commissioning")
        assert len(read_scenario(scenario, parse_assignments(arguments))) == 4
        tiny = "--rounds", 1, "--iterations", 1, "--tables", 16, "--episodes", 100
        assert cli(*reader.take("airhockey train")[1:], *tiny, "--validation-shots", 1)[0] == 0
        assert "1 of 1" in cli(*reader.take("airhockey test compare")[1:], "count:=1")[1]

        rig.state, rig.puck = "", resting(0.5, 0.0)
        with reader.start("up robot", patient):
            rig.wait(lambda: rig.state.startswith("disarmed"))
            rig.arm()
    assert reader.left == []
