"""Two players at one table. Each has a world of its own, and the puck is in that of its half.

The two mallets never touch the puck at once, so this equals one scene with both.
"""

from __future__ import annotations

import numpy as np

from airhockey_policy.rules.game import GONE_TICKS, GameScore, Umpire, next_side, serve
from airhockey_policy.rules.shot import Shot
from airhockey_policy.simulation.drives import IdealDrive
from airhockey_policy.simulation.match import ROLL_ON_TICKS
from airhockey_policy.simulation.model import TIMESTEP
from airhockey_policy.table.geometry import Point, ticks

_PAUSE_TICKS = ROLL_ON_TICKS + GONE_TICKS + ticks(200)
OURS = -1
THEIRS = 1


class TwoPlayers:
    """Call `advance` for the physics, and `referee` once every 20 ms of it.

    The far player's frame is ours turned by half a turn. `side` is who gets the first puck.
    """

    def __init__(
        self, near: IdealDrive, far: IdealDrive, rng: np.random.Generator, side: int
    ) -> None:
        self._drives, self._rng, self._side = {OURS: near, THEIRS: far}, rng, side
        self._table = near.world.setup.table
        self._umpire, self.score = Umpire(self._table), GameScore()
        self._holder, self._waited = 0, ROLL_ON_TICKS
        self.in_play = False
        self._remove_puck()

    @property
    def puck(self) -> Point | None:
        """In our frame."""
        if not self._holder:
            return None
        x, y = (-self._holder * self._drives[self._holder].world.puck[0, :2]).tolist()
        return x, y

    def summary(self) -> str:
        return self.score.summary()

    def advance(self, steps: int) -> None:
        if self._holder:
            x, y, vx, vy, spin = self._drives[self._holder].world.puck[0].tolist()
            if x + vx * steps * TIMESTEP / 2 > 0:
                self.place(Shot(-x, -y, -vx, -vy, spin), -self._holder)
        for drive in self._drives.values():
            drive.advance(steps)

    def place(self, shot: Shot, side: int = OURS) -> None:
        """Put the puck on the table, given in the frame of that side."""
        self._remove_puck()
        self._holder, self.in_play = side, self.in_play or self._waited >= ROLL_ON_TICKS
        self._drives[side].world.launch(shot)

    def referee(self, ready: bool) -> None:
        """After a rally the puck rolls on, is taken off, and is put down once all are `ready`."""
        if rally := self._umpire.update(self.puck):
            self.score.rallies.append(rally)
            self._side, self._waited, self.in_play = next_side(rally.end, self._side), 0, False
        if self.in_play:
            return
        self._waited += 1
        if self._waited == ROLL_ON_TICKS:
            self._remove_puck()
        elif self._waited >= _PAUSE_TICKS and ready:
            shot = serve(self._rng, self._table)
            mallet = self._drives[self._side].world.pose.tip[0, :2]
            if np.hypot(*(mallet - (shot.x, shot.y))) > 1.5 * self._table.reach:
                self.place(shot, self._side)

    def finish(self) -> None:
        """The time is up. A rally that is in play counts as one whose puck was taken off."""
        if rally := self._umpire.finish():
            self.score.rallies.append(rally)

    def _remove_puck(self) -> None:
        self._holder = 0
        for drive in self._drives.values():
            drive.world.remove_puck()
