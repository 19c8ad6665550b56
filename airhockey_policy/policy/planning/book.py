"""The best stroke of an arm for each place of the puck, worked out ahead of play."""

from __future__ import annotations

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from airhockey_policy.arm.kinematics import joint_velocity, shrink, tip_velocity
from airhockey_policy.arm.limiter import Command, Limiter
from airhockey_policy.arm.placement import PlacedArm, poses_at
from airhockey_policy.arm.swing import Swing, fastest
from airhockey_policy.common.arrays import Complexes, Floats, Ints, Real
from airhockey_policy.policy.planning.aim import SKEW, meeting
from airhockey_policy.policy.planning.mallet import room, xy
from airhockey_policy.table.geometry import PERIOD
from airhockey_policy.world import Setup

# Along and across the table. None lies on its axis, where either rim is the far one.
_CELLS = 10, 16
# The postures that are rehearsed, by their steps from the one in which the arm comes from home.
_CLIMBS = 8, 25, 55
_STRIDE = 0.2  # s²/m
_LONGEST_STRIDE = 0.2  # rad
_JOINT_ROOM = 0.15  # rad
_BACKWARD_STEPS = 5
_LONGEST_RUN_UP = 0.35  # m
_FOLLOW_THROUGH = 0.4  # m
# Of the joint speed limits. With no filter before it, a servo overshoots a stroke by a sixth.
_UNFILTERED = 0.78
_REHEARSED_TICKS = 30
_OFF_THE_LINE = 0.003  # m
# What a second on the way home is worth in the puck's speed, in m/s: a reply may come meanwhile.
_RISK = 0.5


class Strokes(NamedTuple):
    """Each field has a row for each stroke.

    Attributes:
        posture: the joint positions from which it starts.
        run_up: the mallet's way from there to the puck, in m.
        seconds: from its first command until the real mallet meets the puck.
        speed: the mallet's at that moment, in m/s. It is zero where there is no stroke.
        merit: the puck's speed, less the risk of a reply.
    """

    posture: Floats
    run_up: Floats
    seconds: Floats
    speed: Floats
    merit: Floats


class StrokeBook:
    """`strokes` has a row for each of `places`, which are x + iy."""

    def __init__(self, setup: Setup) -> None:
        self.setup, table = setup, setup.table
        self._low = complex(table.workspace[0][0] + table.reach, -table.rim_y)
        self._size = complex(setup.kinematics.playable.front, table.rim_y) - self._low
        u, v = np.meshgrid(*((np.arange(n) + 0.5) / n for n in _CELLS), indexing="ij")
        self.places = (self._low + u * self._size.real + 1j * v * self._size.imag).ravel()
        tried = _rehearse(setup, self.places)
        best = tried.merit.argmax(0), np.arange(len(self.places))
        self.strokes = Strokes(*(field[best] for field in tried))
        around = sliding_window_view(np.pad(self.strokes.merit.reshape(_CELLS), 1), (3, 3))
        self._prospects = around.mean((-2, -1)).ravel()

    def cell(self, places: Real) -> Ints:
        """Return the row for each place, or that of the nearest if it is beyond them all."""
        (along, across), offset = _CELLS, np.asarray(places - self._low)
        u = (along * offset.real / self._size.real).astype(int).clip(0, along - 1)
        v = (across * offset.imag / self._size.imag).astype(int).clip(0, across - 1)
        rows: Ints = u * across + v
        return rows

    def prospect(self, places: Real) -> Floats:
        """Return the merit to expect of a puck that is sent to each place, and may miss it."""
        share = (places - self._low).real / self._size.real
        merits: Floats = self._prospects[self.cell(places)] * ((share >= 0) & (share <= 1))
        return merits


@lru_cache(maxsize=16)
def stroke_book(setup: Setup) -> StrokeBook:
    """The first call for a setup takes many ticks."""
    return StrokeBook(setup)


def full_effort(setup: Setup) -> Floats:
    driver = setup.driver
    share = 1.0 if driver.filters else min(_UNFILTERED / driver.speed_limit, 1.0)
    return np.full(len(setup.robot.chain), share)


def run_up(setup: Setup, contacts: Complexes, lines: Complexes) -> Floats:
    return room(setup.kinematics, contacts, -lines).clip(0, _LONGEST_RUN_UP * setup.table.scale)


def follow_through(setup: Setup, contacts: Complexes, lines: Complexes) -> Floats:
    return room(setup.kinematics, contacts, lines).clip(0, _FOLLOW_THROUGH * setup.table.scale)


