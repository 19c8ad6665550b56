"""The tracker's tick under bursts and simulated time, on a clock of our own."""

import heapq
import itertools
import math

import numpy as np
import pytest

from airhockey_policy.common.clocks import ArmClock, Clock, SimulatedClock
from airhockey_policy.tracking.calibration import load_calibration
from airhockey_policy.tracking.tracker import Tracker, TrackingSettings
from airhockey_policy.world import CHALLENGE


def circle(seconds):
    return 0.4 + 0.3 * math.cos(2 * seconds), 0.3 * math.sin(2 * seconds)


class Node:
    """As the node. Events are (steady time, stamp, position), with no position for /clock."""

    def __init__(self, simulated=False):
        self.time, self.ticks = 0.0, []
        self.clock = (SimulatedClock if simulated else Clock)(lambda: self.time)
        identity = load_calibration("identity", "mocap")
        self.tracker = Tracker(CHALLENGE, identity, TrackingSettings())
        self.grid = self.tracker.grid

    def run(self, events, until):
        for time, stamp, position in events:
            self._wait(time)
            if position is None:
                self.clock.hear(round(stamp * 1e9))
                continue
            received = self.clock.stamp() if hasattr(self.clock, "stamp") else round(time * 1e9)
            sample = (*position, 0.0), round(stamp * 1e9), received, self.clock.now()
            if tick := self.tracker.take(*sample):
                self.ticks.append((time, tick.seen))
        self._wait(until)
        return self

    def between(self, start, end):
        return [tick for tick in self.ticks if start <= tick[0] < end]

    def _wait(self, time):
        while (due := self.clock.steady_time_of(self.grid.deadline)) <= time:
            self.time = max(due + 1e-9, self.time)
            self.ticks.append((self.time, self.tracker.expire(self.clock.now()).seen))
        self.time = max(time, self.time)


@pytest.mark.parametrize("pauses", [[0.03], [0.04], [0.05], [0.06], [0.03, 0.06, 0.045, 0.035]])
@pytest.mark.parametrize("stamped_on_receipt", [False, True])
def test_poses_in_bursts_keep_the_puck_on_its_path_until_they_end(pauses, stamped_on_receipt):
    departures = np.cumsum(list(itertools.islice(itertools.cycle(pauses), 200)))
    events = []
    for time in np.arange(0, 4, 1 / 120):
        departure = departures[departures >= time][0]
        # A tick may fall inside a burst. Stamps that were made on receipt cannot show that.
        arrival = (
            departure + 1e-4 + (0.06 + time - departure) * (1e-5 if stamped_on_receipt else 0.03)
        )
        events.append((arrival, arrival if stamped_on_receipt else time, circle(time)))
    tracker = Node().run(sorted(events), 5)
    ticks = tracker.between(0.5, 3.9)
    assert abs(len(ticks) - 170) <= 1
    assert all(point and math.dist(point, circle(time)) < 0.02 for time, point in ticks)
    assert 1 / tracker.grid.interval == pytest.approx(120, rel=0.1)
    assert not any(point for _, point in tracker.between(4.15, 5))


def simulated(rate, clock_step=0.01, back=0.0):
    """Four simulated seconds from 100 s on. Half-way, the time goes `back`."""

    def events(step, delay, poses):
        for time in np.arange(0, 4, step):
            yield (
                time / rate + delay,
                100 + time - back * (time > 1.999),
                circle(time) if poses else None,
            )

    both = heapq.merge(events(clock_step, 0, False), events(0.01, 1e-4, True))
    return Node(simulated=True).run(both, 4 / rate + 5)


@pytest.mark.parametrize(
    ("rate", "clock_step"), [(0.3, 0.01), (3, 0.01), (1, 0.1), (0.3, 0.1), (1, 0.001)]
)
def test_there_are_fifty_ticks_to_a_simulated_second_and_none_in_a_pause(rate, clock_step):
    tracker = simulated(rate, clock_step)
    ticks = tracker.between(1 / rate, 3 / rate)
    assert abs(len(ticks) - 100) <= 1
    assert all(point for _, point in ticks)
    assert np.diff([time for time, _ in ticks]).max() * rate < 0.031
    assert not tracker.between(4.01 / rate, math.inf)


@pytest.mark.parametrize("back", [0.3, 60, -60])
def test_the_puck_stays_visible_when_simulated_time_jumps(back):
    ticks = simulated(1, back=back).between(1, 3)
    assert abs(len(ticks) - 100) <= 1
    assert all(point for time, point in ticks if not 2 <= time < 2.05)


@pytest.mark.parametrize(
    ("arm_offset", "elapsed"), [(0, 0.3), (1.7e9, 1.0)], ids=["gazebo", "real"]
)
def test_only_an_arm_that_is_stamped_by_the_simulator_follows_its_time(arm_offset, elapsed):
    time = 0.0
    clock = ArmClock(world := SimulatedClock(lambda: time))
    readings = []
    for step in range(61):
        time = step / 30
        world.hear(stamp := (10_000 + step) * 10**7)
        clock.take_stamp(stamp + int(arm_offset * 1e9))
        readings.append(clock.now())
    assert readings[60] - readings[30] == pytest.approx(elapsed)
    # When /clock ends, the watchdogs and the braking must go on.
    assert clock.steady_time_of(clock.now() + 0.03) < time + 0.11
    time += 1
    assert clock.now() - readings[60] == pytest.approx(1, abs=0.11)
