"""The actor under one z, as a policy that is called at every control step."""

from __future__ import annotations

import numpy as np
import torch
from torch import Tensor, nn

from airhockey_policy.common.arrays import Floats
from airhockey_policy.policy.contract import ACTION_SIZE
from airhockey_policy.policy.defender import Memory
from airhockey_policy.policy.interception import FREE_CONTRACT
from airhockey_policy.research.fbm.networks import MEMORY, Actor
from airhockey_policy.research.fbm.play import HOLD
from airhockey_policy.research.fbm.senses import FRAME, FRAME_SIZE, situation

# The memory, the frames before this one, the held action, and the steps since the last decision.
_STATE = [MEMORY, (HOLD - 1) * FRAME_SIZE, ACTION_SIZE, 1]
STATE_SIZE = sum(_STATE)


class Controller(nn.Module):
    """It is a module that `export` takes, and a `Defender` that may be shown the true puck."""

    contract = FREE_CONTRACT

    def __init__(self, actor: Actor, z: Tensor) -> None:
        super().__init__()
        self.actor, self.z = actor, z

    def forward(
        self,
        observation: Tensor,
        previous_action: Tensor,
        state: Tensor,
        puck: Tensor | None = None,
    ) -> tuple[Tensor, Tensor]:
        memory, earlier, held, phase = state.split(_STATE, -1)
        frames, reader = torch.cat([earlier, observation[:, FRAME]], -1), self.actor.reader
        window = frames.reshape(-1, HOLD, FRAME_SIZE)
        shown = situation(self.actor.sight, observation, window, puck)
        encoded = reader.step(reader.inputs(shown, held), memory)
        decides = phase < 0.5
        action = torch.where(decides, self.actor(encoded, self.z + 0 * phase).tanh(), held)
        memory = torch.where(decides, encoded[:, MEMORY:], memory)
        phase = torch.where(phase < HOLD - 1.5, phase + 1, 0 * phase)
        return action, torch.cat([memory, frames[:, FRAME_SIZE:], action, phase], -1)

    def initial_memory(self, size: int) -> Memory:
        return {"state": np.zeros((size, STATE_SIZE), np.float32)}

    @torch.no_grad()
    def act(
        self, observations: Floats, memory: Memory, true_puck: Floats | None = None
    ) -> tuple[Floats, Memory]:
        puck = None if true_puck is None else torch.tensor(true_puck, dtype=torch.float32)
        action, state = self(torch.tensor(observations), None, torch.tensor(memory["state"]), puck)
        return action.numpy(), {"state": state.numpy()}
