"""`airhockey train attacker` on a tiny budget, and the attacker's memory."""

import dataclasses

import numpy as np
import pytest
import torch

from airhockey_policy.policy.catalogue import load_attacker
from airhockey_policy.policy.observation import Observer
from airhockey_policy.training.attacker import network
from airhockey_policy.training.attacker.training import PPO_SETTINGS, AttackerTrainer
from airhockey_policy.training.recipes import SCRATCH, AttackerRecipe
from airhockey_policy.world import CHALLENGE
from support.setups import NARROW

TINY = AttackerRecipe(rounds=2, iterations=1, tables=16, episodes=100, validation_pucks=1)


@pytest.fixture
def short_warm_up(monkeypatch):
    def shorten(iterations):
        settings = dataclasses.replace(PPO_SETTINGS, critic_warm_up=iterations)
        monkeypatch.setattr("airhockey_policy.training.attacker.training.PPO_SETTINGS", settings)

    return shorten


@torch.no_grad()
def test_training_starts_from_the_very_function_of_the_shipped_attacker():
    observations = np.random.default_rng(0).uniform(-0.1, 0.1, (10, 7)).astype(np.float32)
    observations[:, -1] = 1
    attacker, carried = network.attacker_from("k0_attacker"), (None, torch.zeros(1, 13))
    for observation, action in zip(
        observations, load_attacker("k0_attacker").play(observations), strict=True
    ):
        carried = attacker(torch.from_numpy(observation)[None], *carried)
        assert carried[0][0].numpy() == pytest.approx(action, abs=1e-3)


def test_the_memory_follows_a_hidden_puck_off_a_rim():
    observer, state, none = Observer(network.CONTRACT), torch.zeros(1, 13), np.zeros(0)
    for tick in range(21):
        puck = np.array([-0.4 - 0.004 * tick, 0.2 + 0.02 * tick]) * (1 if tick <= 10 else np.nan)
        observation = observer.observe(none, none, np.array([-0.86, 0.0]), puck)
        state = network.remember(torch.from_numpy(observation)[None], state)
    rim = network.TABLE.rim_y
    assert state[0, :2].tolist() == pytest.approx([-0.48, rim - 0.78 * (0.6 - rim)], abs=0.003)
    assert network.ticks_unseen(state).item() == 10


def test_a_killed_run_resumes_to_the_same_model(tmp_path, short_warm_up):
    short_warm_up(0)
    recipe, notes = dataclasses.replace(TINY, start=SCRATCH), []
    whole = AttackerTrainer(recipe, NARROW)
    first = whole.attacker.stroke[0].weight.clone()
    list(whole.run(tmp_path / "whole.npz", notes.append))
    next(AttackerTrainer(recipe, NARROW).run(tmp_path / "killed.npz", notes.append))
    resumed = AttackerTrainer(recipe, NARROW)
    list(resumed.run(tmp_path / "killed.npz", notes.append))
    assert (resumed.best, resumed.history, len(notes)) == (whole.best, whole.history, 1)
    assert torch.equal(resumed.attacker.stroke[0].weight, whole.attacker.stroke[0].weight)
    assert not torch.equal(first, whole.attacker.stroke[0].weight)


def test_the_command_ends_with_a_comparison_in_mujoco(cli, refused, tmp_path):
    flags = [word for k, v in vars(TINY).items() for word in (f"--{k.replace('_', '-')}", v)]
    words = "train", "attacker", "--output", tmp_path / "mine.onnx", *flags, "--rounds", 1
    words += "--any-setup", True
    code, output, _ = cli(*words)
    assert (code, output.count("in MuJoCo: Cleared 1 of 1")) == (0, 2)
    keeper = network.model_path("k0_keeper")
    assert "is no model like k0_attacker" in refused(*words, "--force", "--start", keeper)


def test_training_improves_an_attacker_that_holds_back(short_warm_up):
    """From random weights it takes minutes to find the puck, so the shipped one is spoilt."""
    recipe = AttackerRecipe(
        rounds=1, iterations=14, tables=128, episodes=400, learning_rate=2e-3, deviation=0.5
    )
    short_warm_up(2)
    trainer = AttackerTrainer(recipe, CHALLENGE)
    trainer.attacker.stroke[-1].bias.data[0] -= 1.5
    before, after = trainer.validate(), trainer.run_round()
    assert after["cleared"] > before["cleared"] + 10
    assert sum(after.values()) > sum(before.values()) + 40
