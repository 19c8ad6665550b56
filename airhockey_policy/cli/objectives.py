"""`airhockey task`."""

from __future__ import annotations

from argparse import Namespace
from functools import partial
from pathlib import Path

from airhockey_policy.cli.options import Parser, new_output, report
from airhockey_policy.common.errors import AirHockeyError, unknown
from airhockey_policy.common.files import share_directory, write_atomically
from airhockey_policy.common.settings import Setting
from airhockey_policy.policy.interception import FREE_CONTRACT
from airhockey_policy.research.fbm import tasks
from airhockey_policy.research.fbm.reward_files import load_reward

_POORLY_EXPRESSED = 0.2
_CHOICES = (*tasks.TASKS, "or FILE.py[:FUNCTION]")


def register(commands: Parser) -> None:
    parser = commands.command("task", "Make a policy for a new objective, without training", _task)
    parser.add_argument("objective", help=", ".join(_CHOICES))
    parser.add_argument(
        "--position", nargs=2, metavar=("X", "Y"), help=f"for hold; default {tasks.HELD_POINT} m"
    )
    parser.add_argument("--base", type=Path, metavar="NPZ", help="from `airhockey train fbm`")
    parser.add_output("the ONNX file to write")


def _task(options: Namespace) -> None:
    from airhockey_policy.research.fbm.base_model import BaseModel

    source = options.base or share_directory() / "models" / "fbm_base.npz"
    output = new_output(options, inputs=(source, options.objective.rsplit(":", 1)[0]))
    base = BaseModel.load(source)
    name, reward = _reward(options.objective, options.position)
    z, expressed = base.infer(reward)
    write_atomically(output, base.export(z, name))
    print(f"Wrote {output}. The base model expresses {expressed:.0%} of this reward's variance")
    if expressed < _POORLY_EXPRESSED:
        report("That is little, so the policy may do something else. Try it in simulation first")


def _reward(objective: str, position: list[str] | None) -> tuple[str, tasks.Reward]:
    name = objective.strip().lower().replace("-", "_").replace(" ", "_")
    if position:
        if name != "hold":
            raise AirHockeyError(f"--position belongs to hold, not to {objective}")
        bounds = FREE_CONTRACT.workspace_low, FREE_CONTRACT.workspace_high
        x, y = (
            float(Setting(0.0, "", "m", low, high).convert(f"--position {axis}", text))
            for axis, text, low, high in zip("XY", position, *bounds, strict=True)
        )
        return name, partial(tasks.hold, (x, y))
    if name in tasks.TASKS:
        return name, tasks.TASKS[name]
    file, _, function = objective.rpartition(":")
    if not file.lower().endswith(".py"):
        file, function = objective, "reward"
    if not file.lower().endswith(".py"):
        raise unknown("objective", objective, _CHOICES)
    return function, load_reward(Path(file).expanduser(), function)
