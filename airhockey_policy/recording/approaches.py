"""Shots from a recording of a real puck: each approach from the far half, at either end."""

from __future__ import annotations

from bisect import bisect
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from airhockey_policy.common.arrays import Floats
from airhockey_policy.recording.kinks import Kink, find_kinks, sensor_noise, without_spikes
from airhockey_policy.recording.resampling import Sample, on_grid
from airhockey_policy.rules.goals import has_vanished_into_goal
from airhockey_policy.rules.outcomes import Outcome
from airhockey_policy.rules.referee import Referee
from airhockey_policy.rules.shot import MAX_SPEED, Shot
from airhockey_policy.rules.threat import LONGEST_SHOT
from airhockey_policy.table import flight
from airhockey_policy.table.geometry import PERIOD, Point, Table
from airhockey_policy.tracking.shot_detector import ShotSettings
from airhockey_policy.world import Setup

# After a longer silence, in seconds, the puck may have been anywhere.
LONGEST_GAP = 1.0
_SMALL_GAP = 0.025  # s
_AT_LAUNCH = 0.004  # m
_SLOWEST = 0.05  # m/s
_BEHIND_THE_LINE_TICKS = 3
_DROPPING_SPEED = 0.1  # m/s
_SPEED_SPAN = 0.04  # s
_TURNS = {"-x": (1, 1, 1), "+x": (1, -1, -1)}
_COMING = 0.1  # s
# A puck this far back over the centre line has ended its approach.
_GONE = 0.15  # m
# The player who shoots can reach a puck this far into our half.
_OVERREACH = 0.15  # m
# A table is not quite as its setup has it, so a kink this near a rim is the rim's.
_AT_A_SIDE = 0.05  # m
_AT_THE_END = 0.025  # m
# Of its speed along a rim, a puck loses no more than this share and this much, spin included.
_RIM_SHARE = 0.6
_RIM_SLACK = 0.5  # m/s


@dataclass(frozen=True)
class Approach(Shot):
    """A shot whose puck follows a recording, turned if need be so that it comes at our goal.

    Attributes, with one entry per tick from the launch:
        path: where the puck was, (ticks, 2), with the sensor's gaps filled in.
        samples: what a tracker made of the sensor, None while hidden.
    If a recorded mallet met it, these end there, and a simulator carries it on from `onward`.
    `outcome` is how it ended with no mallet there, or None if the recording does not show that.
    `speed` is as it crossed the centre line, and `unit` says where in the recordings it is.
    """

    path: Floats = field(default_factory=lambda: np.empty((0, 2)), compare=False, repr=False)
    samples: Sequence[Point | None] = field(default=(), compare=False, repr=False)
    outcome: Outcome | None = None
    onward: Shot | None = None
    speed: float = 0.0


def find_approaches(rows: Floats, source: str, setup: Setup) -> Iterator[Approach]:
    """Yield those in one recording's screened (time, x, y), in the order of their launches."""
    noise = sensor_noise([rows])
    for sensed in _unbroken(rows):
        piece = without_spikes(sensed)
        ends = {end: piece * turn for end, turn in _TURNS.items()}
        found = [(*pair, end) for end in ends for pair in _launches(ends[end], setup.table)]
        for launch, crossing, end in sorted(found):
            name = f"{source} at {piece[launch, 0]:.1f} s, towards {end}"
            way = _until_gone(ends[end][launch:], crossing - launch, setup.table)
            kinks = (k for k in find_kinks(way, noise) if k.row >= crossing - launch)
            touch = next((kink for kink in kinks if _is_a_touch(kink, setup.table)), None)
            way = way[: touch.row + 1] if touch else way
            first, last = (bisect(sensed[:, 0], time) for time in way[[0, -1], 0])
            samples = sensed[first - 1 : last] * _TURNS[end]
            approach = _approach(way, samples, touch, setup)
            yield replace(approach, unit=name, speed=_speed_at(piece, crossing))


def _unbroken(rows: Floats) -> list[Floats]:
    """Cut them where the puck was gone for long, or where the sensor jumped to something else."""
    steps = np.diff(rows, axis=0)
    seconds, distances = steps[:, 0], np.linalg.norm(steps[:, 1:], axis=1)
    jumps = distances > MAX_SPEED * np.maximum(seconds, PERIOD)
    return np.split(rows, 1 + np.flatnonzero((seconds <= 0) | (seconds > LONGEST_GAP) | jumps))


def _launches(rows: Floats, table: Table) -> Iterator[tuple[int, int]]:
    """For each crossing of the centre line towards us, yield the row of its launch and its own."""
    time, x = rows[:, 0].copy(), rows[:, 1]
    previous = -1
    for crossing in np.flatnonzero((x[:-1] > 0) & (x[1:] <= 0)).tolist():
        # A puck that was put down on our half, or that rests on the line, does not keep coming.
        later = min(np.searchsorted(time, time[crossing + 1] + _COMING), len(x) - 1)
        depth = x[crossing + 1] - x[crossing + 1 : later + 1].min()
        coming = depth > _SLOWEST * (time[later] - time[crossing + 1]) > 0
        launch = furthest = crossing
        while launch - 1 > previous and x[launch - 1] > x[furthest] - _AT_LAUNCH:
            launch -= 1
            furthest = launch if x[launch] > x[furthest] + _AT_LAUNCH else furthest
        if coming and x[furthest] > table.puck_radius:
            yield furthest, crossing
        previous = crossing


def _until_gone(rows: Floats, crossing: int, table: Table) -> Floats:
    rows = rows[: bisect(rows[:, 0], rows[0, 0] + LONGEST_SHOT * PERIOD)]
    gone = np.flatnonzero(rows[crossing + 1 :, 1] > _GONE * table.scale)
    return rows[: crossing + 2 + gone[0]] if len(gone) else rows


