"""Tables under 1.2 m, which are played in miniature."""

import json
import math

import pytest

from airhockey_policy.common.errors import AirHockeyError
from airhockey_policy.policy.catalogue import load_attacker, load_defender
from airhockey_policy.rules.game import End, Umpire
from airhockey_policy.rules.shot import Shot
from airhockey_policy.simulation.clearing import clear
from airhockey_policy.simulation.robot import SimulatedRobot
from airhockey_policy.simulation.shots.sources import load_shots
from airhockey_policy.simulation.world import World
from airhockey_policy.table.geometry import Table
from airhockey_policy.world import load_setup
from support.setups import setup_with

SMALLEST = setup_with(
    table={
        "length": 0.8,
        "width": 0.4,
        "goal_width": 0.13,
        "puck_radius": 0.02,
        "mallet_radius": 0.025,
    },
    robot={"kind": "gantry", "base_x": -0.4, "striker_length": 0.15, "upright": True},
)


def test_a_table_of_full_size_keeps_the_released_distances():
    table = Table(1.2, 0.6)
    assert (table.home[0], table.return_line, table.workspace[1][0]) == (-0.486, -0.176, -0.2)


@pytest.mark.parametrize(
    "table", [SMALLEST.table, Table(0.8, 0.4), Table(0.8, 0.4, 0.1, 0.018, 0.07)]
)
def test_home_and_the_return_line_lie_in_order_on_our_half(table):
    (back, _), (front, _) = table.workspace
    assert back < table.home[0] < table.home[0] + table.reach < min(front, table.return_line) < 0


def test_a_puck_and_a_mallet_that_crowd_the_table_are_refused():
    with pytest.raises(AirHockeyError, match=r"puck_radius and mallet_radius add up to 0\.11 m"):
        Table(0.8, 0.4, 0.15, 0.04, 0.07)


def test_a_puck_that_the_arm_could_play_is_not_dead():
    def end(x):
        umpire = Umpire(SMALLEST.table)
        return next(filter(None, (umpire.update((x, 0.0)) for _ in range(800)))).end

    assert (end(-0.13), end(-0.05)) == (End.FAULT, End.DEAD)


def test_wild_shots_are_slowed_by_the_scale():
    speeds = [math.hypot(s.vx, s.vy) for s in load_shots("wild_validation", SMALLEST, 10)]
    assert 1.0 <= min(speeds) < max(speeds) <= 8 / 3


@pytest.mark.parametrize(("policy", "protocol"), [("k0_keeper", "robot"), ("kalman", "paper")])
def test_wild_shots_are_saved(cli, policy, protocol):
    words = "--policy", policy, "--protocol", protocol, "--shots", "wild_validation", "--count", 5
    score = json.loads(cli("evaluate", "--setup", SMALLEST.to_text(), *words, "--json")[1])
    assert (score["saves"], score["broken_constraints"]) == (5, {})


def test_a_small_puck_does_not_slip_past_the_side_of_the_mallet():
    world, table = World(1, SMALLEST), SMALLEST.table
    world.launch(Shot(table.home[0] + table.reach, 0.4 * table.reach, -4.1, 0))
    world.advance(40)
    assert world.puck[0, 2] > 0


def test_a_puck_is_freed_from_a_corner():
    setup = load_setup("tabletop")
    keeper, attacker = load_defender("k0_keeper", setup), load_attacker("planner")
    robot = SimulatedRobot(keeper, setup, attacker=attacker)
    assert next(clear(robot, [Shot(-0.41, 0.18, 0, 0)])).cleared
