"""A case without ROS, by the robot's protocol."""

from __future__ import annotations

import json
from itertools import cycle, islice
from pathlib import Path
from typing import TypeVar

from airhockey_policy.arm.state import State
from airhockey_policy.bringup.drivers import chosen_setup
from airhockey_policy.bringup.node_settings import BagShotSettings, bag_options
from airhockey_policy.common.errors import AirHockeyError
from airhockey_policy.common.settings import known_values, updated
from airhockey_policy.policy.activity import GAME, KEEPER, PlaySettings
from airhockey_policy.policy.catalogue import load_attacker, load_defender
from airhockey_policy.policy.guard import GuardSettings
from airhockey_policy.rules.score import Score
from airhockey_policy.simulation.robot import SimulatedRobot
from airhockey_policy.simulation.robot_protocol import play_shots
from airhockey_policy.simulation.shots.sources import open_shots
from airhockey_policy.tools.acceptance.results import Result
from airhockey_policy.tracking.faults import FaultSettings
from airhockey_policy.tracking.shot_detector import ShotSettings

S = TypeVar("S")


def run_offline(result: Result, folder: Path, signals: list[int]) -> None:
    """The defaults are those of `airhockey evaluate`. Without a count, each shot is played once."""
    given = result.case.arguments

    def settings(defaults: S) -> S:
        return updated(defaults, known_values(defaults, given))

    setup, in_bags = chosen_setup(given, given), settings(BagShotSettings())
    defender = load_defender(str(given.get("model", KEEPER)), setup, simulated=False)
    source, count = str(given.get("shots", "validation")), int(given.get("count", 0))
    shots = open_shots(source, setup, bag_options(in_bags), in_bags.approaches, count or None).shots
    play, score = settings(PlaySettings()), Score()
    robot = SimulatedRobot(
        defender,
        setup,
        settings(FaultSettings()),
        int(given.get("seed", 0)),
        attacker=load_attacker(play.attacker) if play.play == GAME else None,
        level=play.level,
        shot_settings=settings(ShotSettings()),
        guard_settings=settings(GuardSettings()),
    )
    try:
        for rollout in play_shots(robot, list(islice(cycle(shots), count or len(shots)))):
            score.add(rollout.outcome, rollout.broken, rollout.aimed)
            if signals:
                raise AirHockeyError("interrupted")
    finally:
        result.take_score(score.to_dict())
        result.stops = int(robot.controller.state is State.STOPPED)
        result.latency_ms = 1000 * robot.slowest_step
        (folder / "results.json").write_text(f"{json.dumps(score.to_dict())}\n")
