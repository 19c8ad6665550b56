import math
import os
import signal
import socket
from urllib.parse import urlsplit

import numpy as np
import pytest

from support.browser import address
from support.paths import ROOT, needs_ros
from support.rig import SimulatedTime, lab, rig_only
from support.system import up

pytestmark = needs_ros


def test_the_viewer_cannot_arm_and_neither_a_stuck_browser_nor_its_crash_stops_control(tmp_path):
    with lab(tmp_path, "calibration:=identity", "viewer:=true") as rig:
        rig.wait(lambda: "Live view: " in rig.system.output)
        url = address(rig.system)
        rig.wait(lambda: ("viewer", "/airhockey") in rig.node.get_node_names_and_namespaces())

        def calls():
            return dict(rig.node.get_client_names_and_types_by_node("viewer", "/airhockey"))

        rig.wait(lambda: "/airhockey/simulator/set_parameters" in calls())
        assert "/airhockey/mallet/arm" not in calls()
        assert "/airhockey/mallet/set_parameters" not in calls()
        with socket.socket() as other, pytest.raises(ConnectionRefusedError):
            other.connect(("127.0.0.2", int(url.rpartition(":")[2])))
        rig.arm()
        host, port = urlsplit(url).hostname, urlsplit(url).port
        with socket.create_connection((host, port)) as stuck:
            stuck.sendall(f"GET /frame HTTP/1.1\r\nHost: {host}\r\n\r\n".encode() * 500)
            rig.start_moving()
            rig.ticks(50)
            os.kill(rig.system.nodes()["viewer"], signal.SIGKILL)
        rig.wait(lambda: "going on without it" in rig.system.output)
        rig.start_moving()
        assert rig.state.startswith("active")


def test_markers_show_the_truth_a_blackout_and_where_the_puck_may_cross():
    from visualization_msgs.msg import MarkerArray

    arguments = "markers:=true", "blackout_ms:=700", "model:=belief", "use_sim_time:=true"
    with (
        rig_only() as rig,
        up(rig.domain, "robot", "record:=false", "calibration:=identity", *arguments),
    ):
        shown, clock, thrown = {}, SimulatedTime(rig), math.inf

        def show(array):
            """Time passes only with a frame, so the blackout cannot go by between two."""
            shown.clear()
            shown.update({marker.ns: marker for marker in array.markers})
            clock.step(2 * 10**7, (0.6 - 1.5e-9 * max(clock.now - thrown, 0), -0.2, 0.0))

        rig.node.create_subscription(MarkerArray, "markers", show, 1)
        rig.wait(lambda: rig.targets and {"arm", "puck"} <= set(shown))
        assert shown["puck"].pose.position.y == pytest.approx(-0.2, abs=0.001)
        assert {marker.header.frame_id for marker in shown.values()} == {"table"}
        assert shown["left rim"].scale.y == pytest.approx(0.09)
        assert shown["mallet"].pose.position.x == pytest.approx(-0.86, abs=0.002)

        def both_drawn():
            return "puck" in shown and any(name.startswith("crossing") for name in shown)

        thrown = clock.now + 2 * 10**8
        rig.wait(both_drawn)
        assert "BLACKOUT" in shown["status"].text
        assert "seen" not in shown


def test_the_cameras_picture_has_the_puck_that_the_tracker_found_in_that_image():
    import cv2
    from geometry_msgs.msg import PoseArray
    from sensor_msgs.msg import CompressedImage
    from std_msgs.msg import String

    from airhockey_policy import topics
    from airhockey_policy.ros import cdr, wire
    from airhockey_policy.tools.live_view.camera import CameraWatcher
    from airhockey_policy.tools.live_view.view import View
    from airhockey_policy.world import CHALLENGE
    from support import pictures

    frame, topic = CompressedImage(format="png"), "/cam/raw/compressed"
    frame.data = cv2.imencode(".png", pictures.draw((0.3, 0.1)))[1].tobytes()
    view = View(CHALLENGE, settings={"tracker": {"tracker": "camera", "puck_topic": topic}})
    with rig_only() as rig:
        rig.node.setup, green = CHALLENGE, []
        watcher, images = (
            CameraWatcher(rig.node),
            rig.node.create_publisher(CompressedImage, topic, 2),
        )
        pucks = rig.node.create_publisher(PoseArray, topics.CLEAN_PUCK, wire.QUEUED)
        latch = rig.node.create_publisher(String, topics.CALIBRATION, wire.LATCHED)
        latch.publish(String(data=(ROOT / "test/data/calibration_format_3.json").read_text()))

        def publish():
            frame.header.stamp = rig.stamp()
            images.publish(frame)
            for later, puck in enumerate([(0.3, 0.1), (-0.5, 0.0)]):
                pucks.publish(cdr.write_puck(topics.stamp_of(frame) + later, puck))

        def ringed():
            if jpeg := watcher.look(view):
                shown = cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_COLOR)
                pixels = cv2.resize(shown, (640, 480)).astype(int)
                green.extend(np.argwhere(pixels[..., 1] > pixels[..., ::2].max(2) + 80))
            return green

        timer = rig.node.create_timer(1 / 30, publish)
        rig.wait(ringed)
        timer.cancel()
        assert np.mean(green, 0)[::-1] == pytest.approx(pictures.project([(0.3, 0.1)])[0], abs=2)
        rig.wait(lambda: watcher.look(view) == b"")
