"""The keeper's contract, and a trainable network from a model file."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
import onnx
import torch
from onnx import numpy_helper

from airhockey_policy.common.errors import AirHockeyError
from airhockey_policy.common.files import read_bytes
from airhockey_policy.policy.catalogue import load_defender, model_path
from airhockey_policy.policy.features import MALLET_XY, MOTION, PUCK_XY, VISIBILITY
from airhockey_policy.policy.interception import BRISK_ARM, FREE_CONTRACT
from airhockey_policy.policy.observation import Observer
from airhockey_policy.policy.onnx_model import MAX_MODEL_BYTES, OnnxModel
from airhockey_policy.rules.shot import MAX_SPEED
from airhockey_policy.training.networks import LinearCore, MemoryNetwork
from airhockey_policy.world import CHALLENGE

_USUAL = FREE_CONTRACT.observing((*MALLET_XY, *PUCK_XY, *MOTION, VISIBILITY), CHALLENGE)
# The model's own world. On any other, what it sees and does is translated. The usual bounds
# would clip the velocity of a fast puck.
CONTRACT = replace(
    _USUAL,
    observation_low=(*_USUAL.observation_low[:-2], -MAX_SPEED, -MAX_SPEED),
    observation_high=(*_USUAL.observation_high[:-2], MAX_SPEED, MAX_SPEED),
    arm=BRISK_ARM,
)
# In training, observations are multiplied by this, so that a slow puck's velocity is not tiny.
INPUT_GAIN = torch.tensor(
    Observer(CONTRACT).scale.half_range / Observer(_USUAL).scale.half_range, dtype=torch.float32
)
_FIRST_GAIN = 3.0
_FIRST_DRIVE = -0.9
_SHARED = "hidden_puck", "workspace_low", "workspace_high", "locked_steps", "filter_denominator"


def new_keeper(seed: int) -> MemoryNetwork:
    """Untrained. It aims at a point near the goal line."""
    keeper = MemoryNetwork(core := LinearCore(), len(CONTRACT.observation_layout), seed)
    core.scale_channels()
    with torch.no_grad():
        keeper.encoder1.weight.mul_(_FIRST_GAIN)
        keeper.head2.weight.mul_(0.1)
        keeper.head2.bias[0] = _FIRST_DRIVE
    return keeper


@torch.no_grad()
def for_export(keeper: MemoryNetwork) -> MemoryNetwork:
    """Return the same function of the contract's own observations."""
    plain = keeper.folded()
    plain.encoder1.weight.mul_(INPUT_GAIN)
    return plain


def keeper_from(source: str) -> MemoryNetwork:
    """Return the model as a keeper: joints that it observes are taken to stay at home, and
    features that it lacks start without effect."""
    model, layout = load_defender(source, CONTRACT.setup), CONTRACT.observation_layout
    old, keeper = model.contract, MemoryNetwork(core := LinearCore(), len(layout), 0)
    unfit = AirHockeyError(
        f"{source} is no model like k0_keeper or k0_robust, so it cannot start one"
    )
    usual = old.observing(old.observation_layout, CONTRACT.setup) == old
    like_ours = replace(old.bare(), arm=CONTRACT.arm) == CONTRACT
    if not (isinstance(model, OnnxModel) and (usual or like_ours)):
        raise unfit
    graph = onnx.load_from_string(read_bytes(model_path(source), MAX_MODEL_BYTES)).graph
    weights = {w.name: numpy_helper.to_array(w).copy() for w in graph.initializer}
    alike = all(getattr(old, name) == getattr(CONTRACT, name) for name in _SHARED)
    if not alike or set(weights) != set(keeper.state_dict()):
        raise unfit
    home, mallet = old.setup.kinematics.home, np.array(old.setup.table.home)
    at_home = Observer(old).observe(home, 0 * home, mallet, mallet)
    columns = dict(zip(old.observation_layout, weights["encoder1.weight"].T, strict=True))
    for (name, column), value in zip(columns.items(), at_home, strict=True):
        weights["encoder1.bias"] += column * value * (name not in layout)
    nothing = np.zeros_like(weights["encoder1.bias"])
    weights["encoder1.weight"] = np.stack([columns.get(name, nothing) for name in layout], axis=1)
    try:
        keeper.load_state_dict({name: torch.from_numpy(value) for name, value in weights.items()})
    except RuntimeError:
        raise unfit from None
    with torch.no_grad():  # The same function, but a step moves slow and fast channels alike.
        if like_ours:
            keeper.encoder1.weight.div_(INPUT_GAIN)
        gain = core.scale_channels()
        core.linear.weight.div_(gain[:, None])
        core.linear.bias.div_(gain)
    return keeper
