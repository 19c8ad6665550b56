"""The paper's student families, with its equations and its letters."""

from __future__ import annotations

import torch
from torch import Tensor, nn

from airhockey_policy.common.errors import unknown
from airhockey_policy.policy.contract import ACTION_SIZE, OBSERVATION_SIZE
from airhockey_policy.research.families import FAMILIES
from airhockey_policy.research.scans import CHUNK, GruScan, LowRankScan, gru_step
from airhockey_policy.research.sequences import Batch
from airhockey_policy.training.networks import DRIVE_SIZE, MEMORY, Core, LinearCore, MemoryNetwork

_STACK_STEPS = 10
_PUCK_VALUES = 3
_ARM_VALUES = OBSERVATION_SIZE - _PUCK_VALUES


class LowRankCore(LinearCore):
    """z' = tanh(alpha) z + B e + C a + b + U tanh(V z + P e + Q a + c), where U has rank k."""

    def __init__(self, rank: int) -> None:
        super().__init__()
        self.rank = rank
        self.branch = nn.Linear(DRIVE_SIZE, rank)  # P, Q, c
        self.V = nn.Parameter(torch.empty(rank, MEMORY))
        self.U = nn.Parameter(torch.empty(MEMORY, rank))

    def drive(self, inputs: Tensor) -> Tensor:
        return torch.cat([super().drive(inputs), self.branch(inputs)], -1)

    def update(self, drive: Tensor, state: Tensor, constants: Tensor) -> Tensor:
        drive, branch = drive.split([MEMORY, self.rank], -1)
        drive = torch.addmm(drive, torch.addmm(branch, state, self.V.T).tanh(), self.U.T)
        return super().update(drive, state, constants)

    def unroll(self, inputs: Tensor, sizes: list[int]) -> Tensor:
        drives = self.drive(inputs).split([MEMORY, self.rank], -1)
        states: Tensor = LowRankScan.apply(sizes, *drives, self.constants(), self.U, self.V)
        return states


class GruCore(Core):
    """A GRU in PyTorch's convention: gates r, u, n, and two bias vectors."""

    def __init__(self) -> None:
        super().__init__()
        self.input = nn.Linear(DRIVE_SIZE, 3 * MEMORY)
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


def unroll_by_steps(core: Core, inputs: Tensor, sizes: list[int]) -> Tensor:
    """Return the state after each row of a `Batch`, starting from zero."""
    state, constants, states = inputs.new_zeros(sizes[0], core.size), core.constants(), []
    for step, drive in enumerate(core.drive(inputs).split(sizes)):
        if len(drive) < len(state):
            state = state[: len(drive)]
        state = core.update(drive, state.detach() if step == CHUNK else state, constants)
        states.append(state)
    return torch.cat(states)


def _core(family: str) -> Core | None:
    if family.startswith("k"):
        return LowRankCore(rank) if (rank := int(family[1:])) else LinearCore()
    return GruCore() if family == "gru64" else None


class Student(MemoryNetwork):
    """The network of any family, which can be unrolled over whole episodes."""

    mean: Tensor | None
    spread: Tensor | None

    def __init__(self, family: str, seed: int = 0) -> None:
        if family not in FAMILIES:
            raise unknown("family", family, FAMILIES)
        stack = PuckStack() if family == "stack10" else None
        super().__init__(
            _core(family), _ARM_VALUES + stack.size if stack else OBSERVATION_SIZE, seed
        )
        self.family, self.stack = family, stack
        self.state_size = stack.size if stack else MEMORY if self.core else 0
        self.register_buffer("mean", None)
        self.register_buffer("spread", None)

    def forward(
        self, observation: Tensor, previous_action: Tensor, state: Tensor | None = None
    ) -> tuple[Tensor, ...]:
        if self.stack:
            state = self.stack(observation, state)
        return super().forward(observation, previous_action, state)

    def unroll(self, batch: Batch) -> Tensor:
        """Return the action for every row of a batch, given the previous actions in the data."""
        observations = batch["observation"]
        states = unroll_by_steps(self.stack, observations, batch.sizes) if self.stack else None
        features = self._encode(observations, states)
        if self.core:
            inputs = torch.cat([features, batch["previous_action"]], -1)
            if isinstance(self.core, LowRankCore | GruCore):
                states = self.core.unroll(inputs, batch.sizes)
            else:
                states = unroll_by_steps(self.core, inputs, batch.sizes)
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

    def condition(self, mean: Tensor, spread: Tensor) -> None:
        """Train on standardised observations, and keep slow memory channels near unit size."""
        columns = list(range(_ARM_VALUES))
        columns += list(range(_ARM_VALUES, OBSERVATION_SIZE)) * (_STACK_STEPS if self.stack else 1)
        self.mean, self.spread = mean[columns], spread[columns]
        if isinstance(self.core, LinearCore):
            self.core.scale_channels()

    @torch.no_grad()
    def folded(self) -> MemoryNetwork:
        """Return the same function with the scalings of `condition` merged into the weights."""
        plain = super().folded()
        assert isinstance(plain, Student)
        if self.mean is not None and self.spread is not None:
            plain.encoder1.weight.div_(self.spread)
            plain.encoder1.bias.sub_(plain.encoder1.weight @ self.mean)
            plain.mean = plain.spread = None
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
        return super()._encode(observation, state)
