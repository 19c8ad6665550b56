"""The defence task on a batch of tables. Training, evaluation and Gymnasium all step this."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import ArrayLike

from airhockey_policy.arm import constraints
from airhockey_policy.arm.adapter import Adapter
from airhockey_policy.arm.limiter import Command
from airhockey_policy.arm.placement import PlacedArm
from airhockey_policy.common.arrays import Floats
from airhockey_policy.common.errors import AirHockeyError
from airhockey_policy.policy.contract import ACTION_SIZE, Contract
from airhockey_policy.policy.translation import Translator
from airhockey_policy.rules.outcomes import CONTACT_REWARD, Outcome, judge
from airhockey_policy.rules.shot import Shot
from airhockey_policy.simulation.drives import drive_for
from airhockey_policy.simulation.world import World
from airhockey_policy.table.geometry import PERIOD, Point
from airhockey_policy.table.physics import Physics
from airhockey_policy.tracking.faults import FaultInjector, FaultSettings
from airhockey_policy.world import Setup

MAX_TRAINING_BLACKOUT_TICKS = 20


@dataclass(frozen=True)
class Episode:
    """A shot, the tracking faults that it meets, and the seed of their randomness.

    The mallet begins at rest, `start_offset` from its home. It is sent home until the shot is
    noticed, which takes `late_steps`. `other_physics` replace those of `setup`.
    For the first `drift_s` seconds, the puck drifts towards the shot's place at the velocity
    `drift`. Then it is struck.
    """

    shot: Shot
    setup: Setup
    faults: FaultSettings = field(default_factory=FaultSettings)
    seed: int | tuple[int, ...] = 0
    other_physics: Physics | None = None
    start_offset: Point = (0.0, 0.0)
    late_steps: int = 0
    drift_s: float = 0.0
    drift: Point = (0.0, 0.0)

    def before_the_stroke(self, seconds: float, velocity: Point) -> Shot:
        """Return the puck that reaches the shot's place in `seconds`, at `velocity`."""
        (vx, vy), shot = velocity, self.shot
        return Shot(shot.x - seconds * vx, shot.y - seconds * vy, vx, vy, shot.spin)

    @property
    def start(self) -> Shot:
        return self.before_the_stroke(self.drift_s, self.drift) if self.drift_s else self.shot

    @property
    def sensing(self) -> FaultSettings:
        """The faults, behind the delay of the setup's sensor."""
        faults, delay_ms = self.faults, self.setup.sensor.delay_ms
        if not delay_ms:
            return faults
        onset_ms = faults.blackout_onset_ms + delay_ms
        return replace(faults, latency_ms=faults.latency_ms + delay_ms, blackout_onset_ms=onset_ms)

    @property
    def physics(self) -> Physics:
        return self.other_physics or self.setup.physics


def draw_episode(shots: Sequence[Shot], rng: np.random.Generator, setup: Setup) -> Episode:
    """Draw as the paper does in training: a shot, then a blackout of 0 to 400 ms."""
    shot = shots[int(rng.integers(len(shots)))]
    blackout_ms = 20.0 * int(rng.integers(MAX_TRAINING_BLACKOUT_TICKS + 1))
    return Episode(shot, setup, FaultSettings(blackout_ms=blackout_ms), int(rng.integers(2**63)))


def starting_place(arm: PlacedArm, offsets: ArrayLike) -> Floats:
    """Return where the mallet begins for a `start_offset` (..., 2): at scale, and within reach."""
    place: Floats = (arm.table.home + arm.table.scale * np.asarray(offsets)).clip(*arm.workspace)
    return place


def starting_joints(arm: PlacedArm, episodes: Sequence[Episode]) -> Floats:
    """Return one row for each episode."""
    starts = starting_place(arm, [episode.start_offset for episode in episodes])
    return arm.reach(arm.task_at(starts), np.tile(arm.home, (len(episodes), 1)))


