"""`play:=game` on the nodes."""

import json
import math
import shutil

import pytest

from airhockey_policy.policy.levels import LEVELS
from airhockey_policy.policy.planning.book import stroke_book
from airhockey_policy.world import CHALLENGE
from support.paths import ROOT, needs_ros
from support.rig import lab, resting
from support.system import private_domain, up

pytestmark = [needs_ros, pytest.mark.long]


def test_a_game_is_recorded_replayed_exactly_and_reported_as_it_was_called(tmp_path, cli):
    (shots := tmp_path / "shots.csv").write_text("x,y,vx,vy\n0.3,0.05,-0.6,0\n0.3,-0.47,-0.55,0")
    arguments = "play:=game", f"shots:={shots}", "count:=2", "lockstep:=true", "blackout_ms:=0"
    with (
        private_domain() as domain,
        up(domain, "sim", *arguments, f"record:={tmp_path}/bag") as run,
    ):
        assert run.wait() == 0
        *_, saves = (line for line in run.output.splitlines() if not line.startswith("["))
        assert run.output.count("returned (off goal)") == 2  # They would have stopped short.
    assert saves == "No shot was on goal. 2 missed the goal"
    output = cli("replay", tmp_path / "bag", "--model", "k0_keeper", "--json")[1]
    attacks = json.loads(output.splitlines()[-1])["attacks"]
    # The first is a planned stroke, and the model plays the one by the rim.
    assert (attacks["count"], attacks["max_target_difference_mm"]) == (1, 0)
    assert saves in cli("report", tmp_path / "bag", "--output", tmp_path / "page.html")[1]
    assert "Game" not in (tmp_path / "page.html").read_text()  # Nobody played against it.


def test_a_robot_begins_a_game_and_swaps_its_attacker_while_running(tmp_path):
    from airhockey_policy.common.errors import AirHockeyError

    def is_home():
        return (rig.targets[-1].point.x, rig.targets[-1].point.y) == (-0.86, 0)

    book = stroke_book(CHALLENGE)
    posture = book.strokes.posture[book.cell(-0.6 + 0.2j)]
    with lab(tmp_path, "calibration:=identity", "model:=k0_keeper") as rig:
        rig.puck = resting(-0.6, 0.2)
        rig.arm()
        rig.ticks(60)
        assert is_home()
        rig.client.set_parameter("policy", "play", "game")
        # Only a stance leads to that posture, and only a stroke takes the mallet past the puck.
        rig.wait(lambda: min(abs(command - posture).max() for command in rig.commands) < 0.1)
        rig.wait(lambda: max(target.point.x for target in rig.targets) > -0.45)
        with pytest.raises(AirHockeyError, match=r"cannot attack.*Keeping planner"):
            rig.client.set_parameter("policy", "attacker", "k0")
        mine = shutil.copy(ROOT / "models/k0_attacker.onnx", tmp_path / "mine.onnx")
        rig.client.set_parameter("policy", "attacker", str(mine))
        rig.puck = resting(-0.05, 0.2)
        rig.wait(lambda: f"Using the attacker {mine}" in rig.system.output)
        rig.wait(lambda: rig.diagnostics["policy"].message == "the puck is out of reach")
        rig.wait(is_home)
        rig.client.set_parameter("policy", "level", "easy")
        rig.wait(lambda: abs(rig.joints - rig.commands[0]).max() < 0.001)
        seen, rig.puck = len(rig.targets), resting(-0.6, 0.2)
        rig.wait(lambda: not is_home())
        first = next(t.point for t in rig.targets[seen:] if (t.point.x, t.point.y) != (-0.86, 0))
        assert math.dist((first.x, first.y), (-0.86, 0)) < LEVELS["easy"].striking + 1e-3
        assert rig.state.startswith("active")
