import json
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pytest

from airhockey_policy import topics
from airhockey_policy.recording.identification.fit import identify
from airhockey_policy.recording.identification.prediction import errors_mm, free_flights
from airhockey_policy.world import CHALLENGE, load_setup
from airhockey_policy.world.driver import DRIVERS, DRIVES
from airhockey_policy.world.writing import setup_file
from support import bags
from support.knocks import as_track, knocked, recorded
from support.paths import beside_the_checkout
from support.setups import setup_with

NAMES = "drag", "dry_drag", "rim_restitution", "rim_glide"
LIVELY = setup_with(
    table={"length": 2.13, "width": 1.07},
    physics=dict(zip(NAMES, (0.15, 0.03, 0.9, 0.72), strict=True)),
)
DULL = setup_with(
    table={"length": 1.93, "width": 0.86},
    physics=dict(zip(NAMES, (0.7, 0.06, 0.78, 0.93), strict=True)),
)


@pytest.mark.parametrize("setup", [CHALLENGE, LIVELY, DULL], ids=["default", "lively", "dull"])
def test_a_simulated_table_is_recovered_from_its_track(cli, tmp_path, setup):
    output, track = tmp_path / "lab.yaml", as_track(tmp_path / "a.csv", knocked(setup))
    result = json.loads(cli("identify", track, "--output", output, "--json")[1])
    found = load_setup(output)
    assert found.table.stretch(setup.table) == pytest.approx((1, 1), abs=0.01)
    for name in NAMES:
        expected = pytest.approx(getattr(setup.physics, name), rel=0.1, abs=0.002)
        assert getattr(found.physics, name) == expected
    assert result["missing"].keys() == {"mallet_restitution", "lag_ms", "delay_ms"}
    assert abs(result["estimates"]["tilt_x"]["value"]) < 0.005
    sensing = result["sensing"]
    assert (round(sensing["rate_hz"]), sensing["gaps"]) == (50, 49)
    assert sensing["noise_mm"] == pytest.approx(0.5, rel=0.25)
    assert len(ElementTree.parse(tmp_path / "lab.svg").findall(".//{*}circle")) == 16


def test_a_track_at_a_cameras_rate_shows_the_rims():
    found = identify([knocked(LIVELY)[::2]], CHALLENGE).setup
    assert found.table.stretch(LIVELY.table) == pytest.approx((1, 1), abs=0.01)
    assert found.physics.rim_restitution == pytest.approx(0.9, rel=0.1)


def test_it_foresees_paths_that_it_was_not_fitted_to():
    setup = identify([knocked(LIVELY)], CHALLENGE).setup
    flights = free_flights([knocked(LIVELY, 20, seed=1)], setup)
    assert 4 * np.median(errors_mm(flights, setup)) < np.median(errors_mm(flights, CHALLENGE))


def test_a_tilt_is_told_from_drag():
    rng, times, tracks = np.random.default_rng(0), np.arange(0, 0.8, 0.01)[:, None], []
    for velocity in rng.uniform(-1, 1, (80, 2)):
        terminal = np.array([0.04, -0.02]) / 0.3
        path = terminal * times + (velocity - terminal) * (1 - np.exp(-0.3 * times)) / 0.3
        tracks.append(np.c_[times, rng.normal(path, 0.0003)])
    found = identify(tracks, CHALLENGE).estimates
    values = [found[name].value for name in ("drag", "dry_drag", "tilt_x", "tilt_y")]
    assert values == pytest.approx((0.3, 0, 0.04, -0.02), abs=0.005)


def test_what_the_data_cannot_give_is_named_and_kept_as_is_the_robot(cli, tmp_path):
    rows = knocked(LIVELY)
    bag = recorded(tmp_path / "a.bag", rows[np.abs(rows[:, 1]) < 0.8])
    words = "identify", bag, *bags.FRAMES, "--setup", "ur5e", "--output", tmp_path / "lab.yaml"
    assert "length              not measured, so as before: no end rim has 5" in cli(*words)[1]
    found = load_setup(tmp_path / "lab.yaml")
    assert (found.table.length, found.robot) == (1.948, load_setup("ur5e").robot)
    assert found.table.width == pytest.approx(1.07, abs=0.01)


OWN = replace(DRIVERS["iiwa_ros2"], lag_ms=12.0)


@pytest.fixture(scope="module")
def knocks():
    return list(bags.motion_capture(knocked(DULL, 12).tolist()))


