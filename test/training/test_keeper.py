"""`airhockey train keeper` on a tiny budget, and the shipped keeper."""

import dataclasses
import math
import shutil

import numpy as np
import pytest
import torch

from airhockey_policy.policy.catalogue import load_defender, model_path
from airhockey_policy.policy.observation import Observer
from airhockey_policy.recording.approaches import Approach
from airhockey_policy.rules.shot import MAX_SPEED, Shot
from airhockey_policy.simulation.episodes import episodes_for, play, score
from airhockey_policy.simulation.robot import SimulatedRobot
from airhockey_policy.simulation.robot_protocol import play_shots
from airhockey_policy.simulation.shots.sources import load_shots
from airhockey_policy.tracking.faults import HARD_FAULTS, FaultSettings
from airhockey_policy.training.keeper.network import CONTRACT, INPUT_GAIN, keeper_from, new_keeper
from airhockey_policy.training.keeper.players import Players
from airhockey_policy.training.keeper.rollouts import Tables
from airhockey_policy.training.keeper.teacher import Teacher
from airhockey_policy.training.keeper.training import KeeperTrainer
from airhockey_policy.training.planar_world import planar_settings
from airhockey_policy.training.recipes import SCRATCH, KeeperRecipe
from airhockey_policy.world import CHALLENGE, load_setup
from support.paths import ROOT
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
    steps, kept = INPUT_GAIN * torch.from_numpy(observations)[:, None], torch.ones(20, 1, 1)
    unrolled = keeper_from("k0_keeper").unroll_stretch(
        steps, kept, torch.zeros(1, 2), torch.zeros(1, 64)
    )
    expected = load_defender("k0_keeper", CHALLENGE).play(observations)
    assert unrolled[:, 0].numpy() == pytest.approx(expected, abs=1e-3)


@torch.no_grad()
def test_a_released_keeper_starts_from_its_very_function_too():
    released = str(ROOT / "test/data/keeper_0_1.onnx")
    observations = np.random.default_rng(0).uniform(-1, 1, (20, 9)).astype(np.float32)
    steps, kept = torch.from_numpy(observations)[:, None], torch.ones(20, 1, 1)
    carried = torch.zeros(1, 2), torch.zeros(1, 64)
    unrolled = keeper_from(released).unroll_stretch(steps, kept, *carried)
    expected = load_defender(released, CHALLENGE).play(observations)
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
    assert (code, output.count("in MuJoCo: Saved 1 of 1"), "Round 2 of 2" in progress) == (
        0,
        4,
        True,
    )
    assert "no better than k0_keeper" in output
    assert "is no model like k0_keeper" in refused(*words, "--force", "--start", "gru64")


def test_a_goal_is_served_again_with_more_tables_than_shots():
    tables = Tables(64, [episodes_for([Shot(-0.3, 0.09, -12, 0)], CHALLENGE, FaultSettings())], 0)
    tables.gather(new_keeper(0), 0.1)
    assert tables.goals > 64


def test_training_improves_a_keeper():
    recipe = KeeperRecipe(
        SCRATCH, rounds=1, iterations=40, tables=128, episodes=1000, learning_rate=4e-3
    )
    trainer = KeeperTrainer(recipe, CHALLENGE)
    before, after = trainer.validate(), trainer.run_round()
    slow, fast = (after[kind] - before[kind] for kind in before)
    assert slow > 12
    assert fast > 0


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


def test_the_keeper_sees_the_velocity_of_the_fastest_puck():
    contract = load_defender("k0_keeper", CHALLENGE).contract
    assert contract.bare() == CONTRACT
    observer, none, place = Observer(contract), np.zeros(0), np.zeros(2)
    observed = observer.observe(none, none, place, place, np.array([0, 0, -MAX_SPEED, 9]))
    assert observer.scale.physical(observed)[6:8] == pytest.approx([-MAX_SPEED, 9])


@pytest.mark.parametrize("name", ["k0_keeper", "kalman", "teacher"])
def test_fast_shots_are_saved_through_a_blackout(name):
    defender = Teacher(CHALLENGE) if name == "teacher" else load_defender(name, CHALLENGE)
    shots, faults = load_shots("fast_validation", CHALLENGE, 40), FaultSettings(400, noise_mm=5)
    episodes = episodes_for(shots, CHALLENGE, faults)
    result = score(play(defender, [dataclasses.replace(e, late_steps=2) for e in episodes]))
    assert (result.saves >= 38, result.broken) == (True, {})


def test_imitation_brings_a_keeper_nearer_to_its_teacher():
    def distance():
        tables = Tables(32, [episodes_for(shots, CHALLENGE, FaultSettings())], 0)
        played = tables.gather(trainer.keeper, 0.0, Teacher(CHALLENGE))
        return (played["mean"] - played["advice"]).abs().mean()

    recipe = dataclasses.replace(TINY, start=SCRATCH, imitation=7, learning_rate=4e-3)
    trainer, shots = KeeperTrainer(recipe, CHALLENGE), load_shots("wild_validation", CHALLENGE, 30)
    before = distance()
    trainer.run_round()
    assert distance() < 0.9 * before


def test_players_shots_are_drawn_from_the_stroke_and_never_from_those_kept_aside():
    steps = [(0.5, 0.3), *[(-0.01, 0)] * 10, *[(-0.12, 0.065)] * 8]
    banked = Approach(0.5, 0.3, -0.5, 0, path=np.cumsum(steps, axis=0))
    aside = Shot(0.8, -0.3, -2, 0.3)
    players, rng = Players([banked, banked, aside] * 3), np.random.default_rng(0)
    drawn = [players.draw(rng, CHALLENGE.physics, CHALLENGE.table) for _ in range(200)]
    strokes = np.array([(s.x, s.y, math.hypot(s.vx, s.vy), s.vy / s.vx) for s in drawn])
    assert strokes.mean(0) == pytest.approx([0.4, 0.3, 6.8, -0.54], rel=0.1)
    assert (players.aside, {s.group for s in drawn}) == ([aside] * 3, {"one_rim"})
    assert strokes[:, 2].min() > 4


def test_the_command_learns_a_labs_shots_and_judges_on_those_kept_aside(cli, refused, tmp_path):
    def write(count):
        rows = (f"0.5,0.0{number},-6,0\n" for number in range(count))
        shots.write_text("x,y,vx,vy\n" + "".join(rows))

    shots = tmp_path / "shots.csv"
    words = "train", "keeper", "--shots", shots, "--output", tmp_path / "mine.onnx", "--force"
    words += "--rounds", 1, "--iterations", 1, "--tables", 16, "--episodes", 100
    words += "--validation-shots", 2
    write(8)
    assert "found 8 shots on goal, expected at least 9" in refused(*words)
    write(9)
    code, output, progress = cli(*words)
    assert (code, output.count("kept aside"), "Learning from 6 shots" in progress) == (0, 2, True)
    write(10)
    assert "was made with shots" in cli(*words)[2]
