"""`airhockey train`."""

from __future__ import annotations

from argparse import Namespace
from typing import TYPE_CHECKING, Any

from airhockey_policy.cli.options import Parser, new_output, report, settings_from
from airhockey_policy.common.errors import AirHockeyError
from airhockey_policy.recording.bag_options import TopicOptions
from airhockey_policy.research.recipes import (
    FBM_PRESETS,
    TEACHER_PRESETS,
    RobustRecipe,
    StudentRecipe,
)
from airhockey_policy.training.recipes import AttackerRecipe, KeeperRecipe
from airhockey_policy.world import Setup, load_setup

if TYPE_CHECKING:
    from airhockey_policy.training.keeper.players import Players


def register(commands: Parser) -> None:
    train = commands.command("train", "Train a policy")
    # A command with several recipes has `--preset`, and the first is its default.
    kinds: list[tuple[str, str, Any, dict[str, Any]]] = [
        ("keeper", "Adapt the keeper to your table, in minutes", _adapt, {"": KeeperRecipe()}),
        ("attacker", "Adapt the attacker to your table", _adapt, {"": AttackerRecipe()}),
        ("student", "Distil a teacher into a small policy", _research, {"": StudentRecipe()}),
        ("teacher", "Train the DreamerV3 teacher", _research, TEACHER_PRESETS),
        ("robust", "Train a small policy for a real table", _research, {"": RobustRecipe()}),
        ("fbm", "Train a base model for `airhockey task`", _research, FBM_PRESETS),
    ]
    for name, summary, handler, recipes in kinds:
        parser, first = train.command(name, summary, handler), next(iter(recipes))
        parser.set_defaults(recipes=recipes, preset=first)
        if len(recipes) > 1:
            parser.add_argument("--preset", choices=recipes, help="default: %(default)s")
        parser.add_output(f"the {'.npz' if name == 'fbm' else 'ONNX'} file to write")
        parser.add_settings(recipes[first])
        parser.add_setup()
        if name == "keeper":
            parser.add_argument(
                "--shots", help="recordings of your players, or a CSV file of shots"
            )
            parser.add_settings(TopicOptions, without=["setup"])


def _adapt(options: Namespace) -> None:
    from airhockey_policy.training.attacker.training import AttackerTrainer
    from airhockey_policy.training.keeper.training import KeeperTrainer

    recipe = settings_from(options, options.recipes[options.preset])
    setup, shots = load_setup(options.setup).check(), getattr(options, "shots", None)
    output = new_output(options, inputs=[recipe.start, options.setup, shots])
    trainer = (
        KeeperTrainer(recipe, setup, None if shots is None else _players(options, setup))
        if isinstance(recipe, KeeperRecipe)
        else AttackerTrainer(recipe, setup)
    )
    trainer.train(output, report)
    print(f"Wrote {output}", flush=True)
    for line in trainer.compare(output):
        print(line, flush=True)


def _players(options: Namespace, setup: Setup) -> Players:
    from airhockey_policy.simulation.shots.sources import open_shots
    from airhockey_policy.training.keeper.players import Players

    source = open_shots(options.shots, setup, settings_from(options, TopicOptions()))
    for note in source.notes:
        report(note)
    try:
        players = Players(source.shots)
    except AirHockeyError as error:
        raise AirHockeyError(f"{options.shots}: {error}") from None
    report(players.summary())
    return players


def _research(options: Namespace) -> None:
    from airhockey_policy.research.trainers import train

    recipe = settings_from(options, options.recipes[options.preset])
    output = new_output(options, inputs=[getattr(recipe, "teacher", None), options.setup])
    train(recipe, output, report, load_setup(options.setup).check())
    print(f"Wrote {output}")
