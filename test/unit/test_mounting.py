"""`airhockey place`, and a gantry's own keys."""

from xml.etree import ElementTree

import numpy as np
import pytest

from airhockey_policy import AirHockeyError
from airhockey_policy.arm.homing import plan_homing
from airhockey_policy.cli.main import main
from airhockey_policy.tools.live_view.view import View
from airhockey_policy.tools.mounting import search
from airhockey_policy.tools.solids import arm_links
from airhockey_policy.world import load_setup
from airhockey_policy.world.writing import setup_file
from support.setups import ROBOTS, setup_with

GANTRY = {"kind": "gantry", "base_x": -0.926, "striker_length": 0.15, "upright": True}
AXES = {"speed": 1.2, "travel_x": [0, 0.5], "travel_y": [-0.4, 0.47]}


@pytest.fixture(autouse=True)
def _short_search(monkeypatch):
    monkeypatch.setattr(search, "_RANDOM_TRIES", 6)
    monkeypatch.setattr(search, "_NEAR_TRIES", 12)


def test_place_mends_a_refused_mount_within_the_bounds_and_draws_it(tmp_path, refused):
    (file := tmp_path / "lab.yaml").write_text(
        "robot: {kind: ur5e, base_x: -1.9, striker_length: 0.15, upright: true}\n"
        "obstacles: [{centre: [-0.6, 0.7, 0.5], size: [0.04, 0.04, 1]}]"
    )
    assert "airhockey place" in refused("evaluate", "--setup", file)
    words = ["place", "--setup", str(file), "--output", str(output := tmp_path / "placed.yaml")]
    assert main([*words, "--x", "-1.5", "-1.2", "--y", "-0.2", "0.2", "--z", "0.05", "0.05"]) == 0
    setup = load_setup(output).check()
    (x, y, z), (low, high) = setup.robot.base, setup.kinematics.workspace
    assert (-1.5 <= x <= -1.2, abs(y) <= 0.2, z, len(setup.obstacles)) == (True, True, 0.05, 1)
    assert (high - low > (0.3, 0.9)).all()
    texts = list(ElementTree.parse(tmp_path / "placed.svg").getroot().itertext())
    assert {f"{1000 * (-0.974 - x):.0f} mm behind the rim", "50 mm above"} <= set(texts)
    assert "--force" in refused(*words)


def test_place_says_so_when_no_mount_within_the_bounds_works(tmp_path, refused):
    words = "place", "--setup", "ur5e", "--output", tmp_path / "placed.yaml", "--x"
    assert "out of reach): widen the bounds" in refused(*words, "-2.6", "-2.5")
    assert "the lower bound first" in refused(*words, "-1.2", "-1.5")
    assert not list(tmp_path.iterdir())


def test_a_gantry_keeps_to_its_travel_and_speed(tmp_path):
    setup = setup_with(robot=GANTRY | AXES).check()
    (_, right), (front, left) = setup.kinematics.workspace
    assert (-0.49 < front < -0.436, -0.39 < right < -0.3, left > 0.39) == (True, True, True)
    assert setup.robot.chain.speeds.tolist() == [1.2, 1.2]
    (file := tmp_path / "lab.yaml").write_text(setup_file(setup, "", {}))
    assert load_setup(file) == load_setup(setup.to_text()) == setup


def test_a_gantry_homes_from_its_switches():
    arm = setup_with(robot=GANTRY | AXES).kinematics
    assert plan_homing(arm, np.array([0.0005, -0.4]), 0.25)[-1] == pytest.approx(arm.home)


def test_only_a_travel_that_is_given_will_do_for_a_real_gantry():
    assert setup_with(robot=GANTRY | AXES).robot.assumption == ""
    for robot in (GANTRY, GANTRY | {"travel_x": [0, 1]}):
        assert "give travel_x and travel_y" in setup_with(robot=robot).robot.assumption


@pytest.mark.parametrize(
    ("robot", "cause"),
    [
        ({"speed": 1}, "speed needs `kind: gantry`"),
        (GANTRY | {"travel_x": [0.5, 0]}, "the lower end first"),
        (GANTRY | {"travel_x": [0, 900]}, "travel_x is 900, expected a number from -3 to 3 m"),
        (GANTRY | {"travel_y": 0.5}, "travel_y is 0.5, expected a list of 2"),
    ],
)
def test_bad_axes_are_refused_with_their_cause(robot, cause):
    with pytest.raises(AirHockeyError, match=cause):
        setup_with(robot=robot)


def test_a_gantry_is_drawn_with_rails_as_long_as_its_travel():
    view = View(setup_with(robot=GANTRY | AXES))
    view.pose = view.setup.kinematics.pose(np.array([0.2, 0.1]))
    links = {link.name: link for link in arm_links(view)}
    rail, bridge = links["a rail"], links["the bridge"]
    assert (rail.end[0] - rail.start[0], bridge.start[0]) == pytest.approx((0.5, -0.726))
    ur = ROBOTS["ur5e"]
    at_home = View(ur, pose=ur.kinematics.pose(ur.kinematics.home))
    assert "the bridge" not in {link.name for link in arm_links(at_home)}
