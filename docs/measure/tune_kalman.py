"""Tune the `kalman` baseline by coordinate search, and print the result.

It starts from the shipped tuning. Goals are too rare for MuJoCo to tell two tunings apart, so it
counts them on the validation shots of `airhockey train keeper --any-setup true`.
"""

from __future__ import annotations

import dataclasses
from functools import cache

import numpy as np

from airhockey_policy.policy.interception import Interception
from airhockey_policy.policy.kalman import Kalman, KalmanTuning
from airhockey_policy.rules.outcomes import Outcome
from airhockey_policy.simulation.planar.batch import PlanarTask
from airhockey_policy.simulation.planar.kernel import OUTCOMES
from airhockey_policy.training.keeper.episodes import draw_episodes
from airhockey_policy.training.keeper.training import VALIDATION_SEED
from airhockey_policy.training.planar_world import planar_settings
from airhockey_policy.world import CHALLENGE

EPISODES = draw_episodes(CHALLENGE, 4000, True, np.random.default_rng(VALIDATION_SEED))
CANDIDATES = {
    "push": (0.05, 0.1, 0.15),
    "push_time": (0.1, 0.15, 0.2),
    "line_x": (-0.9, -0.88, -0.86),
    "lead": (0.02, 0.05, 0.08),
    "window": (0.05, 0.1, 0.2),
    "noise": (0.003, 0.005, 0.007),
    "wander": (0.01, 0.03, 0.06),
    "bounce_spread": (0.08, 0.14, 0.2),
    "rim_restitution": (0.756, 0.78, 0.82),
}
# A change must save more than chance would, in goals.
MARGIN = 4


def changed(tuning: KalmanTuning, name: str, value: float) -> KalmanTuning:
    if hasattr(Interception, name):
        interception = dataclasses.replace(tuning.interception, **{name: value})
        return dataclasses.replace(tuning, interception=interception)
    return dataclasses.replace(tuning, **{name: value})


@cache
def goals(tuning: KalmanTuning) -> int:
    kalman, size = Kalman(CHALLENGE, tuning), len(EPISODES)
    task, memory = (
        PlanarTask(size, kalman.contract, EPISODES, planar_settings(CHALLENGE)),
        kalman.initial_memory(size),
    )
    codes, actions = np.zeros(size, int), np.zeros((size, 2))
    while len(rows := np.flatnonzero(codes == 0)):
        actions[rows], memory = kalman.act(task.observations[rows], memory)
        task.step(actions)
        codes[rows] = task.codes[rows]
        memory = {name: values[codes[rows] == 0] for name, values in memory.items()}
    count = int((codes == OUTCOMES.index(Outcome.CONCEDED)).sum())
    print(f"{count} goals in {size}:", tuning, flush=True)
    return count


def main() -> None:
    best, before = KalmanTuning(), None
    while best != before:
        before = best
        for name, values in CANDIDATES.items():
            rival = min((changed(best, name, value) for value in values), key=goals)
            best = rival if goals(rival) < goals(best) - MARGIN else best
    print("Best:", best)


if __name__ == "__main__":
    main()
