"""Learning where a puck will arrive, on an empty table.

Without an arm to simulate, one path serves many draws of the tracking faults. That makes episodes
far cheaper than play, and foresight is what needs the most of them.
"""

from __future__ import annotations

from collections.abc import Iterator
from itertools import islice, product

import numpy as np
import torch
from torch import Tensor

from airhockey_policy.common.arrays import Floats
from airhockey_policy.policy.contract import ACTION_SIZE
from airhockey_policy.policy.interception import FREE_CONTRACT
from airhockey_policy.policy.observation import PUCK, Observer
from airhockey_policy.research.robust import hindsight
from airhockey_policy.research.robust.curriculum import MISS, Curriculum
from airhockey_policy.research.sequences import Batch, Sequences
from airhockey_policy.research.students import Student
from airhockey_policy.simulation.shots.aiming import flight
from airhockey_policy.simulation.task import Episode
from airhockey_policy.tracking.faults import FaultInjector
from airhockey_policy.training.faults import draw_faults
from airhockey_policy.training.networks import EMBEDDING, MEMORY, LinearCore

# Paths are stretched onto the model's own table.
_TABLE = FREE_CONTRACT.setup.table
_LONGEST = 64
_TYPICAL_LENGTH = 40
_BATCH = 128
# The typical size of each observed value. The arm's are set high, so that it is learnt gently.
_SPREAD = (*[0.5] * 7, *[3.0] * 7, 1.0, 1.0, 0.4, 0.4, 0.5)
# How much a step counts, by the steps left until the puck arrives. Until then the mallet can
# still make up for an error, and in the last few it is too late.
_STEPS_LEFT = (0, 3, 12, 25)
_WEIGHTS = (0.5, 1.0, 1.0, 0.15)
_MISS_WEIGHT = 0.15
_DEPTH_WEIGHT = 0.05
# In units of the action: the error at which a block begins to glance.
_TOLERANCE = 0.12


class Rehearsal:
    """`count` paths from the curriculum, the same for the same seed."""

    def __init__(self, curriculum: Curriculum, count: int, seed: int) -> None:
        self._observer, self._home = Observer(FREE_CONTRACT), FREE_CONTRACT.setup.kinematics.home
        rng = np.random.default_rng(seed)
        self._episodes = (curriculum.draw(rng) for _ in range(count))
        self._paths: list[tuple[Floats, Floats, Floats]] = []

    def prepare(self, student: Student) -> None:
        """Scale the inputs, and silence those of the arm, which a rehearsal never varies."""
        mean = torch.from_numpy(self._observe(np.zeros((1, 2)))[0])
        mean[-1] = 0.5
        if isinstance(student.core, LinearCore):
            # Time constants from 8 ms, not the paper's 40: the fastest carry the last action.
            student.core.alpha.data = (
                (-20 / (8 * 250 ** torch.linspace(0, 1, MEMORY))).exp().atanh()
            )
        student.condition(mean, torch.tensor(_SPREAD))
        with torch.no_grad():
            student.encoder1.weight[:, : PUCK.start] = 0
            for weight in student.core.parameters() if student.core else ():
                if weight.shape[1:] == (EMBEDDING + ACTION_SIZE,):
                    weight[:, EMBEDDING:] = 0

    def gather(self, draws: int, rng: np.random.Generator) -> Sequences:
        """Return each path under `draws` sets of faults, every second one mirrored."""
        self._paths += map(_labelled, self._episodes)
        episodes = []
        for (points, labels, weights), draw in product(self._paths, range(draws)):
            mirror, injector = (
                np.array([1, (-1) ** draw]),
                FaultInjector(draw_faults(rng), rng, _TABLE),
            )
            samples = enumerate((points * mirror).tolist())
            seen = np.array([injector.apply(p, step) or (np.nan, np.nan) for step, p in samples])
            episodes.append({"seen": seen, "label": labels * mirror, "weight": weights})
        data = Sequences.from_episodes(episodes)
        data.columns["observation"] = self._observe(data.columns.pop("seen"))
        return data

    def _observe(self, seen: Floats) -> Floats:
        arm = (self._home, 0 * self._home, np.array(_TABLE.home))
        joints, speeds, mallet = (np.tile(np.float32(values), (len(seen), 1)) for values in arm)
        return self._observer.observe(joints, speeds, mallet, seen)


def loss(student: Student, batch: Batch, depth_weight: float = _DEPTH_WEIGHT) -> Tensor:
    """It grows only slowly beyond the tolerance: between two likely paths, cover one of them."""
    errors = (student.unroll_closed(batch) - batch["label"]).square()
    across = torch.log1p(errors[:, 1] / _TOLERANCE**2)
    return ((across + depth_weight * errors[:, 0] / _TOLERANCE**2) * batch["weight"]).sum() / (
        _TYPICAL_LENGTH * batch.sizes[0]
    )


def batches(data: Sequences, rng: np.random.Generator) -> Iterator[Batch]:
    """Yield batches without end, each of like lengths: its longest episode sets its cost."""
    while True:
        for group in np.array_split(rng.permutation(len(data)), max(len(data) // (4 * _BATCH), 1)):
            parts = np.array_split(group[np.argsort(data.lengths[group])], min(4, len(group)))
            yield from (data.batch(parts[index]) for index in rng.permutation(len(parts)))


def _labelled(episode: Episode) -> tuple[Floats, Floats, Floats]:
    """Return the puck's positions up to the first past the mallet's line, labels and weights."""
    shot = episode.shot
    x, y = episode.setup.table.stretch(_TABLE)
    stretch = np.array([x, y, x, y, 1])
    states = [stretch * (shot.x, shot.y, shot.vx, shot.vy, shot.spin)]
    for state in islice(flight(shot, episode.physics, episode.setup.table), _LONGEST):
        states.append(stretch * state)
        if states[-1][0] < hindsight.PLAN.crossing_x:
            break
    puck, weights = np.array(states), np.interp(range(len(states))[::-1], _STEPS_LEFT, _WEIGHTS)
    return (
        puck[:, :2],
        hindsight.labels(puck),
        weights * (_MISS_WEIGHT if shot.group == MISS else 1),
    )
