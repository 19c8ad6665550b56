"""Belief filters over discrete states whose memory is linear in the logits.

After Zhao et al., "Why Linear Recurrent Memory Works in Partially Observable Reinforcement
Learning". `logits` and `evidence` are (..., states). Evidence is the log-likelihood of the
observation in each state, and zero while there is none.
"""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike

from airhockey_policy.common.arrays import Floats, Ints
from airhockey_policy.common.errors import AirHockeyError


def belief(logits: Floats) -> Floats:
    weights = np.exp(logits - logits.max(-1, keepdims=True))
    probabilities: Floats = weights / weights.sum(-1, keepdims=True)
    return probabilities


def bayes_step(logits: Floats, transition: Floats, evidence: Floats) -> Floats:
    """The nonlinear filter for any dynamics. `transition[i, j]` is the chance of i after j."""
    result: Floats = np.log(belief(logits) @ transition.T) + evidence
    return result


class ExactFilter:
    """w' = P w + l, which is Bayes' rule when the dynamics are a permutation P.

    `successors[j]` is the state that follows j. With actions it is `successors[action, j]`.
    Start from the log of the prior.
    """

    def __init__(self, successors: ArrayLike) -> None:
        table = np.atleast_2d(successors)
        if table.ndim != 2 or (np.sort(table) != np.arange(table.shape[1])).any():
            raise AirHockeyError("successors must name every state once for each action")
        self._predecessors = table.argsort()

    def step(self, logits: Floats, evidence: Floats, action: int | Ints = 0) -> Floats:
        result: Floats = self._moved(logits, action) + evidence
        return result

    def _moved(self, logits: Floats, action: int | Ints) -> Floats:
        sources = np.broadcast_to(self._predecessors[action], logits.shape)
        return np.take_along_axis(logits, sources, -1)


class AdaptiveFilter(ExactFilter):
    """w' = (1 - rate) P w + rate l, for dynamics that stray from P with a small chance.

    Its decoding error vanishes with that chance if the rate does too, but more slowly. Only the
    largest logit means anything: their softmax is not calibrated. Start from zero.
    """

    def __init__(self, successors: ArrayLike, rate: float) -> None:
        super().__init__(successors)
        if not 0 <= rate <= 1:
            raise AirHockeyError(f"rate is {rate}, expected a number from 0 to 1")
        self._rate = rate

    def step(self, logits: Floats, evidence: Floats, action: int | Ints = 0) -> Floats:
        result: Floats = (1 - self._rate) * self._moved(logits, action) + self._rate * evidence
        return result
