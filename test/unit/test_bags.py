"""Every form of bag reads as the plain one does, and a recording of a puck gives shots."""

import csv
import json
import math
import os
import re
import shutil

import numpy as np
import pytest
import zstandard

from airhockey_policy.common.errors import AirHockeyError
from airhockey_policy.recording import bag_files
from airhockey_policy.recording.bag_options import TopicOptions
from airhockey_policy.recording.bag_reader import Bag
from airhockey_policy.simulation.shots.sources import open_shots
from airhockey_policy.tracking.calibration import Calibration
from airhockey_policy.world import CHALLENGE, load_setup
from support import bags
from support.bags import FRAMES, RALLY, knocked_about, motion_capture, transform, write
from support.paths import ROOT, beside_the_checkout

BY_FRAMES = TopicOptions(puck_frame="Puck", table_frame="Table")
RALLY_COUNTS = {"bags": 1, "approaches": 4, "on_goal": 2, "off_goal": 1, "unfinished": 1}
RELEASED = ROOT / "test/data/bag_format_1"


@pytest.fixture(scope="module")
def rally(tmp_path_factory):
    return write(tmp_path_factory.mktemp("lab") / "a.bag", motion_capture(knocked_about(*RALLY)))


def contents(path):
    bag = Bag(path)
    entries = [(e.topic, e.arrived, bytes(e.data)) for e in bag.entries(bag.topics)]
    return entries, bag.warnings


def numbered(first=0, count=50):
    return [(1 + n, "/puck", bags.point(1 + n, (n, 0, 0))) for n in range(first, first + count)]


def assert_is_the_rally(source):
    assert source.counts == RALLY_COUNTS
    direct, banked = source.shots
    assert (direct.x, direct.y, direct.vx) == pytest.approx((0.6, 0.2, -2.0), abs=0.04)
    assert (banked.x, banked.y) == pytest.approx((0.6, -0.1), abs=0.003)
    assert direct.path[10] == pytest.approx((0.2, 0.17), abs=0.01)
    assert banked.path[:, 1].min() == pytest.approx(-0.48, abs=0.015)


@pytest.mark.parametrize("storage", ["mcap", "sqlite3"])
@pytest.mark.parametrize("compression", ["file", "message"])
def test_a_compressed_bag_reads_as_the_plain_one_and_is_left_alone(tmp_path, storage, compression):
    plain = contents(write(tmp_path / "plain", numbered(), storage))
    packed = write(tmp_path / "packed", numbered(), storage, compression)
    before = sorted(packed.iterdir())
    assert len(plain[0]) == 50
    assert contents(packed) == contents(next(packed.glob("packed*"))) == plain
    assert sorted(packed.iterdir()) == before


def test_a_ros_1_bag_reads_as_a_ros_2_one(tmp_path):
    assert contents(write(tmp_path / "a.bag", numbered())) == contents(
        write(tmp_path / "b", numbered())
    )


def test_a_killed_recorders_splits_are_all_read_once_and_in_order(tmp_path):
    folder = tmp_path / "run"
    folder.mkdir()
    for split in range(11):
        part = write(tmp_path / f"p{split}", numbered(5 * split, 5)) / f"p{split}.mcap"
        if split < 10:  # The last was not yet compressed, and the one before only in part.
            packed = zstandard.compress(part.read_bytes())
            (folder / f"run_{split}.mcap.zstd").write_bytes(packed[: 30 if split == 9 else None])
        if split >= 9:
            shutil.copy(part, folder / f"run_{split}.mcap")
    assert contents(folder) == contents(write(tmp_path / "whole", numbered(0, 55)))


