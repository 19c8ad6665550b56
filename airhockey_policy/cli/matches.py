"""`airhockey match` and `airhockey clear`."""

from __future__ import annotations

import json
from argparse import Namespace
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from airhockey_policy.cli.options import Parser, report, settings_from
from airhockey_policy.common.errors import AirHockeyError
from airhockey_policy.common.files import check_writable, write_atomically
from airhockey_policy.common.settings import MAX_SEED, Setting, describe
from airhockey_policy.policy.activity import ATTACKER, DEFEND, GAME, KEEPER, PlaySettings
from airhockey_policy.policy.levels import HARD
from airhockey_policy.table.geometry import PERIOD, ticks
from airhockey_policy.tracking.faults import FaultSettings
from airhockey_policy.world import load_setup
from airhockey_policy.world.driver import DRIVE, OWN_DRIVE

if TYPE_CHECKING:
    from airhockey_policy.simulation.robot import SimulatedRobot

_LONGEST_ANIMATION = 30
_PLAY = replace(describe(PlaySettings)["play"], default=GAME)


def register(commands: Parser) -> None:
    match = commands.command("match", "Let two robots play a game in MuJoCo", _match)
    match.add_argument("--opponent", default="kalman", help="its defender; default: %(default)s")
    match.add_argument("--opponent-attacker", default=ATTACKER, metavar="MODEL")
    match.add_setting("opponent_play", replace(_PLAY, help="With defend it has no attacker"), GAME)
    match.add_setting("play", _PLAY, GAME)
    match.add_setting("seconds", Setting(60.0, "Length of the game", low=1, high=86_400), 60.0)
    match.add_argument("--animation", type=Path, metavar="FILE", help="draw it as a GIF")
    match.add_force()
    clear = commands.command("clear", "Play loose pucks in MuJoCo, and count the cleared", _clear)
    clear.add_setting("count", Setting(100, "How many pucks", low=1, high=100_000), 100)
    for parser in (match, clear):
        parser.add_argument("--policy", default=KEEPER, help="our defender; default: %(default)s")
        parser.add_argument("--attacker", default=ATTACKER, help="ours; default: %(default)s")
        parser.add_argument("--json", action="store_true", help="print one JSON object")
        parser.add_setting("seed", Setting(0, "Seed of pucks and faults", high=MAX_SEED), 0)
        parser.add_setting("level", describe(PlaySettings)["level"], HARD)
        parser.add_setting("drive", DRIVE, OWN_DRIVE)
        parser.add_settings(FaultSettings)
        parser.add_setup()


def _player(
    options: Namespace, defender: str, play: str, attacker: str, faults: FaultSettings, level: str
) -> SimulatedRobot:
    from airhockey_policy.policy.catalogue import load_attacker, load_defender
    from airhockey_policy.simulation.robot import SimulatedRobot

    setup = load_setup(options.setup).check().behind(options.drive)
    keeper = load_defender(defender, setup, simulated=False)
    striker = None if play == DEFEND else load_attacker(attacker)
    return SimulatedRobot(keeper, setup, faults, options.seed, attacker=striker, level=level)


def _warn_of_short_reach(player: SimulatedRobot) -> None:
    if warning := player.world.kinematics.playable.warning:
        report(warning)


def _match(options: Namespace) -> None:
    from airhockey_policy.simulation.games import Game

    if options.animation:
        models = options.policy, options.attacker, options.opponent, options.opponent_attacker
        check_writable(options.animation, (*models, options.setup), ".gif", force=options.force)
        if options.seconds > _LONGEST_ANIMATION:
            raise AirHockeyError(f"--animation needs --seconds {_LONGEST_ANIMATION} or fewer")
    faults = settings_from(options, FaultSettings())
    ours = _player(options, options.policy, options.play, options.attacker, faults, options.level)
    far = options.opponent, options.opponent_play, options.opponent_attacker, FaultSettings()
    game, moments = Game(ours, _player(options, *far, HARD), options.seed), []
    _warn_of_short_reach(ours)
    rallies = game.players.score.rallies
    for tick in range(ticks(1000 * options.seconds)):
        played = len(rallies)
        game.tick()
        if options.animation:
            moments.append(game.moment())
        if len(rallies) > played:
            report(f"{PERIOD * tick:6.1f} s: {rallies[-1].end.value}")
    game.players.finish()
    if options.animation:
        from airhockey_policy.tools.animation import animate_game

        name, table = Path(options.policy).stem, ours.world.setup.table
        write_atomically(options.animation, animate_game(moments, name, table))
    if options.json:
        names = "policy", "play", "attacker", "opponent", "opponent_play", "opponent_attacker"
        given = {name: getattr(options, name) for name in (*names, "level", "seed", "drive")}
        print(json.dumps(game.to_dict() | given))
        return
    print(game.players.score.summary())
    if game.broken:
        print(f"Broken constraints, in ticks: {dict(game.broken)}")


def _clear(options: Namespace) -> None:
    from airhockey_policy.simulation.clearing import clear, summarise, tally
    from airhockey_policy.simulation.shots.loose import KINDS, loose_pucks

    faults = settings_from(options, FaultSettings())
    player = _player(options, options.policy, GAME, options.attacker, faults, options.level)
    _warn_of_short_reach(player)
    setup = player.world.setup
    pucks = loose_pucks(options.count, options.seed, setup.kinematics.playable, setup.physics)
    for kind in sorted({*KINDS[: options.count]} - {puck.group for puck in pucks}):
        report(f"No puck {kind} is within reach. Resting ones are played instead.")
    results = list(clear(player, pucks))
    print(json.dumps(tally(results)) if options.json else summarise(results))
