import dataclasses
import json
import math
from itertools import permutations

import numpy as np
import pytest
import torch

from airhockey_policy import Policy
from airhockey_policy.policy.catalogue import load_defender
from airhockey_policy.research.conditions import HEADLINES, saves
from airhockey_policy.research.families import FB_METHODS
from airhockey_policy.research.fbm import learner, play, tasks
from airhockey_policy.research.fbm.base_model import BaseModel, new_networks
from airhockey_policy.research.fbm.decisions import BLACKOUT, MIRROR, decisions
from airhockey_policy.research.fbm.objectives import named_reward
from airhockey_policy.research.fbm.planar_play import gather_planar
from airhockey_policy.research.fbm.stepping import Controller
from airhockey_policy.research.fbm.training import Trainer, train_fbm
from airhockey_policy.research.recipes import FbmRecipe
from airhockey_policy.research.sequences import Sequences
from airhockey_policy.research.study.fbm import summary
from airhockey_policy.research.study.fbm.run import CONDITIONS
from airhockey_policy.simulation.episodes import play as run
from airhockey_policy.tracking.faults import FaultSettings
from airhockey_policy.training import archive
from airhockey_policy.world import CHALLENGE
from support.paths import ROOT
from support.setups import NARROW, SEVEN_FOOT

TINY = FbmRecipe(episodes=16, rounds=2, updates=3, dimension=4, width=8, validation_shots=1)
SHIPPED = ROOT / "models/fbm_base.npz"


class Unmirrored:
    """A generator whose coin never asks for a mirror image."""

    integers = staticmethod(np.random.default_rng(0).integers)
    random = staticmethod(np.ones)


@pytest.fixture(scope="module")
def record():
    return play.gather(TINY.episodes, CHALLENGE)


@pytest.mark.parametrize("method", FB_METHODS)
@torch.no_grad()
def test_the_policy_acts_on_what_it_was_trained_on(method):
    actor, z = new_networks(dataclasses.replace(TINY, method=method)).actor, torch.ones(4)
    (rollout,) = HEADLINES["clean"].play(Controller(actor, z), CHALLENGE, "wild_validation", 1)
    record = Sequences.from_episodes([play.columns(rollout)])
    data = decisions(record, FB_METHODS[method], [FaultSettings()], Unmirrored())
    batch = data.batch(np.array([0]))
    inputs = actor.reader.inputs(batch["control"], batch["previous_action"])
    actions = actor(actor.reader.unroll(inputs, batch.sizes), z.expand(len(inputs), 4)).tanh()
    held = np.repeat(actions[:-1].numpy(), play.HOLD, axis=0)[: len(rollout.actions)]
    np.testing.assert_allclose(held, rollout.actions, atol=1e-5)


@pytest.mark.parametrize(
    ("method", "corrupted"), [("fb_state", "control"), ("fb_task", "goal"), ("oracle", None)]
)
def test_faults_reach_only_the_networks_that_a_method_names(record, method, corrupted):
    clean, faulty = (
        decisions(record, FB_METHODS[method], [faults], np.random.default_rng(0)).columns
        for faults in (FaultSettings(), BLACKOUT)
    )
    changed = [name for name in clean if not np.array_equal(clean[name], faulty[name])]
    assert changed == ([corrupted] if corrupted else [])


def test_a_mirrored_episode_is_one_that_the_simulator_would_play():
    (episode,) = HEADLINES["clean"].episodes(CHALLENGE, "wild_validation", 1)
    shot = episode.shot
    image = dataclasses.replace(shot, y=-shot.y, vy=-shot.vy, spin=-shot.spin)
    episodes = [episode, dataclasses.replace(episode, shot=image)]
    one, other = map(play.columns, run(load_defender("privileged", CHALLENGE), episodes))
    for name, signs in MIRROR.items():
        np.testing.assert_allclose(one[name][:15] * signs, other[name][:15], atol=0.02)