def test_what_is_missing_or_cut_short_is_named(tmp_path):
    packed = write(tmp_path / "packed", numbered(), compression="file")
    shutil.copy(write(tmp_path / "more", numbered()) / "more.mcap", packed)
    file = packed / "packed.mcap.zstd"
    os.truncate(file, file.stat().st_size // 2)
    assert "packed.mcap.zstd is cut short" in contents(packed)[1][0]
    file.unlink()
    assert "packed.mcap.zstd is listed in metadata.yaml" in contents(packed)[1][0]


def test_a_file_that_unpacks_beyond_the_limit_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(bag_files, "MAX_UNPACKED_BYTES", 2_000_000)
    for sized in (True, False):
        packer = zstandard.ZstdCompressor(write_content_size=sized)
        (tmp_path / "a.mcap.zstd").write_bytes(packer.compress(bytes(3_000_000)))
        with pytest.raises(AirHockeyError, match="more than the limit of 2 MB"):
            Bag(tmp_path)


def test_a_released_bag_opens_whole(cli, tmp_path):
    assert "Saved 2 of 2 shots" in cli("report", RELEASED, "--output", tmp_path / "a.html")[1]
    result = json.loads(cli("replay", RELEASED, "--model", "k0", "--json")[1])
    assert (result["shots"], result["notes"]) == (2, [])
    assert result["max_target_difference_mm"] < 0.01


def test_a_released_bag_with_a_setup_opens_whole_and_its_miss_stands_apart(cli, tmp_path):
    bag = ROOT / "test/data/bag_with_setup_format_1"
    headline = cli("report", bag, "--output", tmp_path / "a.html")[1]
    assert headline.startswith("Saved 1 of 1 shots on goal. 1 missed the goal. Wrote")
    result = json.loads(cli("replay", bag, "--model", "k0", "--json")[1])
    assert (result["shots"], result["notes"]) == (2, [])
    assert result["max_target_difference_mm"] < 0.01
    cli("export", bag, "--output", tmp_path)
    rows = csv.DictReader((tmp_path / "shots.csv").read_text("utf-8-sig").splitlines())
    assert [(row["saved"], row["on_goal"]) for row in rows] == [("1", "1"), ("", "0")]
    about = json.loads((tmp_path / "export.json").read_text())
    assert about["setup"]["physics"] == load_setup("darmstadt").to_dict()["physics"]


def test_replay_runs_the_keeper_unless_a_model_is_named(cli):
    assert json.loads(cli("replay", RELEASED, "--json")[1])["model"] == "k0_keeper"


def test_approaches_are_found_at_either_end(rally):
    assert_is_the_rally(open_shots(str(rally), CHALLENGE, options=BY_FRAMES))
    (wide,) = open_shots(str(rally), CHALLENGE, options=BY_FRAMES, approaches="off_goal").shots
    assert wide.outcome == "missed"


def test_the_puck_is_found_through_a_chain_with_static_links_that_come_late(tmp_path):
    def messages():
        for number, (time, x, y) in enumerate(knocked_about(*RALLY)):
            # The marker's body is turned, and the puck's centre lies 10 mm along its x.
            place = (-y + 3, x - 0.01, 0.0)
            yield time, "/tf", transform(time, "/mocap", "/body", place, math.pi / 2)
            if number == 30:
                for link in (
                    ("body", "Puck", (0.01, 0, 0)),
                    ("room", "mocap", (0, 1, 0)),
                    ("room", "corner", (3.5, 0, 0), math.pi / 2),
                    ("corner", "Table", (1, 0.5, 0)),
                ):
                    yield time, "/tf_static", transform(0, *link)

    assert_is_the_rally(
        open_shots(str(write(tmp_path / "a", messages())), CHALLENGE, options=BY_FRAMES)
    )


def test_the_puck_is_found_on_a_pose_topic_with_a_calibration(tmp_path, refused):
    samples = knocked_about(*RALLY)
    points = [
        (t, "/mocap/puck", bags.point(t, (1000 * x + 50, 0, -1000 * y))) for t, x, y in samples
    ]
    bag, file = write(tmp_path / "a", points, "sqlite3"), tmp_path / "calibration.json"
    matrix = [[0.001, 0, 0, -0.05], [0, 0, -0.001, 0], [0, 0.001, 0, 0]]
    file.write_text(Calibration("mocap", matrix).to_json())
    assert_is_the_rally(
        open_shots(str(bag), CHALLENGE, options=TopicOptions(calibration=str(file)))
    )
    assert "give the option calibration" in refused("evaluate", "--shots", bag)
    assert "no puck on the table" in refused(
        "evaluate", "--shots", bag, "--calibration", "identity"
    )


def test_the_sensor_keeps_its_gaps_and_the_puck_its_bounce_within_one(tmp_path):
    samples = [s for s in knocked_about(RALLY[2]) if not 0.0 < s[1] < 0.4]
    bag = write(tmp_path / "a.bag", motion_capture(samples))
    (shot,) = open_shots(str(bag), CHALLENGE, options=BY_FRAMES).shots
    hidden = np.array([sample is None for sample in shot.samples]) & (shot.path[:, 0] > -0.9)
    assert 8 <= hidden.sum() <= 10
    assert shot.path[hidden, 1].min() == pytest.approx(-0.48, abs=0.015)


def test_a_folder_of_bags_is_read_whole_and_a_bad_one_is_named(rally, tmp_path):
    shutil.copy(rally, tmp_path / "Monday.BAG")
    (tmp_path / "tuesday").mkdir()
    write(tmp_path / "tuesday/run", motion_capture(knocked_about(*RALLY)), compression="message")
    (tmp_path / "notes.txt").write_text("no bag")
    (tmp_path / "cut.bag").write_bytes(rally.read_bytes()[:9000])
    source = open_shots(str(tmp_path), CHALLENGE, options=BY_FRAMES)
    assert source.counts == {name: 2 * count for name, count in RALLY_COUNTS.items()}
    (note,) = source.notes
    assert "cut.bag" in note


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ((), "puck_frame and table_frame. Its TF has the frames Puck, Table, world"),
        (FRAMES[:2], "table_frame too, or a calibration. Its TF has the frames Puck, Table"),
        (FRAMES[2:], "puck_frame too"),
        (("--puck-frame", "puck", *FRAMES[2:]), "no puck_frame 'puck'. Its TF has the frames Puck"),
        ((*FRAMES[:3], "world"), "shows no puck on the table"),
    ],
)
def test_a_missing_or_wrong_frame_is_answered_with_the_cause(rally, refused, words, cause):
    assert cause in refused("evaluate", "--shots", rally, *words)
    assert cause in refused("report", rally, "--output", rally.with_suffix(".html"), *words)


