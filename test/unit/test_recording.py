import os
import struct
from types import SimpleNamespace

import numpy as np
import pytest

from airhockey_policy import topics
from airhockey_policy.arm.joint_states import JointReading
from airhockey_policy.arm.state import ArmStatus
from airhockey_policy.recording import bag_writer
from airhockey_policy.recording.bag_reader import Bag
from airhockey_policy.recording.refereeing import RecordedCalls, TickReferee
from airhockey_policy.recording.shots import ShotCollector
from airhockey_policy.recording.timeline import Tick, Timeline
from airhockey_policy.simulation.drives import IdealDrive
from airhockey_policy.simulation.match import MirroredMatch
from airhockey_policy.simulation.world import World
from airhockey_policy.tracking.shot_detector import ShotSettings
from airhockey_policy.world import CHALLENGE
from support import bags

KINEMATICS = CHALLENGE.kinematics
HOME = JointReading(KINEMATICS.home, np.zeros(7))


def test_a_bag_is_whole_after_every_commit_and_across_files(tmp_path, monkeypatch):
    monkeypatch.setattr(bag_writer, "_COMMITS_PER_FILE", 2)
    writer = bag_writer.BagWriter(
        tmp_path, [bag_writer.Topic("/text", "std_msgs/msg/String", True)]
    )
    for number in range(1, 25):
        writer.add("/text", struct.pack("<4sI3s", b"\0\1\0\0", 3, b"%02d" % number), number, number)
        writer.commit()
        texts = [message.data for _, message in bags.read(tmp_path)["/text"]]
        assert texts == [f"{n:02d}" for n in range(1, number + 1)]
    writer.close()
    assert len(list(tmp_path.glob("*.mcap"))) == 12
    assert [entry.arrived for entry in Bag(tmp_path).entries(["/text"])] == list(range(1, 25))


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda path: None, "No such file"),
        (lambda path: path.mkdir(), "holds no .mcap or .db3"),
        (lambda path: path.write_text("x,y\n1,2"), "not a ROS 2 bag"),
        (lambda path: path.write_bytes(b"\x89MCAP0\r\n" + bytes(50)), "holds no message"),
        (lambda path: path.write_bytes(b"SQLite format 3\0" + bytes(500)), "holds no message"),
        (os.mkfifo, "not a ROS 2 bag"),
    ],
)
def test_what_is_no_bag_gets_one_line(tmp_path, refused, make, cause):
    make(path := tmp_path / "bag")
    assert cause in refused("replay", path, "--model", "k0")
    assert cause in refused("report", path, "--output", tmp_path / "report.html")
    assert cause in refused("up", "replay", f"bag:={path}")


def recorded(*legs, state="active", target=(-0.8, 0.0)):
    """Each leg is a start, an end and a count of ticks, or a count of hidden ticks."""
    path = []
    for leg in legs:
        path += [None] * leg if isinstance(leg, int) else map(tuple, np.linspace(*leg))
    ticks = [Tick(1, 1, puck, puck, HOME, target, state=ArmStatus(state)) for puck in path]
    collector = ShotCollector(KINEMATICS)
    shots = [shot for tick in called(ticks) for shot in collector.add(tick)]
    return shots[0] if shots else collector.finish()


def called(ticks):
    return RecordedCalls().place(iter(ticks), TickReferee(CHALLENGE), simulated=False)


@pytest.mark.parametrize(
    ("legs", "label"),
    [
        ([((0.5, 0), (-0.78, 0), 30), ((-0.76, 0), (-0.4, 0), 20)], "returned"),
        ([((0.5, 0), (-0.78, 0), 30), ((-0.76, 0), (-0.76, 0), 25)], "arrested"),
        ([((0.5, 0.3), (-0.94, 0.3), 30), ((-0.9, 0.3), (-0.4, 0.3), 20)], "missed"),
        ([((0.5, 0.3), (-0.93, 0.11), 30), 40], "conceded"),
        ([((0.5, 0), (-0.5, 0), 20), 60], "unknown"),
        ([((0.5, 0), (-0.6, 0), 20), 20, ((-0.6, 0), (-0.3, 0), 10)], "unknown"),
    ],
)
def test_without_a_referee_only_what_was_seen_is_judged(legs, label):
    assert recorded(*legs).label == label


@pytest.mark.parametrize(
    ("details", "cause"),
    [
        ({"state": "stopped: targets are stale"}, "not defending (stopped: targets are stale)"),
        ({"target": (-0.86, 0.0)}, "did not recognise the shot"),
        ({"target": (-0.86, 0.11)}, "mallet was 110 mm short"),
        ({"target": (-0.85, 0.0)}, "aimed at the wrong place: 110 mm"),
        ({"target": (-0.29, 0.11)}, "aimed at the wrong place: 503 mm"),
        ({"target": None}, "stood 110 mm to the side"),
    ],
)
def test_a_goal_is_explained(details, cause):
    assert cause in recorded([(0.5, 0.11), (-1.0, 0.11), 30], **details).explanation()


def timeline_steps(pucks, **settings):
    timeline = Timeline("/airhockey", None, CHALLENGE)
    timeline.add("policy/settings", SimpleNamespace(data=topics.encode(**settings)), 1, 1)
    ticks = [timeline.open_tick(puck, time, time, time) for time, puck in enumerate(pucks, 1)]
    return [(tick.shot, tick.step) for tick in called(ticks[1:])]


def test_the_report_and_the_referee_use_the_configured_shot_settings():
    slow = [(0.4 - 0.006 * n, 0.0) for n in range(120)]
    assert timeline_steps(slow)[-1] == (0, None)
    assert timeline_steps(slow, min_shot_speed=0.25)[-1] == (1, 118)
    hidden = [(0.6 - 0.04 * n, 0.0) for n in range(10)] + [None] * 60
    assert timeline_steps(hidden)[-1] == (1, None)
    assert timeline_steps(hidden, lost_timeout_ms=1500)[-1] == (1, 68)
    for speed, playing in ((0.4, False), (0.25, True)):
        match = MirroredMatch(
            IdealDrive(World(1, CHALLENGE.behind("ideal"))), ShotSettings(min_shot_speed=speed)
        )
        for number, puck in enumerate(slow):
            match.track(puck, number / 50)
        assert match.playing is playing


def test_the_animation_goes_dark_for_the_blackout(cli, tmp_path):
    from PIL import Image, ImageSequence

    gif = tmp_path / "shot.gif"
    assert cli("animate", "--blackout-ms", 400, "--output", gif)[0] == 0
    frames = ImageSequence.Iterator(Image.open(gif))
    dark = [frame.convert("L").getpixel((500, 60)) < 100 for frame in frames]
    assert np.flatnonzero(dark).tolist() == list(range(5, 25))
