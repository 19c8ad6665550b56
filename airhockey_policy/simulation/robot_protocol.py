"""Shots played as on the robot: one after another, through `Tracker` and `Controller`.

This is the loop that `airhockey up sim lockstep:=true` spreads over four nodes.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence

import numpy as np

from airhockey_policy.common.errors import AirHockeyError
from airhockey_policy.policy.observation import Scale
from airhockey_policy.policy.translation import Translator
from airhockey_policy.rules.outcomes import CONTACT_REWARD
from airhockey_policy.rules.shot import Shot
from airhockey_policy.simulation.episodes import Rollout
from airhockey_policy.simulation.match import ServedMatch
from airhockey_policy.simulation.robot import SimulatedRobot, run
from airhockey_policy.simulation.task import Episode
from airhockey_policy.table.geometry import ticks

_PATIENCE_MS = 60_000


def play_shots(robot: SimulatedRobot, shots: Sequence[Shot]) -> Iterator[Rollout]:
    """Yield a rollout for each shot. Its actions are the targets, scaled as a model's are."""
    setup, contract = robot.world.setup, robot.contract
    translator = Translator(contract, setup.kinematics)
    workspace = Scale(contract.workspace_low, contract.workspace_high)
    match = ServedMatch(robot.drive, shots)
    match.clearing = robot.attacks
    loop = run(match, robot)
    for shot in shots:
        while not match.playing:
            if match.step > ticks(_PATIENCE_MS):
                raise AirHockeyError(
                    f"the arm was not home after {_PATIENCE_MS / 1000:g} s. Until then: "
                    f"{match.summary()}"
                )
            next(loop)
        states, targets, touches = [_state(robot)], [], [False]
        before = match.score.broken.copy()
        while match.playing:
            next(loop)
            states.append(_state(robot))
            targets.append(robot.controller.target)
            touches.append(match.touched)
        joints, velocities, mallet, sensed, puck = map(np.array, zip(*states, strict=True))
        inputs = zip(joints, velocities, mallet, sensed, np.arange(len(puck)), strict=True)
        observed = [translator.observe(*(v[None] for v in row)) for row in inputs]
        outcome, rewards = match.score.outcomes[-1], CONTACT_REWARD * np.diff(touches)
        rewards[-1] += outcome.reward
        yield Rollout(
            Episode(shot, setup),
            outcome,
            set(match.score.broken - before),
            np.vstack(observed),
            puck,
            mallet,
            workspace.normalise(np.array(targets) * translator.stretch),
            rewards,
            sensed,
        )


def _state(robot: SimulatedRobot) -> tuple[object, ...]:
    world = robot.world
    arm = world.joints[0], world.velocities[0].copy(), world.pose.tip[0, :2]
    return *arm, robot.seen or (math.nan, math.nan), world.puck[0]
