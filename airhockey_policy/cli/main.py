"""The `airhockey` command. Each subcommand imports what it needs only when it runs."""

from __future__ import annotations

import io
import os
import sys
from collections.abc import Sequence

from airhockey_policy import __version__
from airhockey_policy.cli import (
    accept,
    bags,
    bench,
    calibrate,
    evaluate,
    identify,
    matches,
    models,
    objectives,
    place,
    probe,
    study,
    system,
    track,
    train,
)
from airhockey_policy.cli.options import Parser
from airhockey_policy.common.errors import AirHockeyError, explain_missing_extras


def build_parser() -> Parser:
    parser = Parser(prog="airhockey", description="Play air hockey with a robot arm.")
    parser.add_argument("--version", action="version", version=__version__)
    for module in (
        system,
        place,
        calibrate,
        track,
        identify,
        evaluate,
        matches,
        accept,
        bags,
        models,
        probe,
        train,
        objectives,
        study,
        bench,
    ):
        module.register(parser)
    return parser


def main(words: Sequence[str] | None = None) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):  # A user's names need not fit the locale.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        with explain_missing_extras():
            options = build_parser().parse(words)
            code = options.handler(options) or 0
            sys.stdout.flush()
            return int(code)
    except AirHockeyError as error:
        print(f"airhockey: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
