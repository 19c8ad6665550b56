"""Calls for each tick: made from the tracked puck, or read from a bag."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterator, Mapping
from typing import Any

from airhockey_policy.recording.shot_finding import ShotFollower
from airhockey_policy.recording.timeline import Tick
from airhockey_policy.rules.calls import Call, GameEnd, GameStart, Launch, call_from
from airhockey_policy.rules.game import End, Umpire
from airhockey_policy.rules.scoreboard import Scoreboard
from airhockey_policy.table.geometry import PERIOD_NS, ticks
from airhockey_policy.tracking.shot_detector import ShotSettings
from airhockey_policy.world import Setup

_PERSON_GONE_TICKS = ticks(4000)


class TickReferee:
    """The referee of a real table: live in the referee node, and for a bag that has no calls."""

    def __init__(self, setup: Setup, empty_table: bool = False) -> None:
        self._kinematics, self._table = setup.kinematics, setup.table
        self._follower = ShotFollower(ShotSettings(), setup.table, empty_table)
        self._umpire, self._game = Umpire(setup.table), False

    def call(self, tick: Tick, game: bool) -> list[Call]:
        calls: list[Call] = []
        if game != self._game:
            calls.append(GameStart() if game else GameEnd())
            self._game = game
            if game:  # The time that the puck has lain there until now is nobody's fault.
                self._umpire = Umpire(self._table)
        if tick.rules != self._follower.rules:
            self._follower.configure(tick.rules)
        mallet = tick.joints and self._kinematics.tip(tick.joints.position)[:2]
        rally = self._umpire.update(tick.clean, mallet)
        calls += self._follower.update(tick.clean, mallet, rally.end if rally else None, game)
        return [*calls, rally] if rally and game else calls

    def finish(self) -> list[Call]:
        """There are no more ticks. A puck that has just vanished into a goal still counts."""
        rally = self._umpire.finish()
        if rally is None or rally.end is End.TAKEN_OFF:
            return self._follower.finish()
        calls = self._follower.update(None, None, rally.end, self._game)
        return [*calls, rally] if self._game else calls


class RecordedCalls:
    """The calls of a bag, each with the time at which its tick was sent.

    Attributes:
        numbered: whether its referee numbered them. One that did not called only served shots.
        lost: how many of the numbers are missing.
    """

    def __init__(self) -> None:
        self.numbered, self.lost, self._number = False, 0, 0
        self._calls: list[tuple[int, Call]] = []

    def __len__(self) -> int:
        return len(self._calls)

    def add(self, fields: Mapping[str, Any], sent: int) -> None:
        call, late = call_from(fields), round(1e6 * fields.get("late_ms", 0))
        # A simulator calls before it sends the sample. Other calls follow their sample.
        follows = "late_ms" in fields or (isinstance(call, Launch) and call.step > 0)
        self._calls.append((sent - late - follows * PERIOD_NS // 2, call))
        if "number" in fields:
            self.lost += max(fields["number"] - self._number - 1, 0)
            self.numbered, self._number = True, fields["number"]

    def place(self, ticks: Iterator[Tick], referee: TickReferee, simulated: bool) -> Iterator[Tick]:
        """Give each call to its tick, or to a neighbour if that one was lost.

        `referee` calls what the bag's own did not. In a `simulated` run, only a person plays games.
        """
        waiting, board, person = deque(self._calls), Scoreboard(), _Person()
        tick, step = next(ticks, None), None
        while tick:
            following, calls = next(ticks, None), []
            while waiting and _is_due(*waiting[0], tick, following):
                calls.append(waiting.popleft()[1])
            if not self.numbered:
                was_playing = person.plays
                person.update(tick, calls, board.in_shot)
                game = person.plays if simulated or self._calls else tick.game
                if not self._calls or game or was_playing:
                    own = referee.call(tick, game) + (referee.finish() if not following else [])
                    calls = own + calls
            step = step + 1 if board.in_shot and step is not None else None
            tick.calls = [board.add(call) for call in calls]
            step = next((call.step for call in calls[::-1] if isinstance(call, Launch)), step)
            tick.shot, tick.step = board.shot, step
            yield tick
            tick = following


def _is_due(sent: int, call: Call, tick: Tick, following: Tick | None) -> bool:
    """A shot whose ticks were lost begins after the gap, and ends before it."""
    if following is None or sent <= tick.sent:
        return True
    in_a_gap = sent < following.sent - PERIOD_NS and not following.follows(tick)
    return in_a_gap and not isinstance(call, Launch)


class _Person:
    """Tells when a person played the simulator, in a bag whose calls do not say."""

    def __init__(self) -> None:
        self.plays, self._absent = False, 0

    def update(self, tick: Tick, served: list[Call], in_shot: bool) -> None:
        self._absent = 0 if tick.person else self._absent + 1
        if served or self._absent > _PERSON_GONE_TICKS:
            self.plays = False
        elif tick.person and tick.clean is None and not in_shot:  # The served puck has gone.
            self.plays = True
