"""Defend a real table. The arm stays disarmed until `airhockey arm`."""

from launch import LaunchDescription

from airhockey_policy.bringup.launch_description import describe_launch


def generate_launch_description() -> LaunchDescription:
    return describe_launch("robot")
