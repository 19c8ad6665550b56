"""The planned attack: cushioning, placing and striking, and the rules that it keeps to."""

import math
from dataclasses import replace
from itertools import islice

import numpy as np
import pytest

from airhockey_policy.policy.catalogue import load_attacker, load_defender
from airhockey_policy.policy.planning.aim import Aim, meeting
from airhockey_policy.policy.planning.course import Course
from airhockey_policy.rules.shot import Shot
from airhockey_policy.simulation.robot import SimulatedRobot, run
from airhockey_policy.table.flight import glide
from airhockey_policy.tracking.faults import FaultSettings
from airhockey_policy.tracking.trail import Trail
from airhockey_policy.world import CHALLENGE, load_setup
from support.setups import HOME_XY, ROBOTS, TABLE
from support.still_table import StillTable

PLACE, SECOND = (-0.6, 0.22), 50
RESTING = Shot(*PLACE, 0, 0)


class Rally:
    """One puck on an empty table, until it has gone back to the far half."""

    def __init__(self, shot, setup=CHALLENGE, attacker="planner", seconds=7, **options):
        keeper, attacker = load_defender("k0_keeper", setup), load_attacker(attacker)
        robot = SimulatedRobot(keeper, setup, attacker=attacker, **options)
        self.world, self.advance, self.summary = robot.world, robot.drive.advance, str
        self.world.launch(shot)
        self.pucks, self.mallets, self.strikes, self.broken = [], [], [], set()
        for _ in islice(run(self, robot), seconds * SECOND):
            self.pucks.append(self.world.puck[0, :4])
            self.mallets.append(self.world.pose.tip[0, :2])
            self.strikes.append(robot.controller.is_striking)
            if self.puck[0] > 0 < self.pucks[-1][2]:
                break
        self.pucks, self.mallets = np.array(self.pucks), np.array(self.mallets)
        self.speeds = np.hypot(*self.pucks[:, 2:].T)

    @property
    def puck(self):
        return tuple(self.world.puck[0, :2].tolist())

    def referee(self, _):
        self.broken |= self.world.broken()[0]


@pytest.mark.parametrize(
    ("setup", "speed"),
    [(CHALLENGE, 3.3), (CHALLENGE.behind("ideal"), 3.8), (ROBOTS["gantry"], 2.3)],
)
def test_a_resting_puck_is_banked_at_the_goal_off_the_far_rim_at_speed(setup, speed):
    rally = Rally(RESTING, setup)
    x, y, vx, vy = rally.pucks[rally.pucks[:, 0] > -0.2][0]
    at_the_rim = x + (-TABLE.rim_y - y) * vx / vy
    slope = -vy / vx * setup.physics.bank_factor
    arrival = slope * (TABLE.half_length - at_the_rim) - TABLE.rim_y
    assert abs(arrival) < 0.15  # It is a first stroke, whose aim has had no correction.
    assert (rally.speeds.max() > speed, rally.broken) == (True, set())


def test_a_model_that_is_set_as_the_attacker_plays_by_itself():
    rally = Rally(RESTING, attacker="k0_attacker", seconds=4)
    assert not any(rally.strikes)
    assert rally.pucks[:, 0].max() > 0


def test_a_puck_where_the_arm_is_weak_is_moved_before_it_is_struck():
    rally = Rally(Shot(-0.55, 0.38, 0, 0))
    assert abs(rally.pucks[rally.strikes.index(True), 1]) < 0.33
    assert rally.speeds.max() > 3.3


@pytest.mark.parametrize("place", [(-0.83, -0.299), (-0.875, 0.294)])
def test_a_puck_deep_in_our_end_is_left_to_the_model_and_cleared(place):
    rally = Rally(Shot(*place, 0, 0))
    assert (rally.pucks[-1, 0] > 0, any(rally.strikes), rally.broken) == (True, False, set())


def test_with_no_way_round_the_puck_to_a_strokes_start_the_model_takes_over():
    assert Rally(Shot(-0.329, 0.084, 0, 0), load_setup("tabletop")).pucks[-1, 0] > 0


def test_a_slow_shot_is_cushioned_kept_and_struck():
    rally = Rally(Shot(0.7, 0.1, -2.4, -0.1))
    stroke = rally.strikes.index(True)
    assert rally.pucks[SECOND:stroke, 0].max() < -0.2
    assert rally.speeds[stroke] < 0.35 < 3 < rally.speeds[stroke:].max()