@pytest.mark.parametrize(
    ("arm", "ran_behind", "given", "written"),
    [
        ("sim", DRIVES["ideal"], None, DRIVERS["lbr"]),
        ("sim", DRIVES["humble_iiwa_ros2"], None, DRIVERS["lbr"]),
        ("sim", DRIVES["ideal"], OWN, OWN),
        ("sim", OWN, None, OWN),
        ("real", DRIVES["humble_lbr"], None, DRIVES["humble_lbr"]),
    ],
)
def test_the_labs_driver_is_kept_and_a_simulated_one_is_never_written(
    cli, tmp_path, knocks, arm, ran_behind, given, written
):
    def settings(node, **values):
        text = bags.TYPES.types["std_msgs/msg/String"](topics.encode(**values))
        return 0.5, f"/airhockey/{node}/settings", text

    setup = replace(CHALLENGE, driver=ran_behind).to_text()
    opening = settings("policy", setup=setup), settings("simulator", arm=arm)
    bag = bags.write(tmp_path / "bag", [*opening, *knocks])
    words = ["identify", bag, *bags.FRAMES, "--output", tmp_path / "lab.yaml"]
    if given:
        (tmp_path / "old.yaml").write_text(setup_file(replace(CHALLENGE, driver=given), "", {}))
        words += ["--setup", tmp_path / "old.yaml"]
    (tmp_path / "lab.svg").write_text("mine")
    assert ("simulated driver" in cli(*words)[2]) == (written not in (ran_behind, given))
    assert load_setup(tmp_path / "lab.yaml").driver == written
    assert (tmp_path / "lab.svg").read_text() == "mine"


def test_a_frame_that_is_off_centre_is_pointed_out():
    found = identify([knocked(DULL) + np.array([0, 0, 0.02])], CHALLENGE)
    assert found.notes == ["The table's centre is at y = 0.020 m: calibrate again."]


def test_a_dirty_track_gives_the_size(cli, tmp_path):
    rows, rng = knocked(DULL), np.random.default_rng(0)
    for start in range(0, len(rows) - 10, 150):  # In a hand, beside the table.
        rows[start : start + 10, 1:] = rng.normal((1.1, -0.65), 0.01, (10, 2))
    rows[::97, 1:] = rng.uniform(-0.7, 0.7, (len(rows[::97]), 2))
    track, output = as_track(tmp_path / "a.csv", rows), tmp_path / "lab.yaml"
    assert cli("identify", track, "--output", output)[0] == 0
    table = load_setup(output).table
    assert (table.length, table.width) == pytest.approx((1.93, 0.86), abs=0.02)


def test_a_value_beyond_a_setups_range_fails_and_is_named_in_the_file(cli, tmp_path):
    track, output = (
        as_track(tmp_path / "a.csv", knocked(DULL, 25) * (1, 1, 0.35)),
        tmp_path / "a.yml",
    )
    status, _, error = cli("identify", track, "--output", output)
    assert status != 0
    assert "width is 0.34" in error
    assert "the nearest that a setup takes is 0.4" in output.read_text()


def test_glides_without_a_rim_are_too_little(refused, tmp_path):
    rows = knocked(DULL)
    track = as_track(tmp_path / "a.csv", rows[(np.abs(rows[:, 1:]) < (0.8, 0.35)).all(1)])
    assert "no side rim has 5" in refused("identify", track, "--output", tmp_path / "lab.yaml")


def test_too_little_is_refused_and_nothing_is_overwritten(refused, tmp_path):
    bag, output = recorded(tmp_path / "a.bag", knocked(DULL, 1)), tmp_path / "lab.yaml"
    words = "identify", bag, *bags.FRAMES, "--output"
    assert "too little to measure" in refused(*words, output)
    assert not output.exists()
    output.write_text("mine")
    assert "--force" in refused(*words, output)
    assert "lab.yaml for the setup" in refused(*words, bag, "--force")


@pytest.mark.research
def test_raw_tracks_of_real_play_give_their_table(cli, tmp_path):
    folder, output = beside_the_checkout("fast_play"), tmp_path / "lab.yaml"
    assert cli("identify", folder, "--output", output)[0] == 0
    found = load_setup(output)
    assert (found.table.length, found.table.width) == pytest.approx((1.9885, 0.9905), abs=0.02)
    assert found.physics.rim_restitution == pytest.approx(0.6, abs=0.02)


@pytest.mark.research
def test_the_real_table_gives_the_shipped_setup(cli, tmp_path):
    folder, output = beside_the_checkout("real_table"), tmp_path / "lab.yaml"
    assert cli("identify", folder, *bags.FRAMES, "--output", output)[0] == 0
    assert load_setup(output) == load_setup("darmstadt")
