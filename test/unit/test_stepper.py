"""The stepper goes by two private names of onnxruntime, so it is held to the public `run`."""

import numpy as np
import pytest

from airhockey_policy.policy.catalogue import load_defender
from airhockey_policy.policy.stepper import BoundStepper, Stepper
from airhockey_policy.world import CHALLENGE


@pytest.mark.parametrize("name", ["k0", "k0_keeper"])
def test_bound_buffers_give_the_actions_of_a_plain_run(name):
    model = load_defender(name, CHALLENGE)
    bound, plain = BoundStepper(model), Stepper(model)
    for observation in np.random.default_rng(0).uniform(-1, 1, (5, len(bound.observation))):
        bound.observation[:] = plain.observation[:] = observation
        assert bound.step() == pytest.approx(plain.step(), abs=1e-6)
