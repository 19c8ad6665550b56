"""`airhockey evaluate` and `airhockey animate`."""

from __future__ import annotations

import json
import time
from argparse import Namespace
from pathlib import Path
from typing import TYPE_CHECKING

from airhockey_policy.bringup.node_settings import SimulatorSettings
from airhockey_policy.cli.options import Parser, settings_from
from airhockey_policy.errors import AirHockeyError
from airhockey_policy.files import check_writable, write_atomically
from airhockey_policy.settings import MAX_SEED, Setting, describe
from airhockey_policy.table.geometry import PERIOD
from airhockey_policy.table.physics import Physics
from airhockey_policy.tracking.faults import FaultSettings

if TYPE_CHECKING:
    from airhockey_policy.evaluation.episodes import Rollout

_TRACE_HEADER = "shot,t,puck_x,puck_y,mallet_x,mallet_y,puck_vx,puck_vy,visible\n"


def register(commands: Parser) -> None:
    parser = commands.command("evaluate", "Play shots against a policy, without ROS", _evaluate)
    parser.add_argument("--trace", type=Path, metavar="FILE", help="write every step as CSV")
    parser.add_argument("--json", action="store_true", help="print the result as one JSON object")
    _add_play_options(parser)
    parser = commands.command("animate", "Draw shots against a policy as a GIF", _animate)
    parser.add_argument("--output", type=Path, required=True, metavar="FILE")
    parser.add_setting("first", Setting(1, "The first shot to draw", low=1, high=10**7), 1)
    parser.add_setting("count", Setting(1, "How many to draw", low=1, high=10), 1)
    _add_play_options(parser)


def _add_play_options(parser: Parser) -> None:
    parser.add_argument("--policy", default="k0", help="shipped model, baseline or ONNX file")
    parser.add_argument("--shots", default="validation", help="split, or CSV file with x,y,vx,vy")
    parser.add_setting("seed", Setting(0, "Seed of the faults", high=MAX_SEED), 0)
    parser.add_setting("drive", describe(SimulatorSettings)["drive"], "ideal")
    parser.add_settings(FaultSettings)
    parser.add_settings(Physics)


def _evaluate(options: Namespace) -> None:
    from airhockey_policy.evaluation.episodes import episodes_for, play
    from airhockey_policy.policy.catalogue import load_defender
    from airhockey_policy.simulation.shots import load_shots
    from airhockey_policy.table.score import Score

    faults = settings_from(options, FaultSettings())
    physics = settings_from(options, Physics())
    defender, shots = load_defender(options.policy), load_shots(options.shots, physics)
    if options.trace:
        check_writable(options.trace, inputs=(options.shots, options.policy))
    score, steps, trace = Score(), 0, [_TRACE_HEADER]
    started = time.perf_counter()
    episodes = episodes_for(shots, faults, options.seed, physics)
    for rollout in play(defender, episodes, options.drive):
        if options.trace:
            trace.append(_trace_rows(len(score.outcomes), rollout))
        score.add(rollout.outcome, rollout.broken)
        steps += len(rollout.actions)
    rate = steps / (time.perf_counter() - started)
    if options.trace:
        write_atomically(options.trace, "".join(trace).encode())
    if options.json:
        run = {"policy": options.policy, "seed": options.seed, "drive": options.drive}
        print(
            json.dumps(
                score.to_dict()
                | run
                | vars(faults)
                | vars(physics)
                | {"steps_per_second": round(rate)}
            )
        )
    else:
        print(f"{score.summary()}\n{steps} control steps at {rate:.0f} per second")


def _animate(options: Namespace) -> None:
    from airhockey_policy.display.animation import animate
    from airhockey_policy.evaluation.episodes import episodes_for, play
    from airhockey_policy.policy.catalogue import load_defender
    from airhockey_policy.simulation.shots import load_shots

    check_writable(options.output, inputs=(options.shots, options.policy))
    faults, physics = settings_from(options, FaultSettings()), settings_from(options, Physics())
    defender, shots = load_defender(options.policy), load_shots(options.shots, physics)
    if options.first > len(shots):
        raise AirHockeyError(f"--first is {options.first}, expected at most {len(shots)}")
    episodes = episodes_for(shots, faults, options.seed, physics)[options.first - 1 :]
    rollouts = list(play(defender, episodes[: options.count], options.drive))
    write_atomically(options.output, animate(rollouts, Path(options.policy).stem))
    print(f"Wrote {options.output}: {', '.join(rollout.outcome.value for rollout in rollouts)}")


def _trace_rows(shot: int, rollout: Rollout) -> str:
    states = zip(rollout.puck, rollout.mallet, rollout.observations, strict=True)
    return "".join(
        f"{shot},{step * PERIOD:.2f},"
        + "".join(f"{value:.6f}," for value in (*puck[:2], *mallet, *puck[2:4]))
        + f"{observation[-1]:.0f}\n"
        for step, (puck, mallet, observation) in enumerate(states)
    )
