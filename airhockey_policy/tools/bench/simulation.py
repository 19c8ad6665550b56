"""Closed-loop MuJoCo, bare calls of `mj_step` and the planar simulator, on one core and two."""

from __future__ import annotations

import importlib.util
import multiprocessing
import os
import time
from concurrent.futures import ProcessPoolExecutor
from itertools import repeat
from typing import Any

import mujoco
import numpy as np

from airhockey_policy.policy.catalogue import load_defender
from airhockey_policy.policy.interception import FREE_CONTRACT
from airhockey_policy.simulation.episodes import BATCH, episodes_for, play
from airhockey_policy.simulation.model import scene_model
from airhockey_policy.simulation.shots.sources import load_shots
from airhockey_policy.simulation.world import STEPS_PER_TICK
from airhockey_policy.tracking.faults import HARD_FAULTS, FaultSettings
from airhockey_policy.world import Setup
from airhockey_policy.world.driver import IDEAL

_BARE_TICKS = 40
_PLANAR_TABLES = 1024
_HELD_TICKS = 5


def measure(ticks: int, setup: Setup) -> dict[str, Any]:
    """Return control steps per second. On two cores, two processes run at once."""
    os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")
    rates: dict[str, list[float]] = {}
    works = {"closed_loop": _closed_loop, "bare": _bare}
    if importlib.util.find_spec("numba"):
        works["planar"] = _planar
    with ProcessPoolExecutor(2, multiprocessing.get_context("spawn")) as pool:
        list(pool.map(_closed_loop, (2, 2), repeat(setup)))
        for _ in range(max(ticks // 600, 1)):
            for name, work in works.items():
                for cores, suffix in ((1, ""), (2, "_two_cores")):
                    shares = pool.map(work, [min(ticks, BATCH)] * cores, repeat(setup))
                    rates.setdefault(name + suffix, []).append(sum(shares))
    rate = {name: float(np.median(values)) for name, values in rates.items()}
    planar = (
        {"planar_to_closed_loop": round(rate["planar"] / rate["closed_loop"])}
        if "planar" in rate
        else {}
    )
    return planar | {
        "steps_per_second": {name: round(value) for name, value in rate.items()},
        "share_of_bare": round(rate["closed_loop"] / rate["bare"], 2),
        "two_core_speed_up": {
            name: round(rate[f"{name}_two_cores"] / rate[name], 2) for name in works
        },
    }


def _closed_loop(shots: int, setup: Setup) -> float:
    """The paper's conditions: k0 behind the ideal drive."""
    served, faults = load_shots("validation", setup, shots), FaultSettings(blackout_ms=400)
    episodes = episodes_for(served, setup.behind(IDEAL), faults)
    defender, start = load_defender("k0", setup), time.perf_counter()
    steps = sum(len(rollout.actions) for rollout in play(defender, episodes))
    return steps / (time.perf_counter() - start)


def _planar(shots: int, setup: Setup) -> float:
    """Wild shots under the hard faults, and a mallet sent all over by no policy."""
    from airhockey_policy.simulation.planar.batch import PlanarTask

    episodes = episodes_for(load_shots("wild_validation", setup, shots), setup, HARD_FAULTS)
    task = PlanarTask(_PLANAR_TABLES, FREE_CONTRACT, episodes)
    targets = np.random.default_rng(0).uniform(-1, 1, (shots, _PLANAR_TABLES, 2))
    start = time.perf_counter()
    for actions in targets:
        for _ in range(_HELD_TICKS):
            task.step(actions)
    return shots * _HELD_TICKS * _PLANAR_TABLES / (time.perf_counter() - start)


def _bare(shots: int, setup: Setup) -> float:
    """The same scene and shots with the arm holding still, and no Python between physics steps."""
    model, home = scene_model(setup.physics, setup), setup.kinematics.home
    data, elapsed = mujoco.MjData(model), 0.0
    for shot in load_shots("validation", setup, shots):
        mujoco.mj_resetData(model, data)
        data.qpos[: len(home)] = data.ctrl[: len(home)] = home
        data.qpos[-3:-1], data.qvel[-3:-1] = (shot.x, shot.y), (shot.vx, shot.vy)
        start = time.perf_counter()
        mujoco.mj_step(model, data, _BARE_TICKS * STEPS_PER_TICK)
        elapsed += time.perf_counter() - start
    return shots * _BARE_TICKS / elapsed
