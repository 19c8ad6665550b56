"""`airhockey train keeper` on a tiny budget, and the shipped keeper."""

import dataclasses

import numpy as np
import pytest
import torch

from airhockey_policy.policy.catalogue import load_defender
from airhockey_policy.research.fbm.planar_play import gather_planar
from airhockey_policy.rules.shot import Shot
from airhockey_policy.simulation.episodes import episodes_for, score
from airhockey_policy.simulation.robot_protocol import RobotTable
from airhockey_policy.tracking.faults import FaultSettings
from airhockey_policy.training.conditions import HEADLINES
from airhockey_policy.training.keeper.network import keeper_from, new_keeper
from airhockey_policy.training.keeper.rollouts import Tables
from airhockey_policy.training.keeper.training import Trainer
from airhockey_policy.training.recipes import SCRATCH, KeeperRecipe
from airhockey_policy.world import load_setup
from support.setups import NARROW

TINY = KeeperRecipe(rounds=2, iterations=7, tables=32, episodes=100, validation_shots=2)


@pytest.mark.parametrize("setup", [load_setup("challenge"), load_setup("ur5e"), NARROW])
def test_one_small_file_without_joints_defends_on_other_arms_and_tables(setup):
    keeper, hard = load_defender("k0_keeper"), HEADLINES["hard"].on(setup)
    assert (keeper.contract.parameters <= 12_002, keeper.contract.observes_joints) == (True, False)
    shots = [episode.shot for episode in hard.episodes("wild_validation", 12)]
    result = score(RobotTable(keeper, hard.faults, 0, hard.drive, setup).play(shots))
    assert (result.saves, result.broken) == (12, {})


@torch.no_grad()
def test_training_starts_from_the_very_function_of_the_shipped_keeper():
    observations = np.random.default_rng(0).uniform(-1, 1, (20, 9)).astype(np.float32)
    steps, kept = torch.from_numpy(observations)[:, None], torch.ones(20, 1, 1)
    unrolled = keeper_from("k0_keeper").unroll_stretch(
        steps, kept, torch.zeros(1, 2), torch.zeros(1, 64)
    )
    expected = load_defender("k0_keeper").play(observations)
    assert unrolled[:, 0].numpy() == pytest.approx(expected, abs=1e-3)


def test_a_killed_run_resumes_to_the_same_model(tmp_path):
    recipe, notes = dataclasses.replace(TINY, start=SCRATCH), []
    whole = Trainer(recipe, NARROW)
    first = whole.keeper.head2.weight.clone()
    list(whole.run(2, tmp_path / "whole.npz", notes.append))
    next(Trainer(recipe, NARROW).run(2, tmp_path / "killed.npz", notes.append))
    resumed = Trainer(recipe, NARROW)
    list(resumed.run(2, tmp_path / "killed.npz", notes.append))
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
    tables = Tables(64, [episodes_for([Shot(0.0, 0.09, -8, 0)], FaultSettings())], 0)
    tables.gather(new_keeper(0), 0.1)
    assert tables.goals > 64


def test_planar_play_holds_whole_episodes_with_their_faults():
    play = gather_planar(100, np.random.default_rng(0))
    assert len(play) >= 100
    for episode in map(play.episode, range(len(play))):
        assert episode["end"][:, 0].tolist() == [0] * (len(episode["end"]) - 1) + [1]
        assert episode["puck"][0, 0] >= 0.2
        assert (episode["action"][:4] == episode["action"][0]).all()
    assert 0.1 < 1 - play.columns["observation"][:, -1].mean() < 0.3


def test_a_base_model_trains_on_planar_play(cli, tmp_path):
    words = "--episodes", 40, "--rounds", 1, "--updates", 3, "--batch", 8, "--validation-shots", 2
    assert cli("train", "fbm", "--preset", "planar", *words, "--output", tmp_path / "a.npz")[0] == 0
    assert (
        cli("task", "hold", "--base", tmp_path / "a.npz", "--output", tmp_path / "a.onnx")[0] == 0
    )
    assert load_defender(tmp_path / "a.onnx").contract.provenance["base"]["episodes"] == 40
