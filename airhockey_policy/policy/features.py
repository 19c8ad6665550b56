"""The names of what a model can observe, and the usual range of each."""

from __future__ import annotations

from airhockey_policy.world import Setup

MALLET_XY = ("mallet_x", "mallet_y")
PUCK_XY = ("puck_x", "puck_y")
MOTION = ("mallet_vx", "mallet_vy", "puck_vx", "puck_vy")
VISIBILITY = "visible"
_JOINT_SPEED = 1.0  # rad/s
_MALLET_SPEED = 2.0  # m/s
_PUCK_SPEED = 5.0  # m/s


def joint_features(joints: int) -> tuple[str, ...]:
    kinds = ("joint", "joint_velocity")
    return tuple(f"{kind}_{number}" for kind in kinds for number in range(1, joints + 1))


def measured_features(joints: int) -> tuple[str, ...]:
    """All but `visible`, for an arm of so many joints."""
    return *joint_features(joints), *MALLET_XY, *PUCK_XY, *MOTION


def usual_bounds(setup: Setup) -> dict[str, tuple[float, float]]:
    """Return for each measured feature the values that -1 and 1 usually stand for."""
    table, chain = setup.table, setup.robot.chain
    ends = round(table.rim_x, 9), round(table.rim_y, 9), *[_MALLET_SPEED] * 2, *[_PUCK_SPEED] * 2
    bounds = [(joint.low, joint.high) for joint in chain.driven]
    bounds += [(-_JOINT_SPEED, _JOINT_SPEED)] * len(chain)
    bounds += [*zip(*table.workspace, strict=True), *((-end, end) for end in ends)]
    return dict(zip(measured_features(len(chain)), bounds, strict=True))
