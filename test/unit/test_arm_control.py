"""The arming rules and the watchdogs, with their shipped limits, on a clock of our own."""

import numpy as np
import pytest

from airhockey_policy.arm.control import ArmControl
from airhockey_policy.arm.joint_states import JointReading
from airhockey_policy.arm.settings import ArmSettings, MotionSettings
from airhockey_policy.arm.state import SHUTTING_DOWN, ArmStatus, State
from airhockey_policy.arm.watchdog import WatchdogSettings
from airhockey_policy.common.errors import AirHockeyError
from support.setups import ARM, HOME_XY


class Bench:
    """An arm that does exactly as it is told. Time is in whole milliseconds."""

    def __init__(self):
        self.control = ArmControl(ARM, MotionSettings(lagging_drive=True), WatchdogSettings())
        self.control.calibrated = True
        self.ms, self.position, self.commands = 0, ARM.home, []
        self.tick()

    def clock(self):
        return self.ms / 1000

    def tick(self, ms=20, joints=True, target=HOME_XY, follows=True, ros_offset=0.0):
        self.ms += ms
        now, control = self.clock(), self.control
        if joints:
            control.take_joints(JointReading(self.position, np.zeros(7)), now, now)
        if target:
            control.take_target(target, now)
        if command := control.command(now, now + ros_offset):
            self.commands.append(command.position)
            self.position = command.position if follows else self.position
        return control.state

    def activate(self):
        self.control.arm(self.clock)
        while self.tick() is State.HOMING:
            pass
        return self


@pytest.mark.parametrize(
    ("silent", "last_good_ms", "reason"),
    [({"joints": False}, 99, "joint states are stale"), ({"target": None}, 149, "targets are")],
)
def test_silence_stops_the_arm_at_its_timeout(silent, last_good_ms, reason):
    bench = Bench().activate()
    assert {bench.tick(1, **silent) for _ in range(last_good_ms)} == {State.ACTIVE}
    assert bench.tick(2, **silent) is State.STOPPED
    assert bench.control.status.reason.startswith(reason)


def test_a_stall_stops_the_arm_although_fresh_messages_wait():
    bench = Bench().activate()
    assert bench.tick(149) is State.ACTIVE
    assert bench.tick(151) is State.STOPPED
    assert bench.control.status == "stopped: the mallet node stalled for 151 ms"


def test_a_jump_of_the_clock_stops_the_arm():
    bench = Bench().activate()
    assert bench.tick(ros_offset=0.49) is State.ACTIVE
    assert bench.tick(ros_offset=-0.02) is State.STOPPED
    assert bench.control.status.reason == "the ROS clock jumped by -0.51 s"


def test_an_arm_that_does_not_follow_is_stopped_and_stays_so():
    bench = Bench().activate()
    states = [bench.tick(target=(-0.8, 0.3), follows=False) for _ in range(150)]
    assert states[-1] is State.STOPPED
    assert "following error" in bench.control.status.reason
    assert np.array_equal(*bench.commands[-2:])
    assert bench.commands[-1] == pytest.approx(bench.position)
    count = len(bench.commands)
    assert {bench.tick() for _ in range(50)} == {State.STOPPED}
    assert len(bench.commands) == count


def test_arming_needs_a_calibration_and_fresh_messages():
    bench = Bench()
    bench.control.calibrated = False
    with pytest.raises(AirHockeyError, match="no calibration"):
        bench.control.arm(bench.clock)
    bench.control.calibrated = True
    bench.tick(101, joints=False)
    with pytest.raises(AirHockeyError, match="joint states are stale"):
        bench.control.arm(bench.clock)
    assert (bench.control.state, bench.commands) == (State.DISARMED, [])


def test_the_time_that_planning_takes_is_no_stall():
    bench = Bench()
    bench.control.arm(iter([bench.clock(), bench.clock() + 1]).__next__)
    assert bench.tick(1020) is State.HOMING


def test_a_simulated_arm_arms_itself_only_with_gains_in_time_and_unless_stopped():
    control = Bench().control
    control.arms_itself_at = 5.0
    assert not control.would_arm_itself(5.0)
    control.configure(ArmSettings())
    assert (control.would_arm_itself(4.9), control.would_arm_itself(5.0)) == (False, True)
    control.stop_on_request("asked")
    assert not control.would_arm_itself(1e9)


def test_a_status_reads_back_from_its_text():
    status = ArmStatus(str(ArmStatus.of(State.STOPPED, "stale: is it running?")))
    assert (status.state, status.reason) == (State.STOPPED, "stale: is it running?")
    assert status.is_fault
    assert not ArmStatus.of(State.STOPPED, SHUTTING_DOWN).is_fault
    assert ArmStatus("actively waiting").state is None
