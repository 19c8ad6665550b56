"""`airhockey probe`."""

from __future__ import annotations

import importlib
import json
from argparse import Namespace
from pathlib import Path

from airhockey_policy.cli.options import Parser
from airhockey_policy.common.files import check_writable, write_atomically
from airhockey_policy.common.settings import Setting, describe
from airhockey_policy.tracking.faults import FaultSettings
from airhockey_policy.world import load_setup

_MAX_SHOTS = 2000
_POSITION = "_position_mm"


def register(commands: Parser) -> None:
    parser = commands.command("probe", "Read the hidden puck out of a policy's memory", _probe)
    parser.add_argument("policy", help="shipped model or ONNX file")
    parser.add_argument("--fit", default="train", metavar="SHOTS", help="default: %(default)s")
    parser.add_argument("--shots", default="validation", help="held out; default: %(default)s")
    parser.add_setting("blackout_ms", Setting(400.0, "Its length", "ms", 20, 2000), 400.0)
    parser.add_setting("noise_mm", describe(FaultSettings)["noise_mm"], 0.0)
    parser.add_argument("--output", type=Path, metavar="PNG", help="plot the result")
    parser.add_argument("--json", action="store_true", help="print the result as one JSON object")
    parser.add_setup()


def _probe(options: Namespace) -> None:
    from airhockey_policy.policy.catalogue import load_defender
    from airhockey_policy.research.probing import SOURCES, figure, probe
    from airhockey_policy.simulation.shots.sources import load_shots

    if options.output:
        check_writable(options.output, inputs=(options.policy, options.fit, options.shots))
        importlib.import_module("matplotlib")
    model = load_defender(options.policy)
    setup = load_setup(options.setup).check()
    held_out, to_fit = (
        load_shots(s, setup.physics, setup.table) for s in (options.shots, options.fit)
    )
    held_out = held_out[:_MAX_SHOTS]
    known = {(shot.x, shot.y, shot.vx, shot.vy) for shot in held_out}
    fitted = [s for s in to_fit if (s.x, s.y, s.vx, s.vy) not in known]
    faults = FaultSettings(blackout_ms=options.blackout_ms, noise_mm=options.noise_mm)
    result = probe(model, fitted[:_MAX_SHOTS], held_out, faults, setup)
    if options.output:
        write_atomically(options.output, figure(result))
    if options.json:
        print(json.dumps(result))
        return
    print(f"Position error, mm rms\n{'hidden, ms':>12}{''.join(f'{s:>13}' for s in SOURCES)}")
    for row in result["errors"]:
        print(f"{row['hidden_ms']:12}{''.join(f'{row[s + _POSITION]:13.1f}' for s in SOURCES)}")
    if constants := result["time_constants_ms"]:
        middle = constants[len(constants) // 2]
        print(f"Time constants: median {middle} ms, from {constants[0]} to {constants[-1]} ms")
