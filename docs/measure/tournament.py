"""One game in the Robot Air Hockey Challenge's simulator, by its scoring.

Its source must be on PYTHONPATH: the branch `tournament` for its 2023 baseline, or the 2025
release for `--opponent ppo`.
"""

import argparse
import json
import time

import numpy as np
import ppo_opponent
from air_hockey_challenge.framework import AirHockeyChallengeWrapper
from possessions import Possessions

from airhockey_policy.challenge import build_agent

SECOND, BLACKOUT, PUCK = 50, 10, slice(0, 6)
# The Challenge counts a broken constraint once in each stretch of so many steps.
STRETCH = 500


class Statue:
    """Stays at home. With it, the simulator alone is tried."""

    def reset(self):
        self.pose = None

    def draw_action(self, observation):
        self.pose = observation[6:13].copy() if self.pose is None else self.pose
        return np.array([self.pose, 0 * self.pose])


def opponent(name, env_info):
    if name == "ppo":
        return ppo_opponent.build(env_info)
    if name == "baseline":
        from baseline.baseline_agent.baseline_agent import BaselineAgent

        return BaselineAgent(env_info, 2)
    return Statue()


def blackouts(rng):
    """Yield whether the puck is hidden: for 200 ms, somewhere within each second."""
    while True:
        onset = rng.integers(SECOND - BLACKOUT + 1)
        yield from (onset <= tick < onset + BLACKOUT for tick in range(SECOND))


def play(world, ours, theirs, steps, hidden):
    """Both agents get all the time that they need. Ours is timed by the processor's clock."""
    table, possessions = world.base_env, Possessions(ours.controller)
    constraints, seconds, over = [], [], True
    for _ in range(steps):
        if over:
            if isinstance(theirs, Statue):
                table.start_side = 1
            observation, score, faults = world.reset(), list(table.score), list(table.faults)
            for player in (ours, theirs):
                player.reset()
            possessions.put_down()
        near, far = np.split(observation.copy(), 2)
        x, y, _, vx, vy, _ = near[PUCK]
        x += ours.controller.setup.robot.base_x
        possessions.see(x, y, vx, vy)
        near[PUCK] *= np.nan if hidden and next(hidden) else 1
        start = time.thread_time()
        action = ours.draw_action(near)
        seconds.append(time.thread_time() - start)
        observation, _, over, info = world.step((action, theirs.draw_action(far)))
        constraints.append(info["constraints_value"][0])
        if table.score != score and table.faults == faults:
            possessions.goal(x > 0)
        over |= isinstance(theirs, Statue) and x > 0.7
    # In the 2025 release this imports the PPO agent, so it comes after `ppo_opponent`.
    from air_hockey_challenge.framework.evaluate_tournament import get_violations

    by_name = {name: [step[name] for step in constraints] for name in constraints[0]}
    broken = get_violations(steps, STRETCH, by_name, np.array(seconds))[1]["Violation Summary"]
    timing = {"mean_ms": 1000 * np.mean(seconds), "slowest_ms": 1000 * max(seconds)}
    return {"points": table.score, "faults": table.faults} | possessions.summary() | broken | timing


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--opponent", choices=("baseline", "ppo", "none"), default="baseline")
    parser.add_argument("--attacker", default="planner")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--seconds", type=int, default=900)
    parser.add_argument("--blackouts", action="store_true")
    options = parser.parse_args()
    np.random.seed(options.seed)  # noqa: NPY002
    world = AirHockeyChallengeWrapper("tournament", interpolation_order=(3, 3))
    ours = build_agent(world.env_info, attacker=options.attacker)
    hidden = blackouts(np.random.default_rng(options.seed)) if options.blackouts else None
    theirs = opponent(options.opponent, world.env_info)
    print(json.dumps(play(world, ours, theirs, SECOND * options.seconds, hidden), default=float))


if __name__ == "__main__":
    main()
