"""Whole shots from ticks: their paths, how they ended, and why a goal went in."""

from __future__ import annotations

from collections import deque
from collections.abc import Sequence

import numpy as np

from airhockey_policy.arm.placement import PlacedArm
from airhockey_policy.arm.state import State
from airhockey_policy.common.arrays import Floats
from airhockey_policy.policy.activity import Activity
from airhockey_policy.recording.timeline import Tick
from airhockey_policy.rules.outcomes import Outcome
from airhockey_policy.rules.referee import (
    CONTACT_SLACK,
    as_path,
    judge_paths,
    nearest_approach,
)
from airhockey_policy.rules.score import is_on_goal
from airhockey_policy.rules.threat import LONGEST_SHOT
from airhockey_policy.table.geometry import PERIOD
from airhockey_policy.tracking.faults import FaultSettings

UNKNOWN = "unknown"
UNFINISHED = "unfinished"
# A second difference of white noise has 6 times its variance; 0.6745 is a normal's median size.
NOISE_PER_MEDIAN = 1 / (0.6745 * 6**0.5)
_FEWEST_CURVATURES = 8


class RecordedShot:
    """Paths are (ticks, 2) in the table frame, with NaN where nothing is known.

    On an `empty_table` there is no mallet, where otherwise its path would only be unknown.
    A shot that the end of the run cut short is not `finished`, and counts for nothing.
    Only a shot that was `on_goal` can be `saved`.
    """

    def __init__(
        self, ticks: Sequence[Tick], kinematics: PlacedArm, empty_table: bool = False
    ) -> None:
        last, self.table = ticks[-1], kinematics.table
        # A new model takes over when the policy has done with a shot, which may be before its end.
        acting = next((t for t in ticks if t.target and t.target != self.table.home), last)
        self.number, self.time, self.model = last.shot, ticks[0].time, acting.model
        self.faults = acting.faults
        self.seen = as_path(tick.seen for tick in ticks)
        self.puck = as_path(tick.clean for tick in ticks)
        self.targets = as_path(tick.target for tick in ticks)
        self.mallet = np.full_like(self.puck, np.nan)
        self.broken = last.broken or []
        if known := [index for index, tick in enumerate(ticks) if tick.joints]:
            joints, speeds = np.array([tick.joints for tick in ticks if tick.joints]).swapaxes(0, 1)
            pose = kinematics.pose(joints)
            self.mallet[known] = pose.tip[:, :2]
            if last.broken is None:
                found = zip(known, kinematics.constraints.broken(joints, speeds, pose), strict=True)
                active = (names for i, names in found if ticks[i].state.state is State.ACTIVE)
                self.broken = sorted(set[str]().union(*active))
        self.hidden = np.isnan(self.seen[:, 0])
        self._idle = next((t.state for t in ticks if t.state.state not in (None, State.ACTIVE)), "")
        self._attacked = any(tick.activity is Activity.ATTACKING for tick in ticks)
        self.refereed = ticks[-1].verdict is not None
        self._empty_table, touched = empty_table, False if empty_table else None
        seen = (
            Outcome.CONCEDED
            if last.goal
            else judge_paths(self.puck, self.mallet, self.table, touched)
        )
        self.outcome = last.verdict or (None if last.refereed and not last.ends_shot else seen)
        self.finished = last.ends_shot or self.outcome is not None
        self.on_goal = self.outcome is not None and is_on_goal(self.outcome, last.aimed)

    @property
    def label(self) -> str:
        return self.outcome.value if self.outcome else UNKNOWN if self.finished else UNFINISHED

    @property
    def text(self) -> str:
        return self.outcome.text if self.outcome else self.label

    @property
    def injected(self) -> str:
        """The faults that the tracker was set to inject, by the names of its parameters."""
        values, usual = vars(self.faults or FaultSettings()), vars(FaultSettings())
        return ", ".join(f"{k} {v:g}" for k, v in values.items() if v != usual[k])

    @property
    def curvatures(self) -> Floats:
        """The sizes of the second differences of what the policy saw, (samples, 2)."""
        sizes: Floats = np.abs(np.diff(self.seen, 2, axis=0))
        return sizes[~np.isnan(sizes[:, 0])]

    @property
    def noise_mm(self) -> float | None:
        """Of what the policy saw, if that was enough to tell."""
        enough = len(sizes := self.curvatures) >= _FEWEST_CURVATURES
        return 1000 * NOISE_PER_MEDIAN * float(np.median(sizes)) if enough else None

    @property
    def saved(self) -> bool:
        return self.on_goal and self.outcome is not None and self.outcome.saved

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
        if not self.finished:
            return "The run ended during this shot."
        if self.outcome is None:
            return "The tracker did not see how this shot ended."
        if self._empty_table:
            return ""
        if not self.on_goal:
            return "It was not on goal."
        if self._idle:
            return f"The arm was not defending ({self._idle})."
        if self.outcome is not Outcome.CONCEDED:
            return "The puck was neither cleared nor stopped."
        if self._attacked:
            return "The attacker had taken over: an own goal, or a puck that it let by."
        moved = np.nan_to_num(np.abs(self.targets - self.table.home))
        if not np.isnan(self.targets).all() and moved.max() < 1e-6:
            return "The policy did not recognise the shot."
        passing = np.flatnonzero(self.puck[:, 0] < self.mallet[:, 0] + self.table.reach / 2)
        if not len(passing):
            return "The puck was not tracked as it passed the mallet."
        tick = passing[0]
        blind = round(1000 * PERIOD * self.hidden[: tick + 1].sum())
        after = f" The puck had been hidden for {blind} of {1000 * PERIOD * (tick + 1):.0f} ms."
        return self._cause(int(tick)) + after * bool(blind)

    def _cause(self, passing: int) -> str:
        """A target was right if a mallet there would have met the puck on the rest of its way."""
        before = max(passing - 1, 0)
        target, mallet = self.targets[before], self.mallet[before]
        ahead = self.puck[before:][~np.isnan(self.puck[before:, 0])]
        miss = nearest_approach(np.vstack([ahead, ahead[-1:]]), target)
        if self.table.reach < miss < np.inf:
            return (
                f"The policy aimed at the wrong place: {_mm(miss)} from the puck's way to the goal."
            )
        if nearest_approach(self.puck, self.mallet) < self.table.reach + CONTACT_SLACK / 3:
            return "The puck glanced off the mallet."
        if miss < np.inf:
            short = float(np.linalg.norm(mallet - target))
            return f"The target was right, but the mallet was {_mm(short)} short of it."
        aside = self.mallet[passing, 1] - self.puck[passing, 1]
        return f"The mallet stood {_mm(aside)} to the side of the puck."


class ShotCollector:
    """Fed every tick, it returns each shot once it is over."""

    def __init__(self, kinematics: PlacedArm, empty_table: bool = False) -> None:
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
