"""Adam in the eigenbasis of each matrix's gradient statistics.

This is SOAP (Vyas et al., 2024). A linear memory's channels are nearly copies of one another,
and the puck's velocity lies in their small differences. Adam alone finds those very slowly.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor

_MOMENTUM = 0.95
_VARIANCE_DECAY = 0.99
_BASIS_DECAY = 0.99
_BASIS_INTERVAL = 20


class Soap(torch.optim.Optimizer):
    def __init__(self, parameters: Iterable[Any], lr: float = 1e-3) -> None:
        super().__init__(parameters, {"lr": lr})

    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]
        for group in self.param_groups:
            for parameter in group["params"]:
                if parameter.grad is not None:
                    parameter.sub_(
                        _direction(self.state[parameter], parameter.grad), alpha=group["lr"]
                    )


def _direction(state: dict[str, Tensor], gradient: Tensor) -> Tensor:
    if not state:
        state |= {name: torch.zeros_like(gradient) for name in ("mean", "variance")}
        state["step"] = torch.zeros(())
    step, mean = int(state["step"].add_(1)), state["mean"].lerp_(gradient, 1 - _MOMENTUM)
    if gradient.dim() == 2:
        left, right = _bases(state, gradient, step)
        gradient, mean = left.T @ gradient @ right, left.T @ mean @ right
    variance = state["variance"].lerp_(gradient.square(), 1 - _VARIANCE_DECAY)
    direction = mean / ((variance / (1 - _VARIANCE_DECAY**step)).sqrt() + 1e-8)
    direction /= 1 - _MOMENTUM**step
    return left @ direction @ right.T if gradient.dim() == 2 else direction


def _bases(state: dict[str, Tensor], gradient: Tensor, step: int) -> tuple[Tensor, Tensor]:
    for side, rows in (("left", gradient), ("right", gradient.T)):
        moment = state.setdefault(f"{side}_moment", rows.new_zeros(len(rows), len(rows)))
        moment.addmm_(rows, rows.T, beta=_BASIS_DECAY, alpha=1 - _BASIS_DECAY)
        if step < _BASIS_INTERVAL or step % _BASIS_INTERVAL == 0:
            # Eigenvectors come sorted, so each keeps the variance of its rank.
            state[side] = torch.linalg.eigh(moment.double()).eigenvectors.float()
    return state["left"], state["right"]
