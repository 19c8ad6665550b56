"""The rules of a game, two robots at one table, and a person at the far mallet."""

import json

import numpy as np
import pytest

from airhockey_policy.rules.game import End, GameScore, Rally, Umpire
from airhockey_policy.rules.outcomes import Outcome
from airhockey_policy.rules.scoreboard import Scoreboard
from airhockey_policy.rules.shot import Shot
from airhockey_policy.simulation.drives import IdealDrive
from airhockey_policy.simulation.open_table import OpenTable
from airhockey_policy.simulation.two_players import OURS, TwoPlayers
from airhockey_policy.simulation.world import World
from airhockey_policy.table.geometry import CHALLENGE_TABLE
from airhockey_policy.world import CHALLENGE


def path(*legs):
    """Each leg is a start, an end and a count of ticks, or a count of hidden ticks."""
    parts = ([None] * leg if isinstance(leg, int) else np.linspace(*leg).tolist() for leg in legs)
    return [point and tuple(point) for part in parts for point in part]


@pytest.mark.parametrize(
    ("legs", "ends"),
    [
        ([((0.5, 0), (-1.1, 0), 30), ((-1.1, 0), (-1.1, 0), 50)], [End.GOAL_AGAINST]),
        ([((-0.5, 0), (0.93, 0.05), 30), 12, ((0.5, 0), (0.4, 0), 9)], [End.GOAL_FOR]),
        ([((0.5, 0.3), (-0.93, 0.3), 30), 40], [End.TAKEN_OFF]),
        ([((-0.5, 0), (-0.5, 0), 750)], []),
        ([((-0.5, 0), (-0.5, 0), 1600)], [End.FAULT]),
        ([((-0.5, 0), (0.5, 0), 300), ((0.5, 0), (0.5, 0), 620)], [End.OPPONENT_FAULT]),
        ([((-0.3, 0), (0.1, 0), 30), ((0.1, 0), (0.1, 0), 100)], [End.DEAD]),
        ([((0.5, 0), (0.4, 0), 9), ((-1.0, 0), (-1.0, 0), 1), ((0.4, 0), (0.3, 0), 9)], []),
    ],
)
def test_the_umpire_calls_each_rally_once(legs, ends):
    umpire = Umpire(CHALLENGE_TABLE)
    assert [rally.end for rally in map(umpire.update, path(*legs)) if rally] == ends


def test_every_third_fault_is_a_point_for_the_other_side():
    ends = [End.GOAL_FOR] + [End.FAULT] * 5 + [End.OPPONENT_FAULT] * 3
    score = GameScore([Rally(end, 1.0, 2) for end in ends]).to_dict()
    assert (score["points_for"], score["points_against"], score["faults"]) == (2, 1, 5)


def test_a_puck_crosses_between_two_worlds_as_it_does_in_one():
    shot, alone = Shot(-0.5, 0.1, 2.0, 1.2, 5.0), World(1, CHALLENGE)
    players = TwoPlayers(
        IdealDrive(World(1, CHALLENGE)),
        IdealDrive(World(1, CHALLENGE)),
        np.random.default_rng(0),
        OURS,
    )
    players.place(shot)
    alone.launch(shot)
    for _ in range(35):
        players.advance(20)
        alone.advance(20)
    assert players.puck[0] > 0.5
    assert players.puck == pytest.approx(alone.puck[0, :2], abs=1e-6)


def test_a_match_against_a_player_who_never_clears_gives_its_fault(cli, refused, tmp_path):
    words = "match", "--opponent", "centre", "--opponent-play", "defend", "--seed", 0
    code, output, calls = cli(*words, "--seconds", 16, "--json")
    result = json.loads(output)
    assert (code, result["opponent_faults"], result["faults"]) == (0, 1, 0)
    assert (result["goals_for"], result["goals_against"], result["broken_constraints"]) == (
        0,
        0,
        {},
    )
    assert "opponent's fault" in calls
    assert "30 or fewer" in refused(*words, "--animation", tmp_path / "game.gif")
    assert "privileged" in refused("match", "--opponent", "privileged")


def test_a_person_takes_over_from_the_served_shots_and_strikes_the_puck(monkeypatch):
    table = OpenTable(IdealDrive(World(1, CHALLENGE)), [Shot(0.5, 0, -2, 0)])
    monkeypatch.delattr(World, "__init__")  # To build one now would hold up the simulator's loop.

    def play(ticks, target):
        for _ in range(ticks):
            table.take_far_mallet(target)
            table.advance(20)
            table.referee(True)

    play(50, (0.9, 0.0))
    x, y = table.puck
    assert (x > 0, table.score.outcomes) == (True, [])
    play(20, (0.9, y))
    assert table.hand.mallet == pytest.approx((0.9, y), abs=0.005)
    play(25, (-1.0, y))
    assert table.puck[0] < 0 < table.hand.mallet[0]
    play(1, (np.nan, 0.0))
    assert np.isfinite(table.hand.mallet).all()


def test_each_shot_of_a_persons_game_is_called_and_served_shots_leave_that_game_alone(monkeypatch):
    monkeypatch.setattr("airhockey_policy.simulation.open_table._ABSENT_TICKS", 5)
    table = OpenTable(IdealDrive(World(1, CHALLENGE)), [Shot(0.5, 0, -5, 0)])
    board = Scoreboard()

    def play(until, target=None):
        for _ in range(400):
            if target:
                table.take_far_mallet(target)
            table.advance(20)
            table.referee(True)
            for call in table.calls:
                board.add(call)
            if until():
                return
        raise AssertionError(board)

    aside = 0.9, 0.4
    play(lambda: table.puck, aside)
    table._players.place(Shot(0.5, 0.3, -2.0, 0.0))
    play(lambda: board.tally.shots == 1, aside)
    table._players.place(Shot(0.5, 0.3, -3.0, -0.41))
    play(lambda: board.games[0].rallies, aside)
    assert (board.tally.misses, board.verdict.outcome) == (1, Outcome.CONCEDED)
    assert table.score.on_goal == [False, True]
    play(lambda: not board.in_game)
    final = board.games[0].to_dict()
    play(lambda: len(table.score.outcomes) == 4)
    assert (board.games[0].to_dict(), table.game_shots) == (final, 2)
    play(lambda: board.in_game, aside)
    assert [game.to_dict()["points_against"] for game in board.games] == [1, 0]
