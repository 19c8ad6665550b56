import dataclasses
import json

import numpy as np
import pytest
import torch
from scipy import stats

from airhockey_policy.research.conditions import LIVELY_TABLE
from airhockey_policy.research.recipes import RobustRecipe
from airhockey_policy.research.robust import curriculum, rehearsal, reinforcement
from airhockey_policy.research.robust.training import Trainer
from airhockey_policy.research.sequences import Sequences
from airhockey_policy.research.students import Student
from airhockey_policy.research.study.robustness import summary
from airhockey_policy.training.ppo import Ppo
from airhockey_policy.world import CHALLENGE
from support.models import with_contract

TINY = RobustRecipe(
    rehearsal_rounds=1,
    paths=6,
    updates=3,
    reward_rounds=2,
    iterations=4,
    reward_episodes=4,
    validation_shots=1,
)


def test_training_covers_the_lively_table():
    real = dataclasses.astuple(LIVELY_TABLE)[: len(curriculum.PHYSICS_LOW)]
    assert np.less(curriculum.PHYSICS_LOW, real).all()
    assert np.less(real, curriculum.PHYSICS_HIGH).all()


@pytest.mark.research
def test_a_resumed_run_gives_the_same_model(tmp_path):
    Trainer(TINY, CHALLENGE).train(whole := tmp_path / "whole.onnx", print)
    trainer = Trainer(TINY, CHALLENGE)
    trainer.run_round()
    trainer.run_round()
    trainer.save(tmp_path / "resumed.checkpoint.npz")
    Trainer(TINY, CHALLENGE).train(resumed := tmp_path / "resumed.onnx", print)
    assert resumed.read_bytes() == whole.read_bytes()


def test_reward_moves_the_action_towards_what_paid():
    rng, student = np.random.default_rng(0), Student("k0")
    ppo = Ppo(student, reinforcement.PPO_SETTINGS)
    blank = {"observation": 19, "previous_action": 2, "mean": 2, "truth": 24}
    episodes = [
        {name: np.zeros((2, width)) for name, width in blank.items()}
        | {"action": action, "reward": action[:, 0]}
        for action in rng.normal(0, 0.1, (256, 2, 2))
    ]
    ignored = {"observation": np.zeros((2, 19)), "label": np.zeros((2, 2)), "weight": np.zeros(2)}
    rehearsed = rehearsal.batches(Sequences.from_episodes([ignored]), rng)
    reinforcement.improve(ppo, student, episodes, rehearsed, 0.1, rng)
    action = student(torch.zeros(1, 19), torch.zeros(1, 2), torch.zeros(1, 64))[0][0]
    assert action[0] > abs(action[1])


@pytest.mark.parametrize("family", ["k0", "k2", "gru64"])
def test_the_closed_unroll_is_the_exported_step(family):
    student, observations = Student(family), torch.rand(6, 19)
    carried, expected = (torch.zeros(1, 2), torch.zeros(1, 64)), []
    for observation in observations:
        carried = student(observation[None], *carried)
        expected.append(carried[0])
    batch = Sequences({"observation": observations.numpy()}, np.array([6])).batch(np.array([0]))
    assert torch.allclose(student.unroll_closed(batch), torch.cat(expected), atol=1e-5)


def test_statistics_agree_with_scipy():
    wilson = stats.binomtest(93, 100).proportion_ci(method="wilson")
    rate = summary.rate(np.arange(100) < 93)
    assert (rate["low"], rate["high"]) == pytest.approx(100 * np.array(wilson), abs=0.06)
    values = np.random.default_rng(0).random(57)
    assert summary.interquartile_mean(values) == pytest.approx(stats.trim_mean(values, 0.25))
    assert summary.envelope((0, 1, 2, 3, 4), (99, 95, 90, 91, 10)) == "0 to 1, 3"


@pytest.mark.research
def test_the_robustness_study_takes_a_users_model_and_plays_nothing_twice(
    cli, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    with_contract(tmp_path / "=mine.onnx", name="mine")
    options = ["--shots", "wild_validation", "--count", 2, "--headline-count", 2, "--jobs", 1]
    options += ["--output", tmp_path / "study", "--policies", "=mine.onnx"]
    assert cli("study", "robustness", *options)[0] == 0
    tables = json.loads((tmp_path / "study/results.json").read_text())["tables"]
    assert len({row["axis"] for row in tables["axes"]}) == len(tables["envelopes"]) == 13
    assert all(0 < row["peak_acceleration_percent"] < 100 for row in tables["smoothness"])
    assert "\n'=mine.onnx," in (tmp_path / "study/tables/axes.csv").read_text()
    assert "[1/" not in cli("study", "robustness", *options)[2]


@pytest.mark.research
def test_the_robustness_study_plays_on_a_setup_and_resumes_on_no_other(cli, refused, tmp_path):
    words = "study", "robustness", "--count", 1, "--headline-count", 1, "--jobs", 1
    words += "--shots", "wild_validation", "--output", tmp_path, "--policies", "k0_keeper"
    assert cli(*words, "--setup", "gantry")[0] == 0
    tables = json.loads((tmp_path / "results.json").read_text())["tables"]
    assert {row["peak_jerk"] for row in tables["smoothness"]} == {None}
    assert "was made with setup" in refused(*words)
