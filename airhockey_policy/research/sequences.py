"""Episodes of different lengths, stored end to end and batched without padding."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from airhockey_policy.common.arrays import Floats, Ints
from airhockey_policy.training.archive import Arrays, arrays_under


@dataclass(frozen=True)
class Batch:
    """Rows in time order: every episode's step 0, then every step 1, and so on.

    Episodes are sorted longest first, so those alive at step t are the first `sizes[t]`.
    `lengths` holds, for each row, the length of its episode.
    """

    columns: dict[str, Tensor]
    sizes: list[int]
    lengths: Tensor

    def __getitem__(self, name: str) -> Tensor:
        return self.columns[name]


class Sequences:
    """Named float32 columns with one row per step."""

    def __init__(self, columns: Mapping[str, Floats], lengths: Ints) -> None:
        self.columns, self.lengths = dict(columns), lengths
        self._starts = np.cumsum(lengths) - lengths

    @classmethod
    def from_episodes(cls, episodes: Sequence[Mapping[str, Floats]]) -> Sequences:
        names = list(episodes[0])
        columns = {
            name: np.concatenate([episode[name] for episode in episodes], dtype=np.float32)
            for name in names
        }
        return cls(columns, np.array([len(episode[names[0]]) for episode in episodes]))

    @classmethod
    def join(cls, parts: Sequence[Sequences]) -> Sequences:
        columns = cls.from_episodes([part.columns for part in parts]).columns
        return cls(columns, np.concatenate([part.lengths for part in parts]))

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> Sequences:
        columns = arrays_under("data/", arrays)
        return cls(columns, columns.pop("lengths"))

    def to_arrays(self) -> Arrays:
        """Return them as an archive holds them."""
        return {"data/lengths": self.lengths, **{f"data/{k}": v for k, v in self.columns.items()}}

    def __len__(self) -> int:
        return len(self.lengths)

    @property
    def steps(self) -> int:
        return int(self.lengths.sum())

    def episode(self, index: int) -> dict[str, Floats]:
        rows = slice(self._starts[index], self._starts[index] + self.lengths[index])
        return {name: column[rows] for name, column in self.columns.items()}

    def batch(self, episodes: Ints, device: str = "cpu") -> Batch:
        episodes = episodes[np.argsort(-self.lengths[episodes], kind="stable")]
        lengths = self.lengths[episodes]
        alive = np.arange(lengths[0])[:, None] < lengths
        steps, which = np.nonzero(alive)
        rows = self._starts[episodes][which] + steps
        return Batch(
            {name: torch.from_numpy(data[rows]).to(device) for name, data in self.columns.items()},
            alive.sum(axis=1).tolist(),
            torch.from_numpy(lengths[which]).to(device),
        )


def previous_actions(actions: Floats) -> Floats:
    """Return, for each of the T + 1 observations, the action requested before it."""
    return np.concatenate([np.zeros_like(actions[:1]), actions])
