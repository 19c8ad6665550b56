"""A whole lab: KUKA's driver and our nodes. Copy it into your own package, and edit it.

ros2 launch lab.launch.py table_setup:=lab.yaml
"""

from launch import LaunchDescription
from launch.actions import DeclareLaunchArgument, GroupAction, IncludeLaunchDescription
from launch.launch_description_sources import PythonLaunchDescriptionSource
from launch.substitutions import LaunchConfiguration, PathJoinSubstitution
from launch_ros.actions import PushRosNamespace, SetParameter
from launch_ros.substitutions import FindPackageShare


def included(package: str, file: str, **arguments: object) -> GroupAction:
    """The group keeps one file's arguments from the next."""
    path = PathJoinSubstitution([FindPackageShare(package), "launch", file])
    source = PythonLaunchDescriptionSource(path)
    return GroupAction([IncludeLaunchDescription(source, launch_arguments=arguments.items())])


def generate_launch_description() -> LaunchDescription:
    driver = included(
        "lbr_bringup",
        "hardware.launch.py",
        model=LaunchConfiguration("model"),
        ctrl="joint_trajectory_controller",
    )
    ours = included(
        "airhockey_policy",
        "robot.launch.py",
        setup=LaunchConfiguration("table_setup"),
        model=LaunchConfiguration("policy"),
        tracker="tf",
        puck_frame="Puck",
        table_frame="Table",
        speed_scale="0.3",
    )
    return LaunchDescription(
        [
            DeclareLaunchArgument("model", default_value="iiwa14", description="The arm"),
            DeclareLaunchArgument("policy", default_value="k0_keeper"),
            DeclareLaunchArgument("table_setup", default_value="challenge"),
            DeclareLaunchArgument("use_sim_time", default_value="false"),
            SetParameter("use_sim_time", LaunchConfiguration("use_sim_time")),
            driver,
            # Our nodes are in /cell/airhockey, so give `airhockey arm` that --namespace.
            GroupAction([PushRosNamespace("cell"), ours]),
        ]
    )
