"""A base model: the three networks, and the moments from which a task's z is inferred."""

from __future__ import annotations

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from airhockey_policy.common.arrays import Floats
from airhockey_policy.common.errors import AirHockeyError
from airhockey_policy.common.settings import updated
from airhockey_policy.research.families import FB_METHODS
from airhockey_policy.research.fbm.learner import LAST_STATES_PER_OTHER
from airhockey_policy.research.fbm.networks import Networks, on_sphere
from airhockey_policy.research.fbm.play import columns
from airhockey_policy.research.fbm.stepping import STATE_SIZE, Controller
from airhockey_policy.research.fbm.tasks import Reward, State, rewards, state_rows
from airhockey_policy.research.recipes import FbmRecipe
from airhockey_policy.research.sequences import Sequences
from airhockey_policy.simulation.episodes import play_as_seen
from airhockey_policy.simulation.task import Episode
from airhockey_policy.training import archive
from airhockey_policy.training.onnx_export import export

_KIND = "base model for `airhockey task`"
LAST_STATES = 8000


def new_networks(recipe: FbmRecipe) -> Networks:
    return Networks(FB_METHODS[recipe.method], recipe.dimension, recipe.width)


@dataclass(frozen=True)
class BaseModel:
    """`embeddings` (n, d) is B of what was seen at each moment, and `states` (n, 9) the truth."""

    recipe: FbmRecipe
    networks: Networks
    embeddings: Floats
    states: Floats

    @classmethod
    @torch.no_grad()
    def sampled(
        cls, recipe: FbmRecipe, networks: Networks, decisions: Sequences, rng: np.random.Generator
    ) -> BaseModel:
        """Draw the moments as training does: most of them end a shot."""
        data, count = decisions.columns, min(LAST_STATES, len(decisions))
        ended = data["ended"][:, 0] > 0
        last = rng.choice(np.flatnonzero(ended), count, replace=False)
        others = rng.choice(np.flatnonzero(~ended), count // LAST_STATES_PER_OTHER, replace=False)
        rows = np.concatenate([last, others])
        b = networks.b(torch.tensor(data["goal"][rows]), torch.tensor(data["ended"][rows]))
        return cls(recipe, networks, b.numpy(), data["state"][rows])

    def infer(self, reward: Reward) -> tuple[Tensor, float]:
        """Return z, and the share of the reward's variance that B can express."""
        values = rewards(reward, self.states)
        if values.min() == values.max():
            raise AirHockeyError(
                f"the reward is {values[0]:g} at all {len(values)} recorded moments, "
                "expected it to prefer some to others"
            )
        # A constant changes no policy, but it would take up most of z's fixed length.
        values = values / np.abs(values).max()
        values = (values - values.mean()) / values.std()
        b = self.embeddings.astype(float)
        residual = values - b @ np.linalg.lstsq(b, values, rcond=None)[0]
        z = on_sphere(torch.tensor(values @ b / len(b), dtype=torch.float32))
        return z, 1 - float(residual.var())

    def perform(self, reward: Reward, episodes: Sequence[Episode]) -> Floats:
        """Play the task, and return the reward of each episode's last state."""
        rollouts = play_as_seen(Controller(self.networks.actor, self.infer(reward)[0]), episodes)
        return rewards(reward, np.array([state_rows(columns(rollout))[-1] for rollout in rollouts]))

    def export(self, z: Tensor, name: str) -> bytes:
        actor = self.networks.actor
        if actor.sight == "truth":
            raise AirHockeyError(
                f"the base model was trained as {self.recipe.method}, whose actor reads the true "
                "puck, so it cannot become a policy: train one with --method fbm"
            )
        contract = dataclasses.replace(
            Controller.contract,
            name=f"{self.recipe.method}_{name}",
            parameters=sum(parameter.numel() for parameter in actor.parameters()),
            provenance={"method": "airhockey task", "task": name, "base": vars(self.recipe)},
        )
        return export(Controller(actor, z), STATE_SIZE, contract)

    def encode(self) -> bytes:
        moments = {"embeddings": self.embeddings, "states": self.states}
        arrays = archive.module_arrays(self.networks) | moments
        return archive.encode(_KIND, arrays, recipe=vars(self.recipe))

    @classmethod
    def from_parts(cls, arrays: archive.Arrays, details: dict[str, Any]) -> BaseModel:
        recipe = updated(FbmRecipe(), details["recipe"])
        networks = new_networks(recipe)
        archive.restore_module(networks, arrays)
        embeddings, states = arrays["embeddings"], arrays["states"]
        shapes = (len(states), recipe.dimension), (len(states), len(State._fields))
        finite = all(np.isfinite(array).all() for array in arrays.values())
        if (embeddings.shape, states.shape) != shapes or not len(states) or not finite:
            raise ValueError("its arrays do not fit together")
        return cls(recipe, networks, embeddings, states)

    @classmethod
    def load(cls, path: Path) -> BaseModel:
        parts = archive.load(path, _KIND)
        try:
            return cls.from_parts(*parts)
        except (AirHockeyError, KeyError, RuntimeError, TypeError, ValueError):
            raise AirHockeyError(
                f"{path}: incomplete, expected a file from `airhockey train fbm`"
            ) from None