def _speed_at(rows: Floats, row: int) -> float:
    """From single steps, as a bounce would shorten a longer one."""
    steps = np.diff(rows[max(row - 3, 0) : row + 5], axis=0)
    return float(np.median(np.linalg.norm(steps[:, 1:], axis=1) / steps[:, 0]))


def _approach(rows: Floats, sensed: Floats, touch: Kink | None, setup: Setup) -> Approach:
    """`rows` are the puck's way, up to any `touch`. `sensed` has the false samples too."""
    table, start = setup.table, rows[0, 0]
    rows, sensed = rows - (start, 0, 0), sensed - (start, 0, 0)
    ticks = list(on_grid((Sample(round(1e9 * t), (x, y)) for t, x, y in sensed.tolist()), setup))
    # A tracker ticks on a sample, up to 5 ms off its grid. The puck moves on the grid itself.
    times, count = np.array([tick.time / 1e9 for tick in ticks]), np.arange(len(ticks))
    pace = np.polyfit(count, times, 1) if len(ticks) > 1 else (PERIOD, 0.0)
    knots = _through_gaps(rows, table)
    knots = knots if touch else _into_the_goal(knots, table)
    times = np.arange(min(max(pace[1], 0), knots[-1, 0]), knots[-1, 0] + 1e-9, pace[0])
    path = np.stack([np.interp(times, knots[:, 0], knots[:, axis]) for axis in (1, 2)], axis=1)
    path[:, 1] = path[:, 1].clip(-table.rim_y, table.rim_y)
    referee, outcome = Referee(ShotSettings.lost_timeout_ms, table), None
    for step, (x, y) in enumerate(path.tolist()):
        if referee.is_over((x, y), None):
            path, outcome = path[: step + 1], referee.verdict(touched=False)
            break
    samples = [tick.point for tick in ticks[: len(path)]]
    samples += [None] * (len(path) - len(samples))
    onward = None
    if touch and outcome is None:
        onward = _carried_on(touch, start + rows[-1, 0], start + times[-1] + pace[0], setup)
        path = np.vstack([path, (onward.x, onward.y)])
        samples.append((onward.x, onward.y))
    (x, y), (vx, vy) = rows[0, 1:].tolist(), _velocity(rows[::-1]).tolist()
    return Approach(x, y, vx, vy, 0.0, "recorded", "", path, samples, outcome, onward)


def _is_a_touch(kink: Kink, table: Table) -> bool:
    """Whether neither a rim, a post nor the player who shot explains it, so a defender does."""
    (x, y), (vx, vy), (next_vx, next_vy) = kink.point, kink.before, kink.after
    if x < _AT_THE_END - table.rim_x or (x > -_OVERREACH * table.scale and next_vx < vx):
        return False
    turned = abs(y) > table.rim_y - _AT_A_SIDE * table.scale and y * (next_vy - vy) < 0
    glided = abs(next_vx - vx) < _RIM_SHARE * abs(vx) + _RIM_SLACK
    return not (turned and glided)


def _carried_on(touch: Kink, last: float, time: float, setup: Setup) -> Shot:
    """Return the puck at `time`, had nothing touched it after its sample at `last`."""
    x, y = (touch.point + (last - touch.time) * touch.before).tolist()
    vx, vy = touch.before.tolist()
    y = min(max(y, -setup.table.rim_y), setup.table.rim_y)
    return Shot(*flight.glide((x, y, vx, vy), float(time - last), setup.physics, setup.table))


def _velocity(rows: Floats) -> Floats:
    """At the last of the rows (time, x, y)."""
    span = np.abs(rows[::-1, 0] - rows[-1, 0])
    change = rows[-1] - rows[::-1][min(int(span.searchsorted(_SPEED_SPAN)), len(rows) - 1)]
    velocity: Floats = change[1:] / (change[0] or 1.0)
    return velocity


def _through_gaps(rows: Floats, table: Table) -> Floats:
    """Add the bounce off a side rim that a gap hides. A straight line would cut its corner."""
    bounces = []
    for gap in np.flatnonzero(np.diff(rows[:, 0]) > _SMALL_GAP).tolist():
        (time, x, y), (vx, vy) = rows[gap], _velocity(rows[max(gap - 20, 0) : gap + 1])
        rim = np.copysign(table.rim_y, vy)
        wait = (rim - y) / vy if vy else 0.0
        if 0 < wait < rows[gap + 1, 0] - time:
            bounces.append((time + wait, x + vx * wait, rim))
    knots = np.vstack([rows, *bounces])
    ordered: Floats = knots[knots[:, 0].argsort()]
    return ordered


def _into_the_goal(rows: Floats, table: Table) -> Floats:
    """Continue a track that is lost as it enters the goal, where few sensors can follow."""
    (time, x, y), (vx, vy) = rows[-1], _velocity(rows[-20:])
    distance = x + table.half_length
    if distance < table.puck_radius and table.between_posts(y):
        vx = min(vx, -_DROPPING_SPEED)  # It is past the posts, however slowly it came.
    if vx > -_SLOWEST or not has_vanished_into_goal(
        (x, y), (vx * PERIOD, vy * PERIOD), None, table
    ):
        return rows
    to_the_mouth = max(distance - table.puck_radius, 0) / -vx
    inside = max(distance, 0) / -vx + _BEHIND_THE_LINE_TICKS * PERIOD
    # The goal's side walls keep it in line.
    end = time + inside, x + vx * inside, y + vy * to_the_mouth
    mouth = [(time + to_the_mouth, x + vx * to_the_mouth, end[2])] * bool(to_the_mouth)
    return np.vstack([rows, *mouth, end])
