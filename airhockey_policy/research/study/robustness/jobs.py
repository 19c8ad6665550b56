"""Playing one policy under one condition."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from airhockey_policy.policy.baselines import BASELINES
from airhockey_policy.policy.contract import Contract
from airhockey_policy.policy.features import joint_features
from airhockey_policy.policy.observation import Scale
from airhockey_policy.policy.onnx_model import OnnxModel
from airhockey_policy.research.conditions import Condition
from airhockey_policy.research.study.scheduler import Result
from airhockey_policy.simulation.episodes import Rollout
from airhockey_policy.table.geometry import PERIOD
from airhockey_policy.world import Setup


def outcomes(
    policy: str | bytes, setup: Setup, condition: Condition, split: str, count: int | None
) -> Result:
    """`policy` is a baseline's name or a model file's content."""
    defender = BASELINES[policy](setup) if isinstance(policy, str) else OnnxModel.from_bytes(policy)
    rollouts = condition.play(defender, setup, split, count)
    details = {"broken": sum(bool(rollout.broken) for rollout in rollouts)}
    names = np.array([rollout.outcome.value for rollout in rollouts], str)
    return Result({"outcomes": names}, details | smoothness(rollouts, defender.contract, setup))


def smoothness(rollouts: Sequence[Rollout], contract: Contract, setup: Setup) -> dict[str, float]:
    """Differences of the measured joint angles over 20 ms, for the joint that moves most.

    They are read from the observations, so a policy that does not see this arm's joints has none.
    """
    count = len(setup.robot.chain)
    sees_them = contract.observation_layout[:count] == tuple(joint_features(count)[:count])
    if not (sees_them and contract.setup.is_built_as(setup)):
        return {}
    scale = Scale(contract.observation_low[:count], contract.observation_high[:count])
    paths = [scale.physical(rollout.observations[:, :count]) for rollout in rollouts]
    still = np.zeros((1, count))
    acceleration, jerk = (
        np.abs(np.concatenate([still, *(np.diff(path, n, axis=0) for path in paths)])) / PERIOD**n
        for n in (2, 3)
    )
    return {
        "peak_acceleration": float(acceleration.max()),
        "peak_acceleration_percent": float(100 * (acceleration / setup.robot.accelerations).max()),
        "peak_jerk": float(jerk.max()),
        "rms_jerk": float(np.sqrt((jerk**2).mean(0)).max()),
    }
