"""Our MuJoCo model of the table, the puck and the arm with its striker.

Contact parameters are those of the Robot Air Hockey Challenge's
2023 tournament simulator (Liu, Günster and Tateo).
"""

from __future__ import annotations

import copy
from functools import cache, lru_cache

import mujoco
import numpy as np

from airhockey_policy.arm.collisions import RIM_WIDTH
from airhockey_policy.simulation.arm_model import arm_xml, servos, text
from airhockey_policy.table.geometry import CHALLENGE_TABLE, Table
from airhockey_policy.table.physics import RIM_GLIDE, Physics
from airhockey_policy.world import Setup

TIMESTEP = 0.001
_RIM_HALF_THICKNESS = RIM_WIDTH / 2
_POST_RADIUS = 0.005
_POST_FACETS = 7

_PUCK_MASS = 0.01
_PUCK_INERTIA = 5e-6
# In 1/s; and the time constant and damping ratio of the puck on the mallet.
SPIN_DRAG = 0.4
MALLET_CONTACT = (0.02, 0.3)
# A puck sinks 4 mm into that mallet for each m/s, and a fast one would slip past its side. So above
# the Challenge's speeds the contact is so many times as brief. Its restitution stays the same
# with this share of the damping.
HARD_SPEED = 4.2  # m/s, times the table's scale
HARDNESS = 4.0
HARD_DAMPING = 0.93
# A contact keeps the challenge's stiffness, and its damping sets the restitution. These are
# measured restitutions, and the dampings that give them, relative to the challenge's.
_RIM_DAMPING = ((0.7, 0.72, 0.756, 0.82, 0.895, 0.955, 0.984), (1.5, 1.3, 1, 0.7, 0.4, 0.2, 0.1))
_MALLET_DAMPING = (
    (0.2, 0.276, 0.357, 0.434, 0.548, 0.698, 0.829, 0.908, 0.95),
    (2.2, 1.7, 1.3, 1, 0.7, 0.4, 0.2, 0.1, 0.04),
)
# No damping makes so stiff a rim any deader. A softer one is, with these dampings in 1/s.
_DEAD_RIM_STIFFNESS = 7e5  # 1/s²
_DEAD_RIM_DAMPING = (0.483, 0.505, 0.546, 0.595, 0.649, 0.708), (430, 400, 350, 300, 250, 200)
# Likewise measured glides, the damping along the rim, and the puck's inertia that give them. A
# plain disc that sticks to the rim keeps two thirds of its speed, so less needs a heavier edge.
_GLIDES = (
    (0.5, 0.6, 0.692, 0.764, 0.827, 0.878, 0.924, 0.961, 0.987),
    (700, 700, 700, 450, 300, 200, 120, 60, 20),
    (2.3, 1.53, *[1] * 7),
)
_DEAD_RIM_GLIDES = (
    (0.487, 0.564, 0.629, 0.72, 0.789, 0.849, 0.894, 0.936, 0.989),
    (700, 700, 400, 400, 250, 160, 105, 60, 10),
    (2.1, 1.53, 1.6, *[1] * 6),
)
_RIMS = [f"rim {side} {end}" for side in (-1, 1) for end in (0, -1, 1)]
_RIM_IMPEDANCE = "0.99 0.999 0.001 0.5 2"


def mallet_damping(physics: Physics) -> float:
    """Relative to the challenge's."""
    return float(np.interp(physics.mallet_restitution, *_MALLET_DAMPING))


def _has_dead_rims(physics: Physics) -> bool:
    return physics.rim_restitution < _RIM_DAMPING[0][0]


def _grip(physics: Physics) -> tuple[float, float]:
    """Return the damping along a rim, and the factor on the puck's inertia."""
    glides, *columns = _DEAD_RIM_GLIDES if _has_dead_rims(physics) else _GLIDES
    damping, inertia = (float(np.interp(physics.rim_glide, glides, column)) for column in columns)
    return damping, inertia


def _rim_spring(physics: Physics) -> str:
    if _has_dead_rims(physics):
        return f"{-_DEAD_RIM_STIFFNESS} {-np.interp(physics.rim_restitution, *_DEAD_RIM_DAMPING)}"
    damping = float(np.interp(physics.rim_restitution, *_RIM_DAMPING))
    return f"{0.0075 / damping} {0.1 * damping}"


def _puck(physics: Physics, table: Table) -> str:
    slide = (
        f'type="slide" damping="{physics.drag * _PUCK_MASS}" '
        f'frictionloss="{physics.dry_drag * _PUCK_MASS}"'
    )
    inertia = _PUCK_INERTIA * (table.puck_radius / CHALLENGE_TABLE.puck_radius) ** 2
    inertia *= _grip(physics)[1]
    return f"""
<body name="puck">
  <joint name="puck_x" axis="1 0 0" {slide}/>
  <joint name="puck_y" axis="0 1 0" {slide}/>
  <joint name="puck_yaw" axis="0 0 1" damping="{SPIN_DRAG * _PUCK_INERTIA * table.scale**2:g}"/>
  <inertial pos="0 0 0" mass="{_PUCK_MASS}" diaginertia="{inertia / 2} {inertia / 2} {inertia}"/>
  <geom name="puck" class="player" type="cylinder" size="{table.puck_radius} 0.01"
        pos="0 0 0.01" contype="1" conaffinity="0" rgba="0.9 0.1 0.1 1"/>
</body>"""


