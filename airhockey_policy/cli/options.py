"""argparse with one-line errors, and flags made from settings."""

from __future__ import annotations

import argparse
import sys
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NoReturn, TypeVar

from airhockey_policy.common.errors import AirHockeyError, unknown
from airhockey_policy.common.files import ReportKind, check_writable, unused_name
from airhockey_policy.common.settings import Setting, Value, describe, updated
from airhockey_policy.world.parameters import SetupSettings

S = TypeVar("S")
Handler = Callable[[argparse.Namespace], int | None]


class Parser(argparse.ArgumentParser):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **{"allow_abbrev": False, **kwargs})
        self._commands: Any = None

    def error(self, message: str) -> NoReturn:
        raise AirHockeyError(f"{message}; see `{self.prog} --help`")

    def command(self, name: str, summary: str, handler: Handler | None = None) -> Parser:
        """Add a subcommand, which runs `handler` or has subcommands of its own."""
        if self._commands is None:
            self._commands = self.add_subparsers(required=not self.get_default("handler"))
        parser: Parser = self._commands.add_parser(name, help=summary, description=summary)
        parser.set_defaults(handler=handler, parser=parser)
        return parser

    def parse(self, words: Sequence[str] | None) -> argparse.Namespace:
        options, rest = self.parse_known_args(words)
        if hasattr(options, "arguments"):  # argparse takes them only before the first flag.
            options.arguments = [*options.arguments, *(word for word in rest if ":=" in word)]
            rest = [word for word in rest if ":=" not in word]
        if rest:
            flags = [flag for action in options.parser._actions for flag in action.option_strings]
            raise unknown("argument", rest[0], flags)
        return options

    def add_setting(self, name: str, setting: Setting, default: Value | None = None) -> None:
        flag = "--" + name.replace("_", "-")
        self.add_argument(
            flag,
            type=lambda text: setting.convert(flag, text),
            default=default,
            metavar="VALUE",
            help=f"{setting.help} ({setting.expected}; default {setting.default!r})".replace(
                "%", "%%"
            ),
        )

    def add_settings(self, settings: Any, without: Sequence[str] = ()) -> None:
        """Add a flag for each field of a settings dataclass. Read them with `settings_from`."""
        for name, setting in describe(settings).items():
            if name not in without:
                self.add_setting(name, replace(setting, default=getattr(settings, name)))

    def add_setup(self) -> None:
        """Add `--setup`. Read it with `load_setup`."""
        self.add_settings(SetupSettings)

    def add_output(self, what: str, default: Path | None = None) -> None:
        """Add `--output` and `--force`. Read them with `new_output`."""
        self.add_argument("--output", type=Path, default=default, required=not default, help=what)
        self.add_force()

    def add_force(self) -> None:
        """Every command that writes a file has it, and passes it to `check_writable`."""
        self.add_argument("--force", action="store_true", help="replace an existing output")


def new_output(
    options: argparse.Namespace,
    inputs: Iterable[str | Path | None] = (),
    own: ReportKind | None = None,
) -> Path:
    output: Path = options.output
    check_writable(output, inputs, force=options.force, own=own)
    return output


def new_setup_file(options: argparse.Namespace, inputs: Iterable[str | Path]) -> Path:
    """As `new_output`. A bag's own metadata.yaml is never one."""
    if options.output.suffix.lower() not in (".yaml", ".yml") or options.output.stem == "metadata":
        raise AirHockeyError(f"{options.output}: expected a name such as lab.yaml for the setup")
    return new_output(options, inputs)


def drawing_beside(options: argparse.Namespace) -> Path:
    """Return a name for an SVG beside the output: an unused one, unless `--force` is given."""
    image: Path = options.output.with_suffix(".svg")
    return image if options.force else unused_name(image)


def settings_from(options: argparse.Namespace, defaults: S) -> S:
    given = {name: getattr(options, name, None) for name in describe(defaults)}
    return updated(defaults, {name: value for name, value in given.items() if value is not None})


def report(text: str) -> None:
    """Show progress without disturbing standard output."""
    print(text, file=sys.stderr, flush=True)
