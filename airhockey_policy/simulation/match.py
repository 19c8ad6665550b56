"""One table over many shots: serving them, or mirroring a real puck, and refereeing."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from airhockey_policy.arm import constraints
from airhockey_policy.recording.approaches import Approach
from airhockey_policy.rules.outcomes import RETURN_SPEED, Outcome
from airhockey_policy.rules.referee import Referee
from airhockey_policy.rules.score import Score
from airhockey_policy.rules.shot import MAX_SPEED, Shot
from airhockey_policy.simulation.drives import IdealDrive
from airhockey_policy.simulation.shots.aiming import is_aimed
from airhockey_policy.simulation.world import STEPS_PER_TICK
from airhockey_policy.table.geometry import PERIOD, Point, ticks
from airhockey_policy.tracking.shot_detector import ShotDetector, ShotSettings

# The puck rolls on after the verdict, so that the policy too can see that the shot is over.
ROLL_ON_TICKS = ticks(200)
_PAUSE_TICKS = ticks(700)
_HOME_SPEED = 0.02  # rad/s


class Match:
    """Call `advance` for the physics, and `referee` once every 20 ms of it.

    Set `clearing` for an arm that plays a game: a puck then stays until it has been played.
    """

    def __init__(self, drive: IdealDrive, settings: ShotSettings | None = None) -> None:
        self.drive, self.world = drive, drive.world
        self._table = self.world.setup.table
        self.score = Score()
        self.playing = self.requested = self.touched = self.clearing = False
        self.automatic = True
        self.step = ROLL_ON_TICKS
        self._settings = settings or ShotSettings()
        self._referee = Referee(self._settings.lost_timeout_ms, self._table)
        self._broken: set[str] = set()
        self.last_broken: set[str] = set()

    @property
    def mallet(self) -> Point:
        x, y = self.world.pose.tip[0, :2].tolist()
        return x, y

    def summary(self) -> str:
        return self.score.summary()

    def advance(self, steps: int) -> None:
        if steps:
            self.touched |= bool(self.drive.advance(steps)[0])

    def referee(self, arm_is_active: bool) -> Outcome | None:
        """Return the outcome if a shot has just ended.

        A constraint that is broken on the way home counts against the next shot.
        """
        world = self.world
        self.step += 1
        if arm_is_active:
            self._broken |= world.broken()[0]
        if self.drive.tripped[0]:
            self.score.broken[constraints.DRIVER_GUARD] = 1  # No further shot is played.
        if not self.playing:
            if self.clearing and self.step == 1 and self._is_on_its_way():
                self.step = 0
            if self.step == ROLL_ON_TICKS:
                world.remove_puck()
            self._between_shots(arm_is_active)
            return None
        if not self._referee.is_over(self._true_puck, self.mallet):
            return None
        outcome = self._referee.verdict(self.touched)
        assert outcome is not None  # The simulator's own puck is never hidden.
        self.score.add(outcome, self._broken, self._is_aimed())
        self.last_broken = self._broken
        self.playing, self.step, self._broken = False, 0, set()
        return outcome

    @property
    def _true_puck(self) -> Point:
        x, y = self.world.puck[0, :2].tolist()
        return x, y

    def _is_on_its_way(self) -> bool:
        """Whether a puck that was played is still heading for the far goal."""
        x, _, vx, _, _ = self.world.puck[0].tolist()
        return bool(0 < x < self._table.half_length and vx > RETURN_SPEED)

    def _is_aimed(self) -> bool:
        """Whether the shot in play would have scored on an empty table, as far as is known."""
        return True

    def _between_shots(self, arm_is_active: bool) -> None:
        """What happens on a tick without a shot in play."""

    def _start(self, step: int) -> None:
        self.playing, self.step, self.touched = True, step, False
        self._referee = Referee(self._settings.lost_timeout_ms, self._table, self.clearing)


class ServedMatch(Match):
    """Serves `shots` in order, over and over, each once the arm is back home.

    Unless it is `automatic`, it serves only when `requested`. The puck of an `Approach` follows
    its recording, and is sensed as it was then, until our mallet touches it or a recorded one did.
    """

    def __init__(self, drive: IdealDrive, shots: Sequence[Shot]) -> None:
        super().__init__(drive)
        self._shots = shots
        self._recording: Approach | None = None
        self._milliseconds = 0

    @property
    def puck(self) -> Point | None:
        """What the sensor reports."""
        if self._recording:
            return self._recording.samples[self._milliseconds // STEPS_PER_TICK]
        return self._true_puck if self.playing or self.step < ROLL_ON_TICKS else None

    def advance(self, steps: int) -> None:
        super().advance(steps)
        self._milliseconds += steps
        self._follow()

    @property
    def _shot(self) -> Shot:
        """The one in play, or else the next."""
        return self._shots[len(self.score.outcomes) % len(self._shots)]

    def _is_aimed(self) -> bool:
        return is_aimed(self._shot, self.world.setup.physics, self._table)

    def _follow(self) -> None:
        if self._recording is None:
            return
        tick, part = divmod(self._milliseconds, STEPS_PER_TICK)
        path = self._recording.path
        if self.touched or not self.playing or tick >= len(path):
            self._recording = None
            return
        if self._recording.onward and tick == len(path) - 1:
            self.world.launch(self._recording.onward)
            self._recording = None
            return
        ahead = min(tick + 1, len(path) - 1)
        move = path[ahead] - path[ahead - 1]
        position = path[tick] + move * part / STEPS_PER_TICK
        self.world.launch(Shot(*position.tolist(), *(move / PERIOD).tolist()))

    def _between_shots(self, arm_is_active: bool) -> None:
        world = self.world
        if not arm_is_active:
            self.step = min(self.step, ROLL_ON_TICKS)
        elif (
            (self.automatic or self.requested)
            and self.step >= ROLL_ON_TICKS + _PAUSE_TICKS
            and world.is_home()
            and np.abs(world.velocities).max() < _HOME_SPEED
        ):
            shot = self._shot
            world.launch(shot)
            self.requested = False
            self._start(0)
            self._recording = shot if isinstance(shot, Approach) else None
            self._milliseconds = 0
            self._follow()


class MirroredMatch(Match):
    """A real puck cannot bounce off a simulated mallet, so a virtual twin takes its place.

    The twin follows the tracked puck until it nears the mallet. From there physics decides.
    """

    def __init__(self, drive: IdealDrive, settings: ShotSettings | None = None) -> None:
        super().__init__(drive, settings)
        self._detector = ShotDetector(self._settings, self._table)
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
        if step is None or last is None or not self._detector.confirmed:
            return
        vx, vy = ((new - old) / (stamp - last[1]) for new, old in zip(puck, last[0], strict=True))
        speed = math.hypot(vx, vy)
        if speed > MAX_SPEED:
            return
        if not self.playing and not self._judged:
            self._start(step)
            self._judged, self._released = True, False
        if self.playing and not (self._released or self.touched):
            self.world.launch(Shot(*puck, vx, vy))
            self._released = math.dist(puck, self.mallet) - self._table.reach < 3 * PERIOD * speed
