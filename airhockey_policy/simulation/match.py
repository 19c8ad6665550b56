"""One table over many shots: serving them, or mirroring a real puck, and refereeing."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from airhockey_policy.arm import constraints
from airhockey_policy.simulation.drives import IdealDrive
from airhockey_policy.table.geometry import MALLET_RADIUS, PERIOD, PUCK_RADIUS, Point, ticks
from airhockey_policy.table.outcomes import Outcome, judge
from airhockey_policy.table.score import Score
from airhockey_policy.table.shot_files import MAX_SPEED
from airhockey_policy.table.splits import Shot
from airhockey_policy.tracking.shot_detector import ShotDetector, ShotSettings

# The puck rolls on after the verdict, so that the policy too can see that the shot is over.
_ROLL_ON_TICKS = ticks(200)
_PAUSE_TICKS = ticks(700)
_HOME_ERROR, _HOME_SPEED = 0.01, 0.02


class Match:
    """Call `advance` for the physics, and `referee` once every 20 ms of it."""

    def __init__(self, drive: IdealDrive) -> None:
        self.drive, self.world = drive, drive.world
        self.score = Score()
        self.playing = self.requested = False
        self.automatic = True
        self.step = _ROLL_ON_TICKS
        self._touched = False
        self._broken: set[str] = set()

    def advance(self, steps: int) -> None:
        if steps:
            self._touched |= bool(self.drive.advance(steps)[0])

    def referee(self, arm_is_active: bool) -> Outcome | None:
        """Return the outcome if a shot has just ended.

        A constraint that is broken on the way home counts against the next shot.
        """
        world = self.world
        self.step += 1
        if arm_is_active:
            self._broken |= constraints.broken(world.joints, world.velocities, world.pose)[0]
        if self.drive.tripped[0]:
            self.score.broken[constraints.DRIVER_GUARD] = 1  # No further shot is played.
        if not self.playing:
            if self.step == _ROLL_ON_TICKS:
                world.remove_puck()
            self._between_shots(arm_is_active)
            return None
        outcome = judge(world.puck[0].tolist(), self._touched, self.step)
        if outcome:
            self.score.add(outcome, self._broken)
            self.playing, self.step, self._broken = False, 0, set()
        return outcome

    def _between_shots(self, arm_is_active: bool) -> None:
        """What happens on a tick without a shot in play."""

    def _start(self, step: int) -> None:
        self.playing, self.step, self._touched = True, step, False


class ServedMatch(Match):
    """Serves `shots` in order, over and over, each once the arm is back home.

    Unless it is `automatic`, it serves only when `requested`.
    """

    def __init__(self, drive: IdealDrive, shots: Sequence[Shot]) -> None:
        super().__init__(drive)
        self._shots = shots

    @property
    def puck(self) -> Point | None:
        x, y = self.world.puck[0, :2].tolist()
        return (x, y) if self.playing or self.step < _ROLL_ON_TICKS else None

    def _between_shots(self, arm_is_active: bool) -> None:
        world = self.world
        if not arm_is_active:
            self.step = min(self.step, _ROLL_ON_TICKS)
        elif (
            (self.automatic or self.requested)
            and self.step >= _ROLL_ON_TICKS + _PAUSE_TICKS
            and np.abs(world.joints[0] - world.kinematics.home).max() < _HOME_ERROR
            and np.abs(world.velocities).max() < _HOME_SPEED
        ):
            world.launch(self._shots[len(self.score.outcomes) % len(self._shots)])
            self.requested = False
            self._start(0)


class MirroredMatch(Match):
    """A real puck cannot bounce off a simulated mallet, so a virtual twin takes its place.

    The twin follows the tracked puck until it nears the mallet. From there physics decides.
    """

    def __init__(self, drive: IdealDrive) -> None:
        super().__init__(drive)
        self._detector = ShotDetector(ShotSettings())
        self._last: tuple[Point, float] | None = None
        self._judged = self._released = False

    def track(self, puck: Point | None, stamp: float) -> None:
        """Take the tracker's sample for this tick, from before any injected fault."""
        step = self._detector.update(puck)
        self._judged &= step is not None
        last = self._last
        if puck is None or (last and stamp <= last[1]):
            return
        self._last = puck, stamp
        if step is None or last is None:
            return
        if not self.playing and not self._judged:
            self._start(step)
            self._judged, self._released = True, False
        vx, vy = ((new - old) / (stamp - last[1]) for new, old in zip(puck, last[0], strict=True))
        speed = math.hypot(vx, vy)
        if self.playing and not (self._released or self._touched) and speed <= MAX_SPEED:
            self.world.launch(Shot(*puck, vx, vy))
            gap = math.dist(puck, self.world.pose.tip[0, :2]) - PUCK_RADIUS - MALLET_RADIUS
            self._released = gap < 3 * PERIOD * speed
