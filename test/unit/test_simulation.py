from types import SimpleNamespace

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

from airhockey_policy.common.errors import AirHockeyError
from airhockey_policy.policy.catalogue import load_defender
from airhockey_policy.policy.contract import Contract
from airhockey_policy.rules.shot import Shot
from airhockey_policy.simulation.drives import LaggingDrive
from airhockey_policy.simulation.environment import ENVIRONMENT_ID, Sampler
from airhockey_policy.simulation.episodes import episodes_for, play, score
from airhockey_policy.simulation.shots.sources import load_shots
from airhockey_policy.simulation.task import DefenceTask, Episode
from airhockey_policy.simulation.trajectory_rules import read_trajectory
from airhockey_policy.simulation.world import World
from airhockey_policy.tracking.faults import FaultSettings
from airhockey_policy.world import CHALLENGE
from support.paths import reference
from support.setups import ARM, PAPER

BLACKOUT = FaultSettings(blackout_ms=400)


def result(policy, split, faults=BLACKOUT, drive="ideal"):
    return score(
        play(
            load_defender(policy, CHALLENGE),
            episodes_for(load_shots(split, PAPER), PAPER.behind(drive), faults),
        )
    )


@pytest.mark.parametrize(("name", "turn"), [("puck_free.csv", np.pi / 2), ("puck_mallet.csv", 0)])
def test_puck_follows_the_reference_up_to_its_second_contact(name, turn):
    table = reference(name)
    for number in np.unique(table[:, 0]):
        rows, world = table[table[:, 0] == number], World(1, CHALLENGE)
        world.place_arm(ARM.home + turn * np.eye(7)[0])
        world.launch(Shot(*rows[0, 2:4], *rows[0, 5:8]))
        for row in rows[1:][rows[1:, 8:10].sum(axis=1) < 2]:
            world.advance()
            assert np.linalg.norm(world.puck[0, :2] - row[2:4]) < 0.005


def test_free_flight_decays_and_the_tip_sags_as_in_the_challenge():
    world = World(1, CHALLENGE)
    world.launch(Shot(0.5, 0.2, -1.0, 0.0))
    assert not world.advance(500)[0]
    assert world.puck[0, 2] == pytest.approx(-np.exp(-0.25), abs=1e-4)
    assert world.pose.tip[0] == pytest.approx((-0.8618, 0, 0.0622), abs=2e-4)


def test_the_mallet_moves_as_in_the_papers_setup():
    task, positions = DefenceTask(1, Contract(), PAPER), []
    task.reset([Episode(Shot(0.6, 0.3, -0.5, 0), PAPER)])
    for _ in range(35):
        task.step(np.array([[-0.850424, 1]]))
        positions.append(task.world.pose.tip[0, 1])
    assert positions[9::5] == pytest.approx([0.001, 0.018, 0.079, 0.187, 0.313, 0.414], abs=0.002)


@pytest.mark.parametrize(
    ("baseline", "field", "papers"),
    [("inactive", "conceded", 208), ("centre", "conceded", 209), ("privileged", "saves", 214)],
)
def test_baselines_match_the_paper(baseline, field, papers):
    assert abs(result(baseline, "calibration").to_dict()[field] - papers) <= 3


@pytest.mark.parametrize(("drive", "least"), [("ideal", 0.95), ("lagging", 0.9)])
def test_k0_saves_through_a_blackout(drive, least):
    played = result("k0", "validation", drive=drive)
    assert played.save_rate >= least
    assert not played.broken


def test_a_shot_does_not_depend_on_its_batch():
    episodes = episodes_for(
        load_shots("validation", CHALLENGE)[:6], PAPER, FaultSettings(noise_mm=5), seed=3
    )
    privileged = load_defender("privileged", CHALLENGE)
    (alone,), together = play(privileged, episodes[4:5]), list(play(privileged, episodes))[4]
    assert np.allclose(alone.observations, together.observations, atol=1e-5)


