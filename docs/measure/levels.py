"""What each level concedes to a casual player, and how hard it strikes a resting puck."""

import argparse

import numpy as np

from airhockey_policy.policy.catalogue import load_attacker, load_defender
from airhockey_policy.policy.levels import LEVELS
from airhockey_policy.rules.outcomes import Outcome
from airhockey_policy.simulation.clearing import LoosePucks
from airhockey_policy.simulation.episodes import score
from airhockey_policy.simulation.robot import SimulatedRobot, run
from airhockey_policy.simulation.robot_protocol import play_shots
from airhockey_policy.simulation.shots.loose import loose_pucks
from airhockey_policy.simulation.shots.wild import draw_shot
from airhockey_policy.world import CHALLENGE

# A casual player shoots at these speeds, and banks one shot in four.
SPEEDS = 2.0, 4.0  # m/s
BANKS = 0, 0, 0, 1


def conceded(level, count, seed):
    rng, world = np.random.default_rng(seed), (CHALLENGE.physics, True, CHALLENGE.table)
    shots = [draw_shot(rng, BANKS[n % len(BANKS)], *world, SPEEDS) for n in range(count)]
    robot = SimulatedRobot(load_defender("k0_keeper", CHALLENGE), CHALLENGE, level=level)
    result = score(play_shots(robot, shots))
    goals = result.outcomes.count(Outcome.CONCEDED)
    return f"concedes {goals} of {result.shots_on_goal}, breaks {dict(result.broken)}"


def strikes(level, count, seed):
    keeper, attacker = load_defender("k0_keeper", CHALLENGE), load_attacker("planner")
    robot = SimulatedRobot(keeper, CHALLENGE, attacker=attacker, level=level)
    pucks = loose_pucks(count, seed, CHALLENGE.kinematics.playable, CHALLENGE.physics)
    table, speeds = LoosePucks(robot.drive, pucks), np.zeros(count)
    for _ in run(table, robot):
        if (number := len(table.results)) == count:
            break
        speeds[number] = max(speeds[number], np.hypot(*robot.world.puck[0, 2:4]))
    return f"strikes at a median of {np.median(speeds):.1f} m/s. {table.summary()}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("levels", nargs="*", default=list(LEVELS))
    parser.add_argument("--shots", type=int, default=300)
    parser.add_argument("--pucks", type=int, default=55)
    parser.add_argument("--seed", type=int, default=0, help="the levels were tuned on seed 1")
    options = parser.parse_args()
    for level in options.levels:
        print(level, conceded(level, options.shots, options.seed), flush=True)
        print(level, strikes(level, options.pucks, options.seed), flush=True)


if __name__ == "__main__":
    main()
