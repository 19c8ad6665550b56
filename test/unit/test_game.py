"""`play="game"`: when the arm strikes and when it must not."""

import json
import math
from itertools import pairwise, takewhile

import numpy as np
import pytest

from airhockey_policy import AirHockeyError, Controller
from airhockey_policy.challenge import Agent
from airhockey_policy.policy.catalogue import load_attacker, load_defender
from airhockey_policy.policy.loose_puck import LoosePuck
from airhockey_policy.policy.observation import Scale
from airhockey_policy.rules.shot import Shot
from airhockey_policy.simulation.clearing import LoosePucks, clear
from airhockey_policy.simulation.episodes import score
from airhockey_policy.simulation.robot import SimulatedRobot, run
from airhockey_policy.simulation.robot_protocol import play_shots
from airhockey_policy.simulation.shots.loose import loose_pucks
from airhockey_policy.world import CHALLENGE
from support.setups import ARM, HOME_XY, IIWA, NARROW, ROBOTS, setup_with
from support.still_table import StillTable

LOOSE, SECOND = (-0.6, 0.2), 50


class Lunge:
    """An attacker that keeps to no rule: each answer is further up the table."""

    contract = load_attacker("k0_attacker").contract

    def __init__(self, step=0.004):
        self._step = step

    def initial_memory(self, size):
        return {"x": np.full((size, 1), -0.8)}

    def act(self, observations, memory, true_puck=None):
        return np.hstack([memory["x"], 0 * memory["x"]]), {"x": memory["x"] + self._step}


class Table(StillTable):
    def __init__(self, attacker=None, **options):
        super().__init__(attacker or Lunge(), **options)


def test_by_default_a_resting_puck_is_left_alone():
    table = Table(play="defend")
    assert set(table.play([LOOSE] * 2 * SECOND)) == {"waiting"}
    assert set(table.targets) == {HOME_XY}


@pytest.mark.parametrize(
    "before",
    [
        [],
        [LOOSE] * 45 + [None] * 15,
        [(0.5, 0.0)] * 60,
        [(-0.3, 0.3)] * 45,
        [(-0.6, 0.1)] * 45 + [None] * 5,
        [(-0.6, 0.1)] * 45,
    ],
    ids=["new", "lifted", "from the far half", "a jump", "moved while hidden", "pushed"],
)
def test_no_stroke_begins_within_a_second_of_putting_the_puck_down(before):
    table = Table()
    table.play(before)
    assert SECOND <= table.play([LOOSE] * 60).index("attacking") <= SECOND + 2


def test_a_short_blackout_only_puts_the_stroke_off_until_the_puck_is_seen():
    activities = Table().play([LOOSE] * 45 + [None] * 10 + [LOOSE] * 3)
    assert activities.index("attacking") == 55


def test_noise_and_a_false_detection_do_not_pass_for_a_hand():
    samples = np.random.default_rng(0).normal(LOOSE, 0.005, (60, 2))
    samples[30] = 0.7, -0.4
    assert Table().play(samples).index("attacking") == SECOND


def test_a_stroke_at_a_puck_that_is_then_hidden_follows_through_stops_and_is_given_up():
    table = Table()
    table.play([LOOSE] * 60)
    last = table.controller.target
    activities = table.play([None] * 20)
    assert table.targets[:3] == [last] * 3
    assert max(x for x, _ in table.targets) == last[0]
    assert "attacking" not in activities[14:]


@pytest.mark.parametrize(
    ("setup", "puck"), [(None, (-0.1, 0.2)), (None, (-0.94, 0.1)), ("ur5e", (-0.4, 0.0))]
)
def test_a_puck_out_of_reach_is_reported_and_the_arm_waits_at_home(setup, puck):
    table = Table(setup=setup)
    activities = table.play([puck] * 70)
    assert (activities[-1], "attacking" in activities) == ("out_of_reach", False)
    assert set(table.targets) == {HOME_XY}
    assert table.play([None] * 20)[-1] == "waiting"


def test_a_puck_that_withstands_four_attempts_is_left_until_it_is_put_down_again():
    table = Table()
    activities = table.play([LOOSE] * 16 * SECOND)
    starts = sum(a != b == "attacking" for a, b in pairwise(activities))
    assert (starts, activities[-1], table.controller.target) == (4, "out_of_reach", HOME_XY)
    assert table.play([None] * 20 + [LOOSE] * 55)[-1] == "attacking"


@pytest.mark.parametrize(("drag", "attacks"), [(1.2, True), (0.0, False)])
def test_a_puck_about_to_go_in_by_the_setups_own_physics_is_left_to_the_guard(drag, attacks):
    puck = LoosePuck(setup_with(physics={"drag": drag}))
    for tick in range(-20, 1):
        puck.see((-0.7 - 0.009 * tick, 0.0), (-0.86, 0.3))
    assert puck.is_playable == attacks


def test_a_puck_that_is_pinned_against_a_rim_is_not_pressed_for_long():
    class Press(Lunge):
        """It lines up beside the puck, and then goes through it for good."""

        def act(self, observations, memory, true_puck=None):
            place = -0.6, 0.25 if memory["x"].item() < -0.5 else 0.47
            scale = Scale(self.contract.workspace_low, self.contract.workspace_high)
            return scale.normalise(np.array([place])), {"x": memory["x"] + self._step}

    robot = SimulatedRobot(load_defender("k0_keeper", CHALLENGE), CHALLENGE, attacker=Press())
    (result,) = clear(robot, [Shot(-0.6, CHALLENGE.table.rim_y - 0.001, 0, 0, 0)])
    assert (robot.failure, result.end[1] > 0.4) == ("", True)


