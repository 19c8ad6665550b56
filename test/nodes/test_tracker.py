import math
import os
import re
import time
from functools import partial

import numpy as np
import pytest

from airhockey_policy.common.errors import AirHockeyError
from airhockey_policy.table.geometry import CHALLENGE_TABLE
from airhockey_policy.topics import puck_position
from support.findings import sound
from support.paths import needs_ros
from support.rig import lab, resting, rig_only
from support.system import AIRHOCKEY, Process

pytestmark = needs_ros
HERE = pytest.approx((0.5, 0.1), abs=1e-4)


def rejected(rig, reason):
    values = {pair.key: pair.value for pair in rig.diagnostics["tracker"].values}
    return int(values.get(f"rejected {reason}", 0))


class TestMotionCapture:
    @pytest.fixture(scope="class")
    @classmethod
    def shared(cls, tmp_path_factory):
        with lab(tmp_path_factory.mktemp("lab"), "calibration:=identity", sensor_hz=120) as rig:
            rig.wait(lambda: len(rig.diagnostics) == 3)
            yield rig

    @pytest.fixture
    def rig(self, shared):
        shared.puck, shared.dither = resting(0.5, 0.1), 1e-6
        shared.wait(lambda: shared.ticks(3) == [HERE] * 3)
        return shared

    @pytest.mark.parametrize(
        "lost", [None, (0.5, 0.1, 0.0), (0.0,) * 3, (math.nan,) * 3, (0.5, 0.1, 0.2)]
    )
    def test_a_lost_or_lifted_puck_is_hidden_and_recovers_anywhere(self, rig, lost):
        rig.puck, rig.dither = (lambda: lost), 0.0
        rig.wait(lambda: rig.ticks(1) == [None])
        rig.ticks(3)
        assert rig.ticks(8) == [None] * 8
        rig.puck, rig.dither = resting(-0.5, -0.3), 1e-6
        assert next(filter(None, rig.ticks(25))) == pytest.approx((-0.5, -0.3), abs=1e-4)

    @pytest.mark.parametrize(
        ("reason", "position", "age"),
        [
            ("jump", (-0.5, 0.1, 0), 0),
            ("late", (0.52, 0.1, 0), 0.5),
            ("reordered", (0.52, 0.1, 0), 0.03),
        ],
    )
    def test_a_bad_sample_is_rejected(self, rig, reason, position, age):
        from airhockey_policy.ros.wire import to_stamp

        before, start = rejected(rig, reason), len(rig.pucks)

        def try_once():
            rig.puck, now, good = (lambda: None), time.time_ns(), (0.5, 0.1, 0.0)
            for point, seconds in ((good, 0), (good, 0.002), (position, 0.004 - age)):
                rig.send_puck(point, to_stamp(now + round(1e9 * seconds)))
                rig.client.spin(0.002)
            rig.puck = resting(0.5, 0.1)
            rig.ticks(10)
            return rejected(rig, reason) > before

        rig.wait(try_once)
        assert all(point == HERE for point in filter(None, map(puck_position, rig.pucks[start:])))

    def test_of_two_bodies_the_moving_one_is_followed_with_a_warning(self, rig):
        rig.follow(lambda seconds: (0.5, 0.1 + 0.1 * math.sin(3 * seconds), 0.0))
        moving = rig.puck
        rig.puck = lambda: rig.send_puck(moving()) or (-0.4, -0.3, 0.0)
        rig.wait(lambda: "body at x -0.40, y -0.30" in rig.diagnostics["tracker"].message)
        assert {round(point[0], 3) for point in rig.ticks(25) if point} == {0.5}
        rig.wait(lambda: "also carries a body" in rig.system.output)
        assert "also carries a body" in rig.run("doctor")[1]

    def test_faults_change_while_running(self, rig, request):
        for name in ("noise_mm", "blackout_ms"):
            request.addfinalizer(partial(rig.client.set_parameter, "tracker", name, 0.0))
        assert rig.run("set", "tracker", "noise_mm", "5")[0] == 0
        rig.ticks(5)
        assert 0.003 < np.std([point[0] for point in rig.ticks(50) if point]) < 0.007
        rig.client.set_parameter("tracker", "noise_mm", 0)
        rig.client.set_parameter("tracker", "blackout_ms", 400)
        rig.pucks.clear()

        def hidden_for_20_ticks():
            return f"o{'-' * 20}" in "".join("o" if m.poses else "-" for m in rig.pucks)

        rig.throw(vx=-1.0)
        rig.wait(hidden_for_20_ticks)

    def test_bad_changes_are_refused_with_a_reason(self, rig):
        with pytest.raises(AirHockeyError, match="blackout_ms is -5, expected a number from 0"):
            rig.client.set_parameter("tracker", "blackout_ms", -5)
        with pytest.raises(AirHockeyError, match="units is set at launch only"):
            rig.client.set_parameter("tracker", "units", "mm")

    def test_doctor_passes_without_moving_the_arm(self, rig):
        findings = sound(*rig.run("doctor", "--json"))
        for check in ("controller", "joint names", "calibration", "puck", "model", "arm"):
            assert findings[check]["level"] == "ok"
        # The rig is the one process here that keeps Fast DDS's own choice of transport.
        assert re.findall(r"process (\d+)", findings["transport"]["found"]) == [str(os.getpid())]
        assert not rig.commands

    def test_doctor_names_each_fault_and_its_remedy(self, rig):
        names, rig.names = rig.names, [f"A{number}" for number in range(1, 8)]
        rig.puck, rig.driver_clock_offset = resting(500, 100), -2
        code, output = rig.run("doctor")
        rig.names, rig.driver_clock_offset = names, 0
        assert code == 1
        for text in ("lack lbr_A1", "set joint_names", "not on the table", "units", "chrony"):
            assert text in output


