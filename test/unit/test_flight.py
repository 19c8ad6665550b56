"""The one flight of a puck and the one rule for a goal, against MuJoCo and each other."""

import itertools

import numpy as np
import pytest

from airhockey_policy.rules.game import End, Umpire
from airhockey_policy.rules.outcomes import Outcome
from airhockey_policy.rules.referee import judge_paths
from airhockey_policy.simulation.shots.aiming import flight, is_aimed
from airhockey_policy.simulation.shots.sources import load_shots
from airhockey_policy.table.flight import bank, glide, y_after
from airhockey_policy.world import CHALLENGE, load_setup
from support.setups import NARROW, TABLE


@pytest.mark.parametrize("setup", [CHALLENGE, load_setup("darmstadt"), NARROW])
def test_the_flight_is_mujocos_and_near_it_after_a_bank(setup):
    errors = {"direct": [], "one_rim": [], "two_rims": []}
    for shot in load_shots("wild_validation", setup, 30):
        puck = shot.x, shot.y, shot.vx, shot.vy
        for x, y, *_ in flight(shot, setup.physics, setup.table):
            puck = glide(puck, 0.02, setup.physics, setup.table)
            if x < -0.8:
                errors[shot.group].append(np.hypot(x - puck[0], y - puck[1]))
                break
    assert max(errors["direct"]) < 0.002
    assert np.median(errors["one_rim"]) < 0.05


def test_one_puck_many_pucks_and_the_closed_form_fly_alike():
    physics, rng = CHALLENGE.physics, np.random.default_rng(0)
    start = rng.uniform((0, -0.4, -3, -4), (0.9, 0.4, -1, 4), (50, 4))
    many, one = tuple(start.T), tuple(start[0].tolist())
    for _ in range(500):
        many, one = bank(many, 0.001, physics, TABLE), bank(one, 0.001, physics, TABLE)
    assert one == pytest.approx(np.array(many)[:, 0], abs=1e-12)
    x, y, vx, vy = start.T
    closed = y_after(x - many[0], y, vy / -vx, physics.bank_factor, TABLE.rim_y)
    assert closed == pytest.approx(many[1], abs=0.003)


@pytest.mark.parametrize(
    ("crossing", "slope", "goal"),
    [(0.0, 0.0, True), (0.09, 0.6, True), (-0.09, -0.6, True), (0.15, 0.0, False)],
)
@pytest.mark.parametrize("vanishes", [False, True])
def test_the_referee_and_the_umpire_call_the_same_goals(crossing, slope, goal, vanishes):
    depths = np.arange(-0.55, -0.1 if vanishes else 0.35, 0.14)
    path = [(-TABLE.half_length - depth, crossing + slope * depth) for depth in depths.tolist()]
    umpire, hidden = Umpire(TABLE), 40 * vanishes
    calls = map(umpire.update, [*path, *[None] * 40])
    assert ([rally.end for rally in calls if rally] == [End.GOAL_AGAINST]) == goal
    puck = np.array([*path, *[(np.nan, np.nan)] * hidden])
    assert (judge_paths(puck, np.nan * puck, TABLE, False) is Outcome.CONCEDED) == goal


def test_the_splits_are_on_goal_and_wild_miss_is_not():
    def aimed(split):
        return [is_aimed(s, CHALLENGE.physics, TABLE) for s in load_shots(split, CHALLENGE, 40)]

    assert all(itertools.chain(aimed("validation"), aimed("wild_validation")))
    assert sum(aimed("wild_miss")) <= 2
