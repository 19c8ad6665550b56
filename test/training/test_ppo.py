import numpy as np
import pytest
import torch

from airhockey_policy.training.ppo import advantages
from airhockey_policy.training.soap import Soap


def test_advantages_match_their_definition_and_stop_at_an_episodes_end():
    rewards, values, discounts = map(np.array, ([1.0, 2, 3], [4.0, 5, 6, 7], [0.9, 0, 0.9]))
    errors = 1 + 0.9 * 5 - 4, 2 - 5, 3 + 0.9 * 7 - 6
    expected = errors[0] + 0.9 * 0.5 * errors[1], *errors[1:]
    assert advantages(rewards, values, discounts, 0.5) == pytest.approx(expected)


def test_soap_solves_nearly_collinear_regression_where_adam_stalls():
    torch.manual_seed(0)
    inputs = torch.randn(200, 1) + 0.01 * torch.randn(200, 8)
    targets, losses = 10 * (inputs[:, :1] - inputs[:, 1:2]), []
    for kind in (Soap, torch.optim.Adam):
        weight = torch.zeros(1, 8, requires_grad=True)
        optimiser = kind([weight], lr=0.1)
        for _ in range(300):
            optimiser.zero_grad()
            (loss := (inputs @ weight.T - targets).square().mean()).backward()
            optimiser.step()
        losses.append(loss.item())
    assert losses[0] < losses[1] / 10
