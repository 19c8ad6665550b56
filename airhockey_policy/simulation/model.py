"""Our MuJoCo model of the table, the puck and the arm with its striker.

Dimensions, inertias, gains and contact parameters are those of the Robot Air Hockey Challenge's
2023 tournament simulator (Liu, Günster and Tateo).
"""

from __future__ import annotations

from collections.abc import Iterable
from functools import cache, lru_cache

import mujoco
import numpy as np

from airhockey_policy.arm import iiwa
from airhockey_policy.arm.mount import MountSettings
from airhockey_policy.table import geometry
from airhockey_policy.table.physics import Physics

TIMESTEP = 0.001
_CHALLENGE = MountSettings()
# Seven joints, then the two axes of the universal joint.
STIFFNESS = np.array([1500.0, 1500, 1200, 1200, 1000, 1000, 500, 4, 4])
DAMPING = np.array([60.0, 80, 60, 30, 10, 1, 0.5, 0.31, 0.31])
_TORQUE_LIMITS = (320, 320, 176, 176, 110, 40, 40, 10, 10)
_JOINT_NAMES = (*(f"joint{number}" for number in range(1, 8)), "swivel_y", "swivel_x")

_VISCOUS_FRICTION = (0.33032, 0.21216, 0.1, 0.219041, 0.185923, 0.1, 0.1)
_DRY_FRICTION = (0.384477, 0.496333, 0.173951, 0.3751, 0.481099, 0.196149, 0.299238)
_ARMATURE = (0, 0, 0, 0, 0, 0, 0.01)
_MASSES = (8.240527, 6.357896, 4.042756, 3.642249, 2.580896, 2.760564, 1.285417)
_CENTRES = (
    (4.007709e-6, -0.033936, 0.122467),
    (0.003402, 0.034792, 0.046725),
    (-0.001452, 0.031526, 0.133584),
    (-0.002527, 0.053508, 0.037205),
    (0.001855, 0.024573, 0.080131),
    (-0.001739, -0.001973, -0.002502),
    (0.000735, 0.000387, 0.026460),
)
_INERTIAS = (
    (0.021981, 0.022182, 0.008234, -2.897243e-7, 6.3165236e-7, 0.003285),
    (0.015565, 0.005180, 0.015484, -4.147301e-6, 1.192255e-5, 0.002538),
    (0.010914, 0.010381, 0.003139, -3.540575e-6, -9.059062e-6, -0.002128),
    (0.007536, 0.002538, 0.007206, -5.707028e-6, 2.781894e-6, 0.001256),
    (0.005201, 0.004488, 0.002242, 1.089316e-7, 9.035623e-7, -0.001613),
    (0.002534, 0.001821, 0.002393, -1.311766e-6, 9.508242e-7, 0.000134),
    (0.000151, 0.000150, 0.000187, -7.2231e-8, 2.038333e-6, -3.39683e-7),
)
_RIM_HALF_THICKNESS = 0.045
_POST_RADIUS = 0.005
_POST_FACETS = 7

# The mallet has no gravity compensation, as in the challenge, so the tip sags by about 2 mm.
_MALLET = f"""
<body name="mallet">
  <joint name="swivel_y" axis="0 1 0" range="-1.5708 1.5708"/>
  <joint name="swivel_x" axis="1 0 0" range="-1.5708 1.5708"/>
  <inertial pos="0 0 0.0682827" mass="0.283" diaginertia="0.005 0.005 0.005"/>
  <geom name="mallet" class="player" type="cylinder" size="{geometry.MALLET_RADIUS} 0.03"
        pos="0 0 0.0505" friction="0 0 0" rgba="0.15 0.15 0.15 1"/>
</body>"""

_PUCK_MASS = 0.01
# A contact keeps the challenge's stiffness, and its damping sets the restitution. These are
# measured restitutions, and the dampings that give them, relative to the challenge's.
_RIM_DAMPING = ((0.7, 0.72, 0.756, 0.82, 0.895, 0.955, 0.984), (1.5, 1.3, 1, 0.7, 0.4, 0.2, 0.1))
_MALLET_DAMPING = (
    (0.276, 0.357, 0.434, 0.548, 0.698, 0.829, 0.908),
    (1.7, 1.3, 1, 0.7, 0.4, 0.2, 0.1),
)


def _puck(physics: Physics) -> str:
    slide = (
        f'type="slide" damping="{physics.drag * _PUCK_MASS}" '
        f'frictionloss="{physics.dry_drag * _PUCK_MASS}"'
    )
    return f"""
<body name="puck">
  <joint name="puck_x" axis="1 0 0" {slide}/>
  <joint name="puck_y" axis="0 1 0" {slide}/>
  <joint name="puck_yaw" axis="0 0 1" damping="2e-6"/>
  <inertial pos="0 0 0" mass="{_PUCK_MASS}" diaginertia="2.5e-6 2.5e-6 5e-6"/>
  <geom name="puck" class="player" type="cylinder" size="{geometry.PUCK_RADIUS} 0.01"
        pos="0 0 0.01" contype="1" conaffinity="0" rgba="0.9 0.1 0.1 1"/>
</body>"""


