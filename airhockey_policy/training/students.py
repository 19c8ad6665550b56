"""The paper's student families, with its equations and its letters."""

from __future__ import annotations

import copy
from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch.nn.functional import pad, silu

from airhockey_policy.common.errors import unknown
from airhockey_policy.policy.contract import ACTION_SIZE, OBSERVATION_SIZE
from airhockey_policy.training.families import FAMILIES
from airhockey_policy.training.scans import CHUNK, GruScan, LowRankScan, gru_step
from airhockey_policy.training.sequences import Batch

HIDDEN = 64
EMBEDDING = 32
MEMORY = 64
_DRIVE = EMBEDDING + ACTION_SIZE
_STACK_STEPS = 10
_PUCK_VALUES = 3
_ARM_VALUES = OBSERVATION_SIZE - _PUCK_VALUES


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

    def unroll(self, inputs: Tensor, sizes: list[int]) -> Tensor:
        """Return the state after each row of a `Batch`, starting from zero."""
        state, constants, states = inputs.new_zeros(sizes[0], self.size), self.constants(), []
        for step, drive in enumerate(self.drive(inputs).split(sizes)):
            if len(drive) < len(state):
                state = state[: len(drive)]
            state = self.update(drive, state.detach() if step == CHUNK else state, constants)
            states.append(state)
        return torch.cat(states)


class StructuredCore(Core):
    """z' = tanh(alpha) z + B e + C a + b + U tanh(V z + P e + Q a + c), where U has rank k."""

    gain: Tensor | None

    def __init__(self, rank: int) -> None:
        super().__init__()
        self.rank = rank
        time_constants_ms = 40 * 50 ** torch.linspace(0, 1, MEMORY)
        self.alpha = nn.Parameter(torch.atanh(torch.exp(-20 / time_constants_ms)))
        self.linear = nn.Linear(_DRIVE, MEMORY)  # B, C, b
        self.register_buffer("gain", None)
        if rank:
            self.branch = nn.Linear(_DRIVE, rank)  # P, Q, c
            self.V = nn.Parameter(torch.empty(rank, MEMORY))
            self.U = nn.Parameter(torch.empty(MEMORY, rank))

    def constants(self) -> Tensor:
        return torch.tanh(self.alpha)

    def drive(self, inputs: Tensor) -> Tensor:
        linear: Tensor = self.linear(inputs)
        if self.gain is not None:
            linear = linear * self.gain
        return torch.cat([linear, self.branch(inputs)], -1) if self.rank else linear

    def update(self, drive: Tensor, state: Tensor, constants: Tensor) -> Tensor:
        if self.rank:
            drive, branch = drive.split([MEMORY, self.rank], -1)
            drive = torch.addmm(drive, torch.addmm(branch, state, self.V.T).tanh(), self.U.T)
        return drive + constants * state

    def unroll(self, inputs: Tensor, sizes: list[int]) -> Tensor:
        if not self.rank:
            return super().unroll(inputs, sizes)
        drives = self.drive(inputs).split([MEMORY, self.rank], -1)
        states: Tensor = LowRankScan.apply(sizes, *drives, self.constants(), self.U, self.V)
        return states


class GruCore(Core):
    """A GRU in PyTorch's convention: gates r, u, n, and two bias vectors."""

    def __init__(self) -> None:
        super().__init__()
        self.input = nn.Linear(_DRIVE, 3 * MEMORY)
        self.recurrent = nn.Linear(MEMORY, 3 * MEMORY)

    def drive(self, inputs: Tensor) -> Tensor:
        gates: Tensor = self.input(inputs)
        return gates

    def update(self, drive: Tensor, state: Tensor, constants: Tensor) -> Tensor:
        return gru_step(drive, self.recurrent(state), state)

    def unroll(self, inputs: Tensor, sizes: list[int]) -> Tensor:
        states: Tensor = GruScan.apply(sizes, self.drive(inputs), *self.recurrent.parameters())
        return states


class PuckStack(Core):
    """The last ten (x, y, visible) triples, oldest first. It has nothing to learn."""

    size = _STACK_STEPS * _PUCK_VALUES

    def drive(self, inputs: Tensor) -> Tensor:
        return inputs[:, _ARM_VALUES:]

    def update(self, drive: Tensor, state: Tensor, constants: Tensor) -> Tensor:
        return torch.cat([state[:, _PUCK_VALUES:], drive], -1)


