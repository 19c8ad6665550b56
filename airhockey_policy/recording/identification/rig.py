"""The arm in one of our own bags: where its mallet was, and by how much it trailed its commands."""

from __future__ import annotations

import math
from array import array
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from airhockey_policy.arm.joint_states import JointReader
from airhockey_policy.arm.trajectory import interpolate
from airhockey_policy.common.arrays import Bools, Floats, Ints
from airhockey_policy.recording.identification.estimates import Estimate, typical
from airhockey_policy.recording.roles import Roles
from airhockey_policy.recording.timeline import JOINTS
from airhockey_policy.topics import stamp_of
from airhockey_policy.world.driver import Driver

# Joint states closer together than this add nothing.
_SHORTEST_INTERVAL = 4_000_000  # ns
# Stamps that usually lie further from their arrival are of another clock than ours.
_SAME_CLOCK = 50_000_000  # ns
_LONGEST_GAP = 0.1  # s
_STRETCH = 2.0  # s
# The root mean square of the joints' speeds, as shares of their limits, in a stretch that counts.
_LEAST_MOTION = 0.03
_LEAST_STRETCHES = 3
_LOOSEST_LAG = 0.01  # s
_POSES_AT_ONCE = 10_000


class Rig(NamedTuple):
    """`mallet` has rows (time, x, y). `trails` has the arm's mean delay in each stretch of motion.

    That is in seconds, behind the path that the controller gives the driver.
    """

    mallet: Floats
    trails: list[float]


def read_rig(recording: Roles, origin: int) -> Rig:
    """The mallet's times are seconds from `origin`, on the clock of `Roles.clock_shift`."""
    stamps, joints, shift = _joint_states(recording)
    if len(stamps) < 3:
        return Rig(np.empty((0, 3)), [])
    times, setup = (stamps - stamps[0]) / 1e9, recording.setup
    parts = np.split(joints, range(_POSES_AT_ONCE, len(joints), _POSES_AT_ONCE))
    tips = np.vstack([setup.kinematics.pose(part).tip[:, :2] for part in parts])
    mallet = np.c_[times + (int(stamps[0]) + shift - origin) / 1e9, tips]
    our_start = int(stamps[0]) + shift * (abs(shift) > _SAME_CLOCK)
    knots, points = _commanded_path(recording, int(stamps[0]), our_start)
    if not knots:
        return Rig(mallet, [])
    driver = (recording.recorded_setup or setup).driver
    # Humble's controller does not sample a cycle ahead.
    sampled = times - driver.humble / driver.rate_hz
    wanted = np.stack([np.interp(sampled, knots, column) for column in np.transpose(points)], 1)
    commanded = np.diff([-math.inf, *knots, math.inf])[np.searchsorted(knots, times)] < _LONGEST_GAP
    speeds = setup.robot.chain.speeds
    return Rig(mallet, list(_trails(times, joints / speeds, wanted / speeds, commanded)))


def measure_lag(trails: Sequence[float], driver: Driver) -> Estimate | str:
    """Return, in ms, the time constant of the filter with which `driver` would trail as much."""
    if len(trails) < _LEAST_STRETCHES:
        return f"{len(trails)} moves follow recorded commands, expected {_LEAST_STRETCHES}"
    trail, cycle = typical(np.array(trails), "moves"), 1 / driver.rate_hz
    if trail.spread > _LOOSEST_LAG * math.sqrt(trail.number) / 2:
        return f"{trail.number} moves differ by {1000 * trail.spread:.0f} ms: record more"
    # A filter that runs once in a cycle trails by about half a cycle less than its time constant.
    lag = cycle / math.log1p(cycle / trail.value) if trail.value > 0 else 0.0
    if trail.value < -_LOOSEST_LAG:
        return f"the joint states are {-1000 * trail.value:.0f} ms ahead of the commands' clock"
    return trail._replace(value=1000 * lag, spread=1000 * trail.spread)


def _joint_states(recording: Roles) -> tuple[Ints, Floats, int]:
    """Return their stamps, the positions, and the stamps' `Roles.clock_shift`."""
    reader = JointReader(recording.joint_names(), recording.setup.robot.chain)
    stamps, transits, positions = array("q"), array("q"), array("d")
    for _, entry, message in recording.messages([JOINTS]):
        stamp = stamp_of(message) or entry.sent
        if stamps and stamp < stamps[-1] + _SHORTEST_INTERVAL:
            continue
        if joints := reader.read(message.name, message.position, message.velocity, stamp / 1e9):
            stamps.append(stamp)
            transits.append(entry.arrived - stamp)
            positions.extend(joints.position)
    rows = np.array(positions).reshape(-1, len(reader.names))
    return np.array(stamps), rows, recording.clock_shift(transits)


def _commanded_path(
    recording: Roles, their_start: int, our_start: int
) -> tuple[list[float], list[Floats]]:
    """Return the corners of the controller's path. Each message replaces the rest of the last.

    Times are seconds from one moment, given in ns on the driver's clock and on ours.
    """
    names, knots, points = recording.joint_names(), list[float](), list[Floats]()
    cycle, lockstep = 1 / recording.setup.driver.rate_hz, recording.lockstep
    for entry, message in recording.commands():
        start = (entry.sent - our_start) / 1e9
        with recording.blaming(entry.topic):
            if hasattr(message, "points"):
                start = (stamp - their_start) / 1e9 if (stamp := stamp_of(message)) else start
                order = [message.joint_names.index(name) for name in names]
                new = [np.asarray(point.positions)[order] for point in message.points]
                waits = (point.time_from_start for point in message.points)
                times = [start + wait.sec + wait.nanosec / 1e9 for wait in waits]
            else:  # A forward controller's is taken in its next cycle.
                times, new = [start + cycle], [np.reshape(message.data, len(names))]
        if lockstep and knots and len(new) > 1:
            # That simulator takes only the last step, from wherever its path has come to.
            times, new = times[-2:], [interpolate(knots, points, times[-2]), new[-1]]
        if len(new) == 1 and knots and start < times[0]:
            times, new = [start, *times], [interpolate(knots, points, start), *new]
        if new:
            kept = bisect_left(knots, times[0])
            knots[kept:], points[kept:] = times, new
    return knots, points


def _trails(times: Floats, joints: Floats, wanted: Floats, commanded: Bools) -> Iterator[float]:
    """Behind a filter, an arm is short of its path by its speed times its mean delay."""
    speeds = np.gradient(joints, times, axis=0)
    gaps = np.diff(times, prepend=times[0])
    edges = np.flatnonzero(np.diff(times // _STRETCH)) + 1
    for rows in np.split(np.arange(len(times)), edges):
        if gaps[rows].max() > _LONGEST_GAP:  # A driver that was held up may have lost commands too.
            continue
        used = rows[commanded[rows]]
        speed, short = speeds[used], wanted[used] - joints[used]
        if (motion := float((speed**2).sum())) > len(rows) * _LEAST_MOTION**2:
            yield float((short * speed).sum()) / motion
