"""The compiled simulator's data, as NumPy records. Numba passes one of those as a bare pointer."""

from __future__ import annotations

import os
from collections.abc import Callable
from typing import Any, TypeVar

import numba
import numpy as np

from airhockey_policy.arm.chain import MAX_JOINTS
from airhockey_policy.common.settings import describe
from airhockey_policy.policy.features import measured_features
from airhockey_policy.tracking.faults import HISTORY, FaultSettings

F = TypeVar("F", bound=Callable[..., Any])
Record = Any
MAX_FEATURES = len(measured_features(MAX_JOINTS)) + 1
# Each joint, the tip's three coordinates, each link's height, and the tilt.
MAX_BOUNDS = 2 * MAX_JOINTS + 4
# So many commands span the longest `Driver.delay`.
SENT_TICKS = 4


def compiled(function: F) -> F:
    """Sums may be reordered. NaN keeps its meaning, and the code counts no references.

    Numba's cache misses a change in another module, so it is used only where one is named.
    """
    cache = "NUMBA_CACHE_DIR" in os.environ
    flags = {"contract", "reassoc", "arcp", "nsz"}
    result: F = numba.njit(function, fastmath=flags, error_model="numpy", _nrt=False, cache=cache)
    return result


def _record(**fields: Any) -> np.dtype[Any]:
    """A field is a type, or the shape of an array of floats."""
    described = [
        (name, float, kind) if isinstance(kind, int | tuple) else (name, kind)
        for name, kind in fields.items()
    ]
    return np.dtype(described, align=True)


POSE = _record(origins=(MAX_JOINTS, 3), axes=(MAX_JOINTS, 3), task=5, lever=3, room=MAX_BOUNDS)
ARM = _record(
    **dict.fromkeys(("joints", "frames", "mimics", "rows", "links"), int),
    **dict.fromkeys(("sliding", "watched", "speed", "step", "limit", "limit_step"), MAX_JOINTS),
    **dict.fromkeys(("low", "high"), MAX_BOUNDS),
    **dict.fromkeys(("gain", "damping", "home"), 5),
    **dict.fromkeys(("workspace_low", "workspace_high"), 2),
    # For each frame, the driven joint that moves it, and by how much.
    **dict.fromkeys(("leader", "ratio"), MAX_JOINTS),
    mounts=(MAX_JOINTS, 3, 4),
    end=3,
    lever=3,
    delay=float,
    # Room to work in. All tables share it, so that it stays in the processor's cache.
    **dict.fromkeys(("wanted", "next_rate", "trial"), MAX_JOINTS),
    jacobian=(5, MAX_JOINTS),
    square=(5, 5),
    demand=5,
    scratch=POSE,
)
# The names are those of `Table`.
TABLE = _record(
    **dict.fromkeys(("half_length", "half_width", "goal_half_width", "puck_radius"), float),
    **dict.fromkeys(("rim_x", "rim_y", "reach", "return_line", "scale"), float),
)
CONTRACT = _record(
    features=int,
    **dict.fromkeys(("columns", "centre", "half_range", "hidden", "values"), MAX_FEATURES),
    **dict.fromkeys(("stretch", "action_centre", "action_half_range"), 2),
)
FAULTS = _record(**dict.fromkeys(describe(FaultSettings), float))
EPISODE = _record(
    **dict.fromkeys(("drag", "dry_drag", "rim_restitution", "rim_glide"), float),
    **dict.fromkeys(("restitution_spread", "glide_spread", "mallet_damping", "filter_gain"), float),
    late_steps=int,
    drift_s=float,
    shot=5,
    puck=5,
    joints=MAX_JOINTS,
    faults=FAULTS,
)
# All that changes on one table. `position`, `velocity` and `rate` are a `Command`'s.
STATE = _record(
    **dict.fromkeys(("episode", "step", "touched", "outcome", "sighted_at", "onset"), int),
    **dict.fromkeys(("touching", "hard"), int),
    **dict.fromkeys(("position", "velocity", "rate", "joints", "speeds"), MAX_JOINTS),
    **dict.fromkeys(("mallet", "mallet_velocity", "seen", "seen_velocity", "sighted", "wander"), 2),
    random=np.uint64,
    puck=5,
    past=(HISTORY, 2),
    sent=(SENT_TICKS, MAX_JOINTS),
    room=MAX_BOUNDS,
    commanded=POSE,
)
WORLD = _record(arm=ARM, table=TABLE, contract=CONTRACT, attacking=int, front=float)
