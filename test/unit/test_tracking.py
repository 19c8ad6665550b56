import math

import numpy as np
import pytest

from airhockey_policy.simulation.shots.sources import load_shots
from airhockey_policy.tracking.calibration import load_calibration
from airhockey_policy.tracking.faults import FaultInjector, FaultSettings
from airhockey_policy.tracking.grid import TickGrid
from airhockey_policy.tracking.screening import Screen, ScreenSettings
from airhockey_policy.tracking.shot_detector import ShotDetector, ShotSettings
from airhockey_policy.world import CHALLENGE
from support.setups import TABLE


def flight(count, x=0.6, vx=-2.0, y=0.0):
    return [(x + vx * 0.02 * step, y) for step in range(count)]


def steps(samples):
    detector = ShotDetector(ShotSettings(), TABLE)
    return [detector.update(sample) for sample in samples]


@pytest.mark.parametrize(
    "before", [[], [None] * 9, [(0.6, 0.0)] * 30, [(0.9, 0.4)] * 9 + [None] * 9]
)
@pytest.mark.parametrize("speed", [0.7, 2.0, 9.0])
def test_a_shot_is_numbered_from_its_launch(before, speed):
    found = steps(before + flight(5, vx=-speed))
    assert found[-1] == 4
    assert found[: len(before)] == [None] * len(before)


def test_two_samples_before_a_blackout_still_count():
    samples = flight(24)
    samples[2:22] = [None] * 20
    assert steps(samples)[-1] == 23


def test_every_validation_shot_is_found_through_noise():
    rng = np.random.default_rng(0)
    shots = load_shots("validation", CHALLENGE)
    found = [
        steps([tuple(rng.normal(p, 0.005)) for p in flight(5, s.x, s.vx, s.y)] + [None])[-1]
        for s in shots
    ]
    assert None not in found
    assert found.count(5) >= 0.98 * len(shots)


def test_a_resting_puck_is_no_shot_even_if_it_reappears_elsewhere():
    noise = np.random.default_rng(0).normal((0.5, 0), 0.005, (1000, 2))
    assert set(steps([*map(tuple, noise), *[None] * 5, *[(0.1, 0.0)] * 9])) == {None}


@pytest.mark.parametrize(
    ("rest", "end"),
    [
        ([None] * 60, 50),
        (flight(40, 0.2), 41),
        (flight(20, 0.2, 1.2), 15),
        ([(0.2, 0.0)] * 40, 30),
        ([(0.2, 0.1 * math.sin(n / 5)) for n in range(1600)], 1502),
    ],
    ids=["hidden", "scored", "gone back", "at rest", "too long"],
)
def test_a_shot_ends(rest, end):
    assert steps(flight(10) + rest).index(None, 3) == end


def test_a_false_detection_or_a_blackout_does_not_end_a_shot():
    samples = flight(38)
    samples[8], samples[15:35] = (0.9, 0.4), [None] * 20
    assert steps(samples)[2:] == list(range(2, 38))


def run_grid(rate, seconds=2.0, phase=0.0, lost=lambda t: False, silent=False):
    """Return (time, point) for each tick, with a puck at x = -0.3 t."""
    grid, ticks, rng = TickGrid(0.0, CHALLENGE), [], np.random.default_rng(0)
    for now in np.arange(phase, seconds, 1 / rate):
        arrival = now + rng.uniform(0, 0.001)
        while (deadline := grid.deadline) <= arrival:
            ticks.append((deadline, grid.expire(deadline).point))
        if not (lost(now) and silent) and (
            tick := grid.add(None if lost(now) else (-0.3 * now, 0.0), round(now * 1e9), arrival)
        ):
            ticks.append((arrival, tick.point))
    return ticks


@pytest.mark.parametrize("rate", [30, 40, 49.8, 50, 60, 100, 120, 240, 360])
@pytest.mark.parametrize("phase", [0, 0.004, 0.0095, 0.016])
def test_any_sensor_rate_gives_fifty_fresh_ticks_a_second(rate, phase):
    ticks = [tick for tick in run_grid(rate, 4, phase) if 1 <= tick[0] < 3]
    assert abs(len(ticks) - 100) <= 1
    assert all(point is not None for _, point in ticks)
    assert all(abs(point[0] / -0.3 - time) < 0.025 for time, point in ticks)
    assert (np.diff([point[0] for _, point in ticks]) < 0).all()


