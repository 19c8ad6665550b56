"""`airhockey train keeper` on a tiny budget, and the shipped keeper."""

import dataclasses
import shutil

import numpy as np
import pytest
import torch

from airhockey_policy.policy.catalogue import load_defender, model_path
from airhockey_policy.rules.shot import Shot
from airhockey_policy.simulation.episodes import episodes_for, score
from airhockey_policy.simulation.robot import SimulatedRobot
from airhockey_policy.simulation.robot_protocol import play_shots
from airhockey_policy.simulation.shots.sources import load_shots
from airhockey_policy.tracking.faults import HARD_FAULTS, FaultSettings
from airhockey_policy.training.keeper.network import keeper_from, new_keeper
from airhockey_policy.training.keeper.rollouts import Tables
from airhockey_policy.training.keeper.training import KeeperTrainer
from airhockey_policy.training.planar_world import planar_settings
from airhockey_policy.training.recipes import SCRATCH, KeeperRecipe
from airhockey_policy.world import CHALLENGE, load_setup
from support.setups import NARROW, setup_with

TINY = KeeperRecipe(rounds=2, iterations=7, tables=32, episodes=100, validation_shots=2)


@pytest.mark.parametrize("setup", [load_setup("challenge"), load_setup("ur5e"), NARROW])
def test_one_small_file_without_joints_defends_on_other_arms_and_tables(setup):
    keeper = load_defender("k0_keeper", setup)
    assert (keeper.contract.parameters <= 12_002, keeper.contract.observes_joints) == (True, False)
    shots = load_shots("wild_validation", setup, 12)
    result = score(play_shots(SimulatedRobot(keeper, setup, HARD_FAULTS), shots))
    assert (result.saves, result.broken) == (12, {})


@torch.no_grad()
def test_training_starts_from_the_very_function_of_the_shipped_keeper():
    observations = np.random.default_rng(0).uniform(-1, 1, (20, 9)).astype(np.float32)
    steps, kept = torch.from_numpy(observations)[:, None], torch.ones(20, 1, 1)
    unrolled = keeper_from("k0_keeper").unroll_stretch(
        steps, kept, torch.zeros(1, 2), torch.zeros(1, 64)
    )
    expected = load_defender("k0_keeper", CHALLENGE).play(observations)
    assert unrolled[:, 0].numpy() == pytest.approx(expected, abs=1e-3)


def test_a_killed_run_resumes_to_the_same_model(tmp_path):
    recipe, notes = dataclasses.replace(TINY, start=SCRATCH), []
    whole = KeeperTrainer(recipe, NARROW)
    first = whole.keeper.head2.weight.clone()
    list(whole.run(tmp_path / "whole.npz", notes.append))
    next(KeeperTrainer(recipe, NARROW).run(tmp_path / "killed.npz", notes.append))
    resumed = KeeperTrainer(recipe, NARROW)
    list(resumed.run(tmp_path / "killed.npz", notes.append))
    assert (resumed.best, resumed.history, len(notes)) == (whole.best, whole.history, 1)
    assert torch.equal(resumed.keeper.head2.weight, whole.keeper.head2.weight)
    assert not torch.equal(first, whole.keeper.head2.weight)


def test_the_command_ends_with_a_comparison_and_says_when_nothing_was_gained(
    cli, refused, tmp_path
):
    flags = [word for k, v in vars(TINY).items() for word in (f"--{k.replace('_', '-')}", v)]
    words = "train", "keeper", "--setup", "darmstadt", "--output", tmp_path / "mine.onnx", *flags
    code, output, progress = cli(*words)
    assert (code, output.count("in MuJoCo: Saved 2 of 2"), "Round 2 of 2" in progress) == (
        0,
        2,
        True,
    )
    assert "no better than k0_keeper" in output
    assert "is no model like k0_keeper" in refused(*words, "--force", "--start", "gru64")


def test_a_goal_is_served_again_with_more_tables_than_shots():
    tables = Tables(64, [episodes_for([Shot(0.0, 0.09, -8, 0)], CHALLENGE, FaultSettings())], 0)
    tables.gather(new_keeper(0), 0.1)
    assert tables.goals > 64


def test_training_improves_a_keeper():
    recipe = KeeperRecipe(
        SCRATCH, rounds=1, iterations=40, tables=128, episodes=1000, learning_rate=4e-3
    )
    trainer = KeeperTrainer(recipe, CHALLENGE)
    before = trainer.validate()
    (after,) = trainer.run_round().values()
    assert after > before + 12


def test_a_checkpoint_is_refused_once_the_start_file_has_changed(refused, tmp_path):
    shutil.copy(model_path("k0_keeper"), start := tmp_path / "start.onnx")
    trainer = KeeperTrainer(KeeperRecipe(start=str(start)), CHALLENGE)
    trainer.save(tmp_path / "mine.checkpoint.npz")
    shutil.copy(model_path("k0_robust"), start)
    words = "train", "keeper", "--start", start, "--output", tmp_path / "mine.onnx", "--force"
    assert "start.onnx has changed since" in refused(*words)
    assert not (tmp_path / "mine.onnx").exists()


def test_only_the_recipe_brings_in_other_robots():
    assert KeeperTrainer(TINY, CHALLENGE).setups == [CHALLENGE]
    setups = KeeperTrainer(dataclasses.replace(TINY, any_setup=True), NARROW).setups
    assert (setups[0], {s.robot.kind for s in setups}) == (NARROW, {"iiwa14", "ur5e", "gantry"})


@pytest.mark.parametrize(
    ("driver", "lags_ms"),
    [({}, (5, 50)), ({"kind": "iiwa_ros2"}, (0, 10)), ({"lag_ms": 90}, (55, 100))],
)
def test_the_lags_of_training_lie_around_the_drivers(driver, lags_ms):
    settings = planar_settings(setup_with(driver=driver))
    assert (settings.lag_ms, settings.lag_ms + settings.lag_spread_ms) == lags_ms


def test_training_moves_the_arm_no_faster_than_its_driver_allows():
    def top_speed(limit):
        setup, keeper = setup_with(driver={"speed_limit": limit}), new_keeper(0)
        keeper.head2.bias.data[1] = 5
        tables = Tables(1, [episodes_for([Shot(0.8, 0, -1, 0)], setup, FaultSettings())], 0)
        return tables.gather(keeper, 0.0)["observation"][..., 5].abs().max()

    assert top_speed(0.2) < 0.6 * top_speed(0.8)


@pytest.mark.parametrize(("goal_width", "y", "scores"), [(0.4, 0.18, 1), (0.14, 0.08, 0)])
def test_the_second_loss_knows_the_setups_own_goal(goal_width, y, scores):
    setup = setup_with(table={"width": 0.9, "goal_width": goal_width})
    tables = Tables(1, [episodes_for([Shot(0.5, y, -2, 0)], setup, FaultSettings())], 0)
    assert tables.gather(new_keeper(0), 0.0)["truth"][0, 0, 3] == scores
