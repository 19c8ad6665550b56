"""The arm and its mallet in MuJoCo's terms.

The iiwa 14's inertias, friction and gains are those of the Robot Air Hockey Challenge's 2023
tournament simulator (Liu, Günster and Tateo). Any other robot has its own kinematics and limits,
with nominal masses and a servo that follows well.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

from airhockey_policy.arm.chain import yawed
from airhockey_policy.arm.robot import Robot
from airhockey_policy.world import Setup


class Servo(NamedTuple):
    joint: str
    stiffness: float
    damping: float
    torque: float


class _Link(NamedTuple):
    stiffness: float = 4000.0
    damping: float = 160.0
    torque: float = 2000.0
    viscous_friction: float = 0.2
    dry_friction: float = 0.0
    armature: float = 2.0
    mass: float = 0.5
    centre: tuple[float, ...] = (0.0, 0.0, 0.0)
    inertia: tuple[float, ...] = (0.002, 0.002, 0.002, 0.0, 0.0, 0.0)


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
_IIWA14 = tuple(
    map(
        _Link,
        (1500.0, 1500, 1200, 1200, 1000, 1000, 500),
        (60.0, 80, 60, 30, 10, 1, 0.5),
        (320, 320, 176, 176, 110, 40, 40),
        (0.33032, 0.21216, 0.1, 0.219041, 0.185923, 0.1, 0.1),
        (0.384477, 0.496333, 0.173951, 0.3751, 0.481099, 0.196149, 0.299238),
        (0, 0, 0, 0, 0, 0, 0.01),
        (8.240527, 6.357896, 4.042756, 3.642249, 2.580896, 2.760564, 1.285417),
        _CENTRES,
        _INERTIAS,
    )
)
_SWIVELS = {"swivel_y": "0 1 0", "swivel_x": "1 0 0"}
# The middle of the mallet's cylinder, above the surface.
_MALLET_HEIGHT = 0.014


def servos(robot: Robot) -> list[Servo]:
    """Return the arm's, and then those that keep a mallet level on its universal joint."""
    arm = [Servo(f"joint{number}", *link[:3]) for number, link in enumerate(_links(robot), 1)]
    return arm + [Servo(name, 4, 0.31, 10) for name in _SWIVELS if not robot.upright]


def arm_xml(setup: Setup, with_mallet: bool) -> str:
    robot, chain = setup.robot, setup.robot.chain
    end = setup.kinematics.tip_link @ (0, 0, robot.striker_length, 1)
    body = f"""
<body name="tip" pos="{text(end[:3])}" quat="{text(chain.tip_orientation)}" gravcomp="1">
  <inertial pos="0 0 0" mass="0.1" diaginertia="0.001 0.001 0.001"/>{_mallet(setup) * with_mallet}
</body>"""
    for index, link in reversed(list(enumerate(_links(robot)))):
        joint = chain.joints[index]
        is_free = joint.endless or joint.ratio != 1
        ends = "" if is_free else f'range="{joint.low} {joint.high}"'
        body = f"""
<body name="link{index + 1}" pos="{text(joint.offset)}" quat="{text(joint.orientation)}"
      gravcomp="1">
  <joint name="joint{index + 1}" type="{"slide" if joint.sliding else "hinge"}"
         {ends} armature="{link.armature}"
         damping="{link.viscous_friction}" frictionloss="{link.dry_friction}"/>
  <inertial pos="{text(link.centre)}" mass="{link.mass}" fullinertia="{text(link.inertia)}"/>{body}
</body>"""
    turn = text(yawed(robot.base_yaw))
    return f'<body name="base" pos="{text(robot.base)}" quat="{turn}">{body}</body>'


def text(values: Iterable[float]) -> str:
    return " ".join(repr(float(value)) for value in values)


def _links(robot: Robot) -> tuple[_Link, ...]:
    return _IIWA14 if robot.kind == "iiwa14" else (_Link(),) * len(robot.chain.joints)


def _mallet(setup: Setup) -> str:
    """It has no gravity compensation, as in the challenge, so an iiwa's tip sags by about 2 mm."""
    swivels = "".join(
        f'<joint name="{name}" axis="{axis}" range="-1.5708 1.5708"/>'
        for name, axis in _SWIVELS.items()
        if not setup.robot.upright
    )
    depth = round(setup.robot.tip_height - _MALLET_HEIGHT, 9)
    return f"""
<body name="mallet">{swivels}
  <inertial pos="0 0 0.0682827" mass="0.283" diaginertia="0.005 0.005 0.005"/>
  <geom name="mallet" class="player" type="cylinder" size="{setup.table.mallet_radius} 0.03"
        pos="0 0 {depth}" friction="0 0 0" rgba="0.15 0.15 0.15 1"/>
</body>"""
