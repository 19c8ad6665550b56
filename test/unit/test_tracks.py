"""A track serves as a bag does, and so does a bag of any message that the tracker reads."""

import json
import shutil
import sqlite3

import numpy as np
import pytest
from rosbags.typesys import get_types_from_msg

from airhockey_policy.common.errors import AirHockeyError
from airhockey_policy.common.spreadsheet import each_row
from airhockey_policy.recording.bag_options import TopicOptions
from airhockey_policy.recording.track_files import TRACK, read_track
from airhockey_policy.simulation.shots.sources import open_shots
from airhockey_policy.world import CHALLENGE, load_setup
from support import bags
from support.bags import RALLY, knocked_about
from support.knocks import as_track
from support.paths import beside_the_checkout

HEADER = "t_s,puck_x_m,puck_y_m\n"
BODY = "string rigid_body_name\ngeometry_msgs/Pose pose"
BODIES = "std_msgs/Header header\nRigidBody[] rigidbodies"
# Each meets a mallet at x = -0.6: on its way into the goal, and on its way to the end rim.
BLOCKED = (9.0, (0.8, 0.3), (-0.6, 0.06), (0.1, -0.3))
WIDE = (9.0, (0.8, 0.3), (-0.6, 0.3), (-0.97, 0.0))


def shots_in(path, legs, **options):
    return open_shots(str(as_track(path / "a.csv", knocked_about(*legs))), CHALLENGE, **options)


def test_a_folder_of_tracks_and_bags_gives_the_shots_of_each(tmp_path):
    as_track(tmp_path / "Monday.CSV", knocked_about(*RALLY))
    bags.write(tmp_path / "a.bag", bags.motion_capture(knocked_about(*RALLY)))
    (tmp_path / "README.md").write_text("Ours")
    (tmp_path / "points.csv").write_text("u,v\n1,2")
    source = open_shots(
        str(tmp_path), CHALLENGE, TopicOptions(puck_frame="Puck", table_frame="Table")
    )
    assert (source.counts["bags"], source.counts["approaches"], len(source.shots)) == (2, 8, 4)
    for of_bag, of_track in zip(source.shots[:2], source.shots[2:], strict=True):
        assert of_track.path == pytest.approx(of_bag.path, abs=1e-3)
    assert ["points.csv: no column t_s" in note for note in source.notes] == [True]


@pytest.mark.parametrize(
    "text",
    [
        HEADER + "0,0.5,0.1\n0.01,,\n0.02,0.4,0.1\n0.02,0.3,0.1",
        "Monday\nT (s);Puck X [m];puck_y;u_px\n0;0,5;0,1;3\n0,01;NaN;nan;\n;;;\n0,02;0,4;0,1;4",
        "t\tpuck_x\tpuck_y\ns\tm\tm\n0\t0.5\t0.1\n0.01\n0.02\t0.4\t0.1",
    ],
)
def test_a_track_as_people_save_it_reads_like_a_clean_one(tmp_path, caplog, text):
    (path := tmp_path / "a.csv").write_text(text)
    expected = [[0, 0.5, 0.1], [0.01, np.nan, np.nan], [0.02, 0.4, 0.1]]
    np.testing.assert_array_equal(read_track(path)[:, :3], expected)
    assert not caplog.records


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("t_s,puck_x_m\n0,1", "no column puck_y_m"),
        ("a,b\n0,1", "expected a header x,y,vx,vy"),
        ("t_ms,puck_x_m,puck_y_m\n0,0,1", "'t_ms' is not in s"),
        ("t_s,puck_x_mm,puck_y_m\n0,0,1", "'puck_x_mm' is not in m"),
        (HEADER + ",0.1,0.1", "line 2: t_s is ''"),
        (HEADER + "0,#N/A,0.1", "line 2: puck_x_m is '#N/A'"),
        (HEADER + "0,0.1,", "line 2: only one of"),
        (HEADER + "1,0.1,0.1\n0,0.2,0.1", "line 3: t_s goes back"),
        (HEADER + "0,0.1,0.1\n8,0.2,0.1", "goes up by 8 in a row, expected seconds"),
        (HEADER + "0,100,100\n0.01,110,100", "no puck on the table .*2 off the table"),
    ],
)
def test_a_broken_track_is_refused_with_its_cause(tmp_path, text, cause):
    (path := tmp_path / "a.csv").write_text(text)
    with pytest.raises(AirHockeyError, match=cause):
        open_shots(str(path), CHALLENGE)


def test_a_track_has_a_limit_of_rows_and_takes_no_calibration(tmp_path):
    with pytest.raises(AirHockeyError, match="takes no frames or calibration"):
        shots_in(tmp_path, RALLY, options=TopicOptions(calibration="identity"))
    with pytest.raises(AirHockeyError, match="limit of 300 rows"):
        list(each_row(tmp_path / "a.csv", TRACK._replace(max_rows=300)))