def test_the_loss_is_least_at_the_successor_density():
    """With B one-hot and nothing to bootstrap, F is P(next | row) over that state's share."""
    b = torch.eye(2)[[0, 0, 0, 1]]
    rows = torch.tensor([0, 1, 1, 1])
    f = torch.tensor([[1 / 0.75, 0.0], [2 / 3 / 0.75, 1 / 3 / 0.25]])[None].requires_grad_()
    pairs = torch.tensor([[0.25], [0.75]]).expand(2, 4) / 4
    learner.fb_loss(f, b, torch.zeros(2, 4), pairs, rows, torch.full((4,), 0.25)).backward()
    assert f.grad.abs().max() < 1e-6


def test_a_resumed_run_gives_the_same_base_model(tmp_path, record):
    train_fbm(TINY, whole := tmp_path / "whole.npz", print, CHALLENGE)
    trainer = Trainer(TINY, record, CHALLENGE)
    trainer.run_round()
    trainer.save(tmp_path / "resumed.checkpoint.npz")
    train_fbm(TINY, resumed := tmp_path / "resumed.npz", print, CHALLENGE)
    assert np.array_equal(BaseModel.load(whole).embeddings, BaseModel.load(resumed).embeddings)


def test_the_shipped_block_is_the_shipped_base_under_the_block_reward(tmp_path, cli):
    cli("task", "Block", "--output", path := tmp_path / "block.onnx")
    made, shipped = Policy.load(path), Policy.load("fbm_block")
    for observation in shipped.contract.check_observations:
        np.testing.assert_allclose(made.step(observation), shipped.step(observation), atol=1e-3)


def test_a_released_base_model_still_gives_a_policy(tmp_path, cli):
    words = "--base", ROOT / "test/data/base_format_1.npz", "--output", tmp_path / "block.onnx"
    assert cli("task", "block", *words)[0] == 0
    assert Policy.load(tmp_path / "block.onnx").contract.provenance["base"]["updates"] == 1500


def test_block_saves_a_fifth_more_of_the_shots_than_a_parked_mallet():
    block, centre = (
        saves(
            HEADLINES["blackout"].play(
                load_defender(name, CHALLENGE), CHALLENGE, "wild_validation", 50
            )
        )
        / 50
        for name in ("fbm_block", "centre")
    )
    assert block >= centre + 0.2


@pytest.mark.parametrize(("task", "side"), [("clear_left", 1), ("clear-right", -1)])
def test_clearing_sends_the_puck_to_its_own_side(tmp_path, cli, task, side):
    cli("task", task, "--output", path := tmp_path / "clear.onnx")
    rollouts = HEADLINES["clean"].play(
        load_defender(path, CHALLENGE), CHALLENGE, "wild_validation", 40
    )
    assert np.mean([side * r.puck[-1, 1] > 0 for r in rollouts if r.outcome.saved]) > 0.6


@pytest.mark.parametrize(("own", "other"), [*permutations([(-0.85, -0.15), (-0.6, 0.15)])])
def test_hold_goes_towards_its_own_position(tmp_path, cli, own, other):
    cli("task", "hold", "--position", *own, "--output", path := tmp_path / "hold.onnx")
    rollouts = HEADLINES["clean"].play(
        load_defender(path, CHALLENGE), CHALLENGE, "wild_validation", 8
    )
    end = np.median([rollout.mallet[-1] for rollout in rollouts], 0)
    assert math.dist(end, own) < 0.5 * math.dist(end, other)


def test_a_position_and_a_users_reward_are_on_the_setups_table(tmp_path, cli, refused):
    corner = tasks.State(
        -CHALLENGE.table.rim_x, CHALLENGE.table.rim_y, 0, 0, 0, 0, False, False, False
    )
    (source := tmp_path / "mine.py").write_text("def reward(state): return state.puck_y")
    reward = named_reward(str(source), None, NARROW.table)[1]
    assert reward(corner) == pytest.approx(NARROW.table.rim_y)
    words = "task", "hold", "--position", -0.95, 0, "--output", tmp_path / "hold.onnx"
    assert "from -0.9 to -0.55" in refused(*words)
    assert cli(*words, "--setup", SEVEN_FOOT.to_text())[0] == 0


