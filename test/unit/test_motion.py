"""What the arm does behind a driver when things go wrong, on a clock of our own."""

from dataclasses import replace

import numpy as np
import pytest

from airhockey_policy import Controller
from airhockey_policy.arm.homing import plan_homing
from airhockey_policy.arm.settings import ArmSettings
from airhockey_policy.arm.state import State
from airhockey_policy.common.errors import AirHockeyError
from airhockey_policy.simulation.drives import IdealDrive
from airhockey_policy.simulation.shots.aiming import wild_shot
from airhockey_policy.simulation.world import World
from airhockey_policy.table.physics import Physics
from airhockey_policy.world import CHALLENGE
from support.clocked import REAL_DRIVES, Lab
from support.setups import ARM, IIWA, PAPER, TABLE

MOMENTS = (40, 130, 250, 370)
WILDEST = ArmSettings(40, 60, 0, 0, 1, 1)
AWAY = ARM.home + np.array([0.3, -0.3, 0, 0.15, 0, 0, 0.4])


def rates(commands):
    return np.diff([position for _, position, _ in commands], axis=0) / 0.02


@pytest.mark.parametrize(
    ("pause", "state"), [(60, "active"), (100, "active"), (160, "stopped"), (1000, "stopped")]
)
def test_after_a_pause_without_receipts_the_arm_goes_on_or_holds_from_rest(pause, state):
    for moment in MOMENTS:
        lab = Lab(receipts=False).sweep(moment)
        last = len(lab.sent) - 1
        lab.run(pause, paused=True)
        resumed = lab.ms // 20
        assert lab.run(1500) == state
        assert not rates(lab.sent[last:])[0].any()
        assert lab.accelerations()[resumed:].max() < 1
        goal = (-0.8, -0.45) if state == "active" else ARM.tip(lab.sent[last][1])[:2]
        assert ARM.tip(lab.driver.position)[:2] == pytest.approx(goal, abs=0.002)


@pytest.mark.parametrize("receipts", [True, False])
def test_homing_goes_on_from_rest_after_a_pause(receipts):
    lab = Lab(start=AWAY, homing_speed=0.5, receipts=receipts)
    lab.control.arm(lab.clock)
    lab.run(400)
    lab.run(100, paused=True)
    resumed = lab.ms // 20
    assert lab.run(3000) is State.ACTIVE
    assert lab.accelerations()[resumed:].max() < 0.6


@pytest.mark.parametrize("drive", REAL_DRIVES)
@pytest.mark.parametrize("withheld", [100, 180, 300])
@pytest.mark.parametrize("both_ways", [False, True])
def test_without_receipts_the_newest_of_withheld_commands_trips_no_guard(
    drive, withheld, both_ways
):
    for moment in MOMENTS:
        lab = Lab(drive, receipts=False).sweep(moment)
        lab.run(withheld, withholding=True, driver_silent=both_ways)
        lab.run(400)
        assert not lab.driver.tripped


@pytest.mark.parametrize(("joint", "drift"), [(2, 0.045), (4, -0.045)])
@pytest.mark.parametrize("playing", [False, True])
def test_a_joint_that_drifts_the_mallet_into_the_table_stops_the_arm(joint, drift, playing):
    lab = Lab().sweep(100) if playing else Lab().arm()
    lab.drift = drift * np.eye(7)[joint - 1]
    assert lab.run(40) is State.STOPPED
    assert "mm too low" in lab.reason
    assert lab.run(1000) is State.STOPPED
    with pytest.raises(AirHockeyError, match="too low"):
        lab.arm()


def test_a_blocked_arm_that_trembles_is_stopped_too():
    lab = Lab(receipts=False).arm()
    lab.driver.run_cycle, lab.driver.velocity = lambda _: None, np.full(7, 0.06)
    assert lab.run(1400, target=(-0.8, 0.45)) is State.STOPPED
    assert "following error" in lab.reason


def test_one_late_tick_does_not_delay_those_after_it():
    lab = Lab().arm()
    lab.run(400)
    lab.run((3 - lab.ms) % 20 + 19)
    lab.run(10, paused=True)
    lab.sent.clear()
    lab.run(100)
    assert [(ms - 3) % 20 for ms, _, _ in lab.sent] == [10, 0, 0, 0, 0, 0]


def test_a_mallet_that_is_pushed_aside_stops_the_arm():
    lab = Lab().arm()
    assert lab.run(500, drift=0.03 * np.eye(7)[0]) is State.ACTIVE
    assert lab.run(40, drift=0.045 * np.eye(7)[0]) is State.STOPPED
    assert "29 mm from its recent commands" in lab.reason


