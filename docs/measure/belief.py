"""How well `belief` knows where a hidden puck will cross, and what one of its steps costs."""

import argparse
import time

import numpy as np

from airhockey_policy import Policy
from airhockey_policy.policy.belief import CROSSING, CROSSING_BINS, BeliefDefender
from airhockey_policy.research.conditions import HEADLINES
from airhockey_policy.research.robust import hindsight
from airhockey_policy.simulation.shots.aiming import flight
from airhockey_policy.world import CHALLENGE

LEVELS = (0.5, 0.9, 0.99)
LAST_VISIBLE_STEP = 4
CROSSING_EDGES = CHALLENGE.table.rim_y * np.linspace(-1, 1, CROSSING_BINS + 1)


def true_crossing(shot):
    passed = next(
        s
        for s in flight(shot, CHALLENGE.physics, CHALLENGE.table)
        if s[0] < hindsight.PLAN.crossing_x
    )
    return hindsight.crossing(np.array([passed]), CHALLENGE.physics)[0]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--shots", choices=("wild_test", "wild_validation"), default="wild_test")
    split, defender = parser.parse_args().shots, BeliefDefender(CHALLENGE)
    rollouts = HEADLINES["blackout"].play(defender, CHALLENGE, split)
    shots = [rollout.episode.shot for rollout in rollouts]
    print(f"Saved {sum(r.outcome.saved for r in rollouts)} of {len(rollouts)}")
    memory = defender.initial_memory(len(shots))
    for step in range(LAST_VISIBLE_STEP + 1):
        memory = defender.act(np.array([r.observations[step] for r in rollouts]), memory)[1]
    cumulative = np.c_[np.zeros(len(shots)), memory[CROSSING].cumsum(1)]
    ranks = np.array(
        [
            np.interp(true_crossing(s), CROSSING_EDGES, c)
            for s, c in zip(shots, cumulative, strict=True)
        ]
    )
    widths = np.array([np.ptp(np.interp((0.05, 0.95), c, CROSSING_EDGES)) for c in cumulative])
    for group in dict.fromkeys(shot.group for shot in shots):
        among = np.array([shot.group == group for shot in shots])
        covered = {
            level: f"{(abs(ranks[among] - 0.5) <= level / 2).mean():.1%}" for level in LEVELS
        }
        print(f"{group}: covered {covered}; 90% spans {1000 * np.median(widths[among]):.0f} mm")
    policy, times = Policy.load("belief"), []
    for rollout in rollouts[:20]:
        policy.reset()
        for observation in rollout.observations[:30]:
            time.sleep(0.02)
            start = time.perf_counter()
            policy.step(observation)
            times.append(1000 * (time.perf_counter() - start))
    print(
        "A step at 50 Hz: median {:.2f} ms, 99th percentile {:.2f} ms".format(
            *np.percentile(times, (50, 99))
        )
    )


if __name__ == "__main__":
    main()
