"""Whole shots from ticks: their paths, how they ended, and why a goal went in."""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Iterable, Sequence

import numpy as np

from airhockey_policy.arm.kinematics import Kinematics
from airhockey_policy.arm.state import State
from airhockey_policy.arrays import Floats
from airhockey_policy.recording.timeline import Tick
from airhockey_policy.table import geometry
from airhockey_policy.table.geometry import HOME_XY, PERIOD, Point
from airhockey_policy.table.outcomes import RETURN_LINE_X, TIMEOUT_STEPS, Outcome
from airhockey_policy.tracking.shot_detector import LOOK_BACK

UNKNOWN = "unknown"
_REACH = geometry.PUCK_RADIUS + geometry.MALLET_RADIUS
# Samples are 20 ms apart, so the moment of a contact is rarely among them.
_CONTACT_SLACK = 0.03
_GOAL_X = -geometry.HALF_LENGTH
_REST_TICKS, _REST_RADIUS = 10, 0.02


class RecordedShot:
    """Paths are (ticks, 2) in the table frame, with NaN where nothing is known."""

    def __init__(self, ticks: Sequence[Tick], kinematics: Kinematics) -> None:
        self.number, self.time, self.model = ticks[-1].shot, ticks[0].time, ticks[-1].model
        self.seen = _path(tick.seen for tick in ticks)
        self.puck = _path(tick.clean for tick in ticks)
        self.targets = _path(tick.target for tick in ticks)
        self.mallet = np.full_like(self.puck, np.nan)
        if known := [index for index, tick in enumerate(ticks) if tick.joints]:
            joints = np.array([tick.joints.position for tick in ticks if tick.joints])
            self.mallet[known] = kinematics.pose(joints).tip[:, :2]
        self.hidden = np.isnan(self.seen[:, 0])
        self._idle = next((t.state for t in ticks if t.state.state not in (None, State.ACTIVE)), "")
        self.refereed = ticks[-1].verdict is not None
        self.outcome = ticks[-1].verdict or self._judge()

    @property
    def label(self) -> str:
        return self.outcome.value if self.outcome else UNKNOWN

    @property
    def saved(self) -> bool:
        return self.outcome is not None and self.outcome.saved

    def blackouts(self) -> list[tuple[int, int]]:
        """Return the first tick and the length of each hidden stretch.

        One that lasts to the end counts only as far as the puck is known to have been there.
        """
        last = np.flatnonzero(~np.isnan(self.puck[:, 0])).max(initial=-1)
        edges = np.flatnonzero(np.diff(np.r_[0, self.hidden[: last + 1], 0])).tolist()
        return [(start, end - start) for start, end in zip(edges[::2], edges[1::2], strict=True)]

    def explanation(self) -> str:
        """Say what most plainly kept a shot from being saved."""
        if self.saved or self.outcome is Outcome.MISSED:
            return ""
        if self.outcome is None:
            return "The tracker did not see how this shot ended."
        if self._idle:
            return f"The arm was not defending ({self._idle})."
        if self.outcome is not Outcome.CONCEDED:
            return "The puck was neither cleared nor stopped."
        moved = np.nan_to_num(np.abs(self.targets - HOME_XY))
        if not np.isnan(self.targets).all() and moved.max() < 1e-6:
            return "The policy did not recognise the shot."
        passing = np.flatnonzero(self.puck[:, 0] < self.mallet[:, 0] + _REACH / 2)
        if not len(passing):
            return "The puck was not tracked as it passed the mallet."
        tick = passing[0]
        puck, mallet, target = (path[tick, 1] for path in (self.puck, self.mallet, self.targets))
        blind = round(1000 * PERIOD * self.hidden[: tick + 1].sum())
        after = f" The puck had been hidden for {blind} of {1000 * PERIOD * (tick + 1):.0f} ms."
        if self._nearest_approach() < _REACH + _CONTACT_SLACK / 3:
            cause = "The puck glanced off the mallet."
        elif abs(target - puck) < _REACH / 2:
            cause = f"The target was right, but the mallet was {_mm(mallet - target)} short of it."
        else:
            cause = f"The mallet stood {_mm(mallet - puck)} to the side of the puck."
        return cause + after * bool(blind)

    def _nearest_approach(self) -> float:
        """Between the centres of puck and mallet, along straight lines from tick to tick."""
        gaps = self.puck - self.mallet
        start, move = gaps[:-1], np.diff(gaps, axis=0)
        share = (-(start * move).sum(1) / ((move**2).sum(1) + 1e-12)).clip(0, 1)
        distances = np.linalg.norm(start + share[:, None] * move, axis=1)
        return float(distances[~np.isnan(distances)].min(initial=math.inf))

    def _judge(self) -> Outcome | None:
        """Without a referee, only what the tracked puck shows beyond doubt."""
        known = np.flatnonzero(~np.isnan(self.puck[:, 0]))
        if len(known) < 3:
            return None
        path = self.puck[known]
        last, step = path[-1], (path[-1] - path[-2]) / (known[-1] - known[-2])
        vanished = known[-1] < len(self.puck) - 3
        behind_mallet = not last[0] > self.mallet[known[-1], 0] - _REACH / 2
        # The goal hides the puck from most trackers just before it is in.
        end = last + 2 * step * (vanished and behind_mallet)
        if end[0] < _GOAL_X and abs(last[1]) <= geometry.GOAL_HALF_WIDTH:
            return Outcome.CONCEDED
        touched = self._nearest_approach() < _REACH + _CONTACT_SLACK
        if last[0] >= RETURN_LINE_X and last[0] > path[:, 0].min() + _REACH / 2:
            watched = not np.isnan(self.puck + self.mallet)[: known[-1]].any()
            return Outcome.RETURNED if touched else Outcome.MISSED if watched else None
        if not vanished and np.ptp(path[-_REST_TICKS:], axis=0).max() < _REST_RADIUS:
            return Outcome.ARRESTED if touched else Outcome.STOPPED
        if not vanished and len(self.puck) >= TIMEOUT_STEPS:
            return Outcome.TIMEOUT_AFTER_CONTACT if touched else Outcome.TIMEOUT
        return None


class ShotCollector:
    """Fed every tick, it returns each shot once it is over."""

    def __init__(self, kinematics: Kinematics) -> None:
        self._kinematics = kinematics
        self._recent: deque[Tick] = deque(maxlen=LOOK_BACK)
        self._ticks: deque[Tick] = deque(maxlen=2 * TIMEOUT_STEPS)

    def add(self, tick: Tick) -> RecordedShot | None:
        over = self._ticks and (tick.step is None or tick.shot != self._ticks[-1].shot)
        shot = self.finish() if over else None
        if tick.step is not None:
            if not self._ticks and tick.step:
                self._ticks.extend(list(self._recent)[-tick.step :])
            self._ticks.append(tick)
        self._recent.append(tick)
        return shot

    def finish(self) -> RecordedShot | None:
        ticks = list(self._ticks)
        self._ticks.clear()
        return RecordedShot(ticks, self._kinematics) if ticks else None


def _path(points: Iterable[Point | None]) -> Floats:
    return np.array([point or (math.nan, math.nan) for point in points])


def _mm(metres: float) -> str:
    return f"{1000 * abs(metres):.0f} mm"
