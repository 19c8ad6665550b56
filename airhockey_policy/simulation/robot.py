"""One robot in a simulated world: its tracker's rules, its `Controller` and its drive."""

from __future__ import annotations

import time

import numpy as np

from airhockey_policy.arm import constraints
from airhockey_policy.arm.state import State
from airhockey_policy.controller import Controller
from airhockey_policy.policy.activity import ATTACKER, DEFEND, GAME
from airhockey_policy.policy.defender import Defender
from airhockey_policy.policy.guard import GuardSettings
from airhockey_policy.simulation.drivers import speed_limit
from airhockey_policy.simulation.drives import DRIVES
from airhockey_policy.simulation.world import World
from airhockey_policy.table.geometry import PERIOD, Point
from airhockey_policy.tracking.calibration import IDENTITY, load_calibration
from airhockey_policy.tracking.faults import FaultInjector, FaultSettings
from airhockey_policy.tracking.screening import Screen, ScreenSettings
from airhockey_policy.tracking.shot_detector import ShotDetector, ShotSettings
from airhockey_policy.world import CHALLENGE, Setup

# A pose of zeros means "lost", so the puck is reported a little above the table.
_HEIGHT = 1e-6


class SimulatedRobot:
    """On each tick: `sense`, `act`, and then advance `drive`. With an `attacker` it plays a game.

    `slowest_step` is the most processor time that `Controller` has taken for a tick, in seconds.
    """

    def __init__(
        self,
        defender: Defender,
        faults: FaultSettings,
        seed: int = 0,
        drive: str = "ideal",
        setup: Setup = CHALLENGE,
        shot_settings: ShotSettings | None = None,
        guard_settings: GuardSettings | None = None,
        attacker: Defender | None = None,
    ) -> None:
        shot_settings = shot_settings or ShotSettings()
        self.ticks, self.slowest_step = 0, 0.0
        self.seen: Point | None = None
        self.contract, self.attacks = defender.contract, attacker is not None
        self.world, table = World(1, setup.check()), setup.table
        self.drive = DRIVES[drive](self.world)
        self._screen = Screen(
            ScreenSettings(repeat_is_lost=False), load_calibration(IDENTITY, "mocap"), table
        )
        self._detector = ShotDetector(shot_settings, table)
        self._injector = FaultInjector(faults, np.random.default_rng(seed), table)
        self.controller = Controller(
            defender,
            setup,
            GAME if attacker else DEFEND,
            attacker or ATTACKER,
            drive != "ideal",
            speed_limit=speed_limit(drive),
            shot_settings=shot_settings,
            guard_settings=guard_settings,
        )
        self.controller.reset(self.controller.home)

    @property
    def failure(self) -> str:
        """What has put the arm out of play, or an empty string."""
        if self.drive.tripped[0]:
            return f"tripped the {constraints.DRIVER_GUARD}"
        stopped = self.controller.state is State.STOPPED
        return f"stopped: {self.controller.reason}" if stopped else ""

    def sense(self, puck: Point | None) -> None:
        clean = self._screen.locate(puck and (*puck, _HEIGHT), self.ticks * PERIOD)
        self.seen = self._injector.apply(clean, self._detector.update(clean))

    def act(self) -> None:
        world, controller, start = self.world, self.controller, time.thread_time()
        command = controller.step(self.seen, world.joints[0], world.velocities[0])
        self.slowest_step = max(self.slowest_step, time.thread_time() - start)
        self.drive.send(command.position, command.velocity, round(1000 * controller.duration))
        self.ticks += 1
