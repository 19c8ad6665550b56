"""How the mallet must meet a puck to bank it in, and what earlier strokes teach about that.

Every stroke is a bank off the far rim: an arm is fastest sideways, and a straight shot meets a
mallet that waits before the goal. Places, velocities and directions are x + iy.
"""

from __future__ import annotations

import math

import numpy as np

from airhockey_policy.common.arrays import Complexes, Floats, Real
from airhockey_policy.policy.planning.course import Course
from airhockey_policy.table.geometry import Table
from airhockey_policy.table.physics import MALLET_RUB
from airhockey_policy.world import Setup

# The mallet moves this much more across the table than the puck is sent, since that is faster.
SKEW = math.radians(15)
# Of half the goal's width, towards the rim that the puck comes from and away from their mallet.
_NEAR_POST = 0.17
# Deviations in radians: of the turn for each of `_traits`, and of a single shot.
_PRIOR = np.radians([3, 0.5, 4, 6])
_SCATTER = math.radians(1.2)
# Of the prior, so much may change from one stroke to the next.
_WANDER = 0.025
# A miss of more deviations is a bad bounce, and counts as one of so many.
_ODD = 1.5
# A larger surprise, in seconds, means that the arm's pace has changed.
_OTHER_PACE = 0.03
_TIMING_WEIGHT = 0.2
_LARGEST_TURN = math.radians(10)


def far_side(places: Complexes | complex) -> Real:
    """Return the sign of the far rim's y."""
    return 1 - 2 * (places.imag >= 0)


def meeting(
    setup: Setup, places: Real, drift: Real = 0j, turn: Real = 0.0
) -> tuple[Complexes, Complexes]:
    """Return where the mallet is as it meets each puck, and the direction in which it moves.

    `drift` is the puck's velocity as a share of the mallet's speed. `turn` makes the shot steeper.
    """
    table, physics, side = setup.table, setup.physics, far_side(places)
    beyond = (table.rim_y - _NEAR_POST * table.goal_half_width) / physics.bank_factor
    way = table.half_length + 1j * side * (table.rim_y + beyond) - places
    heading = way / abs(way) * np.exp(1j * side * turn)
    # In the frame of the line from the mallet's centre to the puck's, which is nearly `heading`.
    mallet, puck, bounce = np.exp(1j * side * SKEW), drift / heading, physics.mallet_restitution
    along = (1 + bounce) * mallet.real - bounce * puck.real
    normal = heading * np.exp(
        -1j * np.arctan2(MALLET_RUB * mallet.imag + (1 - MALLET_RUB) * puck.imag, along)
    )
    return places - table.reach * normal, normal * mallet


class Aim:
    """A real mallet's grip, a rim's bounce and a servo's lag all turn a shot, each time alike.

    `turn` makes up for them. `late` is by how many seconds the mallet has lately come after its
    time, as under `speed_scale`.
    """

    def __init__(self) -> None:
        self.late = 0.0
        self._weights: Floats = np.zeros(len(_PRIOR))
        self._doubt: Floats = np.diag(_PRIOR**2)

    def turn(self, table: Table, place: complex) -> float:
        """Return it in radians, for a stroke at this place."""
        return float(np.clip(self._weights @ _traits(table, place), -_LARGEST_TURN, _LARGEST_TURN))

    def time(self, late: float) -> None:
        """One stroke came so much later than was expected, `late` included."""
        self.late += late if abs(late) > _OTHER_PACE else _TIMING_WEIGHT * late

    def learn(self, setup: Setup, struck_at: complex, course: Course) -> None:
        """One step of a Kalman filter. `course` is that of the puck after the rim."""
        traits, doubt = (
            _traits(setup.table, struck_at),
            self._doubt + np.diag((_WANDER * _PRIOR) ** 2),
        )
        spread = traits @ doubt @ traits + _SCATTER**2
        odd, gain = _ODD * math.sqrt(spread), doubt @ traits / spread
        self._weights = self._weights - gain * np.clip(_error(setup, struck_at, course), -odd, odd)
        self._doubt = doubt - np.outer(gain, doubt @ traits)


def _traits(table: Table, place: complex) -> Floats:
    """The turn is linear in these. The last two are about zero where most strokes are played."""
    along, across = place.real / table.half_length + 0.6, abs(place.imag) / table.rim_y - 0.5
    return np.array([1, far_side(place), along, across])


def _error(setup: Setup, struck_at: complex, course: Course) -> float:
    """Return by how many radians the shot was too steep."""
    table, bank, velocity = setup.table, setup.physics.bank_factor, course.velocity
    arrival = course.place + velocity * (table.half_length - course.place.real) / velocity.real
    miss = _NEAR_POST * table.goal_half_width - far_side(struck_at) * arrival.imag
    slope = abs(velocity.imag / velocity.real) / bank
    return float(miss / bank / ((table.half_length - struck_at.real) * (1 + slope**2)))
