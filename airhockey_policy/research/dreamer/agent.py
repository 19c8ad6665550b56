"""The teacher as a whole, and the two players that gather its experience."""

from __future__ import annotations

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from airhockey_policy.common.arrays import Floats
from airhockey_policy.policy.contract import ACTION_SIZE, Contract
from airhockey_policy.policy.defender import Memory
from airhockey_policy.research.dreamer.behaviour import Behaviour
from airhockey_policy.research.dreamer.world_model import WorldModel, mode, sample
from airhockey_policy.research.recipes import TeacherRecipe
from airhockey_policy.training.onnx_export import export


class Agent(nn.Module):
    """Acts on the 19 public values and its previous action, whatever its decoder was shown."""

    def __init__(self, recipe: TeacherRecipe) -> None:
        super().__init__()
        self.world = WorldModel(recipe)
        self.behaviour = Behaviour(self.world.feature_size, recipe)

    def forward(
        self, observation: Tensor, previous_action: Tensor, state: Tensor
    ) -> tuple[Tensor, Tensor]:
        """One deterministic step: expected or likeliest latents, and the actor's mean."""
        h, posterior = self.filter(observation, previous_action, state)
        latents = posterior.flatten(1) if self.world.recipe.expected_latents else mode(posterior)
        state = torch.cat([h, latents], -1)
        return self.behaviour.policy(state).mean, state

    def filter(self, observation: Tensor, action: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        h = self.world.advance(*self.world.split(state), action)
        return h, self.world.infer(h, self.world.embed(observation))

    def export(self, **provenance: Any) -> bytes:
        """Return an ordinary model file with the parts that acting needs."""
        world = self.world
        used = [world.encoder, world.input, world.action_input, world.input_norm, world.gru]
        used += [world.posterior_input, world.posterior, self.behaviour.actor]
        parameters = sum(value.numel() for part in used for value in part.parameters())
        contract = Contract("teacher", parameters, provenance=provenance)
        device = world.centre.device
        try:
            return export(self.cpu(), world.feature_size, contract)
        finally:
            self.to(device)


class Explorer:
    """A `Defender` that samples the agent's latents and actions."""

    def __init__(self, agent: Agent) -> None:
        self.contract, self._agent = Contract(), agent

    def initial_memory(self, size: int) -> Memory:
        widths = {"action": ACTION_SIZE, "state": self._agent.world.feature_size}
        return {name: np.zeros((size, width), np.float32) for name, width in widths.items()}

    @torch.no_grad()
    def act(
        self, observations: Floats, memory: Memory, true_puck: Floats | None = None
    ) -> tuple[Floats, Memory]:
        device = self._agent.world.centre.device
        inputs = (observations, memory["action"], memory["state"])
        h, posterior = self._agent.filter(*(torch.from_numpy(x).to(device) for x in inputs))
        state = torch.cat([h, sample(posterior)], -1)
        action = self._agent.behaviour.policy(state).rsample().clamp(-1, 1).cpu().numpy()
        return action, {"action": action, "state": state.cpu().numpy()}


class Wanderer:
    """Slowly varying random targets. White noise would not get through the action filter."""

    def __init__(self, rng: np.random.Generator) -> None:
        self.contract, self._rng = Contract(), rng

    def initial_memory(self, size: int) -> Memory:
        return {"drift": self._rng.normal(size=(size, ACTION_SIZE))}

    def act(
        self, observations: Floats, memory: Memory, true_puck: Floats | None = None
    ) -> tuple[Floats, Memory]:
        step, jitter = self._rng.normal(size=(2, *memory["drift"].shape))
        drift = 0.97 * memory["drift"] + 0.243 * step
        action = np.array([-0.5, 0.0]) + np.array([0.5, 0.35]) * drift + 0.3 * jitter
        return action.clip(-1, 1).astype(np.float32), {"drift": drift}
