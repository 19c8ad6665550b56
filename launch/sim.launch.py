"""Play shots against a simulated table and arm."""

from launch import LaunchDescription

from airhockey_policy.bringup.launch_description import describe_launch


def generate_launch_description() -> LaunchDescription:
    return describe_launch("sim")