def test_an_attacker_that_answers_nan_stops_the_arm():
    table = Table(Lunge(math.nan))
    table.play([LOOSE] * 55)
    assert (table.controller.state, table.controller.reason) == (
        "stopped",
        "a target is not finite",
    )


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"play": "attack"}, "defend"),
        ({"play": "game", "attacker": "kalman"}, "kalman defends, and cannot attack"),
        ({"play": "game", "attacker": "k0_atacker"}, "k0_attacker"),
    ],
)
def test_a_wrong_way_to_play_is_refused(options, cause):
    with pytest.raises(AirHockeyError, match=cause):
        Controller("k0_keeper", **options)


@pytest.mark.parametrize(
    "setup", [CHALLENGE, NARROW, *(ROBOTS[name] for name in ("iiwa7", "ur5e", "gantry"))]
)
def test_the_shipped_attacker_clears_loose_pucks_on_every_robot(setup):
    keeper, attacker = load_defender("k0_keeper", CHALLENGE), load_attacker("planner")
    player = SimulatedRobot(keeper, setup, attacker=attacker)
    results = list(clear(player, loose_pucks(3, 7, setup.kinematics.playable, setup.physics)))
    assert [(result.cleared, result.broken) for result in results] == [(True, set())] * 3


@pytest.mark.parametrize("feeds_forward", [True, False])
def test_an_arm_that_follows_badly_is_driven_gently_and_says_so(monkeypatch, feeds_forward):
    keeper, attacker = load_defender("k0_keeper", CHALLENGE), load_attacker("planner")
    robot, heights = SimulatedRobot(keeper, CHALLENGE, attacker=attacker), []
    if not feeds_forward:  # As under impedance control.
        monkeypatch.setattr(
            robot.world, "_feed_forward", lambda _, accelerations: 0 * accelerations
        )
    table = LoosePucks(robot.drive, loose_pucks(3, 3, ARM.playable, CHALLENGE.physics))
    for _ in takewhile(lambda _: len(table.results) < 3, run(table, robot)):
        heights.append(robot.world.pose.tip[0, 2] - IIWA.tip_height)
    assert max(map(abs, heights)) < 0.02
    assert all(result.cleared for result in table.results)
    assert ("at 50% of its pace" in robot.controller.reason) != feeds_forward


def test_clearing_ends_with_an_error_if_the_arm_never_gets_home(monkeypatch):
    player = SimulatedRobot(load_defender("centre", CHALLENGE), CHALLENGE)
    monkeypatch.setattr(player.world, "is_home", lambda: False)
    with pytest.raises(AirHockeyError, match="not home 30 s after"):
        next(clear(player, loose_pucks(1, 7, CHALLENGE.kinematics.playable, CHALLENGE.physics)))


def test_a_shot_in_a_game_lasts_until_the_puck_is_cleared(cli, refused, tmp_path):
    (shots := tmp_path / "shots.csv").write_text("x,y,vx,vy\n0.3,0.05,-0.6,0")
    words = "evaluate", "--policy", "k0_keeper", "--shots", shots, "--json"
    outcomes = [json.loads(cli(*words, "--play", p)[1])["outcomes"] for p in ("defend", "game")]
    assert outcomes == [["arrested"], ["returned"]]
    assert "--protocol robot" in refused(*words, "--play", "game", "--protocol", "paper")


def test_the_challenges_agent_reads_the_robots_frame_and_begins_each_episode_anew():
    ids = {"puck_pos_ids": [0, 1, 2], "joint_pos_ids": range(6, 13), "joint_vel_ids": range(13, 20)}
    controller = Controller("k0_keeper", play="game", attacker=Lunge(), lagging_drive=True)
    agent = Agent({"robot": {"n_joints": 7}, **ids}, controller)
    for _ in range(2):
        agent.reset()
        observation = np.r_[LOOSE[0] + 1.51, LOOSE[1], np.zeros(4), controller.home, np.zeros(10)]
        for tick in range(52):
            observation[6:20] = agent.draw_action(observation).ravel()
            assert (controller.activity == "attacking") == (tick >= SECOND)
    with pytest.raises(AirHockeyError, match="3 joints"):
        Agent({"robot": {"n_joints": 3}, **ids}, controller)


def test_an_easier_level_strikes_more_softly_and_hard_is_the_full_robot():
    def furthest(**level):
        table = Table(Lunge(0.05), **level)
        table.play([LOOSE] * (SECOND + 25))
        assert table.controller.activity == "attacking"
        return math.dist(table.controller.target, ARM.tip(table.joints)[:2])

    assert furthest(level="easy") < furthest(level="medium") < furthest(level="hard") == furthest()


def test_an_easier_level_lets_more_shots_in_and_breaks_no_limit():
    def goals(level):
        robot = SimulatedRobot(load_defender("k0_keeper", CHALLENGE), CHALLENGE, level=level)
        result = score(play_shots(robot, [Shot(0.6, 0, -3, -0.15, 0)] * 5))
        assert not result.broken
        return result.shots_on_goal - result.saves

    assert goals("hard") == 0 < goals("easy") < 5


def test_at_any_level_no_stroke_begins_within_a_second_of_putting_the_puck_down():
    assert "attacking" not in Table(level="easy").play([LOOSE] * (SECOND - 1))