@pytest.mark.parametrize(("speed", "level"), [(5, "hard"), (1.9, "easy")])
def test_a_fast_or_misjudged_shot_is_left_to_the_keeper(speed, level):
    shot = Shot(0.7, 0.1, -speed, -0.05 * speed)
    planned, alone = (
        Rally(shot, attacker=name, seconds=1, level=level) for name in ("planner", "k0_attacker")
    )
    assert planned.mallets == pytest.approx(alone.mallets)


def test_the_mallet_does_not_wait_in_a_shots_way_for_it_to_come_off_the_end_rim():
    rally = Rally(Shot(0.7, 0.1, -1.9, 0.05), seconds=2)
    assert rally.speeds[SECOND + 10] < 0.35


def test_samples_that_are_too_noisy_to_plan_on_leave_the_puck_to_the_model_at_once():
    rally = Rally(RESTING, faults=FaultSettings(noise_mm=9), seconds=4)
    assert not any(rally.strikes)
    assert rally.speeds.max() > 0.5


def test_easier_levels_strike_more_softly():
    easy, medium = (Rally(RESTING, level=name, seconds=4) for name in ("easy", "medium"))
    assert 1 < easy.speeds.max() < 2 < medium.speeds.max() < 3


def test_nothing_is_planned_within_a_second_of_putting_the_puck_down():
    table = StillTable("planner")
    table.play([PLACE] * (SECOND - 1))
    assert set(table.targets) == {HOME_XY}


def test_a_puck_that_a_hand_slides_over_our_half_is_not_cushioned():
    slide = [(-0.05 - 0.028 * tick, 0.3) for tick in range(20)]
    planned, alone = StillTable("planner"), StillTable("k0_attacker")
    assert planned.play(slide) == alone.play(slide)
    assert planned.targets == alone.targets


@pytest.mark.parametrize(
    "then",
    [[None] * 60, [(-0.6 + 0.004 * tick, 0.22) for tick in range(60)]],
    ids=["hidden", "held"],
)
def test_a_wind_up_leads_to_no_stroke_if_the_puck_is_hidden_or_taken_hold_of(then):
    table = StillTable("planner")
    assert table.play([PLACE] * (SECOND + 25))[-1] == "attacking"
    assert table.play(then)[-1] != "attacking"
    assert not any(table.strikes)


def test_a_stroke_at_a_puck_that_is_then_hidden_ends_after_60_ms():
    table = StillTable("planner")
    for _ in range(3 * SECOND):
        if table.play([PLACE]) and table.strikes[0]:
            break
    table.play([None] * 8)
    assert table.strikes == [True] * 3 + [False] * 5


def test_the_course_is_that_since_the_last_bounce_and_noise_averages_out():
    trail, puck, rng = Trail(), (-0.3, 0.42, -0.3, 0.4), np.random.default_rng(0)
    for _ in range(24):
        puck = glide(puck, 0.02, CHALLENGE.physics, TABLE)
        trail.add(tuple(rng.normal(puck[:2], 0.001)))
    course = Course(trail, 0.001, CHALLENGE)
    assert (course.is_sure, puck[3] < 0) == (True, True)
    assert course.place == pytest.approx(complex(*puck[:2]), abs=0.002)
    assert course.velocity == pytest.approx(complex(*puck[2:]), abs=0.015)


@pytest.mark.parametrize("restitution", [0.6, 0.92])
def test_the_aim_learns_a_rim_that_bounces_otherwise_than_the_setup_says(restitution):
    real = replace(CHALLENGE, physics=replace(CHALLENGE.physics, rim_restitution=restitution))
    aim, misses = Aim(), []
    for place in (-0.6 + 0.2j, -0.6 - 0.2j) * 3:
        contact, line = meeting(CHALLENGE, place, turn=aim.turn(TABLE, place))
        normal, trail = (place - contact) / TABLE.reach, Trail()
        swing = 2.8 * line / normal
        velocity = normal * complex(1.434 * swing.real, swing.imag / 3)
        puck = place.real, place.imag, velocity.real, velocity.imag
        while puck[0] < 0.55:
            puck = glide(puck, 0.005, real.physics, TABLE)
        for _ in range(3):
            puck = glide(puck, 0.02, real.physics, TABLE)
            trail.add(puck[:2])
        aim.learn(CHALLENGE, place, Course(trail, 0.0005, CHALLENGE))
        arrival = puck[1] + (TABLE.half_length - puck[0]) * puck[3] / puck[2]
        misses.append(abs(arrival * np.sign(place.imag) + 0.02))
    assert misses[0] > 0.08 > 4 * misses[-1]


def test_the_timing_follows_a_change_of_pace_at_once_and_small_errors_slowly():
    aim = Aim()
    aim.time(0.3)
    aim.time(0.01)
    assert math.isclose(aim.late, 0.302)
