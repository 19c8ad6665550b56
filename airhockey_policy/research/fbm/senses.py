"""What a network is shown of a moment: one frame, a stack, a history of stacks, or the truth."""

from __future__ import annotations

import torch
from torch import Tensor

from airhockey_policy.policy.interception import FREE_CONTRACT
from airhockey_policy.policy.observation import MALLET
from airhockey_policy.research.families import Sight
from airhockey_policy.research.fbm.play import HOLD

# A frame is the puck and whether it is visible. Before a shot, frames are zero.
FRAME = slice(16, 19)
FRAME_SIZE = 3
SCENE_SIZES = {"frame": 5, "stack": 20, "history": 20, "truth": 7}
JOINTS = len(FREE_CONTRACT.setup.robot.chain)
_JOINT_VELOCITIES = slice(JOINTS, 2 * JOINTS)
_MALLET_CENTRE = (-0.6, 0.0)
_MALLET_GAIN = 3.0
_FRAME_CENTRE = (0.0, 0.0, 0.5)
_FRAME_GAIN = (2.0, 2.0, 1.0)
_STEP_GAIN = 12.0
_TRUTH_GAIN = (2.0, 4.0, 0.6, 1.0, 0.03)


def scene(sight: Sight, observation: Tensor, frames: Tensor, puck: Tensor | None) -> Tensor:
    """Return the mallet and the puck. This is all that B sees: it would spend z on anything more.

    `frames` are the last `HOLD`, oldest first. Only the truth reads the true `puck` (n, 5).
    """
    mallet = _MALLET_GAIN * (observation[:, MALLET] - torch.tensor(_MALLET_CENTRE))
    if sight == "truth":
        assert puck is not None
        return torch.cat([mallet, puck * torch.tensor(_TRUTH_GAIN)], -1)
    scaled = (frames - torch.tensor(_FRAME_CENTRE)) * torch.tensor(_FRAME_GAIN)
    if sight == "frame":
        return torch.cat([mallet, scaled[:, -1]], -1)
    seen, visible = frames[..., :2], frames[..., 2:]
    steps = _STEP_GAIN * (seen[:, 1:] - seen[:, :-1]) * visible[:, 1:] * visible[:, :-1]
    flat = scaled.reshape(-1, HOLD * FRAME_SIZE), steps.reshape(-1, 2 * (HOLD - 1))
    return torch.cat([mallet, *flat], -1)


def situation(sight: Sight, observation: Tensor, frames: Tensor, puck: Tensor | None) -> Tensor:
    """Return the scene and the joint velocities, which F and the actor see."""
    return torch.cat(
        [scene(sight, observation, frames, puck), observation[:, _JOINT_VELOCITIES]], -1
    )
