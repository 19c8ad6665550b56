"""The nonlinear cores unrolled over a `Batch`, with their gradients written out in NumPy.

Most steps of a batch hold only its few longest episodes, so autograd spends its time on
bookkeeping. The tests compare these with autograd on the cores' own `update`.
"""

from __future__ import annotations

from itertools import accumulate, pairwise
from typing import Any

import numpy as np
import torch
from torch import Tensor

# State carries over from one chunk of an episode to the next; the gradient does not.
CHUNK = 64


def _steps(sizes: list[int]) -> list[tuple[slice, slice | None, bool]]:
    """For each step: its rows, those before them, and whether the gradient goes back there."""
    rows = [slice(start, end) for start, end in pairwise([0, *accumulate(sizes)])]
    before = [
        slice(old.start, old.start + size) for old, size in zip(rows, sizes[1:], strict=False)
    ]
    passes = [step not in (0, CHUNK) for step in range(len(sizes))]
    return list(zip(rows, [None, *before], passes, strict=True))


class LowRankScan(torch.autograd.Function):
    """z' = decay z + drive + U tanh(V z + branch)."""

    @staticmethod
    def forward(context: Any, sizes: list[int], *tensors: Tensor) -> Tensor:
        drive, branch, decay, u, v = (tensor.detach().numpy() for tensor in tensors)
        states, inner, previous = drive.copy(), branch.copy(), np.zeros_like(drive)
        steps = _steps(sizes)
        for rows, before, _ in steps:
            if before:
                previous[rows] = state = states[before]
                inner[rows] += state.dot(v.T)
                states[rows] += decay * state
            states[rows] += np.tanh(inner[rows], out=inner[rows]).dot(u.T)
        context.saved = steps, previous, inner, decay, u, v
        return torch.from_numpy(states)

    @staticmethod
    def backward(context: Any, output: Tensor) -> tuple[Tensor | None, ...]:
        steps, previous, inner, decay, u, v = context.saved
        d_states, d_branch = output.numpy().copy(), 1 - inner**2
        for rows, before, passes in reversed(steps):
            d_branch[rows] *= d_states[rows].dot(u)
            if passes:
                d_states[before] += decay * d_states[rows] + d_branch[rows].dot(v)
        weights = (d_states * previous).sum(0), d_states.T @ inner, d_branch.T @ previous
        return None, *map(torch.from_numpy, (d_states, d_branch, *weights))


def gru_step(drive: Tensor, mixed: Tensor, state: Tensor) -> Tensor:
    """One step of `GruScan`. `drive` and `mixed` are the gates' shares of input and state."""
    size = int(state.shape[-1])
    input_gates, input_n = drive.split([2 * size, size], -1)
    state_gates, state_n = mixed.split([2 * size, size], -1)
    r, u = (input_gates + state_gates).sigmoid().split([size, size], -1)
    n = (input_n + r * state_n).tanh()
    result: Tensor = n + u * (state - n)
    return result


class GruScan(torch.autograd.Function):
    """A GRU whose gates r, u and n already hold the input's share."""

    @staticmethod
    def forward(context: Any, sizes: list[int], *tensors: Tensor) -> Tensor:
        drive, weight, bias = (tensor.detach().numpy() for tensor in tensors)
        size, steps, transposed = weight.shape[1], _steps(sizes), weight.T.copy()
        states, previous, n, state_n = np.zeros((4, len(drive), size), drive.dtype)
        gates = drive[:, : 2 * size] + bias[: 2 * size]
        for rows, before, _ in steps:
            previous[rows] = states[before] if before else 0
            mixed = previous[rows].dot(transposed)
            gates[rows] = both = 0.5 + 0.5 * np.tanh(0.5 * (gates[rows] + mixed[:, : 2 * size]))
            state_n[rows] = mixed[:, 2 * size :] + bias[2 * size :]
            n[rows] = new = np.tanh(drive[rows, 2 * size :] + both[:, :size] * state_n[rows])
            states[rows] = new + both[:, size:] * (previous[rows] - new)
        context.saved = steps, previous, gates[:, :size], gates[:, size:], n, state_n, weight
        return torch.from_numpy(states)

    @staticmethod
    def backward(context: Any, output: Tensor) -> tuple[Tensor | None, ...]:
        steps, previous, r, u, n, state_n, weight = context.saved
        d_states, through_n = output.numpy().copy(), (1 - u) * (1 - n**2)
        slopes = through_n * state_n * r * (1 - r), (previous - n) * u * (1 - u), through_n * r
        d_mixed = np.stack(slopes, axis=1)
        flat = d_mixed.reshape(len(n), -1)
        for rows, before, passes in reversed(steps):
            d_mixed[rows] *= d_states[rows, None]
            if passes:
                d_states[before] += u[rows] * d_states[rows] + flat[rows].dot(weight)
        weights = flat.T @ previous, flat.sum(0)
        d_mixed[:, 2] = through_n * d_states
        return None, *map(torch.from_numpy, (flat, *weights))