def scene_xml(physics: Physics, mount: MountSettings = _CHALLENGE) -> str:
    """Return the whole scene as MJCF. Only the puck collides: with the rims and the mallet."""
    servos = "".join(
        f'<general joint="{name}" gainprm="{kp}" biastype="affine" biasprm="0 {-kp} {-kd}" '
        f'forcerange="{-torque} {torque}"/>'
        for name, kp, kd, torque in zip(
            _JOINT_NAMES, STIFFNESS, DAMPING, _TORQUE_LIMITS, strict=True
        )
    )
    sensor = '<contact name="touch" geom1="puck" geom2="mallet" data="found"/>'
    arm = _arm(_MALLET, mount)
    return _xml(physics, arm, f"<actuator>{servos}</actuator><sensor>{sensor}</sensor>")


def _xml(physics: Physics, arm: str, rest: str) -> str:
    rim = float(np.interp(physics.rim_restitution, *_RIM_DAMPING))
    mallet = float(np.interp(physics.mallet_restitution, *_MALLET_DAMPING))
    return f"""
<mujoco model="air hockey">
  <compiler angle="radian" autolimits="true"/>
  <option timestep="{TIMESTEP}" cone="elliptic" impratio="1" integrator="implicitfast"/>
  <default>
    <geom contype="0" conaffinity="0"/>
    <default class="player">
      <geom conaffinity="1" condim="4" solref="{0.02 / mallet} {0.3 * mallet}"/>
    </default>
    <default class="rim">
      <geom conaffinity="1" priority="1" condim="6" friction="10000 0 0"
            solref="{0.0075 / rim} {0.1 * rim}"
            solimp="0.99 0.999 0.001 0.5 2" rgba="0.6 0.6 0.65 1"/>
    </default>
  </default>
  <asset><mesh name="end_rim" vertex="{_text(_end_rim_vertices())}"/></asset>
  <worldbody>{_table()}{arm}{_puck(physics)}</worldbody>
  {rest}
</mujoco>"""


def empty_table_model(physics: Physics) -> mujoco.MjModel:
    return mujoco.MjModel.from_xml_string(_xml(physics, "", ""))


@lru_cache(maxsize=256)
def scene_model(physics: Physics, mount: MountSettings = _CHALLENGE) -> mujoco.MjModel:
    """Return the compiled scene. It is shared: copy it before changing it."""
    return mujoco.MjModel.from_xml_string(scene_xml(physics, mount))


@cache
def feed_forward_model(mount: MountSettings = _CHALLENGE) -> mujoco.MjModel:
    """Return the servo's own idea of the arm: without the mallet, gravity being compensated."""
    return mujoco.MjModel.from_xml_string(
        '<mujoco><compiler angle="radian" autolimits="true"/><option gravity="0 0 0"/>'
        f"<worldbody>{_arm('', mount)}</worldbody></mujoco>"
    )


def _text(values: Iterable[float]) -> str:
    return " ".join(repr(float(value)) for value in values)


def _arm(payload: str, mount: MountSettings) -> str:
    body = f"""
<body name="tip" pos="0 0 {mount.striker_length}" gravcomp="1">
  <inertial pos="0 0 0" mass="0.1" diaginertia="0.001 0.001 0.001"/>{payload}
</body>"""
    for index in reversed(range(iiwa.JOINTS)):
        limit = iiwa.POSITION_LIMITS[index]
        body = f"""
<body name="link{index + 1}" pos="{_text(iiwa.LINK_OFFSETS[index])}"
      quat="{_text(iiwa.LINK_ORIENTATIONS[index])}" gravcomp="1">
  <joint name="{_JOINT_NAMES[index]}" range="{-limit} {limit}" armature="{_ARMATURE[index]}"
         damping="{_VISCOUS_FRICTION[index]}" frictionloss="{_DRY_FRICTION[index]}"/>
  <inertial pos="{_text(_CENTRES[index])}" mass="{_MASSES[index]}"
            fullinertia="{_text(_INERTIAS[index])}"/>{body}
</body>"""
    base = mount.base_x, mount.base_y, mount.base_z
    return f'<body name="base" pos="{_text(base)}">{body}</body>'


def _table() -> str:
    half = _RIM_HALF_THICKNESS
    length, width = geometry.HALF_LENGTH, geometry.HALF_WIDTH
    parts = [
        f'<geom name="surface" type="box" size="{length + 2 * half} {width + 2 * half} 0.0505" '
        'pos="0 0 -0.0505" rgba="0.95 0.95 0.95 1"/>'
    ]
    for side in (-1, 1):
        parts.append(
            f'<geom class="rim" type="box" size="{length + 2 * half} {half} 0.015" '
            f'pos="0 {side * (width + half)} 0.015"/>'
        )
        parts += [
            f'<geom class="rim" type="mesh" mesh="end_rim" pos="{end * (length + half)} 0 0" '
            f'euler="0 0 {0 if side > 0 else np.pi}"/>'
            for end in (-1, 1)
        ]
    return "".join(parts)


def _end_rim_vertices() -> list[float]:
    """One convex prism with rounded posts: a seam between primitives would spoil bounces."""
    half, radius = _RIM_HALF_THICKNESS, _POST_RADIUS
    outline = [(half, geometry.HALF_WIDTH)] + [
        (half - radius * (1 - np.cos(a)), geometry.GOAL_HALF_WIDTH + radius * (1 - np.sin(a)))
        for a in np.linspace(0, np.pi / 2, _POST_FACETS + 1)
    ]
    return [
        value
        for x, y in outline
        for side in (-1, 1)
        for z in (0, 0.02)
        for value in (side * x, y, z)
    ]
