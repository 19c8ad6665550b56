"""`airhockey test`."""

from __future__ import annotations

import time
from argparse import Namespace
from pathlib import Path

from airhockey_policy.bringup.arguments import parse_assignments
from airhockey_policy.cli.options import Parser, report
from airhockey_policy.common.files import ReportKind, check_writable, unused_name, write_atomically


def register(commands: Parser) -> None:
    parser = commands.command("test", "Run a scenario's cases, and say whether each passes", _test)
    parser.add_argument("scenario", help="a YAML file, commissioning or compare")
    parser.add_argument("arguments", nargs="*", default=[], metavar="name:=value")
    parser.add_argument("--junit", type=Path, metavar="FILE", help="also write JUnit XML")
    parser.add_force()
    parser.add_argument(
        "--output",
        type=Path,
        default=Path("test-results"),
        metavar="FOLDER",
        help="for failed cases",
    )


def _test(options: Namespace) -> int:
    from airhockey_policy.bringup.signals import catching_signals
    from airhockey_policy.tools.acceptance import results, runner
    from airhockey_policy.tools.acceptance.scenario import read_scenario

    cases = read_scenario(options.scenario, parse_assignments(options.arguments))
    if options.junit:
        check_writable(options.junit, [options.scenario], force=options.force, own=ReportKind.JUNIT)
    folder = unused_name(options.output.absolute() / time.strftime("%Y-%m-%d_%H-%M-%S"))
    is_new = not options.output.exists()
    with catching_signals() as signals:
        found = runner.run_cases(cases, folder, signals, report)
        if options.junit:
            write_atomically(options.junit, results.junit(Path(options.scenario).stem, found))
    if is_new and options.output.is_dir() and not any(options.output.iterdir()):
        options.output.rmdir()
    print(results.table(found))
    return int(not all(result.passed for result in found))
