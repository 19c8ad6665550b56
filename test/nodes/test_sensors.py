"""Sensors and clocks as labs have them, over DDS."""

import json
import sys

import numpy as np
import pytest

from airhockey_policy.table.geometry import CHALLENGE_TABLE
from airhockey_policy.topics import puck_position
from support.findings import sound
from support.messages import environment_with
from support.paths import ROOT, needs_ros
from support.rig import SimulatedTime, lab, rig_only
from support.system import AIRHOCKEY, Process

pytestmark = [needs_ros, pytest.mark.long]
HERE = pytest.approx((0.5, 0.1), abs=1e-4)
BODIES = "calibration:=identity", "puck_topic:=/mocap/bodies"


def mocap(rig, form, environment):
    return Process(
        [sys.executable, ROOT / "test/support/mocap.py", form], rig.domain, **environment
    )


def said(rig, text, node="tracker"):
    rig.wait(lambda: node in rig.diagnostics and text in rig.diagnostics[node].message)
    return rig.diagnostics[node]


def test_tf_needs_no_calibration_is_recorded_and_a_bumped_table_stops_the_arm(tmp_path):
    from airhockey_policy.recording.bag_options import TopicOptions
    from airhockey_policy.recording.puck import RecordedPuck
    from airhockey_policy.recording.roles import Roles

    packages, bag = environment_with("tf2_msgs"), tmp_path / "bag"
    arguments = "tracker:=tf", "puck_frame:=Puck", "table_frame:=Table", f"record:={bag}"
    with lab(tmp_path, *arguments, environment=packages) as rig, mocap(rig, "tf", packages) as tf:
        rig.wait(lambda: rig.ticks(3) == [HERE] * 3)
        rig.arm()
        rig.wait(lambda: rig.node.count_subscribers("puck/reading"))
        rig.ticks(100)  # The table's place is taken from its first second.
        tf.popen.stdin.write(b"0.03\n")
        tf.popen.stdin.flush()
        rig.wait_until_stopped()
        assert "the table has moved" in rig.state
        assert "x 0, y 30 mm" in rig.refusal()
        tf.popen.stdin.write(b"0.002\n")
        tf.popen.stdin.flush()
        rig.wait(lambda: rig.ticks(25) == [pytest.approx((0.5, 0.098), abs=1e-4)] * 25)
        assert rig.state.startswith("stopped")
        rig.arm()
        with Process([*AIRHOCKEY, "doctor", "--json"], rig.domain, **packages) as doctor:
            rig.wait(lambda: doctor.ended)
            findings = sound(doctor.wait(), doctor.output)
        assert "x 0.500, y 0.098" in findings["puck"]["found"]
    *_, last = RecordedPuck(Roles(bag, TopicOptions())).readings()
    assert last.position == pytest.approx((0.5, 0.098, 0), abs=1e-4)


@pytest.mark.parametrize(
    ("form", "package"),
    [("bodies", "mocap4r2_msgs"), ("odometry", "nav_msgs"), ("transform", "geometry_msgs")],
)
def test_the_type_is_taken_from_the_graph_and_the_body_by_its_name(tmp_path, form, package):
    packages = environment_with(package)
    with lab(tmp_path, *BODIES, "puck_body:=Puck", environment=packages) as rig:
        said(rig, "nothing arrives on /mocap/bodies")
        with mocap(rig, form, packages):
            rig.wait(lambda: rig.ticks(10) == [HERE] * 10)


def test_a_type_that_cannot_be_read_is_named(tmp_path):
    from std_msgs.msg import String

    with lab(tmp_path, *BODIES) as rig:
        rig.node.create_publisher(String, "/mocap/bodies", 1)
        assert "PoseStamped" in said(rig, "carries std_msgs/msg/String").message


def test_simulated_time_paces_the_ticks_and_a_missing_clock_is_named(tmp_path):
    from support.system import up

    arguments = "record:=false", "calibration:=identity", "use_sim_time:=true"
    with rig_only() as rig, up(rig.domain, "robot", *arguments):
        clock = SimulatedTime(rig)
        for node in ("tracker", "policy", "mallet"):
            said(rig, "use_sim_time is set, and nothing arrives on /clock", node)
        assert not rig.pucks

        def play(steps):
            rig.pucks.clear()
            for _ in range(steps):
                clock.step(10**7, (0.5, 0.1, 0.0))
                rig.client.spin(0.033)
            return [puck_position(message) for message in rig.pucks]

        rig.wait(lambda: play(10)[-3:] == [HERE] * 3)
        rig.client.spin(0.5)
        # By the steady clock there would be 167.
        assert 0 < len(play(100)) <= 51
        rig.wait(
            lambda: (
                "simulated" in [pair.value for pair in rig.diagnostics["mallet"].values]
                or not play(5)
            )
        )
        assert rig.run("set", "tracker", "noise_mm", "0")[0] == 0


def test_a_camera_is_calibrated_over_paint_from_compressed_images(tmp_path):
    import cv2
    from sensor_msgs.msg import CameraInfo, CompressedImage

    from airhockey_policy.tracking.calibration_fit import places
    from support.pictures import draw, lens_fields

    output, picture, topic = tmp_path / "camera.json", tmp_path / "seen.png", "/cam/raw/compressed"
    frame = CompressedImage(format="bgr8; jpeg compressed bgr8")

    def film(rig):
        images = rig.node.create_publisher(CompressedImage, topic, 2)
        infos = rig.node.create_publisher(CameraInfo, "/cam/camera_info", 2)

        def publish():
            frame.header.stamp = rig.stamp()
            infos.publish(CameraInfo(width=640, height=480, **lens_fields()))
            images.publish(frame)

        rig.node.create_timer(1 / 30, publish)

    def show(image):
        frame.data = cv2.imencode(".jpg", image)[1].tobytes()

    words = "--tracker", "camera", "--puck-topic", topic, "--output", output
    with rig_only() as rig, Process([*AIRHOCKEY, "calibrate", *words], rig.domain) as process:
        show(draw(None, painted=True))
        film(rig)
        for description, place in places(CHALLENGE_TABLE).items():
            rig.wait(lambda: description in process.output)  # noqa: B023
            show(draw(place, painted=True))
            process.popen.stdin.write(b"\n")
            process.popen.stdin.flush()
        rig.wait(lambda: process.ended)
        assert process.wait() == 0
    assert max(json.loads(output.read_text())["fit"]["residuals_mm"]) < 2
    with lab(tmp_path, "tracker:=camera", f"puck_topic:={topic}", f"calibration:={output}") as rig:
        show(image := draw((0.01, 0.32), painted=True))
        film(rig)
        rig.wait(lambda: rig.ticks(5) == [pytest.approx((0.01, 0.32), abs=0.005)] * 5)
        rig.run("doctor", "--picture", picture)
        assert (cv2.imread(str(picture))[:480] == np.array([0, 200, 0])).all(-1).any()
        show(cv2.resize(image, (560, 420)))
        said(rig, "the image is 560x420, but the calibration is for 640x480")
        assert rig.ticks(3) == [None] * 3
