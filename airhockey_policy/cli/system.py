"""Starting the nodes, and acting on running ones."""

from __future__ import annotations

import argparse
import json
import time
from argparse import Namespace
from contextlib import AbstractContextManager
from pathlib import Path
from typing import TYPE_CHECKING

from airhockey_policy.bringup.arguments import MODES, parse_assignments
from airhockey_policy.bringup.names import absolute_namespace
from airhockey_policy.bringup.node_settings import NODES
from airhockey_policy.cli.options import Parser
from airhockey_policy.common.errors import AirHockeyError, unknown
from airhockey_policy.common.files import check_writable, write_atomically
from airhockey_policy.common.settings import convert_all, describe
from airhockey_policy.common.suggestions import DEFAULT_NAMESPACE
from airhockey_policy.ros.transport import choose_transport
from airhockey_policy.topics import STOP

if TYPE_CHECKING:
    from airhockey_policy.ros.client import Client


def register(commands: Parser) -> None:
    parser = commands.command("up", "Start the nodes without ROS's launcher", _up)
    parser.add_argument("mode", help=", ".join(MODES))
    parser.add_argument("arguments", nargs="*", default=[], metavar="name:=value")
    parser.formatter_class = argparse.RawDescriptionHelpFormatter
    parser.epilog = "\n\n".join(
        f"{mode}:\n" + "\n".join(f"  {n}:={s.default}  {s.help}" for n, s in arguments.items())
        for mode, arguments in MODES.items()
    )

    setter = commands.command("set", "Set a parameter of a running node", _set)
    setter.add_argument("node", help=", ".join(NODES))
    setter.add_argument("name")
    setter.add_argument("value")
    arm = commands.command("arm", "Home the arm slowly, then let it defend", _arm)
    stop = commands.command("stop", "Brake the arm until it is armed again", _stop)
    doctor = commands.command("doctor", "Check a running system without moving it", _doctor)
    doctor.add_argument("--json", action="store_true", help="print the findings as JSON")
    doctor.add_argument(
        "--picture", type=Path, metavar="FILE", help="save what a camera sees, as PNG"
    )
    doctor.add_force()
    for parser in (setter, arm, stop, doctor):
        parser.add_argument("--namespace", default=DEFAULT_NAMESPACE, help="default: %(default)s")


def _up(options: Namespace) -> int:
    from airhockey_policy.bringup import processes, wiring

    return processes.run(wiring.plan(options.mode, parse_assignments(options.arguments)))


def _connect(options: Namespace) -> AbstractContextManager[Client]:
    choose_transport()
    from airhockey_policy.ros.client import connect

    return connect(absolute_namespace(options.namespace))


def _set(options: Namespace) -> None:
    if options.node not in NODES:
        raise unknown("node", options.node, NODES)
    name = options.name
    value = convert_all(describe(NODES[options.node]), {name: options.value})[name]
    if name in ("model", "attacker") and Path(str(value)).suffix:
        value = str(Path(str(value)).expanduser().absolute())  # The node has its own directory.
    with _connect(options) as client:
        client.set_parameter(options.node, name, value)
    print(f"{options.node}: {name} = {value}")


def _arm(options: Namespace) -> None:
    asked_at = time.monotonic()
    with _connect(options) as client:
        print(client.arm(asked_at))


def _stop(options: Namespace) -> None:
    with _connect(options) as client:
        print(client.trigger(STOP))


def _doctor(options: Namespace) -> int:
    if options.picture:
        check_writable(options.picture, suffix=".png", force=options.force)
    with _connect(options) as client:
        from airhockey_policy.tools.doctor.checks import examine
        from airhockey_policy.tools.doctor.survey import survey

        findings = list(examine(seen := survey(client)))
    healthy = all(finding.level != "error" for finding in findings)
    if options.json:
        print(json.dumps({"ok": healthy, "findings": [f._asdict() for f in findings]}))
    else:
        for level, check, found, remedy in findings:
            print(f"{level:<8}{check}: {found}" + (f"\n{'':<8}-> {remedy}" if remedy else ""))
    if options.picture:
        if seen.picture is None:
            raise AirHockeyError("there is no --picture: no camera's image could be used")
        write_atomically(options.picture, seen.picture)
    return 0 if healthy else 1
