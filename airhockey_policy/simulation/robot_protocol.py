"""Shots played as on the robot: one after another, through the tracker's rules and `Controller`.

This is the loop that `airhockey up sim lockstep:=true` spreads over four nodes.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence

import numpy as np

from airhockey_policy.arm.state import State
from airhockey_policy.common.errors import AirHockeyError
from airhockey_policy.policy.observation import Scale
from airhockey_policy.policy.translation import Translator
from airhockey_policy.rules.outcomes import CONTACT_REWARD
from airhockey_policy.rules.shot import Shot
from airhockey_policy.simulation.episodes import Rollout
from airhockey_policy.simulation.match import ServedMatch
from airhockey_policy.simulation.robot import SimulatedRobot
from airhockey_policy.simulation.world import STEPS_PER_TICK
from airhockey_policy.table.geometry import ticks

_PATIENCE_MS = 60_000


class RobotTable(SimulatedRobot):
    """A simulated table with one arm. A stop of the arm ends the run, as it does in `sim`."""

    @property
    def stops(self) -> int:
        return int(self.controller.state is State.STOPPED)

    def play(self, shots: Sequence[Shot]) -> Iterator[Rollout]:
        """Yield a rollout for each shot. Its actions are the targets, scaled as a model's are."""
        translator = Translator(self.contract, self.world.kinematics)
        workspace = Scale(self.contract.workspace_low, self.contract.workspace_high)
        match = ServedMatch(self.drive, shots)
        match.clearing = self.attacks
        self.sense(match.puck)
        for _ in shots:
            while not match.playing:
                if match.step > ticks(_PATIENCE_MS):
                    raise self._failure(match, f"was not home after {_PATIENCE_MS / 1000:g} s")
                self._tick(match)
            states, targets, touches = [self._state()], [], [False]
            before = match.score.broken.copy()
            while match.playing:
                self._tick(match)
                states.append(self._state())
                targets.append(self.controller.target)
                touches.append(match.touched)
            joints, velocities, mallet, sensed, puck = map(np.array, zip(*states, strict=True))
            inputs = zip(joints, velocities, mallet, sensed, np.arange(len(puck)), strict=True)
            observed = [translator.observe(*(v[None] for v in row)) for row in inputs]
            outcome, rewards = match.score.outcomes[-1], CONTACT_REWARD * np.diff(touches)
            rewards[-1] += outcome.reward
            yield Rollout(
                outcome,
                set(match.score.broken - before),
                np.vstack(observed),
                puck,
                mallet,
                workspace.normalise(np.array(targets) * translator.stretch),
                rewards,
                sensed,
            )

    def _tick(self, match: ServedMatch) -> None:
        self.act()
        match.advance(STEPS_PER_TICK)
        match.referee(self.controller.state is State.ACTIVE)
        if self.failure:
            raise self._failure(match, self.failure)
        self.sense(match.puck)

    def _state(self) -> tuple[object, ...]:
        world = self.world
        arm = world.joints[0], world.velocities[0].copy(), world.pose.tip[0, :2]
        return *arm, self.seen or (math.nan, math.nan), world.puck[0]

    @staticmethod
    def _failure(match: ServedMatch, what: str) -> AirHockeyError:
        return AirHockeyError(
            f"in shot {len(match.score.outcomes) + 1} the arm {what}. Until then: "
            f"{match.score.summary()}"
        )
