"""The puck as a spinning disc, with hard rims and posts, and a mallet as soft as MuJoCo's."""

from __future__ import annotations

import math

from airhockey_policy.simulation.model import (
    HARD_DAMPING,
    HARD_SPEED,
    HARDNESS,
    MALLET_CONTACT,
    SPIN_DRAG,
    TIMESTEP,
)
from airhockey_policy.simulation.planar.random_numbers import normals
from airhockey_policy.simulation.planar.records import Record, compiled
from airhockey_policy.table.geometry import PERIOD

_FINE_STEPS = round(PERIOD / TIMESTEP)
# MuJoCo's default impedance, by which it weakens a contact.
_IMPEDANCE = 0.95
_STIFFNESS = 1 / (MALLET_CONTACT[0] * MALLET_CONTACT[1]) ** 2
_DAMPING = 2 / MALLET_CONTACT[0]


@compiled
def advance(table: Record, episode: Record, state: Record) -> bool:
    """Move the puck for one tick, as the mallet comes to where it is. True if they touch."""
    puck, mallet, swing = state.puck, state.mallet, state.mallet_velocity
    travel = PERIOD * (abs(puck[2]) + abs(puck[3]))
    margin = table.reach + travel + PERIOD * (abs(swing[0]) + abs(swing[1]))
    near_mallet = (puck[0] - mallet[0]) ** 2 + (puck[1] - mallet[1]) ** 2 < margin**2
    near_end = abs(puck[0]) + travel > table.rim_x
    steps, touched = _FINE_STEPS if near_mallet or near_end else 1, False
    seconds = PERIOD / steps
    for step in range(steps):
        if not state.touching:
            state.hard = puck[2] ** 2 + puck[3] ** 2 > (HARD_SPEED * table.scale) ** 2
        time_left = (steps - step) * seconds
        state.touching = near_mallet and _meet_the_mallet(table, episode, state, time_left)
        touched |= state.touching > 0
        for axis in range(2):
            speed = puck[2 + axis] * (1 - episode.drag * seconds)
            speed = math.copysign(max(abs(speed) - episode.dry_drag * seconds, 0.0), speed)
            puck[axis] += seconds * (puck[2 + axis] + speed) / 2
            puck[2 + axis] = speed
        puck[4] *= 1 - SPIN_DRAG * seconds
        _meet_the_rims(table, episode, state)
    return touched


@compiled
def _meet_the_mallet(table: Record, episode: Record, state: Record, time_left: float) -> bool:
    puck, swing = state.puck, state.mallet_velocity
    dx = puck[0] - state.mallet[0] + time_left * swing[0]
    dy = puck[1] - state.mallet[1] + time_left * swing[1]
    if dx * dx + dy * dy >= table.reach**2:
        return False
    distance = math.sqrt(dx * dx + dy * dy) + 1e-12
    nx, ny, vx, vy = dx / distance, dy / distance, puck[2] - swing[0], puck[3] - swing[1]
    stiffness, damping = _STIFFNESS, _DAMPING * episode.mallet_damping
    if state.hard:
        stiffness, damping = stiffness * HARDNESS**2, damping * HARDNESS * HARD_DAMPING
    push = stiffness * (table.reach - distance) - damping * (vx * nx + vy * ny)
    push = TIMESTEP * max(push, 0.0)
    # A third of the slip's change is the centre's, and the rest the spin's. Friction is 1.
    slip = nx * vy - ny * vx - table.puck_radius * puck[4]
    rub = min(max(TIMESTEP * damping / _IMPEDANCE * slip / 3, -push), push)
    _kick(table, state, nx, ny, push, rub)
    return True


@compiled
def _meet_the_rims(table: Record, episode: Record, state: Record) -> None:
    puck = state.puck
    x, y = abs(puck[0]), abs(puck[1])
    end, side = math.copysign(1.0, puck[0]), math.copysign(1.0, puck[1])
    if y > table.rim_y:
        _bounce(table, episode, state, 0.0, -side, y - table.rim_y)
    if x > table.rim_x:
        # From the nearest point of the end rim: its face, its post, or the goal's side wall.
        dx, dy = min(x - table.half_length, 0.0), min(y - table.goal_half_width, 0.0)
        distance = math.sqrt(dx * dx + dy * dy)
        if 0 < distance < table.puck_radius:
            depth = table.puck_radius - distance
            _bounce(table, episode, state, end * dx / distance, side * dy / distance, depth)


@compiled
def _bounce(
    table: Record, episode: Record, state: Record, nx: float, ny: float, depth: float
) -> None:
    """The puck is `depth` into a rim whose normal is (nx, ny). Undo that, as if it had bounced."""
    puck = state.puck
    impact = -(puck[2] * nx + puck[3] * ny)
    if impact <= 0:
        return
    first, second = normals(state)
    restitution = min(max(episode.rim_restitution + episode.restitution_spread * first, 0.2), 1.0)
    slip = nx * puck[3] - ny * puck[2] - table.puck_radius * puck[4]
    push = (1 + restitution) * impact
    rub = (1 - episode.rim_glide + episode.glide_spread * second) * slip
    since = min(depth / impact, PERIOD)
    puck[0] += since * (push * nx + rub * ny)
    puck[1] += since * (push * ny - rub * nx)
    _kick(table, state, nx, ny, push, rub)


@compiled
def _kick(table: Record, state: Record, nx: float, ny: float, push: float, rub: float) -> None:
    """Add the speed `push` along the normal, and take `rub` off along the surface."""
    state.puck[2] += push * nx + rub * ny
    state.puck[3] += push * ny - rub * nx
    state.puck[4] += 2 * rub / table.puck_radius
