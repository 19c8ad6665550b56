import os
import signal
import socket

import pytest

from support.browser import address, needs_viser
from support.paths import needs_ros
from support.rig import lab, resting

pytestmark = needs_ros


@needs_viser
def test_the_viewer_cannot_arm_and_neither_a_stuck_browser_nor_its_crash_stops_control(tmp_path):
    import viser
    from websockets.exceptions import InvalidStatus
    from websockets.sync.client import connect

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
        protocols = [f"viser-v{viser.__version__}"]
        options = {"max_size": None, "max_queue": 1, "proxy": None, "close_timeout": 0}
        with pytest.raises(InvalidStatus, match="403"):
            connect("ws" + url[4:], subprotocols=protocols, origin="https://a.example", **options)
        with connect("ws" + url[4:], subprotocols=protocols, origin=url, **options):
            rig.start_moving()
            rig.ticks(50)
            os.kill(rig.system.nodes()["viewer"], signal.SIGKILL)
        rig.wait(lambda: "going on without it" in rig.system.output)
        rig.start_moving()
        assert rig.state.startswith("active")


def test_markers_show_the_truth_a_blackout_and_where_the_puck_may_cross(tmp_path):
    from visualization_msgs.msg import MarkerArray

    arguments = "markers:=true", "blackout_ms:=700", "model:=belief"
    with lab(tmp_path, "calibration:=identity", *arguments) as rig:
        shown = {}

        def show(array):
            shown.clear()
            shown.update({marker.ns: marker for marker in array.markers})

        rig.node.create_subscription(MarkerArray, "markers", show, 1)
        rig.puck = resting(0.3, -0.2)
        rig.wait(lambda: {"arm", "puck"} <= set(shown) and shown["puck"].pose.position.y < -0.199)
        assert {marker.header.frame_id for marker in shown.values()} == {"table"}
        assert shown["mallet"].pose.position.x == pytest.approx(-0.86, abs=0.002)

        def both_drawn():
            return "puck" in shown and any(name.startswith("crossing") for name in shown)

        rig.throw(vx=-1.5)
        rig.wait(both_drawn)
        assert "BLACKOUT" in shown["status"].text
        assert "seen" not in shown
