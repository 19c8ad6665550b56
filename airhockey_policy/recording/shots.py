"""Whole shots from ticks: their paths, how they ended, and why a goal went in."""

from __future__ import annotations

from collections import deque
from collections.abc import Sequence

import numpy as np

from airhockey_policy.arm.kinematics import Kinematics
from airhockey_policy.arm.state import State
from airhockey_policy.recording.timeline import Tick
from airhockey_policy.table.geometry import PERIOD
from airhockey_policy.table.outcomes import Outcome
from airhockey_policy.table.referee import (
    CONTACT_SLACK,
    as_path,
    judge_paths,
    nearest_approach,
)
from airhockey_policy.table.threat import LONGEST_SHOT

UNKNOWN = "unknown"


class RecordedShot:
    """Paths are (ticks, 2) in the table frame, with NaN where nothing is known.

    On an `empty_table` there is no mallet, where otherwise its path would only be unknown.
    """

    def __init__(
        self, ticks: Sequence[Tick], kinematics: Kinematics, empty_table: bool = False
    ) -> None:
        self.number, self.time, self.model = ticks[-1].shot, ticks[0].time, ticks[-1].model
        self.table, self.faults = kinematics.table, ticks[0].faults
        self.seen = as_path(tick.seen for tick in ticks)
        self.puck = as_path(tick.clean for tick in ticks)
        self.targets = as_path(tick.target for tick in ticks)
        self.mallet = np.full_like(self.puck, np.nan)
        if known := [index for index, tick in enumerate(ticks) if tick.joints]:
            joints = np.array([tick.joints.position for tick in ticks if tick.joints])
            self.mallet[known] = kinematics.pose(joints).tip[:, :2]
        self.hidden = np.isnan(self.seen[:, 0])
        self._idle = next((t.state for t in ticks if t.state.state not in (None, State.ACTIVE)), "")
        self.refereed = ticks[-1].verdict is not None
        self._empty_table, touched = empty_table, False if empty_table else None
        self.outcome = ticks[-1].verdict or judge_paths(self.puck, self.mallet, touched, self.table)

    @property
    def label(self) -> str:
        return self.outcome.value if self.outcome else UNKNOWN

    @property
    def saved(self) -> bool:
        return self.outcome is not None and self.outcome.saved

    @property
    def hidden_ms(self) -> float:
        return 1000 * PERIOD * sum(length for _, length in self.blackouts())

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
        if self._empty_table:
            return ""
        if self._idle:
            return f"The arm was not defending ({self._idle})."
        if self.outcome is not Outcome.CONCEDED:
            return "The puck was neither cleared nor stopped."
        moved = np.nan_to_num(np.abs(self.targets - self.table.home))
        if not np.isnan(self.targets).all() and moved.max() < 1e-6:
            return "The policy did not recognise the shot."
        passing = np.flatnonzero(self.puck[:, 0] < self.mallet[:, 0] + self.table.reach / 2)
        if not len(passing):
            return "The puck was not tracked as it passed the mallet."
        tick = passing[0]
        puck, mallet, target = (path[tick, 1] for path in (self.puck, self.mallet, self.targets))
        blind = round(1000 * PERIOD * self.hidden[: tick + 1].sum())
        after = f" The puck had been hidden for {blind} of {1000 * PERIOD * (tick + 1):.0f} ms."
        if nearest_approach(self.puck, self.mallet) < self.table.reach + CONTACT_SLACK / 3:
            cause = "The puck glanced off the mallet."
        elif abs(target - puck) < self.table.reach / 2:
            cause = f"The target was right, but the mallet was {_mm(mallet - target)} short of it."
        else:
            cause = f"The mallet stood {_mm(mallet - puck)} to the side of the puck."
        return cause + after * bool(blind)


class ShotCollector:
    """Fed every tick, it returns each shot once it is over."""

    def __init__(self, kinematics: Kinematics, empty_table: bool = False) -> None:
        self._kinematics, self._empty_table = kinematics, empty_table
        self._recent: deque[Tick] = deque(maxlen=LONGEST_SHOT)
        self._ticks: deque[Tick] = deque(maxlen=2 * LONGEST_SHOT)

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
        return RecordedShot(ticks, self._kinematics, self._empty_table) if ticks else None


def _mm(metres: float) -> str:
    return f"{1000 * abs(metres):.0f} mm"