def test_a_users_function_sets_the_objective(tmp_path, cli):
    source = tmp_path / "Mine.PY"
    source.write_text("def right(state):\r\n    return -1e9 * state.mallet_y\r\n", "utf-16")
    cli("task", f"{source}:right", "--output", path := tmp_path / "mine.onnx")
    rollouts = HEADLINES["clean"].play(
        load_defender(path, CHALLENGE), CHALLENGE, "wild_validation", 4
    )
    assert max(rollout.mallet[-1, 1] for rollout in rollouts) < -0.1


@pytest.mark.parametrize(
    ("code", "cause"),
    [
        ("def reward(state) 1", "SyntaxError"),
        ("import sys\nsys.exit(3)", "line 2: SystemExit"),
        ("def score(state): return 1", "choose from: score"),
        ("def reward(state):\n    return state.x", "line 2: AttributeError"),
        ("def reward(state): pass", "the reward is None"),
        ("def reward(state): return float('nan')", "the reward is nan"),
        ("def reward(state): return 10**400", "expected a finite number"),
        ("def reward(state): return state.puck_x > 5", "the reward is 0 at all"),
    ],
)
def test_a_bad_reward_is_explained_and_writes_nothing(tmp_path, refused, code, cause):
    (source := tmp_path / "mine.py").write_text(code)
    assert cause in refused("task", source, "--output", output := tmp_path / "mine.onnx")
    assert not output.exists()


def test_bad_arguments_are_explained(tmp_path, refused):
    output = "--output", tmp_path / "task.onnx"
    assert "choose from: block" in refused("task", "score", *output)
    assert "from -0.9 to -0.55" in refused("task", "hold", "--position", 0, 0, *output)
    assert "belongs to hold" in refused("task", "block", "--position", -0.7, 0, *output)
    assert "not a base model" in refused("task", "block", "--base", ROOT / "README.md", *output)
    arrays, details = archive.decode(SHIPPED.read_bytes())
    arrays["states"] = arrays["states"][:5]
    archive.save(cut := tmp_path / "cut.npz", details["kind"], arrays, recipe=details["recipe"])
    assert "incomplete" in refused("task", "block", "--base", cut, *output)
    assert "also an input" in refused("task", "block", "--base", cut, "--output", cut, "--force")


def test_left_and_right_are_mirror_images():
    state = tasks.State(-0.5, 0.2, 1.0, 0.5, -0.8, 0.0, True, True, False)
    left, right = tasks.TASKS["clear_left"], tasks.TASKS["clear_right"]
    assert left(state) == right(state._replace(puck_y=-0.2)) > 0 > right(state)
    assert left(state._replace(saved=False, conceded=True)) < 0


def test_the_interval_resamples_seeds_within_each_task():
    assert summary.interval(np.array([[0.0, 40, 60, 1000]] * 3)) == dict.fromkeys(
        ("score", "low", "high"), 50
    )
    spread = summary.interval(np.array([[0.0, 40, 60, 100], [0, 30, 50, 100], [0, 50, 70, 100]]))
    assert 40 <= spread["low"] < spread["score"] == 50 < spread["high"] <= 60


@pytest.mark.research
def test_the_study_scores_each_method_in_each_condition(tmp_path, cli, monkeypatch):
    monkeypatch.setattr("airhockey_policy.research.study.fbm.run.FB_METHODS", ["fb_task"])
    flags = "--episodes 8 --rounds 1 --updates 1 --validation-shots 1 --seeds 1 --count 1 --jobs 1"
    cli("study", "fbm", *flags.split(), "--shots", "wild_validation", "--output", tmp_path)
    rows = json.loads((tmp_path / "results.json").read_text())["tables"]["methods"]
    assert [row["condition"] for row in rows] == list(CONDITIONS)
    assert all(row["low"] <= row["score"] <= row["high"] <= 100 for row in rows)


def test_planar_play_holds_whole_episodes_with_their_faults():
    play = gather_planar(100, np.random.default_rng(0), CHALLENGE)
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
    assert (
        load_defender(tmp_path / "a.onnx", CHALLENGE).contract.provenance["base"]["episodes"] == 40
    )
