"""A lab's own players: shots like those in their recordings, and some kept aside to judge by."""

from __future__ import annotations

import hashlib
import math
from collections.abc import Sequence

import numpy as np

from airhockey_policy.common.arrays import Floats
from airhockey_policy.common.errors import AirHockeyError
from airhockey_policy.recording.approaches import Approach
from airhockey_policy.rules.shot import MAX_SPEED, Shot
from airhockey_policy.simulation.shots.wild import GROUPS, heading_for
from airhockey_policy.table.geometry import PERIOD, Table
from airhockey_policy.table.physics import Physics

FEWEST_SHOTS = 9
_ASIDE_EVERY = 3
_PLACE_SPREAD = 0.05  # m
_SPEED_SPREAD = 0.12
_SPIN_SPREAD = 3.0  # rad/s for each m/s
# A recording begins before the stroke. The puck is struck once it has this share of its top speed.
_STRUCK = 0.8
_SLOWEST = 0.8  # m/s


class Players:
    """Every third of the shots is `aside`, and nothing is drawn from those."""

    def __init__(self, shots: Sequence[Shot]) -> None:
        if len(shots) < FEWEST_SHOTS:
            raise AirHockeyError(
                f"found {len(shots)} shots on goal, expected at least {FEWEST_SHOTS} to learn from "
                "and to judge by: record more play"
            )
        self.aside = list(shots[_ASIDE_EVERY - 1 :: _ASIDE_EVERY])
        taught = [shot for number, shot in enumerate(shots, 1) if number % _ASIDE_EVERY]
        self._strokes = np.array([_stroke(shot) for shot in taught])

    @property
    def digest(self) -> str:
        """Of what is learnt from, so that a checkpoint is not continued with other players."""
        return hashlib.sha256(self._strokes.round(4).tobytes()).hexdigest()

    def summary(self) -> str:
        speeds = np.hypot(*self._strokes[:, 2:].T)
        return (
            f"Learning from {len(speeds)} shots at {speeds.min():.1f} to {speeds.max():.1f} m/s. "
            f"{len(self.aside)} more are kept aside."
        )

    def draw(self, rng: np.random.Generator, physics: Physics, table: Table) -> Shot:
        """Vary one stroke, and aim it anywhere into the goal by the way nearest to its own."""
        x, y, vx, vy = self._strokes[rng.integers(len(self._strokes))].tolist()
        dx, dy, faster, spin = rng.standard_normal(4).tolist()
        x = min(max(x + _PLACE_SPREAD * dx, 0.0), table.rim_x)
        y = min(max(y + _PLACE_SPREAD * dy, -table.rim_y), table.rim_y)
        speed = min(max(math.hypot(vx, vy) * math.exp(_SPEED_SPREAD * faster), _SLOWEST), MAX_SPEED)
        aim, ways = table.goal_half_width * rng.uniform(-1, 1), range(1 - len(GROUPS), len(GROUPS))
        headings = {rims: heading_for((x, y), aim, rims, physics, table) for rims in ways}
        rims = max(ways, key=lambda way: math.cos(headings[way] - math.atan2(vy, vx)))
        vx, vy = speed * math.cos(headings[rims]), speed * math.sin(headings[rims])
        return Shot(x, y, vx, vy, _SPIN_SPREAD * speed * spin, GROUPS[abs(rims)])


def _stroke(shot: Shot) -> Floats:
    """Return the puck's x, y, vx and vy as it leaves the player's mallet."""
    if not isinstance(shot, Approach) or len(shot.path) < 2:
        return np.array([shot.x, shot.y, shot.vx, shot.vy])
    far_half = int(np.sum(np.minimum.accumulate(shot.path[:, 0]) >= 0))
    velocities = np.diff(shot.path[: max(far_half, 1) + 1], axis=0) / PERIOD
    first = np.argmax(velocities[:, 0] <= _STRUCK * velocities[:, 0].min())
    return np.concatenate([shot.path[first], velocities[first]])