class DefenceTask:
    """`size` tables under one contract. A table whose shot has ended waits until it is reset.

    Attributes, each with one entry per table:
        observations: float32 (size, features), replaced by a new array on each reset and step.
        running, steps, touched, outcomes: the state of each shot.
        broken: names of the safety constraints broken so far.
    """

    def __init__(self, size: int, contract: Contract, setup: Setup) -> None:
        self.world = World(size, setup.check())
        self._drive, self._table = drive_for(self.world), setup.table
        self._translator = Translator(contract, setup.kinematics, size)
        self._adapter = Adapter(setup.kinematics, contract.arm, setup.motion)
        self._command = Command.at_rest(self.world.joints)
        self._injectors: dict[int, FaultInjector] = {}
        self._drifting: dict[int, Episode] = {}
        self._late_steps = np.zeros(size, int)
        self.seen = np.full((size, 2), np.nan)
        self.observations: Floats = np.zeros((size, len(contract.observation_layout)), np.float32)
        self.running = np.zeros(size, bool)
        self.steps = np.zeros(size, int)
        self.touched = np.zeros(size, bool)
        self.outcomes: list[Outcome | None] = [None] * size
        self.broken: list[set[str]] = [set() for _ in range(size)]

    @property
    def true_puck(self) -> Floats:
        """As `World.puck`, but on the contract's table, for a defender that may read it."""
        puck: Floats = self.world.puck * np.r_[np.tile(self._translator.stretch, 2), 1]
        return puck

    def reset(self, episodes: Sequence[Episode], rows: Sequence[int] | None = None) -> Floats:
        """Start `episodes` on the tables in `rows`, by default the first ones."""
        chosen = np.arange(len(episodes)) if rows is None else np.array(rows)
        joints = starting_joints(self.world.kinematics, episodes)
        self._drive.place_arm(joints, chosen)
        self._late_steps[chosen] = [episode.late_steps for episode in episodes]
        for values, initial in zip(self._command, Command.at_rest(joints), strict=True):
            values[chosen] = initial
        self.running[chosen], self.steps[chosen], self.touched[chosen] = True, 0, False
        for row, episode in zip(chosen.tolist(), episodes, strict=True):
            self.world.set_physics(episode.physics, row)
            self.world.launch(episode.start, row)
            self._drifting.pop(row, None)
            if episode.drift_s:
                self._drifting[row] = episode
            self._injectors[row] = FaultInjector(
                episode.sensing, np.random.default_rng(episode.seed), self._table
            )
            self.outcomes[row], self.broken[row] = None, set()
            self._sense(row, episode.start.x, episode.start.y, 0)
        return self._observe()

    def step(self, actions: Floats) -> Floats:
        """Apply raw actions (size, 2) for 20 ms and return the rewards (size,)."""
        world, rows = self.world, np.flatnonzero(self.running)
        if not len(rows):
            raise AirHockeyError("every shot has ended: call reset before step")
        if actions.shape != (len(self.running), ACTION_SIZE):
            raise AirHockeyError(
                f"actions have shape {actions.shape}, expected ({len(self.running)}, 2)"
            )
        if not np.isfinite(actions[rows]).all():
            raise AirHockeyError("the policy gave NaN or infinity, expected a finite action")
        targets = self._translator.target(actions, world.pose.tip[:, :2], self.steps)
        targets[self.steps < self._late_steps] = self._table.home
        # A batch lasts as long as its longest shot, so on average most of its tables are waiting.
        previous = Command(*(values[rows] for values in self._command))
        measured = world.joints[rows], world.velocities[rows]
        command = self._adapter.track(previous, targets[rows], *measured)
        self._command = Command(*(values.copy() for values in self._command))
        for values, new in zip(self._command, command, strict=True):
            values[rows] = new
        self._drive.send(self._command.position, self._command.velocity)
        self._strike()
        touches = self._drive.advance(rows=rows)

        rewards = np.zeros(len(actions))
        rewards[rows] = CONTACT_REWARD * (touches & ~self.touched[rows])
        self.touched[rows] |= touches
        self.steps[rows] += 1
        broken = world.broken()
        for row in np.flatnonzero(self._drive.tripped).tolist():
            broken[row].add(constraints.DRIVER_GUARD)
        pucks, touched, steps = world.puck.tolist(), self.touched.tolist(), self.steps.tolist()
        for row in rows.tolist():
            self.broken[row] |= broken[row]
            self._sense(row, pucks[row][0], pucks[row][1], steps[row])
            if outcome := judge(pucks[row], touched[row], steps[row], self._table):
                self.outcomes[row], self.running[row] = outcome, False
                rewards[row] += outcome.reward
        self._observe()
        return rewards

    def _strike(self) -> None:
        """A puck that is struck within this tick flies as if it had always been that fast."""
        for row, episode in list(self._drifting.items()):
            if (left := episode.drift_s - PERIOD * self.steps[row]) < PERIOD:
                shot = self._drifting.pop(row).shot
                self.world.launch(episode.before_the_stroke(left, (shot.vx, shot.vy)), row)

    def _sense(self, row: int, x: float, y: float, step: int) -> None:
        self.seen[row] = self._injectors[row].apply((x, y), step) or np.nan

    def _observe(self) -> Floats:
        world = self.world
        self.observations = self._translator.observe(
            world.joints, world.velocities, world.pose.tip[:, :2], self.seen, self.steps
        )
        return self.observations
