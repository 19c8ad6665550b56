"""`airhockey evaluate` and `airhockey animate`."""

from __future__ import annotations

import json
import time
from argparse import Namespace
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from airhockey_policy.cli.options import Parser, new_output, report, settings_from
from airhockey_policy.common.errors import AirHockeyError
from airhockey_policy.common.files import ReportKind, check_writable, write_atomically
from airhockey_policy.common.settings import MAX_SEED, Setting
from airhockey_policy.policy.activity import GAME, KEEPER, PlaySettings
from airhockey_policy.policy.guard import GuardSettings
from airhockey_policy.recording.bag_options import ApproachOptions, TopicOptions
from airhockey_policy.rules.outcomes import Outcome
from airhockey_policy.rules.score import Score
from airhockey_policy.simulation.shots.paper import SPLITS
from airhockey_policy.table.geometry import PERIOD
from airhockey_policy.table.physics import Physics
from airhockey_policy.tracking.faults import FaultSettings
from airhockey_policy.tracking.shot_detector import ShotSettings
from airhockey_policy.world import load_setup
from airhockey_policy.world.driver import DRIVE, IDEAL, OWN_DRIVE

if TYPE_CHECKING:
    from airhockey_policy.simulation.episodes import Rollout

_PAPER = "paper"
_ROBOT = "robot"
_TRACE_HEADER = "shot,t,puck_x,puck_y,mallet_x,mallet_y,puck_vx,puck_vy,visible\n"


def register(commands: Parser) -> None:
    parser = commands.command("evaluate", "Play shots against a policy, without ROS", _evaluate)
    parser.add_argument("--trace", type=Path, metavar="FILE", help="write every step as CSV")
    parser.add_force()
    parser.add_argument("--json", action="store_true", help="print the result as one JSON object")
    parser.add_setting("count", Setting(0, "Play only the first so many; 0 for all", high=10**7))
    _add_play_options(parser)
    parser = commands.command("animate", "Draw shots against a policy as a GIF", _animate)
    parser.add_output("the GIF to write")
    parser.add_setting("first", Setting(1, "The first shot to draw", low=1, high=10**7), 1)
    parser.add_setting("count", Setting(1, "How many to draw", low=1, high=10), 1)
    _add_play_options(parser)


def _add_play_options(parser: Parser) -> None:
    parser.add_argument(
        "--policy",
        default=KEEPER,
        help="shipped model, baseline or ONNX file; default: %(default)s",
    )
    parser.add_argument(
        "--shots",
        default="validation",
        help="split, CSV file with x,y,vx,vy, track, bag, or folder of tracks or bags",
    )
    parser.add_argument(
        "--protocol",
        choices=(_PAPER, _ROBOT),
        help="robot plays through Controller, as the nodes do; default: paper for the paper's "
        "splits and for privileged, otherwise robot",
    )
    parser.add_setting("seed", Setting(0, "Seed of the faults", high=MAX_SEED), 0)
    parser.add_setting("drive", replace(DRIVE, help=f"{DRIVE.help}; ideal by the paper's protocol"))
    for settings in (
        FaultSettings,
        Physics,
        ShotSettings,
        GuardSettings,
        PlaySettings,
        ApproachOptions,
    ):
        parser.add_settings(settings)
    parser.add_settings(TopicOptions, without=["setup"])
    parser.add_setup()


