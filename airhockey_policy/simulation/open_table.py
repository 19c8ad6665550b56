"""A table that serves shots until a person takes the far mallet, and then plays a game."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from airhockey_policy.rules.game import GameScore, Umpire
from airhockey_policy.rules.outcomes import Outcome
from airhockey_policy.rules.shot import Shot
from airhockey_policy.simulation.drives import IdealDrive
from airhockey_policy.simulation.match import ServedMatch
from airhockey_policy.simulation.two_players import THEIRS, TwoPlayers
from airhockey_policy.simulation.world import World
from airhockey_policy.table.geometry import PERIOD, Point, ticks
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
    """While `hand` is there, no shot is served or counted. `game` has the rallies of the run."""

    def __init__(self, drive: IdealDrive, shots: Sequence[Shot], seed: int = 0) -> None:
        super().__init__(drive, shots)
        self.hand: FarMallet | None = None
        self.game, self._umpire = GameScore(), Umpire(self._table)
        self._players: TwoPlayers | None = None
        self._rng, self._idle = np.random.default_rng(seed), 0

    @property
    def puck(self) -> Point | None:
        return self._players.puck if self._players else super().puck

    def take_far_mallet(self, target: Sequence[float]) -> None:
        """The game begins once the served puck is off the table."""
        if math.isfinite(sum(target)):
            self.hand = self.hand or FarMallet(self.world.setup)
            self.hand.target, self._idle = (target[0], target[1]), 0

    def final_score(self) -> GameScore:
        last = self._umpire.finish()
        return GameScore([*self.game.rallies, last] if last else self.game.rallies)

    def advance(self, steps: int) -> None:
        if self._players is None:
            super().advance(steps)
        elif steps:
            self._players.advance(steps)

    def referee(self, arm_is_active: bool) -> Outcome | None:
        outcome = None
        if self._players and self.hand:
            self._players.referee(arm_is_active)
            self.hand.move()
            self._idle += 1
            if self._idle > _ABSENT_TICKS and self.puck is None:
                self._players = self.hand = None
        else:
            outcome = super().referee(arm_is_active)
        if rally := self._umpire.update(self.puck):
            self.game.rallies.append(rally)
        return outcome

    def _between_shots(self, arm_is_active: bool) -> None:
        if self.hand is None:
            super()._between_shots(arm_is_active)
        elif self.puck is None:
            self._players = TwoPlayers(self.drive, self.hand.drive, self._rng, THEIRS)
