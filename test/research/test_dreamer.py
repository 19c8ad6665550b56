import dataclasses

import numpy as np
import pytest
import torch

from airhockey_policy.policy.onnx_model import OnnxModel
from airhockey_policy.research.dreamer.agent import Agent
from airhockey_policy.research.dreamer.behaviour import LAMBDA, lambda_returns
from airhockey_policy.research.dreamer.layers import TwoHot
from airhockey_policy.research.dreamer.training import Trainer, train_teacher
from airhockey_policy.research.dreamer.world_model import mode, sample
from airhockey_policy.research.recipes import TEACHER_PRESETS
from airhockey_policy.world import CHALLENGE

SMOKE = TEACHER_PRESETS["smoke"]


@pytest.mark.parametrize(("bins", "reach"), [(31, 0.9), (255, 20)])
def test_two_hot_keeps_a_value(bins, reach):
    two_hot, values = TwoHot(bins, reach), torch.tensor([-1.0, 0.0, 0.2, 1.2])
    logits = torch.zeros(4, bins, requires_grad=True)
    two_hot.loss(logits, values).sum().backward()
    target = 1 / bins - logits.grad
    assert torch.allclose(two_hot.mean((target * (target > 1e-6)).log()), values, atol=1e-4)
    assert not two_hot.mean(logits).any()


def test_lambda_returns_match_their_definition():
    rewards, discounts, values = (torch.tensor(v) for v in ([1.0, 2.0], [0.9, 0.5], [3.0, 4.0]))
    last = 2 + 0.5 * 4
    first = 1 + 0.9 * ((1 - LAMBDA) * 3 + LAMBDA * last)
    assert lambda_returns(rewards, discounts, values).tolist() == pytest.approx([first, last])


def test_latents_are_sampled_by_their_probabilities_with_a_straight_through_gradient():
    torch.manual_seed(0)
    probabilities = torch.tensor([0.2, 0.7, 0.1], requires_grad=True)
    drawn = sample(probabilities.expand(5000, 3)[..., None])
    assert drawn.mean(0).tolist() == pytest.approx([0.2, 0.7, 0.1], abs=0.02)
    drawn[0, 2].backward()
    assert probabilities.grad.tolist() == [0, 0, 1]
    assert mode(probabilities[None, :, None]).tolist() == [[0, 1, 0]]


@pytest.mark.research
def test_the_world_model_learns_and_only_the_switch_lets_it_see_the_true_puck():
    for privileged in (True, False):
        recipe = dataclasses.replace(SMOKE, steps_per_update=8, warm_up=1, model_rate=0.01)
        trainer = Trainer(dataclasses.replace(recipe, privileged_decoder=privileged), CHALLENGE)
        trainer.run_until(0)
        batch = trainer.replay.batch(np.arange(8), trainer.device)
        before = trainer.agent.world.loss(batch)[0]
        trainer.run_until(trainer.steps + 1)
        assert trainer.agent.world.loss(batch)[0] < 0.7 * before
        batch.columns["puck"] *= np.nan
        assert trainer.agent.world.loss(batch)[0].isnan() == privileged


def test_the_papers_size_takes_an_update_and_exports():
    trainer = Trainer(
        dataclasses.replace(
            TEACHER_PRESETS["paper"], batch=2, rollouts=4, random_steps=50, steps_per_update=500
        ),
        CHALLENGE,
    )
    trainer.run_until(300)
    assert trainer.updates > 0
    assert OnnxModel.from_bytes(trainer.agent.export()).contract.states[0].size == 512 + 32 * 4


def test_acting_is_deterministic():
    agent = Agent(SMOKE)
    inputs = torch.rand(4, 19), torch.rand(4, 2), torch.zeros(4, agent.world.feature_size)
    assert torch.equal(agent(*inputs)[0], agent(*inputs)[0])


@pytest.mark.research
def test_a_resumed_run_ends_as_an_unbroken_one(tmp_path):
    recipe = dataclasses.replace(SMOKE, steps=2000, checkpoint_steps=1000, validation_shots=1)

    def interrupt(_):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        train_teacher(recipe, tmp_path / "broken.npz", interrupt, CHALLENGE)
    resumed, unbroken = (
        train_teacher(recipe, tmp_path / n, print, CHALLENGE) for n in ("broken.npz", "new.npz")
    )
    assert len(resumed.history) == 2
    assert resumed.agent.export() == unbroken.agent.export()
    assert resumed.best == unbroken.best
