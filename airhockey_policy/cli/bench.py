"""`airhockey bench`."""

from __future__ import annotations

import importlib
import json
import os
import platform
from argparse import Namespace
from pathlib import Path
from typing import Any

from airhockey_policy.cli.options import Parser, report
from airhockey_policy.common.errors import AirHockeyError
from airhockey_policy.common.files import check_writable, write_atomically
from airhockey_policy.common.settings import Setting
from airhockey_policy.ros.transport import choose_transport
from airhockey_policy.tools.bench import presentation
from airhockey_policy.world import load_setup

FORMAT_VERSION = 1
_GRAPH_PARTS = ("latency", "load", "joints", "busy")
_PARTS = ("inference", "simulation", "reaction", *_GRAPH_PARTS)


def register(commands: Parser) -> None:
    parser = commands.command("bench", "Measure speed beside rivals. It moves no arm", _bench)
    parser.add_argument(
        "--only",
        nargs="+",
        choices=_PARTS,
        default=_PARTS[:-1],
        help="parts to run; default: all but busy",
    )
    parser.add_setting("ticks", Setting(1500, "Length of each part", low=20, high=10**6), 1500)
    parser.add_setup()
    parser.add_argument("--json", action="store_true", help="print the figures as one JSON object")
    parser.add_argument("--histogram", type=Path, metavar="PNG", help="draw the part `latency`")
    parser.add_force()


def _bench(options: Namespace) -> None:
    from airhockey_policy.bringup.wiring import local_discovery

    setup = load_setup(options.setup).check()
    if options.histogram:
        if "latency" not in options.only:
            raise AirHockeyError("--histogram draws the part latency, which --only leaves out")
        check_writable(options.histogram, force=options.force)
        importlib.import_module("matplotlib")
    if set(options.only) & {"reaction", *_GRAPH_PARTS}:
        os.environ.update(local_discovery())
        choose_transport()
    # Every import comes first, so that a missing extra does not end a run half way.
    names = {part: "graph" if part in _GRAPH_PARTS else part for part in options.only}
    modules = {
        p: importlib.import_module(f"airhockey_policy.tools.bench.{n}") for p, n in names.items()
    }
    figures: dict[str, Any] = {"format_version": FORMAT_VERSION, "machine": _machine()}
    for part, module in modules.items():
        report(f"Measuring {part}")
        if part in _GRAPH_PARTS:
            figures[part] = module.measure(module.SCENARIOS[part], options.ticks, setup)
        elif part in ("simulation", "reaction"):
            figures[part] = module.measure(options.ticks, setup)
        else:
            figures[part] = module.measure(options.ticks)
    print(json.dumps(figures) if options.json else "\n".join(presentation.lines(figures)))
    if options.histogram:
        write_atomically(options.histogram, presentation.histogram(figures["latency"]))


def _machine() -> dict[str, Any]:
    return {
        "platform": platform.platform(),
        "python": platform.python_version(),
        "cores": len(os.sched_getaffinity(0)),
        "load_average": round(os.getloadavg()[0], 2),
    }