@pytest.mark.parametrize("rate", [30, 50, 120, 360])
@pytest.mark.parametrize("silent", [False, True])
def test_a_loss_is_hidden_within_two_ticks_and_recovers_at_once(rate, silent):
    ticks = run_grid(rate, lost=lambda t: 0.999 < t < 1.499, silent=silent)
    assert not any([point for time, point in ticks if 1 <= time < 1.49][1:])
    assert all(point for time, point in ticks if time > 1.502)


def screen():
    return Screen(ScreenSettings(), load_calibration("identity", "mocap"), TABLE)


def test_a_lone_jump_is_rejected_and_a_lasting_one_believed():
    gate = screen()
    xs = [0.5, 0.49, -0.3, 0.47, -0.4, -0.41]
    seen = [gate.locate((x, 0.1, 0.0), n / 100) for n, x in enumerate(xs)]
    assert [point and point[0] for point in seen] == [0.5, 0.49, None, 0.47, None, -0.41]


def test_a_steady_clock_offset_is_tolerated_and_a_step_is_outlived():
    gate = screen()
    assert all(gate.is_timely(n / 100 - 37, n / 100) for n in range(300))
    assert not gate.is_timely(3.0 - 37.2, 3.0)
    assert not gate.is_timely(2.98 - 37, 3.0)
    assert not gate.is_timely(9999, 3.0)
    assert [gate.is_timely(n / 100 - 50, n / 100) for n in range(301, 600)][-150:] == [True] * 150


def corrupt(samples, seed=0, **faults):
    injector = FaultInjector(FaultSettings(**faults), np.random.default_rng(seed), TABLE)
    return [injector.apply(sample, step) for step, sample in enumerate(samples)]


def pattern(seed=0, **faults):
    return "".join("o" if point else "-" for point in corrupt(flight(16), seed, **faults))


def test_blackouts_start_repeat_and_spread():
    assert pattern(blackout_ms=60) == "ooooo---oooooooo"
    assert pattern(blackout_ms=60, blackout_onset_ms=60, blackout_gap_ms=40) == "ooo---oo---oo---"
    onsets = {
        pattern(seed, blackout_ms=40, blackout_spread_ms=100).index("--") for seed in range(60)
    }
    assert onsets == set(range(5, 11))


def test_noise_has_its_size_correlation_and_bias():
    still = [(0.0, 0.0)] * 20_000
    white = 1000 * np.array(corrupt(still, noise_mm=5, bias_y_mm=-3))
    assert (*white.mean(0), *white.std(0)) == pytest.approx((0, -3, 5, 5), abs=0.15)
    slow = 1000 * np.array(corrupt(still, correlated_noise_mm=4, correlation_ms=100))[:, 0]
    assert slow.std() == pytest.approx(4, abs=0.2)
    assert np.corrcoef(slow[5:], slow[:-5])[0, 1] == pytest.approx(math.exp(-1), abs=0.05)


def test_flicker_and_false_detections_have_their_rates():
    assert corrupt([(0.0, 0.0)] * 5000, flicker=0.1).count(None) == pytest.approx(500, abs=70)
    assert corrupt([None] * 5000, false_detections=0.1).count(None) == pytest.approx(4500, abs=70)


def test_latency_and_jitter_age_the_position():
    def ages(**faults):
        seen = corrupt(flight(300), **faults)
        return [500 * (a[0] - b[0]) for a, b in list(zip(seen, flight(300), strict=True))[5:]]

    assert ages(latency_ms=30) == pytest.approx([30] * 295)
    jittered = ages(latency_ms=20, jitter_ms=10)
    assert (min(jittered), max(jittered)) == pytest.approx((20, 30), abs=0.3)


def test_faults_follow_their_seed():
    faults = {"noise_mm": 2, "flicker": 0.2, "jitter_ms": 9, "false_detections": 0.1}
    assert corrupt(flight(50), 1, **faults) == corrupt(flight(50), 1, **faults)
    assert corrupt(flight(50), 1, **faults) != corrupt(flight(50), 2, **faults)