def scene_xml(physics: Physics, setup: Setup) -> str:
    """Return the whole scene as MJCF. Only the puck collides: with the rims and the mallet."""
    motors = "".join(
        f'<general joint="{name}" gainprm="{kp}" biastype="affine" biasprm="0 {-kp} {-kd}" '
        f'forcerange="{-torque} {torque}"/>'
        for name, kp, kd, torque in servos(setup.robot)
    )
    sensor = '<contact name="touch" geom1="puck" geom2="mallet" data="found"/>'
    rest = f"<actuator>{motors}</actuator><sensor>{sensor}</sensor>"
    return _xml(physics, setup.table, arm_xml(setup, with_mallet=True), rest)


def _xml(physics: Physics, table: Table, arm: str, rest: str) -> str:
    mallet, (time_constant, ratio) = mallet_damping(physics), MALLET_CONTACT
    bounce = f'condim="6" solref="{_rim_spring(physics)}" solimp="{_RIM_IMPEDANCE}"'
    if not physics.coupled or physics.rim_glide != RIM_GLIDE or _has_dead_rims(physics):
        along = f'friction="10000 10000 0 0 0" solreffriction="0 {-_grip(physics)[0]}"'
        pairs = (f'<pair geom1="puck" geom2="{name}" {bounce} {along}/>' for name in _RIMS)
        rest += f"<contact>{''.join(pairs)}</contact>"
    return f"""
<mujoco model="air hockey">
  <compiler angle="radian" autolimits="true"/>
  <option timestep="{TIMESTEP}" cone="elliptic" impratio="1" integrator="implicitfast"/>
  <default>
    <geom contype="0" conaffinity="0"/>
    <default class="player">
      <geom conaffinity="1" condim="4" solref="{time_constant / mallet} {ratio * mallet}"/>
    </default>
    <default class="rim">
      <geom conaffinity="1" priority="1" friction="10000 0 0" {bounce} rgba="0.6 0.6 0.65 1"/>
    </default>
  </default>
  <asset><mesh name="end_rim" vertex="{text(_end_rim_vertices(table))}"/></asset>
  <worldbody>{_table(table)}{arm}{_puck(physics, table)}</worldbody>
  {rest}
</mujoco>"""


def empty_table_model(physics: Physics, table: Table) -> mujoco.MjModel:
    return mujoco.MjModel.from_xml_string(_xml(physics, table, "", ""))


@lru_cache(maxsize=256)
def scene_model(physics: Physics, setup: Setup) -> mujoco.MjModel:
    """Return the compiled scene. It is shared: copy it before changing it."""
    return mujoco.MjModel.from_xml_string(scene_xml(physics, setup))


@lru_cache(maxsize=256)
def hard_scene_model(physics: Physics, setup: Setup) -> mujoco.MjModel:
    """Return the scene for a puck that is faster than `HARD_SPEED`. It is shared too."""
    hard = copy.copy(scene_model(physics, setup))
    for name in ("puck", "mallet"):
        hard.geom(name).solref[:] *= 1 / (HARDNESS * HARD_DAMPING), HARD_DAMPING
    return hard


@cache
def feed_forward_model(setup: Setup) -> mujoco.MjModel:
    """Return the servo's own idea of the arm: without the mallet, gravity being compensated."""
    return mujoco.MjModel.from_xml_string(
        '<mujoco><compiler angle="radian" autolimits="true"/><option gravity="0 0 0"/>'
        f"<worldbody>{arm_xml(setup, with_mallet=False)}</worldbody></mujoco>"
    )


def _table(table: Table) -> str:
    half = _RIM_HALF_THICKNESS
    length, width = table.half_length, table.half_width
    parts = [
        f'<geom name="surface" type="box" size="{length + 2 * half} {width + 2 * half} 0.0505" '
        'pos="0 0 -0.0505" rgba="0.95 0.95 0.95 1"/>'
    ]
    for side in (-1, 1):
        parts.append(
            f'<geom name="rim {side} 0" class="rim" type="box" '
            f'size="{length + 2 * half} {half} 0.015" pos="0 {side * (width + half)} 0.015"/>'
        )
        parts += [
            f'<geom name="rim {side} {end}" class="rim" type="mesh" mesh="end_rim" '
            f'pos="{end * (length + half)} 0 0" euler="0 0 {0 if side > 0 else np.pi}"/>'
            for end in (-1, 1)
        ]
    return "".join(parts)


def _end_rim_vertices(table: Table) -> list[float]:
    """One convex prism with rounded posts: a seam between primitives would spoil bounces."""
    half, radius = _RIM_HALF_THICKNESS, _POST_RADIUS
    outline = [(half, table.half_width)] + [
        (half - radius * (1 - np.cos(a)), table.goal_half_width + radius * (1 - np.sin(a)))
        for a in np.linspace(0, np.pi / 2, _POST_FACETS + 1)
    ]
    return [
        value
        for x, y in outline
        for side in (-1, 1)
        for z in (0, 0.02)
        for value in (side * x, y, z)
    ]
