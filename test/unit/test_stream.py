"""The stream of commands, as the simulated controller puts it out cycle by cycle."""

import numpy as np
import pytest

from airhockey_policy.arm.state import State
from airhockey_policy.arm.trajectory import Receipt
from airhockey_policy.world.driver import DRIVERS
from support.clocked import Lab, behind
from support.setups import ARM, IIWA

SIDE, OTHER_SIDE = (-0.8, 0.45), (-0.8, -0.45)
each_rate = pytest.mark.parametrize(
    ("rate_hz", "humble", "offset"),
    [(100, True, 5.0), (225, False, -5.0), (500, True, 0.0), (1000, False, 1.7e9)],
)


def sweeping(rate_hz=225, humble=False, offset=0.0, milliseconds=200, **options):
    """So far into a sweep to one side, with no filter before the arm."""
    lab = Lab(setup=behind(rate_hz, humble=humble), clock_offset=offset, **options).arm()
    lab.target = SIDE
    lab.run(milliseconds)
    return lab


def is_at(lab, place):
    return ARM.tip(lab.joints)[:2] == pytest.approx(place, abs=0.003)


def test_every_driver_may_use_four_fifths_of_the_speed_limits():
    assert min(driver.on_humble().speed_limit for driver in DRIVERS.values()) >= 0.8


@each_rate
@pytest.mark.parametrize(("late_ms", "most"), [(0, 1.05), (10, 1.2)])
def test_the_cycles_of_a_tick_are_even(rate_hz, humble, offset, late_ms, most):
    lab = sweeping(rate_hz, humble, offset, 300, jitter_ms=late_ms)
    lab.run(480, target=OTHER_SIDE)
    assert lab.unevenness(150) <= most
    assert 0.79 < np.abs(lab.speeds()).max() < 0.84


@each_rate
def test_lost_commands_end_in_a_smooth_stop_and_play_goes_on(rate_hz, humble, offset):
    lab = sweeping(rate_hz, humble, offset)
    for number, length in enumerate((20, 45, 400)):
        lab.run(length, losing=True)
        lab.target = (OTHER_SIDE, SIDE)[number % 2]
        lab.run(330)
    assert np.abs(lab.speeds()).max() < 0.85
    assert lab.accelerations().max() < 1.3
    assert (lab.run(600), is_at(lab, OTHER_SIDE)) == (State.ACTIVE, True)
    assert not lab.control.sends_points


@each_rate
@pytest.mark.parametrize("both_ways", [False, True])
def test_a_command_that_is_held_up_is_displaced_in_time(rate_hz, humble, offset, both_ways):
    lab = sweeping(rate_hz, humble, offset)
    for number, length in enumerate((12, 21, 60)):
        lab.run(length, withholding=True, driver_silent=both_ways)
        lab.target = (OTHER_SIDE, SIDE)[number % 2]
        lab.run(307)
    assert (lab.state, lab.driver.tripped) == (State.ACTIVE, False)


@each_rate
def test_receipts_that_are_up_to_15_ms_late_do_not_slow_play(rate_hz, humble, offset):
    lab = sweeping(rate_hz, humble, offset, 300)
    lab.run(480, target=OTHER_SIDE, late_receipts_ms=15)
    assert np.abs(lab.speeds()[-round(0.15 * rate_hz) :]).max(1).min() > 0.7


def test_a_controller_that_takes_nothing_for_seconds_stops_the_arm():
    lab = sweeping()
    assert lab.run(1900, losing=True) is State.ACTIVE
    assert lab.run(400, losing=True) is State.STOPPED
    assert "has taken no command" in lab.reason


def test_steps_end_soon_after_the_joint_states():
    lab = sweeping(milliseconds=100)
    count = len(lab.messages)
    lab.run(90, joints_silent=True)
    assert len(lab.messages) <= count + 2
    assert lab.accelerations().max() < 1.05
    assert (lab.run(800), is_at(lab, SIDE)) == (State.ACTIVE, True)


@pytest.mark.parametrize("pause_ms", [50, 300])
def test_a_manager_that_enforces_limits_keeps_them_through_its_own_pause(pause_ms):
    lab = sweeping()
    lab.driver.enforces_limits = True
    lab.run(pause_ms, manager_paused=True)
    assert lab.run(400) is (State.ACTIVE if pause_ms < 100 else State.STOPPED)
    assert not lab.driver.tripped
    assert lab.joints == pytest.approx(lab.control.last_command.position, abs=0.03)