class _Run:
    """What the options ask to be played."""

    def __init__(self, options: Namespace, count: int | None) -> None:
        from airhockey_policy.policy.catalogue import load_attacker, load_defender
        from airhockey_policy.simulation.shots.sources import is_recording, open_shots

        self._options = options
        self.faults = settings_from(options, FaultSettings())
        setup = load_setup(options.setup).check()
        self.setup = replace(setup, physics=settings_from(options, setup.physics))
        self.rules = settings_from(options, ShotSettings()), settings_from(options, GuardSettings())
        papers = options.shots in SPLITS or options.policy == "privileged"
        self.play_settings = settings_from(options, PlaySettings())
        game = self.play_settings.play == GAME
        self.protocol = options.protocol or (_PAPER if papers and not game else _ROBOT)
        if self.protocol == _PAPER and game:
            raise AirHockeyError("--play game needs --protocol robot")
        if options.attacker and not game:
            raise AirHockeyError("--attacker needs --play game")
        self._attacker = load_attacker(self.play_settings.attacker) if game else None
        if self.protocol == _PAPER and is_recording(options.shots):
            raise AirHockeyError(
                "recorded shots need --protocol robot, in which privileged cannot play"
            )
        if self.protocol == _PAPER and self.rules != (ShotSettings(), GuardSettings()):
            raise AirHockeyError("the shot and guard settings need --protocol robot")
        if self.protocol == _ROBOT and options.policy == "privileged":
            raise AirHockeyError("privileged reads the true puck, so it needs --protocol paper")
        self.drive = options.drive or (IDEAL if self.protocol == _PAPER else OWN_DRIVE)
        self.setup = self.setup.behind(self.drive)
        self._defender = load_defender(options.policy, self.setup)
        approaches = settings_from(options, ApproachOptions()).approaches
        in_bags = settings_from(options, TopicOptions())
        self.source = open_shots(options.shots, self.setup, in_bags, approaches, count)
        for note in self.source.notes:
            report(note)

    def play(self, skipped: int = 0) -> Iterator[Rollout]:
        from airhockey_policy.simulation.episodes import episodes_for, play
        from airhockey_policy.simulation.robot import SimulatedRobot
        from airhockey_policy.simulation.robot_protocol import play_shots

        shots, seed = self.source.shots, self._options.seed
        if self.protocol == _PAPER:
            return play(
                self._defender, episodes_for(shots, self.setup, self.faults, seed)[skipped:]
            )
        shot_settings, guard_settings = self.rules
        robot = SimulatedRobot(
            self._defender,
            self.setup,
            self.faults,
            seed,
            attacker=self._attacker,
            shot_settings=shot_settings,
            guard_settings=guard_settings,
        )
        return play_shots(robot, shots[skipped:])


def _evaluate(options: Namespace) -> None:
    if options.trace:
        check_writable(options.trace, _inputs(options), force=options.force, own=ReportKind.TRACE)
    run, score, steps, trace = _Run(options, options.count or None), Score(), 0, [_TRACE_HEADER]
    started = time.perf_counter()
    for rollout in run.play():
        if options.trace:
            trace.append(_trace_rows(len(score.outcomes), rollout))
        score.add(rollout.outcome, rollout.broken, rollout.aimed)
        steps += len(rollout.actions)
    rate = steps / (time.perf_counter() - started)
    if options.trace:
        write_atomically(options.trace, "".join(trace).encode())
    source = run.source
    if options.json:
        setup = run.setup.to_dict()
        result = score.to_dict() | {"policy": options.policy, "protocol": run.protocol}
        result |= {"seed": options.seed, "drive": run.drive} | vars(run.play_settings)
        result |= vars(run.faults) | setup["physics"]
        result |= {"steps_per_second": round(rate), "setup": setup}
        if source.counts:
            result["recordings"] = source.counts | {"played": [s.unit for s in source.shots]}
        print(json.dumps(result))
        return
    if source.counts:
        print(source.summary())
    print(f"{score.summary()}\n{steps} control steps at {rate:.0f} per second")
    if source.counts:
        for number, (shot, outcome) in enumerate(zip(source.shots, score.outcomes, strict=True), 1):
            if outcome is Outcome.CONCEDED:
                print(f"Conceded shot {number}: {shot.unit}")


def _animate(options: Namespace) -> None:
    from airhockey_policy.tools.animation import animate

    new_output(options, _inputs(options))
    run = _Run(options, options.first - 1 + options.count)
    if options.first > (count := len(run.source.shots)):
        raise AirHockeyError(f"--first is {options.first}, expected at most {count}")
    rollouts = list(run.play(options.first - 1))
    write_atomically(options.output, animate(rollouts, Path(options.policy).stem, run.setup.table))
    print(f"Wrote {options.output}: {', '.join(rollout.outcome.value for rollout in rollouts)}")


def _inputs(options: Namespace) -> tuple[str | None, ...]:
    return options.shots, options.policy, options.attacker, options.setup


def _trace_rows(shot: int, rollout: Rollout) -> str:
    states = zip(rollout.puck, rollout.mallet, rollout.visible, strict=True)
    return "".join(
        f"{shot},{step * PERIOD:.2f},"
        + "".join(f"{value:.6f}," for value in (*puck[:2], *mallet, *puck[2:4]))
        + f"{visible:d}\n"
        for step, (puck, mallet, visible) in enumerate(states)
    )
