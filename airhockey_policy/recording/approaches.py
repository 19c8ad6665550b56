"""Shots from a recording of a real puck: each approach from the far half, at either end."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from airhockey_policy.common.arrays import Floats
from airhockey_policy.recording.resampling import Sample, on_grid
from airhockey_policy.rules.goals import has_vanished_into_goal
from airhockey_policy.rules.outcomes import Outcome
from airhockey_policy.rules.referee import Referee
from airhockey_policy.rules.shot import Shot
from airhockey_policy.rules.threat import LONGEST_SHOT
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


@dataclass(frozen=True)
class Approach(Shot):
    """A shot whose puck follows a recording, turned if need be so that it comes at our goal.

    Attributes, with one entry per tick from the launch:
        path: where the puck was, (ticks, 2), with the sensor's gaps filled in.
        samples: what a tracker made of the sensor, None while hidden.
    `outcome` is how it ended with no mallet there, or None if the recording does not show that.
    `unit` says where in the recordings it is.
    """

    path: Floats = field(default_factory=lambda: np.empty((0, 2)), compare=False, repr=False)
    samples: Sequence[Point | None] = field(default=(), compare=False, repr=False)
    outcome: Outcome | None = None


def find_approaches(samples: Iterable[Sample], source: str, setup: Setup) -> Iterator[Approach]:
    """Yield the approaches in one recording's screened samples, in the order of their launches."""
    origin = None
    for track in _tracks(samples):
        rows = np.array([(sample.time / 1e9, *sample.point) for sample in track if sample.point])
        origin = rows[0, 0] if origin is None else origin
        found = []
        for turn, end in ((1, "-x"), (-1, "+x")):
            turned = rows * (1, turn, turn)
            for launch in _launches(turned, setup.table):
                name = f"{source} at {rows[launch, 0] - origin:.1f} s, towards {end}"
                found.append((launch, _approach(turned[launch:], name, setup)))
        yield from (approach for _, approach in sorted(found, key=lambda pair: pair[0]))


def _tracks(samples: Iterable[Sample]) -> Iterator[list[Sample]]:
    track: list[Sample] = []
    for sample in samples:
        if sample.point is None:
            continue
        if track and not 0 < sample.time - track[-1].time <= 1e9 * LONGEST_GAP:
            yield track
            track = []
        track.append(sample)
    if track:
        yield track


def _launches(rows: Floats, table: Table) -> Iterator[int]:
    """Yield the row at which each crossing of the centre line, towards us, began."""
    time, x = rows[:, 0], rows[:, 1]
    previous = -1
    for crossing in np.flatnonzero((x[:-1] > 0) & (x[1:] <= 0)).tolist():
        # A puck that was put down on our half, or that rests on the line, does not keep coming.
        later = min(np.searchsorted(time, time[crossing + 1] + 0.1), len(x) - 1)
        coming = x[crossing + 1] - x[later] > _SLOWEST * (time[later] - time[crossing + 1]) > 0
        launch = furthest = crossing
        while launch - 1 > previous and x[launch - 1] > x[furthest] - _AT_LAUNCH:
            launch -= 1
            furthest = launch if x[launch] > x[furthest] + _AT_LAUNCH else furthest
        if coming and x[furthest] > table.puck_radius:
            yield furthest
        previous = crossing


def _approach(rows: Floats, name: str, setup: Setup) -> Approach:
    table = setup.table
    rows = rows[: np.searchsorted(rows[:, 0], rows[0, 0] + LONGEST_SHOT * PERIOD)]
    rows = rows - (rows[0, 0], 0, 0)
    ticks = list(on_grid((Sample(round(1e9 * t), (x, y)) for t, x, y in rows.tolist()), setup))
    # A tracker ticks on a sample, up to 5 ms off its grid. The puck moves on the grid itself.
    times, count = np.array([tick.time / 1e9 for tick in ticks]), np.arange(len(ticks))
    pace = np.polyfit(count, times, 1) if len(ticks) > 1 else (PERIOD, 0.0)
    knots = _into_the_goal(_through_gaps(rows, table), table)
    times = np.arange(max(pace[1], 0), knots[-1, 0] + 1e-9, pace[0])
    path = np.stack([np.interp(times, knots[:, 0], knots[:, axis]) for axis in (1, 2)], axis=1)
    path[:, 1] = path[:, 1].clip(-table.rim_y, table.rim_y)
    referee, outcome = Referee(ShotSettings.lost_timeout_ms, table), None
    for step, (x, y) in enumerate(path.tolist()):
        if referee.is_over((x, y), None):
            path, outcome = path[: step + 1], referee.verdict(touched=False)
            break
    samples = [tick.point for tick in ticks[: len(path)]]
    samples += [None] * (len(path) - len(samples))
    (x, y), (vx, vy) = rows[0, 1:].tolist(), _velocity(rows[::-1]).tolist()
    return Approach(x, y, vx, vy, 0.0, "recorded", name, path, samples, outcome)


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