def test_evaluate_plays_the_approaches_on_goal(rally, cli, refused):
    def play(*words):
        return json.loads(cli("evaluate", "--shots", rally, *FRAMES, "--json", *words)[1])

    result = play("--policy", "k0_robust")
    assert (result["protocol"], result["saves"], result["shots"]) == ("robot", 2, 2)
    assert result["recordings"].items() >= RALLY_COUNTS.items()
    assert play("--policy", "centre")["outcomes"][0] == "conceded"
    assert play("--policy", "k0_robust", "--flicker", 1)["outcomes"][0] == "conceded"
    assert "--protocol robot" in refused("evaluate", "--shots", rally, "--protocol", "paper")
    assert "is no bag" in refused("evaluate", "--shots", "validation", *FRAMES)


def test_the_puck_follows_its_recording_until_it_is_touched(rally, cli, tmp_path):
    cli("evaluate", "--policy", "kalman", "--shots", rally, *FRAMES, "--trace", tmp_path / "t.csv")
    rows = np.loadtxt(tmp_path / "t.csv", delimiter=",", skiprows=1)
    played, recorded = (
        rows[rows[:, 0] == 0, 2:4],
        open_shots(str(rally), CHALLENGE, options=BY_FRAMES).shots[0],
    )
    assert played[:30] == pytest.approx(recorded.path[:30], abs=1e-6)
    assert -0.9 < played[:, 0].min() < -0.6 < played[-1, 0]


def test_a_report_needs_no_robot(rally, cli, tmp_path):
    page = tmp_path / "page.html"
    assert (
        "With no robot, 1 of 2 shots went in" in cli("report", rally, *FRAMES, "--output", page)[1]
    )
    labels = re.findall(r"<b>Shot \d+: (.*?)</b>", page.read_text())
    assert labels == ["conceded", "missed the goal"]
    assert "The run ended during shot 3" in page.read_text()
    assert "--puck-frame Puck" in page.read_text()


@pytest.mark.research
def test_k0_robust_keeps_a_real_tables_pucks_out(cli):
    """Motion capture from mrdinghr/air-hockey, a student project at TU Darmstadt."""
    words = "--policy", "k0_robust", "--shots", beside_the_checkout("real_table"), *FRAMES
    result = json.loads(cli("evaluate", *words, "--json")[1])
    assert result["shots"] >= 25
    assert result["conceded"] <= 0.03 * result["shots"]
