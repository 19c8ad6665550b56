"""A table that serves shots until a person takes the far mallet, and then plays a game."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from airhockey_policy.recording.shot_finding import ShotFollower
from airhockey_policy.rules.calls import Call, GameEnd, GameStart, Launch, Verdict
from airhockey_policy.rules.outcomes import Outcome
from airhockey_policy.rules.shot import Shot
from airhockey_policy.simulation.drives import IdealDrive
from airhockey_policy.simulation.match import ServedMatch
from airhockey_policy.simulation.shots.aiming import is_aimed
from airhockey_policy.simulation.two_players import THEIRS, TwoPlayers
from airhockey_policy.simulation.world import World
from airhockey_policy.table.geometry import PERIOD, Point, ticks
from airhockey_policy.tracking.shot_detector import ShotSettings
from airhockey_policy.world import Setup, load_setup

_HAND_SPEED = 3.0  # m/s
_HAND_GAIN = 0.5
# The robot's world holds the puck up to the centre line, so the far mallet stays this far from it.
_CENTRE_GAP = 0.02  # m
_ABSENT_TICKS = ticks(20_000)


class FarMallet:
    """The far mallet follows `target`, on a gantry that stands in for a person's arm."""

    def __init__(self, setup: Setup) -> None:
        table = self._table = setup.table
        robot = replace(load_setup("gantry").robot, base_x=-table.half_length)
        self.drive = IdealDrive(World(1, replace(setup, robot=robot)))
        self._place = np.array(table.home)
        self._offset = self.drive.world.joints[0] - self._place
        self.target: Point = -table.home[0], 0.0

    @property
    def mallet(self) -> Point:
        """In the robot's frame, as `target` is."""
        x, y = self.drive.world.pose.tip[0, :2].tolist()
        return -x, -y

    def move(self) -> None:
        (back, right), (_, left) = self._table.workspace
        goal = np.clip(
            np.negative(self.target), (back, right), (-self._table.reach - _CENTRE_GAP, left)
        )
        step = _HAND_GAIN * (goal - self._place)
        step /= max(math.hypot(*step) / (_HAND_SPEED * PERIOD), 1)
        self._place += step
        self.drive.send(self._place + self._offset, step / PERIOD)


class OpenTable(ServedMatch):
    """While `hand` is there, no shot is served. `calls` are the latest tick's about that game.

    `score` has every shot, and `game_shots` counts those of them that were not served.
    """

    def __init__(self, drive: IdealDrive, shots: Sequence[Shot], seed: int = 0) -> None:
        super().__init__(drive, shots)
        self.hand: FarMallet | None = None
        self._far_mallet = FarMallet(self.world.setup)  # Building it would hold up a tick.
        self.calls: list[Call] = []
        self.game_shots = 0
        self._follower = ShotFollower(ShotSettings(), self._table)
        self._incoming: Shot | None = None
        self._players: TwoPlayers | None = None
        self._rng, self._idle = np.random.default_rng(seed), 0

    @property
    def puck(self) -> Point | None:
        return self._players.puck if self._players else super().puck

    def take_far_mallet(self, target: Sequence[float]) -> None:
        """The game begins once the served puck is off the table."""
        if math.isfinite(sum(target)):
            self.hand = self._far_mallet
            self.hand.target, self._idle = (target[0], target[1]), 0

    def advance(self, steps: int) -> None:
        if self._players is None:
            super().advance(steps)
        elif steps:
            self._players.advance(steps)

    def referee(self, arm_is_active: bool) -> Outcome | None:
        """Return the outcome if a served shot has just ended."""
        self.calls = []
        if not (self._players and self.hand):
            return super().referee(arm_is_active)
        self._call_the_game(self._players, arm_is_active)
        self.hand.move()
        self._idle += 1
        if self._idle > _ABSENT_TICKS and self.puck is None:
            self._players = self.hand = None
            self.calls.append(GameEnd())
        return None

    @property
    def _shot(self) -> Shot:
        return self._shots[(len(self.score.outcomes) - self.game_shots) % len(self._shots)]

    def _between_shots(self, arm_is_active: bool) -> None:
        if self.hand is None:
            super()._between_shots(arm_is_active)
        elif self.puck is None:
            self._players = TwoPlayers(self.drive, self.hand.drive, self._rng, THEIRS)
            self._follower = ShotFollower(ShotSettings(), self._table)
            self.calls.append(GameStart())

    def _call_the_game(self, players: TwoPlayers, arm_is_active: bool) -> None:
        before = len(players.score.rallies)
        players.referee(arm_is_active)
        rallies = players.score.rallies[before:]
        if arm_is_active:
            self._broken |= self.world.broken()[0]
        # Once the rally is decided, the puck that rolls on is no shot.
        puck = self.puck if players.in_play or rallies else None
        end = rallies[0].end if rallies else None
        for call in self._follower.update(puck, self.mallet, end, game=True):
            self.calls.append(self._count(call) if isinstance(call, Verdict) else call)
            if isinstance(call, Launch):
                self._incoming = None
        if self._incoming is None and puck == self._true_puck:  # Past the reach of the person.
            self._incoming = Shot(*self.world.puck[0].tolist())
        self.calls += rallies

    def _count(self, verdict: Verdict) -> Verdict:
        """As for a served shot, the simulator knows whether it would have scored."""
        outcome, incoming = verdict.outcome or Outcome.TIMEOUT, self._incoming
        aimed = incoming is not None and is_aimed(incoming, self.world.setup.physics, self._table)
        broken, self._broken = self._broken, set()
        self.score.add(outcome, broken, aimed)
        self.game_shots += 1
        return Verdict.of(outcome, aimed, broken=sorted(broken))
