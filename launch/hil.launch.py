"""Hardware in the loop: a real arm with virtual shots, or a real puck with a simulated arm."""

from launch import LaunchDescription

from airhockey_policy.bringup.launch_description import describe_launch


def generate_launch_description() -> LaunchDescription:
    return describe_launch("hil")