class Student(nn.Module):
    """Encoder, optional memory and head. `forward` is one step, as exported."""

    mean: Tensor | None
    spread: Tensor | None

    def __init__(self, family: str, seed: int = 0, features: int = OBSERVATION_SIZE) -> None:
        super().__init__()
        if family not in FAMILIES:
            raise unknown("family", family, FAMILIES)
        self.family = family
        self.stack = PuckStack() if family == "stack10" else None
        self.core: Core | None = None
        if family == "gru64":
            self.core = GruCore()
        elif family.startswith("k"):
            self.core = StructuredCore(int(family[1:]))
        self.state_size = self.stack.size if self.stack else MEMORY if self.core else 0
        width = _ARM_VALUES + self.stack.size if self.stack else features
        self.encoder1, self.encoder2 = nn.Linear(width, HIDDEN), nn.Linear(HIDDEN, EMBEDDING)
        self.head1 = nn.Linear(EMBEDDING + (MEMORY if self.core else 0), HIDDEN)
        self.head2 = nn.Linear(HIDDEN, ACTION_SIZE)
        self.register_buffer("mean", None)
        self.register_buffer("spread", None)
        self._initialise(seed)

    def forward(
        self, observation: Tensor, previous_action: Tensor, state: Tensor | None = None
    ) -> tuple[Tensor, ...]:
        if self.stack:
            state = self.stack(observation, state)
        features = self._encode(observation, state)
        if self.core:
            state = self.core(torch.cat([features, previous_action], -1), state)
        action = self._act(features, state)
        return (action,) if state is None else (action, state)

    def unroll(self, batch: Batch) -> Tensor:
        """Return the action for every row of a batch, given the previous actions in the data."""
        observations = batch["observation"]
        states = self.stack.unroll(observations, batch.sizes) if self.stack else None
        features = self._encode(observations, states)
        if self.core:
            inputs = torch.cat([features, batch["previous_action"]], -1)
            states = self.core.unroll(inputs, batch.sizes)
        return self._act(features, states)

    def unroll_closed(self, batch: Batch) -> Tensor:
        """Like `unroll`, but each step is fed the student's own action, and gradients follow it.

        This loop is the only nonlinear recurrence that k0 has.
        """
        step, inputs = self._closed_loop(batch["observation"])
        state = inputs[0].new_zeros(batch.sizes[0], MEMORY)
        action, actions = state[:, :ACTION_SIZE], []
        for drive, head in zip(*(rows.split(batch.sizes) for rows in inputs), strict=True):
            if len(drive) < len(state):
                state, action = state[: len(drive)], action[: len(drive)]
            action, state = step(drive, head, action, state)
            actions.append(action)
        return torch.cat(actions)

    def unroll_stretch(
        self, observations: Tensor, kept: Tensor, action: Tensor, state: Tensor
    ) -> Tensor:
        """The same for (step, table, ...), from a memory that is cleared where not `kept`."""
        step, inputs = self._closed_loop(observations.flatten(0, 1))
        actions = []
        for drive, head, keep in zip(
            *(rows.split(len(state)) for rows in inputs), kept, strict=True
        ):
            action, state = step(drive, head, keep * action, keep * state)
            actions.append(action)
        return torch.stack(actions)

    def _closed_loop(
        self, observations: Tensor
    ) -> tuple[Callable[..., tuple[Tensor, Tensor]], tuple[Tensor, Tensor]]:
        """Return what is left to do step by step, and its two inputs for every row."""
        core, features = self.core, self._encode(observations, None)
        assert core is not None
        # The drive is affine, so the action's share of it can be added step by step.
        probes = core.drive(torch.eye(_DRIVE + 1, _DRIVE)[EMBEDDING:])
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

    def condition(self, mean: Tensor, spread: Tensor) -> None:
        """Train on standardised observations, and keep slow memory channels near unit size."""
        columns = list(range(_ARM_VALUES))
        columns += list(range(_ARM_VALUES, OBSERVATION_SIZE)) * (_STACK_STEPS if self.stack else 1)
        self.mean, self.spread = mean[columns], spread[columns]
        if isinstance(self.core, StructuredCore):
            self.core.gain = (1 - self.core.constants().detach() ** 2).sqrt()

    @torch.no_grad()
    def folded(self) -> Student:
        """Return the same function with the scalings of `condition` merged into the weights."""
        plain = copy.deepcopy(self)
        if self.mean is not None and self.spread is not None:
            plain.encoder1.weight.div_(self.spread)
            plain.encoder1.bias.sub_(plain.encoder1.weight @ self.mean)
            plain.mean = plain.spread = None
        if isinstance(plain.core, StructuredCore) and plain.core.gain is not None:
            plain.core.linear.weight.mul_(plain.core.gain[:, None])
            plain.core.linear.bias.mul_(plain.core.gain)
            plain.core.gain = None
        return plain

    def costs(self) -> dict[str, int]:
        """Return the paper's counts: a multiply-add for each matrix entry and each decay."""
        core = self.core.parameters() if self.core else iter(())
        named = list(self.named_parameters())
        return {
            "parameters": sum(value.numel() for _, value in named),
            "core_parameters": sum(value.numel() for value in core),
            "multiply_adds": sum(v.numel() for name, v in named if not name.endswith("bias")),
        }

    def _encode(self, observation: Tensor, state: Tensor | None) -> Tensor:
        if self.stack and state is not None:
            observation = torch.cat([observation[:, :_ARM_VALUES], state], -1)
        if self.mean is not None and self.spread is not None:
            observation = (observation - self.mean) / self.spread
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
