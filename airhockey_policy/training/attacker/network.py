"""The attacker: a linear memory of the puck that is designed, and a network on it that is learnt.

The memory has no weights, so training needs no gradient through time.
"""

from __future__ import annotations

from dataclasses import replace

import onnx
import torch
from onnx import numpy_helper
from torch import Tensor, nn

from airhockey_policy.common.errors import AirHockeyError
from airhockey_policy.common.files import read_bytes
from airhockey_policy.policy.catalogue import load_attacker, model_path
from airhockey_policy.policy.features import MALLET_XY, MOTION, PUCK_XY, VISIBILITY
from airhockey_policy.policy.interception import FREE_CONTRACT
from airhockey_policy.policy.observation import Observer
from airhockey_policy.policy.onnx_model import MAX_MODEL_BYTES
from airhockey_policy.table.geometry import PERIOD
from airhockey_policy.training.networks import layers
from airhockey_policy.world import CHALLENGE

# The model's own table. On any other, what it sees and does is translated.
TABLE = CHALLENGE.table
CONTRACT = replace(
    FREE_CONTRACT.observing((*MALLET_XY, *PUCK_XY, *MOTION[:2], VISIBILITY), CHALLENGE),
    workspace_low=TABLE.workspace[0],
    workspace_high=TABLE.workspace[1],
)
# Two estimates of the puck's place and of its velocity, the mallet's mean velocity, whether to
# shoot off a rim, the ticks since the puck was seen, and how often it has been.
_PARTS = [4, 4, 2, 1, 1, 1]
STATE_SIZE = sum(_PARTS)
FEATURES = 31
# One estimate follows a bounce at once. The other is steady under noise.
_PLACE_GAINS, _SPEED_GAINS = torch.tensor([[0.85, 0.85, 0.35, 0.35], [0.55, 0.55, 0.08, 0.08]])
_RIMS = torch.tensor([TABLE.rim_x, TABLE.rim_y] * 2)
_RESTITUTION = 0.78
_MALLET_GAIN = 0.4
_COIN = 700.0
_SCALE = Observer(CONTRACT).scale
_CENTRE, _HALF_RANGE = (torch.tensor(v).float() for v in (_SCALE.centre, _SCALE.half_range))
# The network's output is the target's offset from the mallet, in this many metres.
_STRIDE = 0.1
# The far goal, and its images in the two side rims.
_AIMS_Y = torch.tensor([0.0, 1.0, -1.0]) * TABLE.rim_y * (1 + 1 / CHALLENGE.physics.bank_factor)


def remember(observation: Tensor, state: Tensor) -> Tensor:
    """Two alpha-beta filters, which coast and bounce while the puck is hidden."""
    _, seen, swing, visible = _physical(observation)
    place, velocity, mean_swing, bank, age, count = state.split(_PARTS, -1)
    # The last digits of the first sample toss a coin, so that a replay tosses the same.
    bank = torch.where(count > 0, bank, ((_COIN * seen).sum(-1, keepdim=True).sin() > 0).float())
    place = place + PERIOD * velocity
    beyond = place - torch.maximum(torch.minimum(place, _RIMS), -_RIMS)
    velocity = torch.where(beyond * velocity > 0, -_RESTITUTION * velocity, velocity)
    place = place - (1 + _RESTITUTION) * beyond
    error, count = visible * (torch.cat([seen, seen], -1) - place), count + visible
    # The first few samples, and the first after a gap, count for more.
    doubt = torch.maximum(2 / (count + 1), age / (age + 2))
    place = place + torch.maximum(doubt.clamp(max=1), _PLACE_GAINS) * error
    gain = torch.maximum(doubt * doubt, _SPEED_GAINS) * (count - 1).clamp(0, 1)
    velocity = velocity + gain * error / (PERIOD * (age + 1))
    mean_swing = mean_swing + _MALLET_GAIN * (swing - mean_swing)
    age = (1 - visible) * (age + 1)
    return torch.cat([place, velocity, mean_swing, bank, age, count.clamp(max=20)], -1)