def _rehearse(setup: Setup, places: Complexes) -> Strokes:
    """Return each field as (postures, places, ...)."""
    arm, (contacts, lines) = setup.kinematics, meeting(setup, places)
    lengths = run_up(setup, contacts, lines)
    ends = contacts + lines * follow_through(setup, contacts, lines)
    postures = _climb(arm, xy(contacts), xy(lines))
    starts = _draw_back(arm, postures, xy(contacts - lengths * lines), xy(contacts))
    seconds, speed, last = _swing(setup, starts, xy(ends), contacts, lines)
    homing = (np.abs(last - arm.home) / arm.robot.chain.speeds).max(-1)
    pace = (1 + setup.physics.mallet_restitution) * np.cos(SKEW) * speed
    merit = pace - _RISK * setup.table.scale * homing
    return Strokes(starts, np.broadcast_to(lengths, speed.shape), seconds, speed, merit.clip(0))


def _way(arm: PlacedArm, lines: Floats) -> Floats:
    return arm.task_at(lines) - arm.task_at(0 * lines)


def _climb(arm: PlacedArm, contacts: Floats, lines: Floats) -> Floats:
    """Return ever faster postures (len(_CLIMBS), places, n) for the moment of contact."""
    chain, goal, way = arm.robot.chain, arm.task_at(contacts), _way(arm, lines)
    low, high = arm.constraints.low[: len(chain)], arm.constraints.high[: len(chain)]
    spare = np.minimum(_JOINT_ROOM, (high - low) / 20)
    postures = [poses_at(arm, contacts)]
    for _ in range(_CLIMBS[-1]):
        task, jacobian = arm.linearise(joints := postures[-1])
        velocity, costs = fastest(jacobian, way, chain.speeds)
        # The Jacobian's change along the stroke is also the speed's change with each joint.
        change = (arm.linearise(joints + 1e-4 * velocity)[1] - jacobian) / 1e-4
        slope = (costs[..., None] * change).sum(-2) / ((costs * way).sum(-1, keepdims=True) + 1e-9)
        step = shrink(_STRIDE * slope, np.full(len(chain), _LONGEST_STRIDE))
        step += joint_velocity(jacobian, goal - task - tip_velocity(jacobian, step))
        postures.append((joints + step).clip(low + spare, high - spare))
    return np.array([postures[steps] for steps in _CLIMBS])


def _draw_back(arm: PlacedArm, joints: Floats, starts: Floats, contacts: Floats) -> Floats:
    """Play the stroke backwards, from the postures at contact to those at its start."""
    for step in (*range(1, _BACKWARD_STEPS + 1), _BACKWARD_STEPS):
        task, jacobian = arm.linearise(joints)
        error = arm.task_at(contacts + (starts - contacts) * step / _BACKWARD_STEPS) - task
        length = np.linalg.norm(error, axis=-1, keepdims=True) + 1e-9
        velocity = fastest(jacobian, error / length, arm.robot.chain.speeds)[0]
        speed = np.linalg.norm(tip_velocity(jacobian, velocity), axis=-1, keepdims=True)
        joints = joints + velocity * length / (speed + 1e-3)
    return joints + joint_velocity(jacobian, arm.task_at(starts) - arm.linearise(joints)[0])


def _swing(
    setup: Setup, starts: Floats, ends: Floats, contacts: Complexes, lines: Complexes
) -> tuple[Floats, Floats, Floats]:
    """Return the time and speed of each contact, and the posture just after it.

    The commands are those that the mallet node would give, through its limiter.
    """
    arm, driver = setup.kinematics, setup.driver
    limiter = Limiter(arm, 1.0, driver.speed_limit)
    swing, command = Swing(arm, limiter, driver.speed_limit), Command.at_rest(starts)
    sound = (limiter.room(starts).min(-1) >= 0) & (arm.collisions.clearances(starts).min(-1) > 0)
    seconds, speed, last = np.zeros(sound.shape), np.zeros(sound.shape), starts.copy()
    kept = np.exp(-1000 * PERIOD / driver.lag_ms) if driver.lag_ms else 0.0
    was = real = (_mallet(arm, starts) - contacts) / lines
    sound &= real.real < 0
    for tick in range(1, _REHEARSED_TICKS):
        if not (coming := sound & (real.real < 0)).any():
            break
        command = swing.step(command, ends, full_effort(setup))
        told = (_mallet(arm, command.position) - contacts) / lines
        # The driver's filter, on a command that moves evenly within the tick.
        trail = (told - was) * driver.lag_ms / (1000 * PERIOD)
        was, before, real = told, real, told - trail + kept * (real - was + trail)
        sound &= ~coming | (np.abs(real.imag) < _OFF_THE_LINE)
        met, step = coming & (real.real >= 0), (real - before).real + 1e-12
        seconds[met] = (driver.delay + PERIOD * (tick - real.real / step))[met]
        speed[met], last[met] = step[met] / PERIOD, command.position[met]
    return seconds, speed * sound, last


def _mallet(arm: PlacedArm, joints: Floats) -> Complexes:
    tip = arm.pose(joints).tip
    place: Complexes = tip[..., 0] + 1j * tip[..., 1]
    return place
