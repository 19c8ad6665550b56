"""A keeper on planar tables: stretches of play to learn from, and its share of goals."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from airhockey_policy.common.arrays import Floats
from airhockey_policy.policy.contract import ACTION_SIZE
from airhockey_policy.policy.defender import Defender
from airhockey_policy.policy.interception import Interception, path_slope
from airhockey_policy.rules.outcomes import Outcome
from airhockey_policy.simulation.planar.batch import PlanarTask
from airhockey_policy.simulation.planar.kernel import OUTCOMES
from airhockey_policy.simulation.task import Episode
from airhockey_policy.table.flight import y_after
from airhockey_policy.table.geometry import Table
from airhockey_policy.training.keeper.episodes import FAST_RANGE
from airhockey_policy.training.keeper.network import CONTRACT, INPUT_GAIN
from airhockey_policy.training.networks import MEMORY, MemoryNetwork
from airhockey_policy.training.planar_world import planar_settings

STEPS = 48
TRUTH_SIZE = 28
# Where the truth has half of the puck's vx.
HALF_VX = 14
_CROSSING_X = Interception().crossing_x
# A puck that lingers after a contact is left to the guard, which usually holds.
_PENALTIES = {Outcome.CONCEDED: 1.0, Outcome.TIMEOUT_AFTER_CONTACT: 0.6}
_COSTS = np.array([_PENALTIES.get(outcome, 0.0) if outcome else 0.0 for outcome in OUTCOMES])
_CONCEDED = OUTCOMES.index(Outcome.CONCEDED)
# Goals from slow shots are so much rarer that they would otherwise be lost among the fast ones'.
_SLOW_WEIGHT = 2.5
_LINGERING_COST = 0.002
_REPEAT_SHARE = 0.6
_TRUE = "puck", "mallet", "mallet_velocity", "step", "episode", "onset", "touched"


class Tables:
    """Plays on from where it stopped. Each list of episodes gets an equal share of the tables."""

    def __init__(self, size: int, episodes: Sequence[Sequence[Episode]], seed: int) -> None:
        self._tasks = [
            PlanarTask(size // len(episodes), CONTRACT, some, planar_settings(some[0].setup))
            for some in episodes
        ]
        for number, task in enumerate(self._tasks):
            task.reset(seed + number)
        self._tables = [some[0].setup.table for some in episodes]
        size = sum(len(task.states) for task in self._tasks)
        self._carried = torch.zeros(size, ACTION_SIZE), torch.zeros(size, MEMORY)
        self._has_seen = np.zeros(size, bool)
        self.shots = self.goals = 0

    @torch.no_grad()
    def gather(
        self, keeper: MemoryNetwork, deviation: float, teacher: Defender | None = None
    ) -> dict[str, Tensor]:
        """Return columns of (step, table, ...), and the `first` action and `memory` carried in.

        A step that is not `live` only restarts its table. `truth` is for the critic, near unit
        scale, and has one step more. Its first five values are also the label of foresight: the y
        at which the puck will pass the mallet, in how many seconds, whether it has been touched,
        whether it would score, and the cosine of its angle then. A `teacher` adds its `advice`.
        """
        first, memory = self._carried
        rows, advice, moments = [], [], [self._moments()]
        for _ in range(STEPS):
            observed = np.vstack([task.observations for task in self._tasks])
            observation = INPUT_GAIN * torch.from_numpy(observed)
            # As on the robot, the memory begins at the first sighting.
            kept = torch.from_numpy(self._has_seen & (self._column("step") > 0)).float()[:, None]
            self._has_seen = self._column("sighted_at") >= 0
            if teacher:
                advice.append(torch.from_numpy(teacher.act(observed, {}, self._true_puck())[0]))
            mean, _ = self._carried = keeper(observation, *(kept * c for c in self._carried))
            action, live = mean + deviation * torch.randn_like(mean), self._column("outcome") == 0
            for task, part in zip(self._tasks, action.chunk(len(self._tasks)), strict=True):
                task.step(part.numpy())
                if deviation:
                    _repeat_goals(task)
            codes = self._column("outcome").astype(int)
            reward = -_COSTS[codes] * self._weights() - _LINGERING_COST * self._column("touched")
            self.shots += int((codes > 0).sum())
            self.goals += int((codes == _CONCEDED).sum())
            flags = (torch.from_numpy(np.float32(column)) for column in (live, codes == 0, reward))
            rows.append((observation, kept, mean, action, *flags))
            moments.append(self._moments())
        names = "observation", "kept", "mean", "action", "live", "continues", "reward"
        columns = {
            name: torch.stack(column)
            for name, column in zip(names, zip(*rows, strict=True), strict=True)
        }
        if teacher:
            columns["advice"] = torch.stack(advice)
        worlds = zip(self._tasks, zip(*moments, strict=True), self._tables, strict=True)
        truth = torch.cat([_truth(*world) for world in worlds], 1)
        return columns | {
            "truth": torch.cat([truth, torch.cat([first[None], columns["mean"]])], -1),
            "first": first[None],
            "memory": memory[None],
        }

    def _column(self, name: str) -> Floats:
        return np.concatenate([task.states[name] for task in self._tasks])

    def _weights(self) -> Floats:
        shots = np.vstack([task.episodes["shot"][task.states["episode"]] for task in self._tasks])
        return np.where(np.hypot(shots[:, 2], shots[:, 3]) < FAST_RANGE[0], _SLOW_WEIGHT, 1.0)

    def _true_puck(self) -> Floats:
        """On the contract's table."""
        stretches = (np.tile(table.stretch(CONTRACT.setup.table), 2) for table in self._tables)
        pairs = zip(self._tasks, stretches, strict=True)
        return np.vstack([task.states["puck"][:, :4] * stretch for task, stretch in pairs])

    def _moments(self) -> list[dict[str, Floats]]:
        return [{name: task.states[name].copy() for name in _TRUE} for task in self._tasks]


