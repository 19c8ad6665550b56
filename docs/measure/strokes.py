"""The attack in MuJoCo: resting pucks, quick replies, and games against our own opponents."""

import argparse
import json
from collections import Counter
from dataclasses import replace

import numpy as np
from possessions import Possessions

from airhockey_policy.policy.catalogue import load_attacker, load_defender
from airhockey_policy.rules.game import End
from airhockey_policy.rules.goals import is_goal
from airhockey_policy.rules.shot import Shot
from airhockey_policy.simulation.games import Game
from airhockey_policy.simulation.robot import SimulatedRobot, run
from airhockey_policy.simulation.shots.wild import draw_shot
from airhockey_policy.table.geometry import ticks
from airhockey_policy.tracking.faults import FaultSettings
from airhockey_policy.world import load_setup
from airhockey_policy.world.sensor import Sensor

# Where the resting pucks lie: x, and y to either side.
RESTING = (-0.68, -0.45), (0.15, 0.38)
# A reply is a shot on goal at these speeds, this soon after our puck has passed this x.
REPLY_SPEEDS = 3.0, 8.0  # m/s
REPLY_AFTER = ticks(100)
REPLY_FROM = 0.6  # m
BANKS = 0, 0, 0, 1


class OpenTable:
    """One arm, and a puck that the script puts where it likes."""

    def __init__(self, robot):
        self.robot, self.puck, self.broken = robot, None, Counter()
        self.possessions = Possessions(robot.controller)
        self.advance, self._loop = robot.drive.advance, run(self, robot)

    def referee(self, _):
        self.broken.update(self.robot.world.broken()[0])
        if self.puck:
            self.puck = tuple(self.robot.world.puck[0, :2].tolist())
            self.possessions.see(*self.robot.world.puck[0, :4])

    def summary(self):
        return str(self.possessions.summary())

    def play(self, shot, over, milliseconds=8000):
        """Return whether it got to be `over`."""
        if shot:
            self.robot.world.launch(shot)
        else:
            self.robot.world.remove_puck()
        self.puck = shot and (shot.x, shot.y)
        return any(next(self._loop) or over() for _ in range(ticks(milliseconds)))

    def strike(self, rng, until):
        """Put a puck down once the arm is home. Returns whether it passed x = `until`."""
        self.play(None, bool, 300)
        self.play(None, self.robot.world.is_home)
        self.possessions.put_down()
        x, y = rng.uniform(*RESTING[0]), rng.uniform(*RESTING[1]) * rng.choice([-1, 1])
        return self.play(Shot(x, y, 0, 0), lambda: self.puck[0] > until)

    def concedes(self, shot):
        table = self.robot.world.setup.table

        def is_over():
            x, _, vx = self.robot.world.puck[0, :3]
            return is_goal(self.puck, table) or (x > 0 and vx > 0)

        self.play(shot, is_over, 2000)
        return is_goal(self.puck, table)


def resting(robot, options, rng):
    table = OpenTable(robot)
    for _ in range(options.count):
        table.strike(rng, REPLY_FROM)
    return table.possessions.summary() | {"broken": table.broken}


def replies(robot, options, rng):
    """The same shots, at an arm that has just struck and at one that waits at home."""
    table, setup, goals = OpenTable(robot), robot.world.setup, Counter()
    for number in range(options.count):
        world = setup.physics, True, setup.table
        shot = draw_shot(rng, BANKS[number % len(BANKS)], *world, REPLY_SPEEDS)
        if table.strike(rng, REPLY_FROM):
            table.play(None, bool, 20 * REPLY_AFTER)
            goals.update(replies=1, after_a_stroke=table.concedes(shot))
            table.play(None, bool, 300)
            table.play(None, robot.world.is_home)
            goals.update(at_home=table.concedes(shot))
    return {**goals, "broken": table.broken}


def game(robot, options, _):
    """The opponent sees the puck late, so that it can be scored on."""
    setup = replace(robot.world.setup, sensor=Sensor(options.late_ms))
    keeper = load_defender(options.opponent, robot.world.setup)
    theirs = SimulatedRobot(keeper, setup, attacker=load_attacker("k0_attacker"))
    match, possessions = Game(robot, theirs, options.seed), Possessions(robot.controller)
    players, ended = match.players, 0
    for _ in range(ticks(1000 * options.seconds)):
        match.tick()
        if players.in_play:
            ours = abs(robot.world.puck[0, 0]) < setup.table.length
            possessions.see(*(robot.world.puck if ours else -theirs.world.puck)[0, :4])
        if len(rallies := players.score.rallies) > ended:
            if rallies[-1].end in (End.GOAL_FOR, End.GOAL_AGAINST):
                possessions.goal(rallies[-1].end is End.GOAL_FOR)
            possessions.put_down()
            ended = len(rallies)
    return possessions.summary() | match.to_dict()


def main():
    trials = {trial.__name__: trial for trial in (resting, replies, game)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("trial", choices=trials)
    parser.add_argument("--setup", default="challenge")
    parser.add_argument("--drive", default="setup")
    parser.add_argument("--attacker", default="planner")
    parser.add_argument("--level", default="hard")
    parser.add_argument("--count", type=int, default=100)
    parser.add_argument("--seconds", type=int, default=600)
    parser.add_argument("--opponent", default="kalman")
    parser.add_argument("--late-ms", type=float, default=400)
    parser.add_argument("--noise-mm", type=float, default=0)
    parser.add_argument("--blackout-ms", type=float, default=0)
    parser.add_argument(
        "--seed", type=int, default=0, help="the planner was tuned on seeds 1 and 2"
    )
    options = parser.parse_args()
    setup, attacker = (
        load_setup(options.setup).behind(options.drive),
        load_attacker(options.attacker),
    )
    keeper = load_defender("k0_keeper", setup)
    faults = FaultSettings(noise_mm=options.noise_mm, blackout_ms=options.blackout_ms)
    robot = SimulatedRobot(keeper, setup, faults, attacker=attacker, level=options.level)
    result = trials[options.trial](robot, options, np.random.default_rng(options.seed))
    print(json.dumps(result | {"arm": robot.controller.reason}, default=int))


if __name__ == "__main__":
    main()
