"""Every sample of a fast sensor counts: a fast shot is answered before the next tick is due."""

import numpy as np
import pytest

from airhockey_policy.arm.joint_states import JointReading
from airhockey_policy.policy.catalogue import load_defender
from airhockey_policy.policy.session import Session
from airhockey_policy.rules.shot import Shot
from airhockey_policy.simulation.robot import SimulatedRobot
from airhockey_policy.simulation.robot_protocol import play_shots
from airhockey_policy.simulation.sensor import SensorDelay
from airhockey_policy.tracking.calibration import load_calibration
from airhockey_policy.tracking.shot_detector import ShotSettings
from airhockey_policy.tracking.tracker import Tracker, TrackingSettings
from airhockey_policy.world import CHALLENGE
from support.setups import ARM, HOME_XY, setup_with

KEEPER = load_defender("k0_keeper", CHALLENGE)
AT_HOME = JointReading(ARM.home, np.zeros(7))


def tracked(path, rate, seconds=1.3, noise=0.0003, **settings):
    """Return the time and the tick of each, for a puck that is at `path(time)`."""
    identity, rng = load_calibration("identity", "mocap"), np.random.default_rng(0)
    tracker, ticks = Tracker(CHALLENGE, identity, TrackingSettings(**settings)), []
    for now in np.arange(0, seconds, 1 / rate).tolist():
        while (deadline := tracker.deadline) <= now:
            ticks.append((deadline, tracker.expire(deadline)))
        raw, stamp = (*rng.normal(path(now), noise).tolist(), 0.0), round(1e9 * now)
        if tick := tracker.take(raw, stamp, stamp, now):
            ticks.append((now, tick))
    return ticks


def struck(launch, speed):
    return lambda t: np.array([0.8, 0.2]) + max(t - launch, 0) * speed * np.array([-0.98, -0.17])


@pytest.mark.parametrize("rate", [120, 360])
@pytest.mark.parametrize("speed", [4, 8, 15])
def test_a_fast_shot_is_answered_within_20_ms_whenever_it_is_struck(rate, speed):
    for launch in np.arange(1, 1.025, 0.0023):
        session = Session(KEEPER, CHALLENGE, ShotSettings())
        ticks = tracked(struck(launch, speed), rate, launch + 0.1)
        targets = [(time, session.step(tick.seen, AT_HOME, tick.before)) for time, tick in ticks]
        first = next(time for time, target in targets if target != HOME_XY)
        assert 0 < first - launch < 0.02
        assert (session.shots, sum(bool(tick.before) for _, tick in ticks)) == (1, 1)
        assert np.diff([time for time, _ in ticks if time >= first]) == pytest.approx(
            0.02, abs=0.006
        )


@pytest.mark.parametrize("rate", [30, 60, 120, 360])
def test_a_puck_of_15_m_s_is_never_dropped(rate):
    ticks = tracked(struck(1, 15), rate, 1.115)
    assert all(tick.seen for time, tick in ticks if time > 0.2)


def test_a_false_detection_a_dribble_and_a_slow_shot_bring_no_tick_forward():
    paths = [
        lambda t: (0.6 - 0.06 * (abs(t - 1) < 0.004), 0.0),
        lambda t: (0.6 + 0.2 * np.sin(12 * t), 0.0),
        struck(1, 2.5),
    ]
    assert not any(tick.before for path in paths for _, tick in tracked(path, 120))


def test_the_samples_between_two_ticks_lower_the_noise_and_add_no_lag():
    def path(t):
        return 0.9 - 0.3 * t, 0.0

    errors = np.array([np.subtract(k.seen, path(t)) for t, k in tracked(path, 360, 5, 0.002)[9:]])
    assert errors.std() < 0.0016
    assert np.abs(errors.mean(0)).max() < 0.0003


def test_a_fast_sensor_gets_the_simulated_mallet_going_sooner():
    def first_move(sensor_hz):
        robot = SimulatedRobot(KEEPER, CHALLENGE, sensor_hz=sensor_hz)
        (rollout,) = play_shots(robot, [Shot(0.8, 0.1, -6, 0)])
        return np.argmax(np.abs(rollout.mallet[:, 1]) > 0.002), rollout.outcome.saved

    (slow, _), (fast, saved) = first_move(50), first_move(120)
    assert (fast < slow, saved) == (True, True)


def test_the_simulated_sensor_is_as_late_as_the_setups():
    delay = SensorDelay(setup_with(sensor={"delay_ms": 30}))
    seen = [delay.report(0.02 * n, None if n == 4 else (float(n), 0.0)) for n in range(8)]
    assert [place and round(place[0], 6) for place in seen] == [
        None,
        None,
        0.5,
        1.5,
        2.5,
        None,
        None,
        5.5,
    ]
