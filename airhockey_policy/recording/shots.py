"""Whole shots from ticks: their paths, how they ended, and why a goal went in."""

from __future__ import annotations

from collections import deque
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from airhockey_policy.arm.placement import PlacedArm
from airhockey_policy.arm.state import State
from airhockey_policy.common.arrays import Floats
from airhockey_policy.policy.activity import Activity
from airhockey_policy.recording.timeline import Tick
from airhockey_policy.rules.calls import Launch, Verdict
from airhockey_policy.rules.outcomes import Outcome
from airhockey_policy.rules.referee import CONTACT_SLACK, as_path, nearest_approach
from airhockey_policy.rules.threat import LONGEST_SHOT
from airhockey_policy.table.geometry import PERIOD
from airhockey_policy.tracking.faults import FaultSettings

UNFINISHED = "unfinished"
# A second difference of white noise has 6 times its variance; 0.6745 is a normal's median size.
NOISE_PER_MEDIAN = 1 / (0.6745 * 6**0.5)
_FEWEST_CURVATURES = 8
_LONGEST_GAP_NS = 100_000_000


class RecordedShot:
    """Paths are (ticks, 2) in the table frame, with NaN where nothing is known.

    On an `empty_table` there is no mallet, where otherwise its path would only be unknown.
    A shot that the end of the run cut short has no `verdict`, and counts for nothing.
    """

    def __init__(
        self,
        ticks: Sequence[Tick],
        verdict: Verdict | None,
        kinematics: PlacedArm,
        empty_table: bool = False,
    ) -> None:
        last, self.table = ticks[-1], kinematics.table
        self.verdict, called = verdict, verdict or Verdict(None, False, shot=last.shot)
        self.outcome, self.on_goal, self.saved = called.outcome, called.on_goal, called.saved
        # A new model takes over when the policy has done with a shot, which may be before its end.
        acting = next((t for t in ticks if t.target and t.target != self.table.home), last)
        self.number, self.time, self.model = (
            called.shot,
            ticks[0].time,
            called.model or acting.model,
        )
        self.faults = acting.faults
        self.seen = as_path(tick.seen for tick in ticks)
        self.puck = as_path(tick.clean for tick in ticks)
        self.targets = as_path(tick.target for tick in ticks)
        self.mallet = np.full_like(self.puck, np.nan)
        self.broken = called.broken or []
        if known := [index for index, tick in enumerate(ticks) if tick.joints]:
            joints, speeds = np.array([tick.joints for tick in ticks if tick.joints]).swapaxes(0, 1)
            pose = kinematics.pose(joints)
            self.mallet[known] = pose.tip[:, :2]
            if called.broken is None:
                found = zip(known, kinematics.constraints.broken(joints, speeds, pose), strict=True)
                active = (names for i, names in found if ticks[i].state.state is State.ACTIVE)
                self.broken = sorted(set[str]().union(*active))
        self.hidden = np.isnan(self.seen[:, 0])
        self._ticks, self._empty_table = ticks, empty_table

    @property
    def label(self) -> str:
        return self.verdict.label if self.verdict else UNFINISHED

    @property
    def injected(self) -> str:
        return injected_text(self.faults)

    @property
    def curvatures(self) -> Floats:
        """The sizes of the second differences of what the policy saw, (samples, 2)."""
        whole = np.array([b.follows(a) for a, b in pairwise(self._ticks)], bool)
        sizes: Floats = np.abs(np.diff(self.seen, 2, axis=0))[whole[1:] & whole[:-1]]
        return sizes[~np.isnan(sizes[:, 0])]

    @property
    def noise_mm(self) -> float | None:
        """Of what the policy saw, if that was enough to tell."""
        enough = len(sizes := self.curvatures) >= _FEWEST_CURVATURES
        return 1000 * NOISE_PER_MEDIAN * float(np.median(sizes)) if enough else None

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
        if not self.verdict:
            return "The run ended during this shot."
        if self.outcome is None:
            return "The tracker did not see how this shot ended."
        if self._empty_table:
            return ""
        if not self.on_goal:
            return "It was not on goal."
        if len(self._ticks) < 2:
            return "The bag lacks its samples."
        # What the arm did once the puck was in is no cause of the goal.
        on_table = np.flatnonzero(self.puck[:, 0] >= -self.table.half_length)
        ticks = self._ticks[: on_table.max(initial=0) + 1]
        if idle := next((t.state for t in ticks if t.state.state not in (None, State.ACTIVE)), ""):
            return f"The arm was not defending ({idle})."
        if self.outcome is not Outcome.CONCEDED:
            return "The puck was neither cleared nor stopped."
        if any(tick.activity is Activity.ATTACKING for tick in ticks):
            return "The attacker had taken over: an own goal, or a puck that it let by."
        moved = np.nan_to_num(np.abs(self.targets - self.table.home))
        if not np.isnan(self.targets).all() and moved.max() < 1e-6:
            return "The policy did not recognise the shot."
        passing = np.flatnonzero(self.puck[:, 0] < self.mallet[:, 0] + self.table.reach / 2)
        if not len(passing):
            return "The puck was not tracked as it passed the mallet."
        tick = passing[0]
        if self._ticks[tick].sent - self._ticks[max(tick - 1, 0)].sent > _LONGEST_GAP_NS:
            return "The bag lacks the moment at which the puck passed the mallet."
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
    """Fed every tick, it returns each shot that the referee has called."""

    def __init__(self, kinematics: PlacedArm, empty_table: bool = False) -> None:
        self._kinematics, self._empty_table = kinematics, empty_table
        self._recent: deque[Tick] = deque(maxlen=2 * LONGEST_SHOT)
        self._length = 0

    def add(self, tick: Tick) -> list[RecordedShot]:
        """Several shots end on one tick where the ticks between them were lost."""
        self._recent.append(tick)
        self._length += bool(self._length)
        shots = []
        for call in tick.calls:
            if isinstance(call, Launch):
                self._length = call.step + 1
            elif isinstance(call, Verdict):
                shots.append(self._close(call))
        return shots

    def finish(self) -> RecordedShot | None:
        """Return the shot that the end of the run has cut short."""
        return self._close(None) if self._length else None

    def _close(self, verdict: Verdict | None) -> RecordedShot:
        ticks, self._length = list(self._recent)[-max(self._length, 1) :], 0
        return RecordedShot(ticks, verdict, self._kinematics, self._empty_table)


def injected_text(faults: FaultSettings | None) -> str:
    """What the tracker was set to inject, by the names of its parameters."""
    values, usual = vars(faults or FaultSettings()), vars(FaultSettings())
    return ", ".join(f"{k} {v:g}" for k, v in values.items() if v != usual[k])


def _mm(metres: float) -> str:
    return f"{1000 * abs(metres):.0f} mm"
