"""Shots played as on the robot: one after another, through the tracker's rules and `Controller`.

This is the loop that `airhockey up sim lockstep:=true` spreads over four nodes.
"""

from __future__ import annotations

import math
import time
from collections.abc import Iterator, Sequence

import numpy as np

from airhockey_policy.arm import constraints
from airhockey_policy.arm.state import State
from airhockey_policy.controller import Controller
from airhockey_policy.errors import AirHockeyError
from airhockey_policy.evaluation.episodes import Rollout
from airhockey_policy.policy.defender import Defender
from airhockey_policy.policy.guard import GuardSettings
from airhockey_policy.policy.observation import Scale
from airhockey_policy.policy.translation import Translator
from airhockey_policy.setups import CHALLENGE, Setup
from airhockey_policy.simulation.drivers import speed_limit
from airhockey_policy.simulation.drives import DRIVES
from airhockey_policy.simulation.match import ServedMatch
from airhockey_policy.simulation.world import STEPS_PER_TICK, World
from airhockey_policy.table.geometry import PERIOD, Point, ticks
from airhockey_policy.table.outcomes import CONTACT_REWARD
from airhockey_policy.table.splits import Shot
from airhockey_policy.tracking.calibration import IDENTITY, load_calibration
from airhockey_policy.tracking.faults import FaultInjector, FaultSettings
from airhockey_policy.tracking.screening import Screen, ScreenSettings
from airhockey_policy.tracking.shot_detector import ShotDetector, ShotSettings

_PATIENCE_MS = 60_000
# A pose of zeros means "lost", so the puck is reported a little above the table.
_HEIGHT = 1e-6


class RobotTable:
    """A simulated table with one arm. A stop of the arm ends the run, as it does in `sim`.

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
    ) -> None:
        shot_settings = shot_settings or ShotSettings()
        self.ticks, self.slowest_step = 0, 0.0
        self._world, table = World(1, setup.check()), setup.table
        self._drive = DRIVES[drive](self._world)
        self._screen = Screen(
            ScreenSettings(repeat_is_lost=False), load_calibration(IDENTITY, "mocap"), table
        )
        self._detector = ShotDetector(shot_settings, table)
        self._injector = FaultInjector(faults, np.random.default_rng(seed), table)
        self._controller = Controller(
            defender,
            setup,
            lagging_drive=drive != "ideal",
            speed_limit=speed_limit(drive),
            shot_settings=shot_settings,
            guard_settings=guard_settings,
        )
        self._controller.reset(self._controller.home)
        contract = defender.contract
        self._translator = Translator(contract, setup.kinematics)
        self._workspace = Scale(contract.workspace_low, contract.workspace_high)

    @property
    def stops(self) -> int:
        return int(self._controller.state is State.STOPPED)

    def play(self, shots: Sequence[Shot]) -> Iterator[Rollout]:
        """Yield a rollout for each shot. Its actions are the targets, scaled as a model's are."""
        match = ServedMatch(self._drive, shots)
        seen = self._sense(match)
        for _ in shots:
            while not match.playing:
                if match.step > ticks(_PATIENCE_MS):
                    raise self._failure(match, f"was not home after {_PATIENCE_MS / 1000:g} s")
                seen = self._tick(match, seen)
            states, targets, touches = [self._state(seen)], [], [False]
            before = match.score.broken.copy()
            while match.playing:
                seen = self._tick(match, seen)
                states.append(self._state(seen))
                targets.append(self._controller.target)
                touches.append(match.touched)
            joints, velocities, mallet, sensed, puck = map(np.array, zip(*states, strict=True))
            inputs = zip(joints, velocities, mallet, sensed, np.arange(len(puck)), strict=True)
            observed = [self._translator.observe(*(v[None] for v in row)) for row in inputs]
            outcome, rewards = match.score.outcomes[-1], CONTACT_REWARD * np.diff(touches)
            rewards[-1] += outcome.reward
            yield Rollout(
                outcome,
                set(match.score.broken - before),
                np.vstack(observed),
                puck,
                mallet,
                self._workspace.normalise(np.array(targets) * self._translator.stretch),
                rewards,
                sensed,
            )

    def _tick(self, match: ServedMatch, seen: Point | None) -> Point | None:
        world, controller = self._world, self._controller
        start = time.thread_time()
        command = controller.step(seen, world.joints[0], world.velocities[0])
        self.slowest_step = max(self.slowest_step, time.thread_time() - start)
        self._drive.send(command.position, command.velocity, round(1000 * controller.duration))
        match.advance(STEPS_PER_TICK)
        match.referee(controller.state is State.ACTIVE)
        if self._drive.tripped[0]:
            raise self._failure(match, f"tripped the {constraints.DRIVER_GUARD}")
        if controller.state is State.STOPPED:
            raise self._failure(match, f"stopped: {controller.reason}")
        self.ticks += 1
        return self._sense(match)

    def _sense(self, match: ServedMatch) -> Point | None:
        puck = match.puck
        clean = self._screen.locate(puck and (*puck, _HEIGHT), self.ticks * PERIOD)
        return self._injector.apply(clean, self._detector.update(clean))

    def _state(self, seen: Point | None) -> tuple[object, ...]:
        world = self._world
        arm = world.joints[0], world.velocities[0].copy(), world.pose.tip[0, :2]
        return *arm, seen or (math.nan, math.nan), world.puck[0]

    @staticmethod
    def _failure(match: ServedMatch, what: str) -> AirHockeyError:
        return AirHockeyError(
            f"in shot {len(match.score.outcomes) + 1} the arm {what}. Until then: "
            f"{match.score.summary()}"
        )
