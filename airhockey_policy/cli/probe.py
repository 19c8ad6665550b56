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


def register(commands: Parser) -> None:
    parser = commands.command("probe", "Read the hidden puck out of a policy's memory", _probe)
    parser.add_argument("policy", help="shipped model or ONNX file")
    parser.add_argument("--fit", default="train", metavar="SHOTS", help="default: %(default)s")
    parser.add_argument("--shots", default="validation", help="held out; default: %(default)s")
    parser.add_setting("blackout_ms", Setting(400.0, "Its length", "ms", 20, 2000), 400.0)
    parser.add_setting("noise_mm", describe(FaultSettings)["noise_mm"], 0.0)
    parser.add_argument("--output", type=Path, metavar="PNG", help="plot the result")
    parser.add_force()
    parser.add_argument("--json", action="store_true", help="print the result as one JSON object")
    parser.add_setup()


def _probe(options: Namespace) -> None:
    from airhockey_policy.policy.catalogue import load_defender
    from airhockey_policy.research.probing import figure, probe, summary

    if options.output:
        inputs = options.policy, options.fit, options.shots, options.setup
        check_writable(options.output, inputs, force=options.force)
        importlib.import_module("matplotlib")
    setup = load_setup(options.setup).check()
    model = load_defender(options.policy, setup)
    faults = FaultSettings(blackout_ms=options.blackout_ms, noise_mm=options.noise_mm)
    result = probe(model, options.fit, options.shots, faults, setup)
    if options.output:
        write_atomically(options.output, figure(result))
    print(json.dumps(result) if options.json else summary(result))
