import json
import os
import signal
import struct

import numpy as np
import pytest

from support.paths import needs_ros
from support.rig import lab
from support.system import AIRHOCKEY, Process, private_domain, up

pytestmark = needs_ros
STAMP = 1_700_000_123_456_789_012


def header(frame):
    from std_msgs.msg import Header

    from airhockey_policy.ros.wire import to_stamp

    return Header(stamp=to_stamp(STAMP), frame_id=frame)


@pytest.mark.parametrize("frame", ["x" * length for length in range(9)])
def test_serialised_messages_are_read_as_rclpy_reads_them(frame):
    from geometry_msgs.msg import Point, PointStamped, Pose, PoseArray, PoseStamped
    from rclpy.serialization import serialize_message
    from sensor_msgs.msg import JointState

    from airhockey_policy.ros import cdr

    head, point = header(frame), Point(x=1.5, y=-2.5, z=3.5)
    pose, parser = Pose(position=point), cdr.JointStateParser()
    for message in (PointStamped(header=head, point=point), PoseStamped(header=head, pose=pose)):
        assert cdr.read_point(serialize_message(message)) == (STAMP, frame, (1.5, -2.5, 3.5))
    for poses, puck, before in (
        ([], None, None),
        ([pose], (1.5, -2.5), None),
        ([Pose(), pose], (0, 0), (1.5, -2.5)),
    ):
        data = serialize_message(PoseArray(header=head, poses=poses))
        assert cdr.read_puck(data) == (STAMP, puck, before)
    for names in (["a", "b" + frame], ["a", "b" + frame], ["a", "c" + frame], ["a"], []):
        for positions, speeds in (((1.0, 2.0), (3.0, 4.0)), ((1.0,), ()), ((), (3.0,))):
            state = JointState(header=head, name=names, position=positions, velocity=speeds)
            assert parser.parse(serialize_message(state)) == (STAMP, names, positions, speeds)


def test_what_we_serialise_is_what_rclpy_reads():
    from geometry_msgs.msg import Point, PointStamped, Pose, PoseArray
    from rclpy.serialization import deserialize_message

    from airhockey_policy.ros import cdr

    head = header("table")
    target = PointStamped(header=head, point=Point(x=1.0, y=2.0, z=3.0))
    assert deserialize_message(cdr.write_point(STAMP, (1, 2, 3)), PointStamped) == target
    places = (1.0, 2.0), (3.0, 4.0)
    for count in range(3):
        poses = [Pose(position=Point(x=x, y=y)) for x, y in places[:count]]
        data = cdr.write_puck(STAMP, *places[:count] or [None])
        assert deserialize_message(data, PoseArray) == PoseArray(header=head, poses=poses)
    big_endian = struct.pack(">4siII4s3d", bytes(4), 1, 2, 2, b"t", 4, 5, 6)
    assert cdr.read_point(big_endian) == (1_000_000_002, "t", (4, 5, 6))


@pytest.mark.parametrize(("count", "velocities"), [(1, []), (1, [0.5, -1.5, 2.5]), (4, [])])
@pytest.mark.parametrize("length", range(1, 10))
def test_a_command_that_we_serialise_is_what_rclpy_reads(length, count, velocities):
    from builtin_interfaces.msg import Duration
    from rclpy.serialization import deserialize_message, serialize_message
    from trajectory_msgs.msg import JointTrajectory, JointTrajectoryPoint

    from airhockey_policy.ros.trajectory_cdr import TrajectoryWriter, read_message

    names, poses = ["x" * length, "gelenk_ä", "c"], np.arange(3.0 * count).reshape(count, 3)
    points = [
        JointTrajectoryPoint(
            positions=pose, velocities=velocities, time_from_start=Duration(sec=n, nanosec=20)
        )
        for n, pose in enumerate(poses.tolist())
    ]
    writer, velocity = TrajectoryWriter(names), np.array(velocities) if velocities else None
    for writer.frame in (b"", b"12345678"):
        data = writer.write(STAMP, [n + 2e-8 for n in range(count)], poses, velocity)
        head = header(writer.frame.decode())
        expected = JointTrajectory(header=head, joint_names=names, points=points)
        assert deserialize_message(data, JointTrajectory) == expected
        read = read_message(serialize_message(expected))
        assert (read.joint_names, read.points[-1].time_from_start) == (names, (count - 1, 20))
        assert [list(point.positions) for point in read.points] == poses.tolist()


