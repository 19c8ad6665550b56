"""The offline loop: robots in a simulated world, stepped as the nodes would step them."""

from __future__ import annotations

import time
from collections import deque
from collections.abc import Iterator
from typing import Protocol

from airhockey_policy.arm.constraints import DRIVER_GUARD
from airhockey_policy.arm.state import State
from airhockey_policy.common.errors import AirHockeyError
from airhockey_policy.controller import Controller
from airhockey_policy.policy.activity import ATTACKER, DEFEND, GAME
from airhockey_policy.policy.defender import Defender
from airhockey_policy.policy.guard import GuardSettings
from airhockey_policy.policy.levels import HARD
from airhockey_policy.simulation.drives import drive_for
from airhockey_policy.simulation.sensor import SensorDelay
from airhockey_policy.simulation.world import STEPS_PER_TICK, World
from airhockey_policy.table.geometry import PERIOD, Point
from airhockey_policy.tracking.calibration import IDENTITY, load_calibration
from airhockey_policy.tracking.faults import FaultSettings
from airhockey_policy.tracking.shot_detector import ShotSettings
from airhockey_policy.tracking.tracker import Tracked, Tracker, TrackingSettings
from airhockey_policy.world import Setup

# A pose of zeros means "lost", so the puck is reported a little above the table.
_HEIGHT = 1e-6


class SimulatedRobot:
    """A `Tracker`, a `Controller`, and the setup's driver and arm in MuJoCo.

    With an `attacker` it plays a game. `slowest_step` is the most processor time that
    `Controller` has taken for a tick, in seconds. A sensor of 50 Hz gives one sample for each tick,
    as in lockstep, and a faster one goes through the tracker's grid. Times are in ms.
    """

    def __init__(
        self,
        defender: Defender,
        setup: Setup,
        faults: FaultSettings | None = None,
        seed: int = 0,
        *,
        attacker: Defender | None = None,
        level: str = HARD,
        shot_settings: ShotSettings | None = None,
        guard_settings: GuardSettings | None = None,
        sensor_hz: float = 1 / PERIOD,
    ) -> None:
        self.ticks, self.slowest_step = 0, 0.0
        self.seen: Point | None = None
        self._delay, self._sample_ms, self._samples = SensorDelay(setup), 1000 / sensor_hz, 0
        self._unanswered: deque[Tracked] = deque()
        self._free_at = 0
        self.contract, self.attacks = defender.contract, attacker is not None
        self.world = World(1, setup.check())
        self.drive = drive_for(self.world)
        tracking = vars(faults or FaultSettings()) | vars(shot_settings or ShotSettings())
        self._tracker = Tracker(
            setup,
            load_calibration(IDENTITY, "mocap"),
            TrackingSettings(repeat_is_lost=False, **tracking),
            seed,
        )
        self.controller = Controller(
            defender,
            setup,
            GAME if attacker else DEFEND,
            attacker or ATTACKER,
            level=level,
            speed_limit=setup.driver.speed_limit,  # The drive is sent a stream.
            shot_settings=shot_settings,
            guard_settings=guard_settings,
        )
        self.controller.reset(self.controller.home)

    @property
    def failure(self) -> str:
        """What has put the arm out of play, or an empty string."""
        if self.drive.tripped[0]:
            return f"tripped the {DRIVER_GUARD}"
        stopped = self.controller.state is State.STOPPED
        return f"stopped: {self.controller.reason}" if stopped else ""

    @property
    def due(self) -> int:
        """When it must next `sense` or `act`."""
        sample = round(self._samples * self._sample_ms)
        return min(sample, self._free_at) if self._unanswered else sample

    def sense(self, puck: Point | None, now: int) -> None:
        if now < round(self._samples * self._sample_ms):
            return
        self._samples += 1
        tracker, stamp, place = self._tracker, now * 10**6, self._delay.report(now / 1000, puck)
        raw = place and (*place, _HEIGHT)
        if self._sample_ms == STEPS_PER_TICK:
            tick: Tracked | None = tracker.step(raw, stamp)
        else:
            tick = tracker.take(raw, stamp, stamp, now / 1000)
        if tick:
            self.seen = tick.seen
            self._unanswered.append(tick)

    def act(self, now: int) -> None:
        """A tick that comes early waits until a moving arm has taken its last step."""
        if not self._unanswered or now < self._free_at:
            return
        world, controller, tick = self.world, self.controller, self._unanswered.popleft()
        start, arm = time.thread_time(), (world.joints[0], world.velocities[0])
        command = controller.step(tick.seen, *arm, before=tick.before)
        self.slowest_step = max(self.slowest_step, time.thread_time() - start)
        self.drive.send(command.position, command.velocity, round(1000 * controller.duration))
        self._free_at = now + (STEPS_PER_TICK if command.rate.any() else 1)
        self.ticks += 1


class Play(Protocol):
    """What goes on at the table: served shots, loose pucks or a game."""

    @property
    def puck(self) -> Point | None:
        """What a sensor would report, in our frame."""

    def advance(self, steps: int, /) -> None:
        """Run the physics for so many milliseconds."""

    def referee(self, arms_are_active: bool, /) -> object:
        """Called once in each tick, after the physics."""

    def summary(self) -> str:
        """The score so far."""


def run(play: Play, ours: SimulatedRobot, theirs: SimulatedRobot | None = None) -> Iterator[None]:
    """Yield every 20 ms, between sensing and acting. A stop of an arm ends the run.

    A robot keeps its clock, so it serves one run only.
    """
    robots = {"our": ours, "the opponent's": theirs} if theirs else {"the": ours}
    now = 0

    def sense() -> None:
        puck = play.puck
        ours.sense(puck, now)
        if theirs:
            theirs.sense(puck and (-puck[0], -puck[1]), now)

    while True:
        sense()
        yield
        end = now + STEPS_PER_TICK
        while now < end:
            for robot in robots.values():
                robot.act(now)
            steps = min(end, *(robot.due for robot in robots.values())) - now
            play.advance(steps)
            now += steps
            if now < end:
                sense()
        play.referee(all(robot.controller.state is State.ACTIVE for robot in robots.values()))
        for whose, robot in robots.items():
            if robot.failure:
                raise AirHockeyError(
                    f"after {now / 1000:.1f} s {whose} arm {robot.failure}. "
                    f"Until then: {play.summary()}"
                )
