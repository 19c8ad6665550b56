"""Tune the `kalman` baseline on wild_validation by coordinate search, and print the result.

Run `python benchmarks/tune_kalman.py`. It starts from the shipped tuning.
"""

from __future__ import annotations

import dataclasses
from functools import cache

from airhockey_policy.evaluation.conditions import HEADLINES
from airhockey_policy.evaluation.episodes import score
from airhockey_policy.policy.interception import Interception
from airhockey_policy.policy.kalman import Kalman, KalmanTuning

CONDITIONS = ("clean", "blackout", "hard")
CANDIDATES = {
    "push": (0.0, 0.05, 0.1, 0.15),
    "push_time": (0.03, 0.06, 0.1, 0.15),
    "line_x": (-0.9, -0.88, -0.86, -0.84),
    "lead": (0.02, 0.05, 0.08, 0.12),
    "reach_y": (0.16, 0.2, 0.26, 0.3),
    "window": (0.03, 0.05, 0.1),
    "noise": (0.003, 0.005, 0.007),
    "wander": (0.003, 0.01, 0.03),
    "bounce_spread": (0.04, 0.08, 0.14),
    "rim_restitution": (0.756, 0.78, 0.82),
}


def changed(tuning: KalmanTuning, name: str, value: float) -> KalmanTuning:
    if hasattr(Interception, name):
        interception = dataclasses.replace(tuning.interception, **{name: value})
        return dataclasses.replace(tuning, interception=interception)
    return dataclasses.replace(tuning, **{name: value})


@cache
def saves(tuning: KalmanTuning) -> int:
    counts = [score(HEADLINES[c].play(Kalman(tuning), "wild_validation")).saves for c in CONDITIONS]
    print(counts, tuning, flush=True)
    return sum(counts)


def main() -> None:
    best, before = KalmanTuning(), None
    while best != before:
        before = best
        for name, values in CANDIDATES.items():
            best = max([best, *(changed(best, name, value) for value in values)], key=saves)
    print("Best:", best)


if __name__ == "__main__":
    main()
