"""How far two descriptions of an arm are apart, whichever frames each has chosen for its links."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from airhockey_policy.arm.chain import Chain
from airhockey_policy.arm.kinematics import Kinematics
from airhockey_policy.arm.placement import PlacedArm
from airhockey_policy.common.arrays import Floats

# A tilted axis counts as the offset of a point this far along it.
_LEVER = 0.5  # m
_SQUARE = 1e-6  # rad


def axis_distance(arm: PlacedArm, other: Chain) -> float:
    """Return the most metres between an axis of the arm and the other's, at home and at zero."""
    ours, theirs = (kinematics.pose(_poses(arm)).links for kinematics in (arm, _as(arm, other)))
    axes, offsets = theirs[..., :3, 2], ours[..., :3, 3] - theirs[..., :3, 3]
    turning = [not joint.sliding for joint in other.joints]
    apart = np.linalg.norm(np.cross(offsets, axes), axis=-1) * turning
    return float((apart + _LEVER * np.linalg.norm(ours[..., :3, 2] - axes, axis=-1)).max())


def tip_distance(arm: PlacedArm, other: Chain) -> float:
    """Return the metres by which the other chain would move the striker's end, at home."""
    return float(np.linalg.norm(arm.pose(arm.home).tip - _as(arm, other).pose(arm.home).tip))


def with_geometry(chain: Chain, other: Chain) -> Chain:
    """Return `chain`, with its joints placed as the other's are."""
    joints = (
        replace(ours, offset=theirs.offset, orientation=theirs.orientation)
        for ours, theirs in zip(chain.joints, other.joints, strict=True)
    )
    return replace(chain, joints=tuple(joints))


def is_nominal(arm: PlacedArm, other: Chain) -> bool:
    """Whether each of the other's axes is exactly along or across the next, as no real arm's is."""
    axes = _as(arm, other).pose(np.zeros(len(other))).links[:, :3, 2]
    sines = np.linalg.norm(np.cross(axes[:-1], axes[1:]), axis=-1)
    return bool((sines * np.abs((axes[:-1] * axes[1:]).sum(-1)) < _SQUARE).all())


def _poses(arm: PlacedArm) -> Floats:
    return np.stack([arm.home, np.zeros_like(arm.home)])


def _as(arm: PlacedArm, chain: Chain) -> Kinematics:
    return Kinematics(replace(arm.robot, chain=chain), arm.table)
