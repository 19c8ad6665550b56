"""The defence task on many planar tables, built from a setup, a contract and episodes."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from airhockey_policy.arm.adapter import Adapter
from airhockey_policy.arm.kinematics import TILT_LEVER
from airhockey_policy.common.arrays import Floats, Ints
from airhockey_policy.common.errors import AirHockeyError
from airhockey_policy.common.settings import setting
from airhockey_policy.policy.contract import ACTION_SIZE, Contract
from airhockey_policy.policy.observation import Observer, Scale
from airhockey_policy.rules.outcomes import Outcome
from airhockey_policy.simulation.model import mallet_damping
from airhockey_policy.simulation.planar import kernel, records
from airhockey_policy.simulation.planar.arm import CYCLE_MS
from airhockey_policy.simulation.planar.records import Record
from airhockey_policy.simulation.task import Episode, starting_joints
from airhockey_policy.world import Setup


@dataclass(frozen=True)
class PlanarSettings:
    lag_ms: float = setting(
        0.0, "The driver's filter, in place of the setup's", unit="ms", high=200
    )
    lag_spread_ms: float = setting(0.0, "Largest random addition to that", unit="ms", high=200)
    restitution_spread: float = setting(0.04, "Deviation from one bounce to the next", high=0.3)
    glide_spread: float = setting(0.01, "The same along the rim", high=0.3)


class PlanarTask:
    """As `DefenceTask` behind a driver. Table i plays the episodes i, i + size and so on.

    A table whose shot has ended restarts on the following step. The episodes must share one setup.
    Their seeds are not used: `reset` seeds all that is random. While `attacking`, an episode lasts
    until the puck is over the centre line.

    Attributes, each with one row per table:
        observations: float32, replaced by a new array on each reset and step.
        states: a record array, whose `puck`, `mallet`, `step` and `touched` a critic may read.
            Its `episode` is a row of the record array `episodes`.
    """

    def __init__(
        self,
        size: int,
        contract: Contract,
        episodes: Sequence[Episode],
        settings: PlanarSettings | None = None,
        *,
        attacking: bool = False,
    ) -> None:
        if not episodes or any(episode.setup != episodes[0].setup for episode in episodes):
            raise AirHockeyError("the planar simulator needs episodes, all on one setup")
        self._settings = settings or PlanarSettings(lag_ms=episodes[0].setup.driver.lag_ms)
        self._world = _world(episodes[0].setup.check(), contract)
        _fill(self._world, attacking=attacking, front=episodes[0].setup.kinematics.playable.front)
        self.episodes = _episodes(episodes, self._settings)
        self.states: Record = np.zeros(size, records.STATE)
        self.observations: Floats = np.zeros((size, len(contract.observation_layout)), np.float32)
        self.reset()

    @property
    def codes(self) -> Ints:
        """Indices into `kernel.OUTCOMES`: 0 while a shot goes on."""
        codes: Ints = self.states["outcome"].copy()
        return codes

    @property
    def outcomes(self) -> list[Outcome | None]:
        return [kernel.OUTCOMES[code] for code in self.codes.tolist()]

    def reset(self, seed: int | None = 0, first: int = 0) -> Floats:
        """Start every table anew, the first of them on the episode `first`."""
        rng, size, settings = np.random.default_rng(seed), len(self.states), self._settings
        lags = settings.lag_ms + settings.lag_spread_ms * rng.random(len(self.episodes))
        self.episodes["filter_gain"] = 1 - np.exp(-CYCLE_MS / np.maximum(lags, 0.1))
        self.states["random"] = rng.integers(2**64, size=size, dtype=np.uint64)
        self.states["outcome"], self.states["episode"] = 1, first + np.arange(size) - size
        self.step(np.zeros((size, ACTION_SIZE)))
        return self.observations

    def serve_again(self, rows: Ints) -> None:
        """Let these tables, whose shots have just ended, play the same episodes once more."""
        episode = self.states["episode"]
        episode[rows] = (episode[rows] - len(episode)) % len(self.episodes)

    def step(self, actions: ArrayLike) -> Floats:
        """Apply raw actions (size, 2) for 20 ms and return the rewards (size,)."""
        actions, size = np.ascontiguousarray(actions, float), len(self.states)
        if actions.shape != (size, ACTION_SIZE):
            raise AirHockeyError(f"actions have shape {actions.shape}, expected ({size}, 2)")
        if not math.isfinite(actions.sum()):
            raise AirHockeyError("the policy gave NaN or infinity, expected a finite action")
        self.observations, rewards = np.empty_like(self.observations), np.empty(size)
        kernel.step(self._world, self.episodes, self.states, actions, self.observations, rewards)
        return rewards


def _world(setup: Setup, contract: Contract) -> Record:
    if contract.locked_steps or len(contract.filter_denominator) > 1:
        raise AirHockeyError(
            "the planar simulator takes no contract with locked_steps or a filter, as the paper's"
        )
    if contract.observes_joints and not contract.setup.is_built_as(setup):
        raise AirHockeyError("the planar simulator takes joints only of its own setup's arm")
    kinematics, chain = setup.kinematics, setup.robot.chain
    adapter = Adapter(kinematics, contract.arm, setup.motion)
    limits, world = kinematics.constraints, np.zeros(1, records.WORLD)
    _fill(
        world["arm"],
        joints=len(chain),
        frames=len(chain.joints),
        mimics=chain.has_mimics,
        leader=[chain.names.index(joint.name) for joint in chain.joints],
        ratio=[joint.ratio for joint in chain.joints],
        rows=len(kinematics.home_task),
        links=len(chain.watched),
        sliding=[joint.sliding for joint in chain.joints],
        watched=[index for _, index in chain.watched],
        speed=adapter.speeds,
        step=adapter.speed_step,
        limit=adapter.limiter.speed_limits,
        limit_step=adapter.limiter.speed_step,
        low=limits.low + limits.margins,
        high=limits.high - limits.margins,
        gain=adapter.open_loop_gain,
        damping=adapter.damping,
        home=kinematics.home_task,
        workspace_low=kinematics.workspace[0],
        workspace_high=kinematics.workspace[1],
        mounts=kinematics.mounts[:, :3],
        delay=setup.driver.delay,
        end=kinematics.striker[:3],
        lever=TILT_LEVER * kinematics.tip_link[:3, 2],
    )
    _fill(
        world["table"], **{name: getattr(setup.table, name) for name in records.TABLE.names or ()}
    )
    observer, actions = Observer(contract), Scale(contract.workspace_low, contract.workspace_high)
    _fill(
        world["contract"],
        features=len(observer.columns),
        columns=observer.columns + 2 * len(chain) * (not contract.observes_joints),
        centre=observer.scale.centre,
        half_range=observer.scale.half_range,
        hidden=observer.hidden,
        stretch=setup.table.stretch(contract.setup.table),
        action_centre=actions.centre,
        action_half_range=actions.half_range,
    )
    return world


def _fill(record: Record, **values: ArrayLike) -> None:
    """An array fills the start of its field."""
    for name, value in values.items():
        record[name][(0, *map(slice, np.shape(value)))] = value


def _episodes(episodes: Sequence[Episode], settings: PlanarSettings) -> Record:
    rows = np.zeros(len(episodes), records.EPISODE)
    for name in ("drag", "dry_drag", "rim_restitution", "rim_glide"):
        rows[name] = [getattr(episode.physics, name) for episode in episodes]
    sensing = [episode.sensing for episode in episodes]
    for name in records.FAULTS.names or ():
        rows["faults"][name] = [getattr(faults, name) for faults in sensing]
    rows["restitution_spread"] = settings.restitution_spread
    rows["glide_spread"] = settings.glide_spread
    rows["mallet_damping"] = [mallet_damping(episode.physics) for episode in episodes]
    rows["late_steps"] = [episode.late_steps for episode in episodes]
    rows["drift_s"] = [episode.drift_s for episode in episodes]
    for name, shots in (
        ("puck", (e.start for e in episodes)),
        ("shot", (e.shot for e in episodes)),
    ):
        rows[name] = [(shot.x, shot.y, shot.vx, shot.vy, shot.spin) for shot in shots]
    joints = starting_joints(episodes[0].setup.kinematics, episodes)
    rows["joints"][:, : joints.shape[1]] = joints
    return rows
