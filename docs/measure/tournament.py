"""One game against the Robot Air Hockey Challenge's baseline, in its simulator and by its scoring.

Its source, branch `tournament`, must be on PYTHONPATH.
"""

import argparse
import json

import numpy as np
from air_hockey_challenge.framework import AirHockeyChallengeWrapper, ChallengeCore
from air_hockey_challenge.framework.evaluate_tournament import compute_metrics
from air_hockey_challenge.utils.tournament_agent_wrapper import SimpleTournamentAgentWrapper
from baseline.baseline_agent.baseline_agent import BaselineAgent

from airhockey_policy.challenge import build_agent

SECOND, BLACKOUT, PUCK = 50, 10, slice(0, 6)


def blindfold(agent, rng):
    """Hide the puck from it for 200 ms, somewhere within each second."""
    act, tick, onset = agent.draw_action, 0, 0

    def draw_action(observation):
        nonlocal tick, onset
        if tick == 0:
            onset = rng.integers(SECOND - BLACKOUT + 1)
        if onset <= tick < onset + BLACKOUT:
            observation = observation.copy()
            observation[PUCK] = np.nan
        tick = (tick + 1) % SECOND
        return act(observation)

    agent.draw_action = draw_action


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--seconds", type=int, default=900)
    parser.add_argument("--blackouts", action="store_true")
    options = parser.parse_args()
    np.random.seed(options.seed)  # noqa: NPY002
    world = AirHockeyChallengeWrapper("tournament", interpolation_order=(3, 3))
    ours = build_agent(world.env_info)
    if options.blackouts:
        blindfold(ours, np.random.default_rng(options.seed))
    both = SimpleTournamentAgentWrapper(world.env_info, ours, BaselineAgent(world.env_info, 2))
    start = world.base_env.init_state
    core = ChallengeCore(both, world, is_tournament=True, init_state=start, time_limit=0.02)
    run = {"quiet": True, "render": False, "n_steps": SECOND * options.seconds}
    _, score, faults, *_, ours_s, theirs_s, _, _, violations, _ = compute_metrics(core, run)
    result = {"score": list(score), "faults": list(faults), **violations["Violation Summary"]}
    result |= {"mean_ms": 1000 * ours_s.mean(), "slowest_ms": 1000 * ours_s.max()}
    result["late_steps"] = [(seconds > 0.02).sum() for seconds in (ours_s, theirs_s)]
    print(json.dumps(result, default=float))


if __name__ == "__main__":
    main()