def test_blackout_hides_samples_five_onwards_and_reward_counts_contact_once():
    (rollout,) = play(
        load_defender("privileged", CHALLENGE),
        [Episode(load_shots("validation", CHALLENGE)[0], PAPER, BLACKOUT)],
    )
    assert rollout.observations[:26, 18].tolist() == [1] * 5 + [0] * 20 + [1]
    assert not rollout.observations[5:25, 16:].any()
    assert rollout.observations[0, 14:17] == pytest.approx(
        (-0.850424, 0, 0.5254070 / 0.94235), abs=1e-5
    )
    assert rollout.rewards[rollout.rewards != 0].tolist() == [0.2, 1.0]


def test_single_environment_follows_gymnasiums_rules():
    environment = gymnasium.make(ENVIRONMENT_ID, blackout_ms=100).unwrapped
    check_env(environment, skip_render_check=True)
    environment.reset(options={"episode": Episode(Shot(0.0, 0.092, -3.0, 0.0), PAPER)})
    for _ in range(30):
        _, reward, terminated, _, info = environment.step(np.array([-0.85, 0]))
        if terminated:
            break
    assert (reward, info["outcome"]) == (-1, "conceded")


def test_without_a_blackout_of_its_own_each_episode_draws_one_of_up_to_400_ms():
    def blackouts(**faults):
        sampler, rng = Sampler("validation", faults, PAPER), np.random.default_rng(0)
        return {sampler.draw(rng).faults.blackout_ms for _ in range(300)}

    assert (blackouts(), blackouts(blackout_ms=0)) == (set(range(0, 401, 20)), {0})


def test_vector_environment_restarts_ended_tables():
    environments = gymnasium.make_vec(ENVIRONMENT_ID, 3)
    environments.reset(seed=1)
    ended, restarts = np.zeros(3, bool), 0
    for _ in range(130):
        observations, rewards, terminated, truncated, info = environments.step(np.zeros((3, 2)))
        assert (info["puck"][ended, 0] > 0.4).all()
        assert not rewards[ended].any()
        assert observations in environments.observation_space
        restarts, ended = restarts + ended.sum(), terminated | truncated
    assert restarts >= 3


def test_the_lagging_drive_filters_by_40_ms_and_its_guard_trips():
    drive, turn = LaggingDrive(World(2, CHALLENGE)), np.eye(7)[3]
    drive.send(ARM.home + np.outer([-0.02, -0.07], turn), np.zeros(7), 0)
    drive.advance(40 + 13)  # The stream leads by a cycle and 3 ms.
    moved = (ARM.home - drive.world.joints) @ turn
    assert moved[0] == pytest.approx(0.02 * (1 - np.exp(-1)), abs=0.003)
    assert drive.tripped.tolist() == [False, True]
    assert abs(moved[1]) < 0.003


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"joint_names": ["b", "c"]}, "its joints are"),
        ({"points": []}, "no points"),
        ({"positions": [1.0]}, "2 values"),
        ({"velocities": [0.0, 0.1]}, "has a velocity"),
        ({"effort": [1.0, 1.0]}, "efforts"),
        ({"sec": 5}, "in the past"),
    ],
)
def test_the_controller_refuses_what_ros2_control_does(changes, cause):
    fields = {"positions": [2.0, 1.0], "velocities": [], "effort": [], "joint_names": ["b", "a"]}
    message = SimpleNamespace(**fields, sec=0, nanosec=0)
    message.header, message.points = SimpleNamespace(stamp=message), [message]
    message.time_from_start = SimpleNamespace(sec=0, nanosec=20_000_000)
    (_, times, (position,)), _ = read_trajectory(message, ["a", "b"], 10.0, False)
    assert (position.tolist(), times) == ([1.0, 2.0], [0.02])
    vars(message).update(changes)
    with pytest.raises(AirHockeyError, match=cause):
        read_trajectory(message, ["a", "b"], 10.0, False)
