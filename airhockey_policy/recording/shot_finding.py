"""The calls of a referee who has only the puck's samples to go by."""

from __future__ import annotations

from collections import deque

from airhockey_policy.rules.calls import Call, Launch, Verdict
from airhockey_policy.rules.game import GONE_TICKS, End
from airhockey_policy.rules.outcomes import Outcome
from airhockey_policy.rules.referee import Referee, as_path, is_touched, judge_paths
from airhockey_policy.rules.threat import LONGEST_SHOT
from airhockey_policy.table.geometry import PERIOD, Point, Table, ticks
from airhockey_policy.tracking.shot_detector import ShotDetector, ShotSettings

# So much of the way of a goal that began as no shot is kept.
_BEFORE_A_GOAL = ticks(2000)
# A puck must have been this far up the table before it can be shot again.
_OPPONENTS_REACH = -0.2


class ShotFollower:
    """Begins a shot as the policy does, and ends it as a served shot ends.

    Every goal ends exactly one shot. A puck that rebounds within our half stays the same shot.
    On an `empty_table` there is no mallet, where otherwise its place would only be unknown.
    """

    def __init__(self, rules: ShotSettings, table: Table, empty_table: bool = False) -> None:
        self._table, self._away = table, _OPPONENTS_REACH * table.scale
        self._touched = False if empty_table else None
        # The puck and the mallet, since the last shot ended or since this one began.
        self._path: deque[tuple[Point | None, Point | None]] = deque(maxlen=2 * LONGEST_SHOT)
        self._referee: Referee | None = None
        self._unseen, self._was_away = 0, True
        self.configure(rules)

    def configure(self, rules: ShotSettings) -> None:
        self.rules, self._detector = rules, ShotDetector(rules, self._table)
        # The umpire, who tells a goal, must have had the time to.
        self._patience_ms = max(rules.lost_timeout_ms, 1000 * PERIOD * (GONE_TICKS + 2))

    def update(
        self, puck: Point | None, mallet: Point | None, end: End | None, game: bool
    ) -> list[Call]:
        """Take one tick. `end` is that of a rally, if the umpire has just called one."""
        calls: list[Call] = []
        since_launch, goal = self._detector.update(puck), end is End.GOAL_AGAINST
        self._unseen = 0 if puck else self._unseen + 1
        self._path.append((puck, mallet))
        if self._referee is None:
            self._was_away |= puck[0] > self._away if puck else self._unseen > GONE_TICKS
            if goal or (self._detector.confirmed and self._was_away):
                calls.append(self._launch(_BEFORE_A_GOAL if goal else since_launch or 0, game))
        stalled = game and end in (End.FAULT, End.DEAD)
        if self._referee and (goal or stalled or self._referee.is_over(puck, mallet)):
            calls.append(Verdict.of(Outcome.CONCEDED if goal else self._outcome(stalled)))
            self._referee = None
            self._path.clear()
            self._was_away = goal or puck is None or puck[0] > self._away
            self._detector.reset()
        return calls

    def finish(self) -> list[Call]:
        """There are no more samples. A shot in play counts only if its end is plain."""
        outcome = self._outcome(stalled=False) if self._referee else None
        return [Verdict.of(outcome)] if outcome else []

    def _launch(self, back: int, game: bool) -> Launch:
        while len(self._path) > back + 1:
            self._path.popleft()
        self._referee, self._was_away = Referee(self._patience_ms, self._table, game), False
        return Launch(len(self._path) - 1)

    def _outcome(self, stalled: bool) -> Outcome | None:
        puck, mallet = map(as_path, zip(*self._path, strict=True))
        outcome = judge_paths(puck, mallet, self._table, self._touched)
        if outcome is None and stalled:
            touched = is_touched(puck, mallet, self._table)
            return Outcome.TIMEOUT_AFTER_CONTACT if touched else Outcome.TIMEOUT
        return outcome
