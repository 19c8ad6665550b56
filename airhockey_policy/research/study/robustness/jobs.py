"""Playing one policy under one condition."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from airhockey_policy.arm import iiwa
from airhockey_policy.policy.baselines import BASELINES
from airhockey_policy.policy.contract import Contract
from airhockey_policy.policy.observation import Scale
from airhockey_policy.policy.onnx_model import OnnxModel
from airhockey_policy.research.study.scheduler import Result
from airhockey_policy.simulation.episodes import Rollout
from airhockey_policy.table.geometry import PERIOD
from airhockey_policy.training.conditions import Condition


def outcomes(policy: str | bytes, condition: Condition, split: str, count: int | None) -> Result:
    """`policy` is a baseline's name or a model file's content."""
    defender = BASELINES[policy]() if isinstance(policy, str) else OnnxModel.from_bytes(policy)
    rollouts = condition.play(defender, split, count)
    details = {"broken": sum(bool(rollout.broken) for rollout in rollouts)}
    names = np.array([rollout.outcome.value for rollout in rollouts], str)
    return Result({"outcomes": names}, details | smoothness(rollouts, defender.contract))


def smoothness(rollouts: Sequence[Rollout], contract: Contract) -> dict[str, float]:
    """Differences of the measured joint angles over 20 ms, for the joint that moves most."""
    scale = Scale(contract.observation_low[: iiwa.JOINTS], contract.observation_high[: iiwa.JOINTS])
    paths = [scale.physical(rollout.observations[:, : iiwa.JOINTS]) for rollout in rollouts]
    still = np.zeros((1, iiwa.JOINTS))
    acceleration, jerk = (
        np.abs(np.concatenate([still, *(np.diff(path, n, axis=0) for path in paths)])) / PERIOD**n
        for n in (2, 3)
    )
    return {
        "peak_acceleration": float(acceleration.max()),
        "peak_acceleration_percent": float(100 * (acceleration / iiwa.ACCELERATION_LIMITS).max()),
        "peak_jerk": float(jerk.max()),
        "rms_jerk": float(np.sqrt((jerk**2).mean(0)).max()),
    }