def _repeat_goals(task: PlanarTask) -> None:
    """Goals are rare, so a shot that went in is often served again, under new noise."""
    goals = np.flatnonzero(task.codes == _CONCEDED)
    task.serve_again(goals[torch.rand(len(goals)).numpy() < _REPEAT_SHARE])


def _truth(task: PlanarTask, moments: Sequence[dict[str, Floats]], own: Table) -> Tensor:
    """Mirrored so that the puck crosses at y > 0, but for the first value.

    Places are stretched from the task's `own` table to the contract's, where the keeper acts.
    """
    states = {name: np.concatenate([moment[name] for moment in moments]) for name in _TRUE}
    episodes, table = task.episodes, CONTRACT.setup.table
    stretch = own.stretch(table)
    goal_x = -own.half_length * stretch[0]
    x, y, vx, vy = (states["puck"][:, :4] * (*stretch, *stretch)).T
    (mx, my), (ux, uy) = ((states[name] * stretch).T for name in ("mallet", "mallet_velocity"))
    faults, step, index = episodes["faults"], states["step"], states["episode"]
    factor = episodes["rim_restitution"][index] / episodes["rim_glide"][index]
    distance, slope = x - _CROSSING_X, path_slope(vx, vy)
    crossing = y_after(distance.clip(0), y, slope, factor, table.rim_y)
    at_goal = y_after(x - goal_x, y, slope, factor, table.rim_y)
    seconds = (distance / np.maximum(-vx, 0.2)).clip(-0.5, 2)
    onset = states["onset"] - step
    ending = onset + faults["blackout_ms"][index] / 20
    across = [3 * y, vy, 8 * my, 2 * uy, np.tanh(8 * (y - my)), 6 * crossing, 6 * at_goal]
    across.append(np.tanh(10 * (crossing - my)))
    along = [x, vx / 2, 10 * (mx + 0.8), ux, np.tanh(5 * (x - mx)), np.tanh(6 * seconds)]
    context = [np.tanh(onset / 10), np.tanh(ending / 10), faults["noise_mm"][index] / 5]
    context += [np.tanh(ending / 10 - 5 * seconds), 3 * episodes["filter_gain"][index] - 1]
    context += [np.tanh(episodes["late_steps"][index] - step), np.full(len(x), stretch[1])]
    mirrored = np.where(crossing < 0, -1, 1) * np.array(across)
    last_slope = (at_goal - crossing) / (_CROSSING_X - goal_x)
    passing = crossing + last_slope * (_CROSSING_X - mx)
    label = [passing, seconds, states["touched"], own.between_posts(at_goal / stretch[1])]
    rows = np.vstack([*label, 1 / np.hypot(1, last_slope), mirrored, *along, *context])
    return torch.from_numpy(rows.T.astype(np.float32)).reshape(len(moments), len(task.states), -1)