@pytest.mark.parametrize("little_endian", [True, False])
def test_a_real_controllers_state_is_read_as_a_receipt(little_endian):
    from rosbags.typesys import Stores, get_types_from_msg, get_typestore

    from airhockey_policy.ros.trajectory_cdr import ReceiptParser

    kind, store = "control_msgs/msg/JointTrajectoryControllerState", get_typestore(Stores.LATEST)
    fields = [
        f"trajectory_msgs/JointTrajectoryPoint {n}" for n in ("reference", "feedback", "error")
    ]
    text = "\n".join(["std_msgs/Header header", "string[] joint_names", *fields])
    store.register(get_types_from_msg(text, kind))
    types, parser, none = store.types, ReceiptParser(listed=False), np.zeros(0)
    head = types["std_msgs/msg/Header"](types["builtin_interfaces/msg/Time"](50, 250_000_000), "")
    for length in range(1, 10):
        points = [
            types["trajectory_msgs/msg/JointTrajectoryPoint"](
                np.ones(2),
                np.ones(2 * (length % 2)),
                none,
                none,
                types["builtin_interfaces/msg/Duration"](1, ms * 10**6),
            )
            for ms in (20, 50, 0)
        ]
        state = types[kind](head, ["x" * length, "y"], *points)
        data = bytes(store.serialize_cdr(state, kind, little_endian=little_endian))
        assert parser.parse(data) == pytest.approx((50.25, 49.2, 0.03))


@pytest.mark.long
def test_compose_gives_the_same_outcomes_in_lockstep(tmp_path):
    runs = []
    for compose in ("false", "true"):
        results = tmp_path / f"{compose}.json"
        arguments = (
            "lockstep:=true",
            "model:=k0",
            "count:=8",
            "shots:=wild_validation",
            f"compose:={compose}",
        )
        with (
            private_domain() as domain,
            up(domain, "sim", *arguments, f"results:={results}") as run,
        ):
            assert run.wait() == 0
        runs.append(json.loads(results.read_text()))
    assert runs[0] == runs[1]
    assert 0 < runs[0]["saves"] < 8


def test_compose_keeps_topics_parameters_and_braking(tmp_path):
    with lab(tmp_path, "calibration:=identity", "compose:=true", "cpu_affinity:=9999") as rig:
        assert set(rig.system.nodes()) == {"composed"}
        assert "cpu_affinity 9999 was refused" in rig.system.output
        rig.client.set_parameter("policy", "model", "kalman")
        rig.arm()
        rig.start_moving()
        os.kill(rig.system.nodes()["composed"], signal.SIGTERM)
        rig.wait(lambda: rig.system.ended)
        rig.wait_for_silence()
        rig.assert_braked_within_limits()
        assert json.loads(rig.contract)["name"] == "kalman"


@pytest.mark.long
@pytest.mark.research
def test_the_benchmark_times_every_pipeline():
    command = [*AIRHOCKEY, "bench", "--only", "latency", "--ticks", 60, "--json"]
    with private_domain() as domain, Process(command, domain) as process:
        assert process.wait() == 0
        figures = json.loads(process.output.splitlines()[-1])["latency"]
    assert set(figures) == {"relay", "nodes", "composed"}
    for own in figures.values():
        assert own["ticks"] == 60
        assert 0 < own["median_ms"] <= own["p99_ms"] <= own["max_ms"]
    assert figures["composed"]["resident_mb"] < figures["nodes"]["resident_mb"]
