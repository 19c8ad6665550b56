"""The example bridge, between `airhockey up robot` and a board on a pseudo-terminal."""

import contextlib
import os
import select
import signal
import sys
import threading
import tty

import numpy as np
import pytest

from airhockey_policy.world import load_setup
from support.paths import ROOT, needs_ros
from support.rig import lab, resting
from support.system import Process

pytestmark = needs_ros
pytest.importorskip("serial")
BRIDGE = [sys.executable, ROOT / "config/examples/serial_bridge.py"]
ARM = load_setup("tabletop").kinematics
# The rig is only the sensor here. Its own arm is on topics that nobody uses.
NO_DRIVER = {
    "names": ["gantry_x", "gantry_y"],
    **{topic: f"/unused/{topic}" for topic in ("states", "trajectory", "forward")},
}


class Board(threading.Thread):
    """Goes where it is told. `lines` has all that it was sent, and `place` is in metres."""

    def __init__(self, place):
        super().__init__(daemon=True)
        self.place, self.lines, self.mute, self.plugged_in = place, [], False, True
        self._ours, self._theirs = os.openpty()
        tty.setraw(self._theirs)
        self.port = os.ttyname(self._theirs)
        self.start()

    def run(self):
        unread = b""
        os.write(self._ours, b"booting\nAT 1")
        while self.plugged_in:
            if select.select([self._ours], [], [], 0.05)[0]:
                *lines, unread = (unread + os.read(self._ours, 4096)).split(b"\n")
                for line in lines:
                    self._answer(*line.decode().split())
        os.close(self._ours)
        os.close(self._theirs)

    def _answer(self, word, *numbers):
        self.lines.append(word)
        if word == "GO":
            self.place = np.array(numbers, float) / 1000
        if not self.mute:
            os.write(self._ours, b"AT %.2f %.2f\r\n" % tuple(1000 * self.place))

    def close(self):
        self.plugged_in = False
        self.join()


def test_the_bridge_drives_a_gantry_and_stops_it_when_either_side_falls_silent(tmp_path):
    arguments = "setup:=tabletop", "calibration:=identity", "model:=kalman"
    with (
        contextlib.closing(Board(ARM.home + 0.02)) as board,
        lab(tmp_path, *arguments, driver=NO_DRIVER, joints=ARM.home) as rig,
        Process([*BRIDGE, board.port], rig.domain) as bridge,
    ):

        def is_streaming():
            values = {value.key: value.value for value in rig.diagnostics["mallet"].values}
            return values["commands"] == "stream"

        rig.puck = resting(0.3, 0.0)
        rig.wait(lambda: len(board.lines) > 5)
        assert set(board.lines) == {"STOP"}
        rig.arm()
        rig.wait(lambda: np.abs(board.place - ARM.home).max() < 1e-4 and is_streaming())
        rig.follow(lambda t: (max(0.3 - 1.5 * t, -0.3), 0.06, 0.0))
        rig.wait(lambda: board.place[1] > 0.03)

        board.mute = True
        rig.wait(lambda: rig.state.startswith("stopped") and board.lines[-1] == "STOP")
        assert "joint states are stale" in rig.state
        assert "the board's answers have ceased" in bridge.output

        board.mute, rig.puck = False, resting(0.3, 0.0)
        rig.arm()
        rig.wait(lambda: board.lines[-1] == "GO")
        os.killpg(rig.system.popen.pid, signal.SIGKILL)
        rig.wait(lambda: board.lines[-1] == "STOP")
        assert "commands have ceased" in bridge.output

        board.close()
        assert bridge.wait() == 1
        assert bridge.output.splitlines()[-1].startswith(board.port)
        assert "Traceback" not in bridge.output