@pytest.mark.parametrize("receipts", [True, False])
def test_from_rest_a_target_is_answered_at_once(receipts):
    lab = Lab(receipts=receipts).arm()
    lab.run(200)
    lab.run((3 - lab.ms) % 20 + 1)
    assert lab.messages[-1][0] == lab.ms - 1
    lab.control.take_target(SIDE, lab.clock())
    lab.run(1)
    ms, message = lab.messages[-1]
    assert (ms, np.abs(message.points[-1] - ARM.home).max() > 0.001) == (lab.ms, True)


@pytest.mark.parametrize("told", [True, False])
def test_under_a_speed_slider_the_arm_slows_and_then_streams_again(told):
    lab = Lab(setup=behind(500, 30)).arm()
    lab.run(150, target=SIDE)
    lab.driver.controller.scaling = 0.3
    lab.control.cap_speed(0.3 if told else 1)
    lab.run(900, target=SIDE)
    lab.run(600, target=OTHER_SIDE)
    assert (lab.state, lab.driver.tripped) == (State.ACTIVE, False)
    assert 0.15 < np.abs(lab.speeds()[-150:]).max() < 0.35
    lab.driver.controller.scaling = 1
    lab.control.cap_speed(1)
    assert (lab.run(2000), lab.control.sends_points) == (State.ACTIVE, False)


@pytest.mark.parametrize("elapsed", [0.0, 1e4])
def test_receipts_that_never_name_our_messages_lead_to_single_points(elapsed):
    lab = Lab(setup=behind(225))
    take = lab.control.take_receipt
    lab.control.take_receipt = lambda r, heard: take(Receipt(r.stamp, r.stamp - elapsed), heard)
    lab.arm().run(2000, target=SIDE)
    assert (lab.state, lab.control.sends_points, is_at(lab, SIDE)) == (State.ACTIVE, True, True)
    assert not lab.driver.tripped


@pytest.mark.parametrize("receipts", [True, False])
def test_mock_hardware_that_reports_no_speed_plays_at_full_speed(receipts):
    lab = Lab(receipts=receipts).arm()
    lab.reports_speed, first = False, len(lab.sent)
    lab.run(500, target=SIDE)
    lab.run(500, target=OTHER_SIDE)
    assert {duration for _, _, duration in lab.sent[first:]} == {0.02}
    assert np.abs(lab.speeds()).max() > 0.79


@pytest.mark.parametrize("receipts", [True, False])
def test_after_a_following_error_the_command_goes_gently_back_to_the_arm_once(receipts):
    lab = Lab(receipts=receipts).arm()
    lab.run(100, target=SIDE)
    lab.blocked, lab.target = True, SIDE
    assert lab.run(1400) is State.STOPPED
    lab.run(1500)
    assert lab.driver.position == pytest.approx(lab.joints, abs=1e-3)
    backwards = -min(velocity[0] for _, _, velocity in lab.motion)
    assert 0.1 < backwards <= (0.26 if receipts else 0.45)  # Single points are uneven.
    count = len(lab.messages)
    lab.run(300, drift=0.02)
    assert (len(lab.messages), lab.control.commanding) == (count, False)


def test_a_paused_controller_is_left_with_the_measured_pose():
    lab = Lab(setup=behind(500, 30)).arm()
    lab.run(200, target=SIDE)
    lab.driver.controller.scaling, lab.blocked = 0.0, True
    lab.run(20)
    lab.control.veto("driver", "paused", at_measured=True)
    lab.run(300)
    paused_at, lab.driver.controller.scaling, lab.blocked = lab.joints, 1.0, False
    assert (lab.run(600), lab.control.commanding) == (State.STOPPED, False)
    assert lab.joints == pytest.approx(paused_at, abs=1e-3)


def test_repeated_stops_and_arms_do_not_sink_a_sagging_mallet():
    lab = Lab().arm()
    lab.drift = 0.003 * np.eye(7)[1]
    for number in range(12):
        lab.run(40)
        lab.control.stop("asked", at_measured=bool(number % 2))
        lab.run(700)
        lab.control.arm(lab.clock)
    assert ARM.tip(lab.joints + lab.drift)[2] < IIWA.tip_height - 0.001
    assert lab.heights().min() > -3.1
