"""Reward-free play: a mallet that wanders at random while shots come at the goal."""

from __future__ import annotations

import numpy as np

from airhockey_policy.common.arrays import Floats
from airhockey_policy.policy.defender import Memory
from airhockey_policy.policy.interception import FREE_CONTRACT, Interception, path_slope
from airhockey_policy.policy.observation import Scale
from airhockey_policy.research.sequences import Sequences
from airhockey_policy.rules.outcomes import Outcome
from airhockey_policy.simulation.episodes import Rollout, play_as_seen
from airhockey_policy.simulation.shots.aiming import wild_shot
from airhockey_policy.simulation.shots.wild import WILD_SPLITS
from airhockey_policy.simulation.task import Episode
from airhockey_policy.table.flight import y_after
from airhockey_policy.table.physics import Physics
from airhockey_policy.world import Setup
from airhockey_policy.world.driver import IDEAL

# Control steps for which an action is held. One step's action barely moves the arm, and its
# effect on the outcome would drown in the error of F.
HOLD = 4
# Half and one and a half times the usual drag. The usual table lies between them.
TABLES = Physics(drag=0.25, rim_restitution=0.74), Physics(drag=0.75, rim_restitution=0.78)
_KEPT_SHARE = 0.6
_SIDEWAYS_DEVIATION = 0.45
_FOLLOWING_SHARE = 0.6
_FOLLOWING_SPREAD = 0.35
_WORKSPACE = Scale(FREE_CONTRACT.workspace_low, FREE_CONTRACT.workspace_high)


class Wanderer:
    """Goes to random targets. In some shots they lie about the puck's true path, not the centre.

    Without those, too few contacts would show how the point of contact steers the puck.
    """

    contract = FREE_CONTRACT

    def __init__(self, rng: np.random.Generator) -> None:
        self._rng = rng

    def initial_memory(self, size: int) -> Memory:
        follows = (self._rng.random(size) < _FOLLOWING_SHARE).astype(float)
        whim = self._draw(size)
        return {"step": np.zeros(size), "follows": follows, "whim": whim, "action": whim.copy()}

    def act(
        self, observations: Floats, memory: Memory, true_puck: Floats | None = None
    ) -> tuple[Floats, Memory]:
        assert true_puck is not None
        size, decides = len(observations), memory["step"] % HOLD == 0
        changes = decides & (self._rng.random(size) > _KEPT_SHARE)
        whim = np.where(changes[:, None], self._draw(size), memory["whim"])
        wanted = np.where(memory["follows"][:, None], _about_path(whim, true_puck), whim)
        action = np.where(decides[:, None], wanted, memory["action"])
        return action, memory | {"step": memory["step"] + 1, "whim": whim, "action": action}

    def _draw(self, size: int) -> Floats:
        forward = self._rng.uniform(-1.2, 1.0, size)
        sideways = self._rng.normal(0.0, _SIDEWAYS_DEVIATION, size)
        return np.stack([forward, sideways], axis=-1).clip(-1.0, 1.0)


def _about_path(whim: Floats, puck: Floats) -> Floats:
    x, y, vx, vy = puck[:, :4].T
    target = _WORKSPACE.physical(whim)
    distance = np.maximum(x - target[:, 0] - Interception.lead, 0)
    own = FREE_CONTRACT.setup
    crossing = y_after(distance, y, path_slope(vx, vy), own.physics.bank_factor, own.table.rim_y)
    target[:, 1] = crossing + _FOLLOWING_SPREAD * target[:, 1]
    return _WORKSPACE.normalise(target)


def gather(count: int, setup: Setup) -> Sequences:
    """Return `count` episodes without tracking faults, one row for each control step."""
    size, ideal = WILD_SPLITS["wild_train"].size, setup.behind(IDEAL)
    episodes = [
        Episode(
            wild_shot("wild_train", index % size, physics, setup.table),
            ideal,
            other_physics=physics,
        )
        for index in range(count // len(TABLES) + 1)
        for physics in (table.around(setup.physics) for table in TABLES)
    ]
    rollouts = play_as_seen(Wanderer(np.random.default_rng(0)), episodes[:count])
    return Sequences.from_episodes([columns(rollout) for rollout in rollouts])


def columns(rollout: Rollout) -> dict[str, Floats]:
    """`end` holds ended, saved and conceded, which are zero before the last row."""
    end = np.zeros((len(rollout.puck), 3))
    end[-1] = True, rollout.outcome.saved, rollout.outcome is Outcome.CONCEDED
    return {
        "observation": rollout.observations,
        "puck": rollout.puck,
        "mallet": rollout.mallet,
        "action": np.concatenate([rollout.actions, np.zeros_like(rollout.actions[:1])]),
        "end": end,
    }