@pytest.mark.parametrize("drive", REAL_DRIVES)
@pytest.mark.parametrize(("tick_ms", "jitter_ms"), [(20, 0), (19.9, 0), (20, 10)])
def test_healthy_play_keeps_the_height_and_the_speed_limits_behind_each_driver(
    drive, tick_ms, jitter_ms
):
    lab = Lab(drive, WILDEST, jitter_ms=jitter_ms).arm()
    lab.tick_ms = tick_ms
    lab.play(12)
    assert (lab.state, lab.driver.tripped) == (State.ACTIVE, False)
    assert 0.79 < np.abs(lab.speeds()).max() < 0.84
    assert np.abs(lab.heights()).max() < 6
    assert lab.reason == "following the policy"


def test_the_simulated_mallet_keeps_its_height_behind_the_lagging_drive():
    world, heights = World(1, CHALLENGE), []
    for _, position, velocity in Lab(jitter_ms=10).arm().play(10, seed=2).motion:
        world.command(position, velocity, 10)
        world.advance(10)
        heights.append(world.pose.tip[0, 2] - IIWA.tip_height)
    assert np.abs(heights).max() < 0.012


def test_after_a_stop_at_any_moment_of_a_shot_the_arm_homes_again():
    controller, world, lowest = Controller("k0", PAPER), World(1, CHALLENGE), 0.0
    drive = IdealDrive(world)

    def tick(seen):
        command = controller.step(seen and world.puck[0, :2], world.joints[0], world.velocities[0])
        drive.send(command.position, command.velocity)
        drive.advance()

    for number in range(8):
        for moment in range(12, 60, 6):
            world.place_arm(ARM.home)
            controller.disarm()
            controller.reset(ARM.home)
            while controller.state is State.HOMING:
                tick(None)
            world.launch(wild_shot("wild_validation", number, Physics(), TABLE))
            for _ in range(moment):
                tick(True)
            controller.stop()
            world.remove_puck()
            for _ in range(20):
                tick(None)
            lowest = min(lowest, start := world.pose.tip[0, 2] - IIWA.tip_height)
            controller.reset(world.joints[0])
            path = ARM.pose(plan_homing(ARM, world.joints[0], 0.25)).tip[:, 2] - IIWA.tip_height
            assert path.min() > min(start - 0.0005, -0.008)
    assert lowest < -0.008


def test_a_lower_speed_scale_applies_in_the_middle_of_a_move():
    lab = Lab().sweep(200)
    lab.control.configure(motion=replace(lab.settings, speed_scale=0.2))
    first = len(lab.sent) - 2
    lab.run(400)
    shares = np.abs(rates(lab.sent[first:]) / IIWA.chain.speeds).max(1)
    assert shares[0] == pytest.approx(0.8)
    assert shares[5:] == pytest.approx(0.2 * 0.8)
    assert np.abs(np.diff(shares)).max() <= 0.2


@pytest.mark.parametrize("from_the_start", [True, False])
def test_speed_scale_applies_to_homing(from_the_start):
    lab = Lab(start=AWAY, speed_scale=0.2 if from_the_start else 1.0)
    lab.control.arm(lab.clock)
    lab.run(500)
    lab.control.configure(motion=replace(lab.settings, speed_scale=0.2))
    first = 0 if from_the_start else len(lab.sent) + 3
    lab.arm()
    assert np.abs(rates(lab.sent[first:])).max() == pytest.approx(0.2 * 0.25, rel=1e-3)
    assert lab.sent[-1][1] == pytest.approx(ARM.home, abs=1e-9)


def test_a_request_from_before_a_stop_does_not_arm():
    lab = Lab()
    asked_at = lab.clock()
    lab.run(5)
    lab.control.stop_on_request("asked", lab.clock())
    lab.run(500)
    with pytest.raises(AirHockeyError, match="stopped after this request"):
        lab.control.arm(lab.clock, asked_at)
    lab.control.arm(lab.clock, lab.clock())
    lab.run(400)
    asked_at = lab.clock()
    assert lab.run(500, policy_silent=True) is State.STOPPED
    lab.run(100)
    with pytest.raises(AirHockeyError, match="stopped after this request"):
        lab.control.arm(lab.clock, asked_at)


def test_a_veto_stops_the_arm_and_refuses_arming_while_it_stands():
    lab = Lab().sweep(100)
    lab.control.veto("rivals", "a rival")
    lab.control.veto("policy", "")
    assert (lab.run(1000), lab.reason) == (State.STOPPED, "a rival")
    with pytest.raises(AirHockeyError, match="a rival"):
        lab.arm()
    lab.control.veto("rivals", "")
    assert lab.run(1000) is State.STOPPED
    assert lab.arm().state is State.ACTIVE
