"""`airhockey inspect` and `airhockey wrap`."""

from __future__ import annotations

import json
from argparse import Namespace
from pathlib import Path

from airhockey_policy.cli.options import Parser, new_output, settings_from
from airhockey_policy.common.files import write_atomically
from airhockey_policy.policy.wrapping.flags import WrapOptions
from airhockey_policy.world import load_setup


def register(commands: Parser) -> None:
    parser = commands.command("inspect", "Check a model and show its contract", _inspect)
    parser.add_argument("policy", help="shipped model, baseline or ONNX file")
    parser.add_argument("--json", action="store_true", help="print the whole contract as JSON")

    parser = commands.command("wrap", "Give your own ONNX policy a contract", _wrap)
    parser.add_argument("model", type=Path, help="an ONNX file")
    parser.add_output("the model file to write")
    parser.add_argument(
        "--state",
        action="append",
        default=[],
        metavar="INPUT:OUTPUT",
        help="a recurrent tensor, if there is doubt; an LSTM has two",
    )
    parser.add_argument(
        "--contract",
        type=Path,
        metavar="FILE",
        help="JSON with the fields that differ from k0's, or a model",
    )
    parser.add_settings(WrapOptions)
    parser.add_setup()


def _inspect(options: Namespace) -> None:
    from airhockey_policy.policy.catalogue import load_model

    contract = load_model(options.policy, load_setup()).contract.to_dict()
    if options.json:
        print(json.dumps(contract))
        return
    contract["check"] = f"{len(contract.pop('check_observations'))} steps, passed"
    if not contract.pop("check_actions"):
        del contract["check"]
    for name, value in contract.items():
        print(f"{name:<20}{_text(value)}")


def _text(value: object) -> str:
    if isinstance(value, dict):
        return " ".join(f"{name}={_text(item)}" for name, item in value.items())
    if isinstance(value, tuple | list):
        return ", ".join(map(_text, value)) or "none"
    return f"{value:.6g}" if isinstance(value, float) else str(value)


def _wrap(options: Namespace) -> None:
    from airhockey_policy.policy.packaging import wrap

    new_output(options, inputs=(options.model, options.contract, options.setup))
    setup, settings = load_setup(options.setup), settings_from(options, WrapOptions())
    content = wrap(options.model, options.state, options.contract, setup, settings)
    write_atomically(options.output, content)
    print(f"Wrote {options.output}. Try it with `airhockey evaluate --policy {options.output}`.")