def features(observation: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
    """Return them mirrored so that the puck is at y > 0, and the mirror's factors on x and y."""
    mallet, _, swing, _ = _physical(observation)
    places, velocities, mean_swing, bank, age, _ = state.split(_PARTS, -1)
    side = 2 * (places[:, 3:] >= 0).float() - 1
    mirror = torch.cat([torch.ones_like(side), side], -1)
    quick, steady = (mirror * part for part in places.split(2, -1))
    velocity, drift = (mirror * part for part in velocities.split(2, -1))
    mallet, swing = mirror * mallet, mirror * swing
    offset, (x, y) = quick - mallet, quick.split(1, -1)
    distance = (offset.square().sum(-1, keepdim=True) + 1e-6).sqrt()
    line = offset / distance
    ahead, aside = TABLE.half_length - x, _AIMS_Y - y
    off_aim = (line[:, :1] * aside - line[:, 1:] * ahead) / (ahead * ahead + aside * aside).sqrt()
    gaps = torch.cat([x + TABLE.rim_x, TABLE.rim_y - y], -1)
    parts = [3 * (quick - _CENTRE[:2]), 3 * (mallet - _CENTRE[:2]), (10 * offset).tanh(), line]
    parts += [(20 * (distance - TABLE.reach)).tanh(), (3 * off_aim).tanh(), (25 * gaps).tanh()]
    parts += [1.5 * velocity, 1.5 * drift, (8 * drift).tanh(), (40 * (quick - steady)).tanh()]
    parts += [1.5 * swing, 4 * (swing - mirror * mean_swing), (age / 3).tanh()]
    parts += [(4 * (line[:, :1] * swing[:, 1:] - line[:, 1:] * swing[:, :1])).tanh()]
    parts += [(8 * y).tanh(), (8 * gaps[:, :1]).tanh(), 2 * bank - 1]
    return torch.cat(parts, -1), mirror


def wants_a_bank(state: Tensor) -> Tensor:
    return state[:, -3] > 0


def ticks_unseen(state: Tensor) -> Tensor:
    return state[:, -2:-1]


def on_action_scale(offset: Tensor) -> Tensor:
    return offset / _HALF_RANGE[:2]


def action_for(observation: Tensor, stroke: Tensor) -> Tensor:
    """The mallet is observed on the scale of an action, so an offset adds to it."""
    return (observation[:, :2] + stroke * (_STRIDE / _HALF_RANGE[:2])).clamp(-1, 1)


class Attacker(nn.Module):
    """`forward` is one step, as exported. `stroke` is the part that is trained."""

    def __init__(self) -> None:
        super().__init__()
        self.stroke = layers(FEATURES, 96, 80, 48, 2)

    def forward(
        self, observation: Tensor, previous_action: Tensor, state: Tensor
    ) -> tuple[Tensor, Tensor]:
        state = remember(observation, state)
        values, mirror = features(observation, state)
        return action_for(observation, mirror * self.stroke(values)), state


def attacker_from(source: str) -> Attacker:
    attacker, contract = Attacker(), load_attacker(source).contract
    graph = onnx.load_from_string(read_bytes(model_path(source), MAX_MODEL_BYTES)).graph
    weights = {w.name: torch.tensor(numpy_helper.to_array(w)) for w in graph.initializer}
    own = attacker.state_dict()
    fits = all(name in weights and weights[name].shape == own[name].shape for name in own)
    if not fits or contract.bare() != CONTRACT:
        raise AirHockeyError(f"{source} is no model like k0_attacker, so it cannot start one")
    attacker.load_state_dict({name: weights[name] for name in own})
    return attacker


def _physical(observation: Tensor) -> tuple[Tensor, ...]:
    """The mallet, the puck, the mallet's velocity, and whether the puck is seen."""
    return tuple((_CENTRE + observation * _HALF_RANGE).split(2, -1))