@pytest.mark.parametrize("rate", [30, 360])
def test_y_up_millimetre_points_at_any_rate(tmp_path, rate):
    arguments = ("calibration:=identity", "puck_type:=point", "up_axis:=y", "units:=mm")
    with lab(tmp_path, *arguments, sensor_hz=rate, point=True) as rig:
        rig.puck = lambda: (500.0, 0.0, -100.0)
        rig.wait(lambda: rig.ticks(20) == [HERE] * 20)
        assert rig.pucks[-1].header.frame_id == "table"


def test_camera_sees_the_puck_and_an_occluder_is_a_blackout(tmp_path):
    from sensor_msgs.msg import CameraInfo, Image

    from support.pictures import calibration, draw, lens_fields

    path = tmp_path / "calibration.json"
    path.write_text(calibration().to_json())
    arguments = ("tracker:=camera", "puck_topic:=/cam/image_raw", f"calibration:={path}")
    with lab(tmp_path, *arguments) as rig:
        images = rig.node.create_publisher(Image, "/cam/image_raw", 2)
        infos = rig.node.create_publisher(CameraInfo, "/cam/camera_info", 2)
        frame = Image(height=480, width=640, encoding="bgr8", step=640 * 3)
        stepping = False

        def publish():
            frame.header.stamp = stamp = rig.stamp()
            stamp.sec -= stepping and stamp.nanosec > 6e8  # As usb_cam's can.
            infos.publish(CameraInfo(**lens_fields()))
            images.publish(frame)

        frame.data.frombytes(draw((0.5, 0.1)).tobytes())
        rig.node.create_timer(1 / 30, publish)
        rig.wait(lambda: rig.ticks(10) == [pytest.approx((0.5, 0.1), abs=0.003)] * 10)
        del frame.data[:]
        frame.data.frombytes(draw((0.5, 0.1), covered=True).tobytes())
        rig.wait(lambda: rig.ticks(25) == [None] * 25)
        rig.wait(lambda: "puck hidden: no blob of its look" in rig.diagnostics["tracker"].message)
        stepping = True
        rig.wait(lambda: "stamps step back" in rig.diagnostics["tracker"].message)


def test_live_calibration(tmp_path):
    from airhockey_policy.tracking.calibration import load_calibration
    from airhockey_policy.tracking.calibration_fit import places

    output = tmp_path / "calibration.json"
    command = [*AIRHOCKEY, "calibrate", "--output", output]
    with rig_only() as rig, Process(command, rig.domain) as process:
        for description, (x, y) in places(CHALLENGE_TABLE).items():
            rig.wait(lambda: description in process.output)  # noqa: B023
            rig.puck = lambda x=x, y=y: (1000 * y + 70, 800.0, 1000 * x - 20)
            process.popen.stdin.write(b"\n")
            process.popen.stdin.flush()
        rig.wait(lambda: process.ended)
        assert process.wait() == 0
    table = load_calibration(str(output), "mocap").to_table((170, 830, 480))
    assert table == pytest.approx((0.5, 0.1, 0.03), abs=1e-5)
