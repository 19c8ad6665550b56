"""`airhockey task`."""

from __future__ import annotations

from argparse import Namespace
from pathlib import Path

from airhockey_policy.cli.options import Parser, new_output, report
from airhockey_policy.common.files import share_directory, write_atomically
from airhockey_policy.research.fbm import tasks
from airhockey_policy.research.fbm.objectives import CHOICES, named_reward
from airhockey_policy.world import load_setup

_POORLY_EXPRESSED = 0.2


def register(commands: Parser) -> None:
    parser = commands.command("task", "Make a policy for a new objective, without training", _task)
    parser.add_argument("objective", help=", ".join(CHOICES))
    parser.add_argument(
        "--position", nargs=2, metavar=("X", "Y"), help=f"for hold; default {tasks.HELD_POINT} m"
    )
    parser.add_argument("--base", type=Path, metavar="NPZ", help="from `airhockey train fbm`")
    parser.add_output("the ONNX file to write")
    parser.add_setup()


def _task(options: Namespace) -> None:
    from airhockey_policy.research.fbm.base_model import BaseModel

    source = options.base or share_directory() / "models" / "fbm_base.npz"
    output = new_output(
        options, inputs=(source, options.objective.rsplit(":", 1)[0], options.setup)
    )
    base = BaseModel.load(source)
    name, reward = named_reward(
        options.objective, options.position, load_setup(options.setup).table
    )
    z, expressed = base.infer(reward)
    write_atomically(output, base.export(z, name))
    print(f"Wrote {output}. The base model expresses {expressed:.0%} of this reward's variance")
    if expressed < _POORLY_EXPRESSED:
        report("That is little, so the policy may do something else. Try it in simulation first")
