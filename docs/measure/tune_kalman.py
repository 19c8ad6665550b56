"""Tune the `kalman` baseline by coordinate search.

It starts from the shipped tuning, and prints the result. MuJoCo is too slow to tell two tunings
apart, so it counts goals on the planar validation shots of `airhockey train keeper`. To save time,
the filter samples fewer paths than it does in play.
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

EPISODES = draw_episodes(CHALLENGE, 4000, False, np.random.default_rng(VALIDATION_SEED))
CANDIDATES = {
    "fastest_push": (3.0, 4.0, 6.0, 15.0),
    "line_x": (-0.9, -0.88),
    "push": (0.05, 0.1, 0.15),
    "push_time": (0.1, 0.15, 0.2),
    "lead": (0.0, 0.02, 0.05, 0.08),
    "window": (0.05, 0.1, 0.2),
    "gain": (20.0, 30.0, 40.0),
    "noise": (0.003, 0.005, 0.007),
    "wander": (0.01, 0.03, 0.06, 0.12),
    "bounce_spread": (0.08, 0.14, 0.2),
    "rim_restitution": (0.756, 0.78, 0.82),
}
# A change must save more than chance would, in goals.
MARGIN = 4


def changed(tuning, name, value):
    if hasattr(Interception, name):
        interception = dataclasses.replace(tuning.interception, **{name: value})
        return dataclasses.replace(tuning, interception=interception)
    return dataclasses.replace(tuning, **{name: value})


def conceded(defender, episodes, settings):
    """Return whether each episode ends in a goal."""
    size = len(episodes)
    task = PlanarTask(size, defender.contract, episodes, settings)
    memory, codes, actions = defender.initial_memory(size), np.zeros(size, int), np.zeros((size, 2))
    while len(rows := np.flatnonzero(codes == 0)):
        actions[rows], memory = defender.act(task.observations[rows], memory)
        task.step(actions)
        codes[rows] = task.codes[rows]
        memory = {name: values[codes[rows] == 0] for name, values in memory.items()}
    return codes == OUTCOMES.index(Outcome.CONCEDED)


def main():
    @cache
    def goals(tuning):
        count = conceded(Kalman(CHALLENGE, tuning), EPISODES, planar_settings(CHALLENGE)).sum()
        print(f"{count} goals in {len(EPISODES)}:", tuning, flush=True)
        return count

    best, before = KalmanTuning(paths=32), None
    while best != before:
        before = best
        for name, values in CANDIDATES.items():
            rival = min((changed(best, name, value) for value in values), key=goals)
            best = rival if goals(rival) < goals(best) - MARGIN else best
    print(f"Best, with {goals(best)} goals:", best)


if __name__ == "__main__":
    main()
