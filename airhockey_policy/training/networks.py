"""The paper's network around a memory, with its equations and its letters."""

from __future__ import annotations

import copy
from collections.abc import Callable
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn.functional import pad, silu

from airhockey_policy.policy.contract import ACTION_SIZE

HIDDEN = 64
EMBEDDING = 32
MEMORY = 64
DRIVE_SIZE = EMBEDDING + ACTION_SIZE


def layers(*widths: int) -> nn.Sequential:
    stack: list[nn.Module] = []
    for before, after in pairwise(widths):
        stack += [nn.Linear(before, after), nn.SiLU()]
    return nn.Sequential(*stack[:-1])


class Core(nn.Module):
    """A recurrence, split so that the part which needs no state runs on all steps at once."""

    size = MEMORY

    def drive(self, inputs: Tensor) -> Tensor:
        raise NotImplementedError

    def update(self, drive: Tensor, state: Tensor, constants: Tensor) -> Tensor:
        raise NotImplementedError

    def constants(self) -> Tensor:
        """Whatever `update` would otherwise recompute on every step."""
        return torch.empty(0)

    def forward(self, inputs: Tensor, state: Tensor) -> Tensor:
        return self.update(self.drive(inputs), state, self.constants())


class LinearCore(Core):
    """z' = tanh(alpha) z + B e + C a + b, with the last three times `gain` if there is one."""

    gain: Tensor | None

    def __init__(self) -> None:
        super().__init__()
        time_constants_ms = 40 * 50 ** torch.linspace(0, 1, MEMORY)
        self.alpha = nn.Parameter(torch.atanh(torch.exp(-20 / time_constants_ms)))
        self.linear = nn.Linear(DRIVE_SIZE, MEMORY)  # B, C, b
        self.register_buffer("gain", None)

    def scale_channels(self) -> Tensor:
        """Set and return the `gain` that keeps slow channels near unit size."""
        self.gain = gain = (1 - self.constants().detach() ** 2).sqrt()
        return gain

    def constants(self) -> Tensor:
        return torch.tanh(self.alpha)

    def drive(self, inputs: Tensor) -> Tensor:
        linear: Tensor = self.linear(inputs)
        return linear if self.gain is None else linear * self.gain

    def update(self, drive: Tensor, state: Tensor, constants: Tensor) -> Tensor:
        return drive + constants * state


class MemoryNetwork(nn.Module):
    """Encoder, optional memory and head. `forward` is one step, as exported."""

    def __init__(self, core: Core | None, features: int, seed: int) -> None:
        super().__init__()
        self.core = core
        self.encoder1, self.encoder2 = nn.Linear(features, HIDDEN), nn.Linear(HIDDEN, EMBEDDING)
        self.head1 = nn.Linear(EMBEDDING + (MEMORY if core else 0), HIDDEN)
        self.head2 = nn.Linear(HIDDEN, ACTION_SIZE)
        self._initialise(seed)

    def forward(
        self, observation: Tensor, previous_action: Tensor, state: Tensor | None = None
    ) -> tuple[Tensor, ...]:
        features = self._encode(observation, state)
        if self.core:
            state = self.core(torch.cat([features, previous_action], -1), state)
        action = self._act(features, state)
        return (action,) if state is None else (action, state)

    def unroll_stretch(
        self, observations: Tensor, kept: Tensor, action: Tensor, state: Tensor
    ) -> Tensor:
        """Return actions (step, table, 2), each fed back. The memory is cleared unless `kept`."""
        step, inputs = self._closed_loop(observations.flatten(0, 1))
        actions = []
        for drive, head, keep in zip(
            *(rows.split(len(state)) for rows in inputs), kept, strict=True
        ):
            action, state = step(drive, head, keep * action, keep * state)
            actions.append(action)
        return torch.stack(actions)

    @torch.no_grad()
    def folded(self) -> MemoryNetwork:
        """Return the same function with the core's gain merged into its weights."""
        plain = copy.deepcopy(self)
        if isinstance(plain.core, LinearCore) and plain.core.gain is not None:
            plain.core.linear.weight.mul_(plain.core.gain[:, None])
            plain.core.linear.bias.mul_(plain.core.gain)
            plain.core.gain = None
        return plain

    def _closed_loop(
        self, observations: Tensor
    ) -> tuple[Callable[..., tuple[Tensor, Tensor]], tuple[Tensor, Tensor]]:
        """Return what is left to do step by step, and its two inputs for every row."""
        core, features = self.core, self._encode(observations, None)
        assert core is not None
        # The drive is affine, so the action's share of it can be added step by step.
        probes = core.drive(torch.eye(DRIVE_SIZE + 1, DRIVE_SIZE)[EMBEDDING:])
        from_action, constants = probes[:-1] - probes[-1], core.constants()
        drives = core.drive(pad(features, (0, ACTION_SIZE)))
        from_state, from_features = self.head1.weight.T.split([MEMORY, EMBEDDING])
        heads = torch.addmm(self.head1.bias, features, from_features)

        def step(
            drive: Tensor, head: Tensor, action: Tensor, state: Tensor
        ) -> tuple[Tensor, Tensor]:
            state = core.update(torch.addmm(drive, action, from_action), state, constants)
            return self.head2(silu(torch.addmm(head, state, from_state))).tanh(), state

        return step, (drives, heads)

    def _encode(self, observation: Tensor, state: Tensor | None) -> Tensor:
        return silu(self.encoder2(silu(self.encoder1(observation))))

    def _act(self, features: Tensor, state: Tensor | None) -> Tensor:
        if self.core and state is not None:
            features = torch.cat([state, features], -1)
        return torch.tanh(self.head2(silu(self.head1(features))))

    @torch.no_grad()
    def _initialise(self, seed: int) -> None:
        """Each matrix has its own stream, so families start equal in all that they share."""
        for name, value in self.named_parameters():
            if name.endswith("bias"):
                value.zero_()
            elif value.dim() == 2:
                stream = int.from_bytes(name.encode(), "little") % 1_000_003
                generator = torch.Generator().manual_seed(seed * 1_000_003 + stream)
                joined = name in ("core.linear.weight", "core.branch.weight")
                for matrix in value.split([EMBEDDING, ACTION_SIZE], 1) if joined else (value,):
                    deviation = (2 / sum(matrix.shape)) ** 0.5
                    matrix.copy_(deviation * torch.randn(matrix.shape, generator=generator))
