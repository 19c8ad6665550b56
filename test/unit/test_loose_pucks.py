"""Loose pucks beyond a short arm, and those that would glance off its mallet."""

import math
from itertools import islice

import numpy as np
import pytest

from airhockey_policy import AirHockeyError, Controller
from airhockey_policy.policy.catalogue import load_attacker, load_defender
from airhockey_policy.rules.shot import Shot
from airhockey_policy.simulation.clearing import LoosePucks
from airhockey_policy.simulation.robot import SimulatedRobot, run
from airhockey_policy.simulation.shots import loose
from airhockey_policy.table.physics import Physics
from airhockey_policy.table.reach import Reach
from support.setups import ARM, HOME_XY, ROBOTS, TABLE


def test_resting_pucks_take_the_place_of_a_kind_that_is_out_of_reach():
    narrow = Reach(TABLE, (-0.91, -0.2), (-0.7, 0.2))
    pucks = loose.loose_pucks(22, 0, narrow, Physics())
    kinds = [loose.RESTING if kind == loose.IN_A_CORNER else kind for kind in loose.KINDS]
    assert [puck.group for puck in pucks] == kinds * 2
    assert all(narrow.holds((puck.x, puck.y)) for puck in pucks)


def test_drawing_ends_with_an_error_if_no_puck_is_within_reach():
    with pytest.raises(AirHockeyError, match="resting pucks lies within reach"):
        loose.loose_pucks(1, 0, Reach(TABLE, HOME_XY, HOME_XY), Physics())


def test_the_share_within_reach_is_one_of_area():
    reach = ROBOTS["ur5e"].kinematics.playable
    assert reach.share == pytest.approx(1 + reach.front / TABLE.rim_x, abs=0.02)
    assert ARM.playable.warning == ""


@pytest.mark.parametrize("words", [("clear", "--count", 1), ("match", "--seconds", 1)])
def test_a_short_reach_is_reported_with_its_remedy(cli, words):
    code, _, error = cli(*words, "--setup", "ur5e")
    assert (code, error.count("out of the arm's reach")) == (0, 1)
    assert "airhockey place" in error


@pytest.mark.parametrize(("play", "own_goals"), [("defend", 1), ("game", 0)])
def test_in_a_game_the_mallet_makes_way_for_a_puck_that_would_glance_in(play, own_goals):
    setup, attacker = ROBOTS["ur5e"], load_attacker("k0_attacker") if play == "game" else None
    robot = SimulatedRobot(load_defender("k0_keeper", setup), setup, attacker=attacker)
    table = LoosePucks(robot.drive, [Shot(-0.91, 0.147, -0.06, -0.57)])
    for _ in islice(run(table, robot), 80):
        if table.results:
            break
    assert sum(result.own_goal for result in table.results) == own_goals


def test_noise_never_sends_the_mallet_at_a_puck_that_was_just_put_down():
    puck, rng = (-0.89, 0.09), np.random.default_rng(0)
    controller, gaps = Controller("k0_keeper", "gantry", "game"), []
    for _ in range(20):
        joints, velocities = controller.home, 0 * controller.home
        controller.disarm()
        controller.reset(joints)
        for sample in [None] * 15 + list(rng.normal(puck, 0.005, (10, 2))):
            joints, velocities, _ = controller.step(sample, joints, velocities)
            gaps.append(math.dist(controller.target, puck))
    assert max(gaps) > math.dist(HOME_XY, puck) + 0.01
    assert min(gaps) > TABLE.reach
