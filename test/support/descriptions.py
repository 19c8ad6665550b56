"""The drivers' `robot_description`s, with their makers' figures, link frames and hardware names."""

import math

import numpy as np

LBR_HARDWARE = "lbr_ros2_control::SystemInterface"
UR_HARDWARE = "ur_robot_driver/URPositionHardwareInterface"
MOCK = "mock_components/GenericSystem"
_Y, _Z, _ZERO = (0, 1, 0), (0, 0, 1), (0, 0, 0)
_KUKA_AXES = _Z, _Y, _Z, (0, -1, 0), _Z, _Y, _Z
_KUKA_SPEEDS = np.radians([85, 85, 100, 75, 130, 135, 135])
# Each joint's y and z.
_LBR = {
    "iiwa14": [
        (0, -0.01, 0.01, 0.0105, -0.0105, -0.0707, 0.0707),
        (0.1475, 0.2125, 0.228, 0.192, 0.2075, 0.1925, 0.091),
    ],
    "iiwa7": [
        (0, -0.0105, 0.0105, 0.0105, -0.0105, -0.0707, 0.0707),
        (0.1475, 0.1925, 0.2075, 0.1925, 0.2075, 0.1925, 0.091),
    ],
}
UR_JOINTS = [
    f"{name}_joint"
    for name in ("shoulder_pan", "shoulder_lift", "elbow", "wrist_1", "wrist_2", "wrist_3")
]
_UR5E = [
    (0, 0, 0.1625, 0, 0, 0),
    (0, 0, 0, 1.570796327, 0, 0),
    (-0.425, 0, 0, 0, 0, 0),
    (-0.3922, 0, 0.1333, 0, 0, 0),
    (0, -0.0997, 0, 1.570796327, 0, 0),
    (0, 0.0996, 0, 1.570796326589793, math.pi, math.pi),
]
LBR_JOINTS = [f"lbr_A{number}" for number in range(1, 8)]
IIWA_ROS2_JOINTS = [f"joint_a{number}" for number in range(1, 8)]


def lbr(model="iiwa14", hardware=LBR_HARDWARE, open_loop="False"):
    """xacro writes a YAML boolean as Python does."""
    origins = [(0, y, z, *_ZERO) for y, z in zip(*_LBR[model], strict=True)]
    joints = zip(LBR_JOINTS, origins, _KUKA_AXES, _KUKA_SPEEDS, strict=True)
    parameters = {"open_loop": open_loop} if hardware == LBR_HARDWARE else {}
    return _robot([(*_ZERO, *_ZERO)], joints, hardware, parameters)


def iiwa_ros2():
    """It stands a metre from the origin of its world."""
    places = _ZERO, (-0.00043624, 0, 0.36), _ZERO, (0.00043624, 0, 0.42), _ZERO, (0, 0, 0.4), _ZERO
    origins = [(*place, *_ZERO) for place in places]
    joints = zip(IIWA_ROS2_JOINTS, origins, _KUKA_AXES, _KUKA_SPEEDS - 1e-4, strict=True)
    mounts = [(1, 0, 0, *_ZERO), (*_ZERO, *_ZERO)]
    return _robot(mounts, joints, "iiwa_hardware/IiwaFRIHardwareInterface")


def ur(error=0.0, hardware=UR_HARDWARE, scale=1.0, speed=math.pi):
    """A factory calibration moves each joint by up to `error` metres and radians."""
    origins = np.array(_UR5E) * (scale, scale, scale, 1, 1, 1)
    origins += np.random.default_rng(0).uniform(-error, error, origins.shape)
    joints = [(name, origin, _Z, speed) for name, origin in zip(UR_JOINTS, origins, strict=True)]
    return _robot([(*_ZERO, *_ZERO), (*_ZERO, 0, 0, math.pi)], joints, hardware)


def _robot(mounts, joints, hardware, parameters=None):
    joints = list(joints)
    chain = [(f"mount_{n}", origin, _Z, None) for n, origin in enumerate(mounts)] + joints
    text = "".join(f'<link name="link_{number}"/>' for number in range(len(chain) + 1))
    for number, (name, origin, axis, speed) in enumerate(chain):
        xyz, rpy, axis = (" ".join(map(str, part)) for part in (origin[:3], origin[3:], axis))
        text += f"""<joint name="{name}" type="{"revolute" if speed else "fixed"}">
            <parent link="link_{number}"/><child link="link_{number + 1}"/>
            <origin xyz="{xyz}" rpy="{rpy}"/><axis xyz="{axis}"/>
            <limit effort="100" lower="-3" upper="3" velocity="{speed or 0}"/></joint>"""
    given = "".join(f'<param name="{k}">{v}</param>' for k, v in (parameters or {}).items())
    driven = "".join(f'<joint name="{name}"/>' for name, *_ in joints)
    return f"""<?xml version="1.0" ?><robot name="arm">{text}
        <ros2_control name="gripper" type="system">
        <hardware><plugin>{MOCK}</plugin></hardware><joint name="finger"/></ros2_control>
        <ros2_control name="arm" type="system">
        <hardware><plugin>{hardware}</plugin>{given}</hardware>{driven}</ros2_control></robot>"""
