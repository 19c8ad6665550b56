"""The recurrent state-space model, with its decoder and its reward and continuation heads."""

from __future__ import annotations

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits

from airhockey_policy.policy.contract import ACTION_SIZE, OBSERVATION_SIZE
from airhockey_policy.policy.observation import PUCK
from airhockey_policy.research.dreamer.layers import BlockGru, TwoHot, activation, mlp
from airhockey_policy.research.recipes import TeacherRecipe
from airhockey_policy.research.sequences import Batch

_UNIFORM_MIX = 0.01
_FREE_NATS = 1.0
_REPRESENTATION_WEIGHT = 0.1
_OUTCOME_WEIGHT = 10.0
# The decoding error that costs one nat. Puck and mallet must be known to a centimetre or two.
_OBSERVATION_TOLERANCE = (*[0.15] * 7, *[0.5] * 7, 0.05, 0.04, 0.05, 0.04, 0.5)
_PUCK_TOLERANCE = (0.04, 0.02, 0.25, 0.12)
# Rough size of each value in play, so that all reach the networks near unit scale.
_OBSERVATION_SPREAD = (*[0.15] * 7, *[0.4] * 7, 0.3, 0.2, 0.5, 0.15, 0.5)
_PUCK_SPREAD = (0.5, 0.15, 1.0, 0.4)


