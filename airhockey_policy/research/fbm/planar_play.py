"""The same reward-free play in the planar simulator, which is fast enough never to repeat any."""

from __future__ import annotations

import numpy as np

from airhockey_policy.research.fbm.decisions import TRAINING_FAULTS
from airhockey_policy.research.fbm.play import TABLES, Wanderer
from airhockey_policy.research.sequences import Sequences
from airhockey_policy.rules.outcomes import Outcome
from airhockey_policy.simulation.planar.batch import PlanarSettings, PlanarTask
from airhockey_policy.simulation.planar.kernel import OUTCOMES
from airhockey_policy.simulation.shots.wild import BANK_PATTERN, draw_shot
from airhockey_policy.simulation.task import Episode
from airhockey_policy.world import Setup

_MOST_TABLES = 1024
_EPISODES_PER_TABLE = 16
_PLAYS_PER_SHOT = 5
_SETTINGS = PlanarSettings(lag_ms=0, lag_spread_ms=20)
_ENDS = np.array(
    [(bool(o), bool(o and o.saved), o is Outcome.CONCEDED) for o in OUTCOMES], np.float32
)


def gather_planar(count: int, rng: np.random.Generator, setup: Setup) -> Sequences:
    """Return at least `count` episodes, as `gather` does but with their tracking faults."""
    size, wanderer = min(count // _EPISODES_PER_TABLE + 1, _MOST_TABLES), Wanderer(rng)
    task = PlanarTask(size, wanderer.contract, _episodes(count, rng, setup), _SETTINGS)
    task.reset(int(rng.integers(2**62)))
    memory, states, rows, ended = wanderer.initial_memory(size), task.states, [], 0
    while ended < count:
        if (fresh := states["step"] == 0).any():
            new = wanderer.initial_memory(int(fresh.sum()))
            for name, values in new.items():
                memory[name][fresh] = values
        puck, end = states["puck"].astype(np.float32), _ENDS[task.codes]
        action, memory = wanderer.act(task.observations, memory, puck)
        taken = (action * (1 - end[:, :1])).astype(np.float32)
        rows.append((task.observations, puck, states["mallet"].astype(np.float32), taken, end))
        ended += int(end[:, 0].sum())
        task.step(action)
    names = "observation", "puck", "mallet", "action", "end"
    tables = dict(zip(names, (np.stack(c, 1) for c in zip(*rows, strict=True)), strict=True))
    # Each table's last shot is unfinished, and is left out.
    whole = np.maximum.accumulate(tables["end"][:, ::-1, 0], axis=1)[:, ::-1] > 0
    columns = {name: column[whole] for name, column in tables.items()}
    return Sequences(columns, np.diff(np.flatnonzero(columns["end"][:, 0]), prepend=-1))


def _episodes(count: int, rng: np.random.Generator, setup: Setup) -> list[Episode]:
    tables, episodes = [table.around(setup.physics) for table in TABLES], []
    for _ in range(count // _PLAYS_PER_SHOT + 1):
        physics, banks = tables[rng.integers(len(tables))], int(rng.choice(BANK_PATTERN))
        faults = TRAINING_FAULTS[rng.integers(len(TRAINING_FAULTS))]
        shot = draw_shot(rng, banks, physics, on_target=True, table=setup.table)
        episodes.append(Episode(shot, setup, faults, other_physics=physics))
    return episodes
