import json
import os
import signal
import struct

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
    for poses, puck in (([], None), ([pose, Pose()], (1.5, -2.5))):
        assert cdr.read_puck(serialize_message(PoseArray(header=head, poses=poses))) == (
            STAMP,
            puck,
        )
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
    for puck, poses in ((None, []), ((1.0, 2.0), [Pose(position=Point(x=1.0, y=2.0))])):
        expected = PoseArray(header=head, poses=poses)
        assert deserialize_message(cdr.write_puck(STAMP, puck), PoseArray) == expected
    big_endian = struct.pack(">4siII4s3d", bytes(4), 1, 2, 2, b"t", 4, 5, 6)
    assert cdr.read_point(big_endian) == (1_000_000_002, "t", (4, 5, 6))


@pytest.mark.parametrize("velocities", [[], [0.5, -1.5, 2.5]])
@pytest.mark.parametrize("length", range(1, 10))
def test_a_command_that_we_serialise_is_what_rclpy_reads(length, velocities):
    from builtin_interfaces.msg import Duration
    from rclpy.serialization import deserialize_message
    from trajectory_msgs.msg import JointTrajectory, JointTrajectoryPoint

    from airhockey_policy.ros.cdr import TrajectoryWriter

    names, positions = ["x" * length, "gelenk_ä", "c"], [1.0, 2.0, 3.0]
    time = Duration(sec=1, nanosec=20)
    point = JointTrajectoryPoint(positions=positions, velocities=velocities, time_from_start=time)
    data = TrajectoryWriter(names, bool(velocities)).write(STAMP, positions, velocities, 10**9 + 20)
    expected = JointTrajectory(header=header(""), joint_names=names, points=[point])
    assert deserialize_message(data, JointTrajectory) == expected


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
