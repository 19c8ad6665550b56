"""An attacker on planar tables: stretches of play to learn from, and how its attacks end."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from airhockey_policy.arm.settings import ArmSettings
from airhockey_policy.policy.attack import FOLLOW_THROUGH_TICKS, contact_shift, must_brake
from airhockey_policy.rules.game import CLEARING_TICKS
from airhockey_policy.rules.outcomes import Outcome
from airhockey_policy.simulation.planar.batch import PlanarTask
from airhockey_policy.simulation.planar.kernel import OUTCOMES
from airhockey_policy.simulation.task import Episode
from airhockey_policy.training.attacker import network, rewards
from airhockey_policy.training.attacker.network import CONTRACT, Attacker
from airhockey_policy.training.planar_world import planar_settings
from airhockey_policy.world import Setup

DECISIONS = 32
TRUTH_SIZE = network.FEATURES + 12
_REPEAT_SHARE = 0.4
_FAILURES = [OUTCOMES.index(outcome) for outcome in (Outcome.CONCEDED, Outcome.TIMEOUT)]


class TableGroup(NamedTuple):
    """Episodes on one setup, the gains of its arm, and its share of the tables."""

    episodes: Sequence[Episode]
    arm: ArmSettings
    share: float


def _shift(task: PlanarTask, setup: Setup) -> np.ndarray:
    """As `Attack` shifts the mallet, on the model's table."""
    shift = contact_shift(task.states["mallet"], task.states["seen"], setup.table, network.TABLE)
    return shift * setup.table.stretch(network.TABLE)


class Tables:
    """Plays on from where it stopped. `outcomes`, `threat` and `strain` add up over all attacks."""

    def __init__(self, size: int, groups: Sequence[TableGroup], seed: int) -> None:
        self._tasks = []
        for number, (episodes, arm, share) in enumerate(groups):
            contract, settings = replace(CONTRACT, arm=arm), planar_settings(episodes[0].setup)
            task = PlanarTask(round(share * size), contract, episodes, settings, attacking=True)
            task.reset(seed + number)
            self._tasks.append(task)
        self._setups = [group.episodes[0].setup for group in groups]
        self._strains = list(map(rewards.Strain, self._tasks, self._setups))
        self._sizes = [len(task.states) for task in self._tasks]
        self._memory = torch.zeros(sum(self._sizes), network.STATE_SIZE)
        self._action = torch.zeros(sum(self._sizes), 2)
        self.outcomes: Counter[Outcome | None] = Counter()
        self.threat = self.strain = 0.0
        self._observe()

    @torch.no_grad()
    def gather(self, attacker: Attacker, deviation: float, hold: int) -> dict[str, Tensor]:
        """Return columns of (decision, table, ...). A stroke is held for `hold` ticks.

        A decision that is not `live` moves nothing. `truth` is the critic's, and has one row more.
        """
        rows, truths = [], []
        for _ in range(DECISIONS):
            values, mirror = network.features(self._observation, self._memory)
            truths.append(self._truth(values, mirror))
            mean = attacker.stroke(values)
            stroke = mean + deviation * torch.randn_like(mean)
            live = np.concatenate([self._is_live(task, hold) for task in self._tasks])
            reward, going = np.zeros(len(live)), np.ones(len(live), bool)
            for _ in range(hold):
                gained, codes = self._tick(mirror * stroke, repeat=deviation > 0)
                reward, going = reward + going * gained, going & (codes == 0)
            flags = (torch.from_numpy(np.float32(column)) for column in (live, going, reward))
            rows.append((values, mean, stroke, *flags))
        truths.append(self._truth(*network.features(self._observation, self._memory)))
        names = "features", "mean", "action", "live", "continues", "reward"
        columns = map(torch.stack, zip(*rows, strict=True))
        return dict(zip(names, columns, strict=True)) | {"truth": torch.stack(truths)}

    def _tick(self, stroke: Tensor, repeat: bool) -> tuple[np.ndarray, np.ndarray]:
        # As `Attack` does: the target of a hidden puck stays, and then the mallet stops.
        unseen = network.ticks_unseen(self._memory)
        action = network.action_for(self._observation, stroke * (unseen == 0)) - self._shift
        self._action = torch.where(
            (unseen > 0) & (unseen <= FOLLOW_THROUGH_TICKS), self._action, action
        )
        gained, codes = [], []
        parts = self._action.split(self._sizes)
        banks = network.wants_a_bank(self._memory).split(self._sizes)
        for task, setup, part, bank in zip(self._tasks, self._setups, parts, banks, strict=True):
            states, reach = task.states, setup.kinematics.playable
            braking = must_brake(states["mallet"], states["mallet_velocity"], reach)
            task.step(np.where(braking, task.observations[:, :2], part.numpy()))
            codes.append(task.codes)
            reward, threat = rewards.reward(task, codes[-1], setup, bank.numpy())
            gained.append(reward)
            self.threat += threat
            if repeat:
                failed = np.flatnonzero(np.isin(codes[-1], _FAILURES))
                task.serve_again(failed[torch.rand(len(failed)).numpy() < _REPEAT_SHARE])
        self._observe()
        ended = np.concatenate(codes)
        self.outcomes.update(OUTCOMES[code] for code in ended[ended > 0].tolist())
        strain = np.concatenate([strain.cost() for strain in self._strains])
        self.strain += float(strain.sum())
        return np.concatenate(gained) - strain, ended

    def _observe(self) -> None:
        self._observation = torch.from_numpy(np.vstack([t.observations for t in self._tasks]))
        shifts = np.vstack(list(map(_shift, self._tasks, self._setups)))
        self._shift = network.on_action_scale(torch.from_numpy(shifts).float())
        self._observation[:, :2] = (self._observation[:, :2] + self._shift).clamp(-1, 1)
        kept = torch.from_numpy(np.concatenate([t.states["step"] > 0 for t in self._tasks]))
        self._memory = network.remember(self._observation, self._memory * kept[:, None])

    @staticmethod
    def _is_live(task: PlanarTask, hold: int) -> np.ndarray:
        states = task.states
        begun = states["step"] + hold > task.episodes["late_steps"][states["episode"]]
        live: np.ndarray = begun & (states["outcome"] == 0)
        return live

    def _truth(self, values: Tensor, mirror: Tensor) -> Tensor:
        rows = []
        for number, (task, setup) in enumerate(zip(self._tasks, self._setups, strict=True)):
            states, index = task.states, task.states["episode"]
            drag, bounce, lag = (
                task.episodes[name][index] for name in ("drag", "mallet_damping", "filter_gain")
            )
            world = np.broadcast_to(np.arange(1, 4)[:, None] == number, (3, len(index)))
            _, _, vx, vy, spin = states["puck"].T
            late, threat = states["step"] / CLEARING_TICKS, rewards.threat(task, setup)
            rows.append([vy, spin / 20, vx, 2 * late, 4 * drag, bounce, 2 * lag, threat, *world])
            rows[-1].append(np.tanh(3 * (states["puck"][:, 0] + vx / (drag + 0.1))))
        truth = torch.from_numpy(np.hstack([np.array(r, np.float32) for r in rows]).T.copy())
        truth[:, :2] *= mirror[:, 1:]
        return torch.cat([values, truth], -1)
