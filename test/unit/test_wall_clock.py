import numpy as np
import pytest

from airhockey_policy.simulation.drives import LaggingDrive
from airhockey_policy.simulation.wall_clock import LONGEST_BACKLOG_S, WallClock
from airhockey_policy.simulation.world import World
from airhockey_policy.world import CHALLENGE

SENT = 0.003 + 0.02 * np.arange(40)


def simulate(length, wakes, sent=SENT, delivered=SENT):
    """Return the simulated ms at which each command took effect, and the ms simulated in all."""
    clock, applied, elapsed, waiting = WallClock(length, 0.0), [], 0, list(range(len(sent)))
    for now in wakes:
        while waiting and delivered[waiting[0]] <= now:
            clock.add(sent[waiting[0]], waiting.pop(0))
        for commands in clock.cycles(now):
            applied += [elapsed + step for step, _ in commands]
            elapsed += length
        assert clock.reached <= now < clock.due
    return applied, elapsed


@pytest.mark.parametrize("length", [10, 20])
@pytest.mark.parametrize("interval", [0.0101, 0.017, 0.06, 0.3])
def test_a_starved_simulator_keeps_the_pace_of_its_commands(length, interval):
    applied, _ = simulate(length, np.arange(interval, 0.8, interval))
    assert len(applied) >= 29
    assert np.mean(np.diff(applied)) == pytest.approx(20, abs=0.7)
    assert np.diff(applied).min() >= 15


def test_commands_delivered_after_the_simulator_woke_keep_their_pace_too():
    wakes = [now for now in 0.0001 + 0.01 * np.arange(1, 80) if not 0.2 < now < 0.4]
    delivered = np.where((SENT > 0.2) & (SENT < 0.405), 0.405, SENT)
    applied, _ = simulate(10, wakes, delivered=delivered)
    assert len(applied) == 40
    assert 10 <= np.diff(applied).min() <= np.diff(applied).max() <= 40
    assert np.mean(np.diff(applied)) == pytest.approx(20, abs=0.7)


def test_a_pause_of_the_whole_machine_is_not_simulated():
    sent = np.array([0.003, 60.003])
    applied, elapsed = simulate(20, [0.0201, 60.0, 60.011], sent, sent)
    assert elapsed == 60
    assert applied == [3, 53]


def test_a_simulator_that_is_always_too_slow_stays_within_its_backlog():
    clock, sent, behind = WallClock(20, 0.0), 0.0, []
    for now in np.arange(0.1, 30, 0.1):
        while sent < now:
            clock.add(sent, sent)
            sent += 0.02
        if last := clock.skip(now):
            assert last == sent - 0.02
        next(clock.cycles(now), None)  # It manages one cycle in five.
        behind.append(now - clock.reached)
    assert 0.4 < max(behind) <= LONGEST_BACKLOG_S


def test_skipped_cycles_leave_the_arm_where_simulated_ones_would_and_trip_no_guard():
    simulated, skipping = (LaggingDrive(World(1, CHALLENGE)) for _ in range(2))
    for tick in range(50):
        position = CHALLENGE.kinematics.home + 0.01 * (tick + 1) * np.eye(7)[:1]
        for drive in (simulated, skipping):
            drive.send(position, 0 * position)
        simulated.advance(20)
        if tick < 30:
            skipping.skip_cycle()
            skipping.skip_cycle()
            skipping.catch_up()
        else:
            skipping.advance(20)
    assert (skipping.now, skipping.tripped[0]) == (simulated.now, False)
    assert skipping.world.joints == pytest.approx(simulated.world.joints, abs=0.002)