class WorldModel(nn.Module):
    """Its state is (h, z): a GRU's memory and flattened one-hot latents. Features are [h, z]."""

    centre: Tensor
    spread: Tensor
    weights: Tensor

    def __init__(self, recipe: TeacherRecipe) -> None:
        super().__init__()
        self.recipe = recipe
        size, width, latent = recipe.deterministic, recipe.width, recipe.latents * recipe.classes
        self.feature_size = size + latent
        spread, tolerance = np.array(_OBSERVATION_SPREAD), np.array(_OBSERVATION_TOLERANCE)
        if recipe.privileged_decoder:
            tolerance[PUCK] = 0.5  # The true puck takes over from its masked copy.
            spread, tolerance = np.r_[spread, _PUCK_SPREAD], np.r_[tolerance, _PUCK_TOLERANCE]
        self.register_buffer("centre", torch.zeros(len(spread)))
        self.register_buffer("spread", torch.tensor(spread).float())
        self.register_buffer("weights", torch.tensor((spread / tolerance) ** 2).float())

        self.encoder = mlp(OBSERVATION_SIZE, width, recipe.layers, width)
        # With several blocks, this layer is the only way for one block to read another.
        self.mixes_blocks = recipe.blocks > 1
        self.input = nn.Linear(self.feature_size if self.mixes_blocks else latent, width)
        self.action_input = nn.Linear(ACTION_SIZE, width, bias=False)
        self.input_norm = activation(width)
        self.gru = BlockGru(width, size, recipe.blocks)
        self.prior = mlp(size, width, 1, latent)
        self.posterior_input = nn.Linear(size, width, bias=False)
        self.posterior = nn.Sequential(activation(width), nn.Linear(width, latent))
        self.decoder = mlp(self.feature_size, width, recipe.layers, len(spread))
        self.reward = mlp(self.feature_size, width, 1, recipe.bins, output_scale=0)
        self.continuation = mlp(self.feature_size, width, 1, 1)
        self.two_hot = TwoHot(recipe.bins, recipe.bin_range)

    def centre_on(self, batch: Batch) -> None:
        self.centre = self._targets(batch).mean(0)

    def embed(self, observation: Tensor) -> Tensor:
        scaled = (observation - self.centre[:OBSERVATION_SIZE]) / self.spread[:OBSERVATION_SIZE]
        embedding: Tensor = self.encoder(scaled)
        return embedding

    def advance(self, h: Tensor, z: Tensor, action: Tensor) -> Tensor:
        x = self.input(torch.cat([h, z], -1) if self.mixes_blocks else z)
        advanced: Tensor = self.gru(self.input_norm(x + self.action_input(action)), h)
        return advanced

    def infer(self, h: Tensor, embedding: Tensor) -> Tensor:
        """Return the posterior's probabilities, (rows, classes, latents)."""
        return self._probabilities(self.posterior(self.posterior_input(h) + embedding))

    def predict(self, h: Tensor) -> Tensor:
        """Return the prior's probabilities, (rows, classes, latents)."""
        return self._probabilities(self.prior(h))

    def loss(self, batch: Batch) -> tuple[Tensor, Tensor]:
        """Return the loss on whole episodes, and the posterior features of every row."""
        h, z, posterior = self._observe(batch)
        features, prior = torch.cat([h, z], -1), self.predict(h)
        dynamics = _divergence(posterior.detach(), prior).clamp(min=_FREE_NATS)
        representation = _divergence(posterior, prior.detach()).clamp(min=_FREE_NATS)
        targets = (self._targets(batch) - self.centre) / self.spread
        decoding = (self.decoder(features) - targets).square() @ self.weights
        reward = self.two_hot.loss(self.reward(features), batch["reward"])
        continuation = binary_cross_entropy_with_logits(
            self.continuation(features)[:, 0], batch["continues"], reduction="none"
        )
        total = decoding + _OUTCOME_WEIGHT * (reward + continuation)
        return (
            total + dynamics + _REPRESENTATION_WEIGHT * representation
        ).mean(), features.detach()

    def _observe(self, batch: Batch) -> tuple[Tensor, Tensor, Tensor]:
        embeddings = self.embed(batch["observation"]).split(batch.sizes)
        actions = batch["previous_action"].split(batch.sizes)
        state = embeddings[0].new_zeros(batch.sizes[0], self.feature_size)
        h, z = self.split(state)
        rows = []
        for embedding, action in zip(embeddings, actions, strict=True):
            if len(action) < len(h):
                h, z = h[: len(action)], z[: len(action)]
            h = self.advance(h, z, action)
            probabilities = self.infer(h, embedding)
            z = sample(probabilities)
            rows.append((h, z, probabilities))
        h, z, probabilities = (torch.cat(column) for column in zip(*rows, strict=True))
        return h, z, probabilities

    def split(self, features: Tensor) -> tuple[Tensor, Tensor]:
        return features[:, : self.recipe.deterministic], features[:, self.recipe.deterministic :]

    def _targets(self, batch: Batch) -> Tensor:
        if self.recipe.privileged_decoder:
            return torch.cat([batch["observation"], batch["puck"]], -1)
        return batch["observation"]

    def _probabilities(self, logits: Tensor) -> Tensor:
        classes = self.recipe.classes
        # Classes come first because a softmax along a short last axis is not vectorised.
        shaped = logits.reshape(-1, classes, self.recipe.latents).softmax(1)
        return shaped * (1 - _UNIFORM_MIX) + _UNIFORM_MIX / classes


def sample(probabilities: Tensor) -> Tensor:
    """Draw one-hot latents, flattened, whose gradient goes straight to the probabilities."""
    with torch.no_grad():
        draws = torch.rand_like(probabilities[:, :1])
        chosen = (probabilities.cumsum(1)[:, :-1] < draws).sum(1, keepdim=True)
        correction = torch.zeros_like(probabilities).scatter_(1, chosen, 1.0) - probabilities
    return (probabilities + correction).flatten(1)


def mode(probabilities: Tensor) -> Tensor:
    """Return the most likely class of each latent, one-hot and flattened."""
    classes = torch.arange(probabilities.shape[1], device=probabilities.device)[:, None]
    return (probabilities.argmax(1, keepdim=True) == classes).float().flatten(1)


def _divergence(p: Tensor, q: Tensor) -> Tensor:
    return (p * (p.log() - q.log())).sum((-2, -1))