@pytest.mark.parametrize("turn", [1, -1])
def test_a_blocked_approach_is_a_shot_and_a_defenders_own_goal_is_none(tmp_path, turn):
    legs = [(speed, *(turn * np.array(corners))) for speed, *corners in (BLOCKED, WIDE)]
    (shot,) = shots_in(tmp_path, legs).shots
    assert shot.speed == pytest.approx(9.0, rel=0.03)
    assert (shot.onward.vx, shot.onward.vy) == pytest.approx((-8.87, -1.52), abs=0.2)
    assert shot.onward.y == pytest.approx(0.06 + (shot.onward.x + 0.6) * 0.24 / 1.4, abs=0.003)


def test_the_simulator_carries_a_blocked_shot_into_the_goal(tmp_path, cli):
    track = as_track(
        tmp_path / "a.csv", knocked_about((3.0, (0.6, -0.47), (-0.3, -0.17), (0, 0.3)))
    )
    words = "--policy", "centre", "--shots", track, "--trace", tmp_path / "t.csv", "--json"
    assert json.loads(cli("evaluate", *words)[1])["on_goal"] == 1
    x, y = np.loadtxt(tmp_path / "t.csv", delimiter=",", skiprows=1)[:, 2:4].T
    before = np.logical_and.accumulate(x > -0.75)
    assert x[before].min() < -0.68
    assert y[before] == pytest.approx(-0.17 - (x[before] + 0.3) / 3, abs=0.005)


def test_stale_frames_and_false_samples_are_no_touches(tmp_path):
    rows = np.array(list(knocked_about(RALLY[0])))
    rows[45:50, 1:] = rows[45, 1:] + np.arange(5)[:, None] * 1e-5
    rows[60, 2] += 0.06
    (shot,) = open_shots(str(as_track(tmp_path / "a.csv", rows)), CHALLENGE).shots
    assert shot.onward is None


def posed(kind):
    types = bags.TYPES.types
    for name, text in (("RigidBody", BODY), ("RigidBodies", BODIES)):
        bags.TYPES.register(get_types_from_msg(text, f"mocap4r2_msgs/msg/{name}"))

    def of(name, *fields):
        return next(make for key, make in types.items() if key.endswith(f"/{name}"))(*fields)

    for time, x, y in knocked_about(RALLY[0]):
        header, still = bags.header(time, "world"), of("Vector3", 0.0, 0.0, 0.0)
        turn, blur = types["geometry_msgs/msg/Quaternion"](0.0, 0.0, 0.0, 1.0), np.zeros(36)
        pose, other = (of("Pose", of("Point", x, side, 0.0), turn) for side in (y, 0.4))
        twist = of("TwistWithCovariance", of("Twist", still, still), blur)
        fields = {
            "Odometry": ("puck", of("PoseWithCovariance", pose, blur), twist),
            "PoseWithCovarianceStamped": (of("PoseWithCovariance", pose, blur),),
            "TransformStamped": ("puck", of("Transform", of("Vector3", x, y, 0.0), turn)),
            "RigidBodies": ([of("RigidBody", "hand", other), of("RigidBody", "puck", pose)],),
        }
        yield time, "/mocap", of(kind, header, *fields[kind])


def only_shot(bag, body=""):
    (shot,) = open_shots(
        str(bag), CHALLENGE, TopicOptions(calibration="identity", puck_body=body)
    ).shots
    return shot.x, shot.y


@pytest.mark.parametrize("kind", ["Odometry", "PoseWithCovarianceStamped", "TransformStamped"])
def test_each_standard_pose_message_gives_the_shot(tmp_path, kind):
    bag = bags.write(tmp_path / "a", posed(kind))
    assert only_shot(bag) == pytest.approx((0.6, 0.2), abs=0.003)


def test_a_list_of_bodies_is_read_by_the_bags_definition_or_the_installed_one(
    tmp_path, monkeypatch
):
    for storage in ("mcap", "sqlite3"):
        bag = bags.write(tmp_path / storage, posed("RigidBodies"), storage)
        assert only_shot(bag, "puck") == pytest.approx((0.6, 0.2), abs=0.003)
    for body, cause in (("", "name the puck with puck_body"), ("Disc", "only hand, puck")):
        with pytest.raises(AirHockeyError, match=cause):
            only_shot(bag, body)
    humble = shutil.copy(next(bag.glob("*.db3")), tmp_path / "humble.db3")
    database = sqlite3.connect(humble)
    database.execute("DROP TABLE message_definitions")
    database.close()
    monkeypatch.setenv("AMENT_PREFIX_PATH", str(tmp_path))
    with pytest.raises(AirHockeyError, match="neither defined in the bag nor installed"):
        only_shot(humble, "puck")
    (folder := tmp_path / "share/mocap4r2_msgs/msg").mkdir(parents=True)
    (folder / "RigidBody.msg").write_text(BODY)
    (folder / "RigidBodies.msg").write_text(BODIES)
    assert only_shot(humble, "puck") == pytest.approx((0.6, 0.2), abs=0.003)


@pytest.mark.research
def test_real_play_gives_its_shots():
    """Tracks from HudsonNock/Air-Hockey-Sim, and bags from mrdinghr/air-hockey."""
    folder = beside_the_checkout("fast_play")
    assert 110 <= len(open_shots(str(folder), load_setup(folder / "wood.yaml")).shots) <= 130
    frames = TopicOptions(puck_frame="Puck", table_frame="Table")
    assert len(open_shots(str(beside_the_checkout("real_table")), CHALLENGE, frames).shots) == 29
