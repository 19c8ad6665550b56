"""Play a bag into the live tracker and policy. No mallet node runs, so no arm can move."""

from launch import LaunchDescription

from airhockey_policy.bringup.launch_description import describe_launch


def generate_launch_description() -> LaunchDescription:
    return describe_launch("replay")
