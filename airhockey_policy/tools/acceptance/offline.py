"""A case without ROS, by the robot's protocol."""

from __future__ import annotations

import json
from itertools import cycle, islice
from pathlib import Path
from typing import TypeVar

from airhockey_policy.bringup.node_settings import BagShotSettings, bag_options
from airhockey_policy.common.errors import AirHockeyError
from airhockey_policy.common.settings import known_values, updated
from airhockey_policy.policy.activity import GAME, PlaySettings
from airhockey_policy.policy.catalogue import load_attacker, load_defender
from airhockey_policy.policy.guard import GuardSettings
from airhockey_policy.rules.score import Score
from airhockey_policy.simulation.robot_protocol import RobotTable
from airhockey_policy.simulation.shots.sources import open_shots
from airhockey_policy.tools.acceptance.results import Result
from airhockey_policy.tracking.faults import FaultSettings
from airhockey_policy.tracking.shot_detector import ShotSettings
from airhockey_policy.world import load_setup

S = TypeVar("S")


def run_offline(result: Result, folder: Path, signals: list[int]) -> None:
    """The defaults are those of `airhockey evaluate`. Without a count, each shot is played once."""
    given = result.case.arguments

    def settings(defaults: S) -> S:
        return updated(defaults, known_values(defaults, given))

    setup, in_bags = load_setup(str(given.get("setup", "challenge"))), settings(BagShotSettings())
    defender = load_defender(str(given.get("model", "k0")), simulated=False, setup=setup.check())
    source = str(given.get("shots", "validation"))
    shots = open_shots(source, setup, bag_options(in_bags), in_bags.approaches).shots
    seed, drive = int(given.get("seed", 0)), str(given.get("drive", "ideal"))
    rules, score = (settings(ShotSettings()), settings(GuardSettings())), Score()
    play = settings(PlaySettings())
    attacker = load_attacker(play.attacker) if play.play == GAME else None
    table = RobotTable(defender, settings(FaultSettings()), seed, drive, setup, *rules, attacker)
    try:
        for rollout in table.play(
            list(islice(cycle(shots), int(given.get("count") or len(shots))))
        ):
            score.add(rollout.outcome, rollout.broken)
            if signals:
                raise AirHockeyError("interrupted")
    finally:
        result.shots, result.saves, result.stops = len(score.outcomes), score.saves, table.stops
        result.broken, result.latency_ms = score.broken.total(), 1000 * table.slowest_step
        (folder / "results.json").write_text(f"{json.dumps(score.to_dict())}\n")
