"""A mode's plan as `launch_ros` actions, for the files in launch/."""

from __future__ import annotations

import traceback
from typing import Any

from launch import LaunchDescription
from launch.actions import (
    DeclareLaunchArgument,
    GroupAction,
    IncludeLaunchDescription,
    LogInfo,
    OpaqueFunction,
    Shutdown,
)
from launch.utilities import normalize_to_list_of_substitutions as as_substitutions
from launch.utilities import perform_substitutions
from launch_ros.actions import Node

from airhockey_policy.bringup import wiring
from airhockey_policy.bringup.arguments import MODES
from airhockey_policy.bringup.inclusion import include
from airhockey_policy.bringup.plans import Plan, ProcessPlan
from airhockey_policy.common.errors import AirHockeyError, explain_missing_extras

_PACKAGE = "airhockey_policy"


def describe_launch(mode: str) -> LaunchDescription:
    plans: list[Plan] = []

    def prepare(context: Any) -> list[Any]:
        # This runs before the declarations fill in defaults, which a params_file may override.
        configurations, includes = context.launch_configurations, _includes()
        pairs = includes[0].launch_arguments if includes else ()
        names = (perform_substitutions(context, as_substitutions(name)) for name, _ in pairs)
        passed = {name: configurations[name] for name in names}
        given, inherited, notes = include(mode, passed, configurations, len(includes) == 1)
        with explain_missing_extras():
            plans[:] = [wiring.plan(mode, given, inherited)]
        configurations.pop("global_params", None)  # Those that concern us are in the plan.
        return [LogInfo(msg=note) for note in (*notes, *plans[0].notes)]

    def start(context: Any) -> list[Any]:
        return [_node(plans[0], node) for node in plans[0].processes()]

    declarations = [
        DeclareLaunchArgument(
            name,
            default_value=str(s.default).lower() if isinstance(s.default, bool) else str(s.default),
            description=f"{s.help} ({s.expected})",
        )
        for name, s in MODES[mode].items()
    ]
    # The group keeps our defaults, such as `model`, from whatever the parent includes next.
    actions = [OpaqueFunction(function=prepare), *declarations, OpaqueFunction(function=start)]
    return LaunchDescription([GroupAction(actions)])


def _includes() -> list[Any]:
    """Return the includes that led here, the nearest first. `ros2 launch` itself is the last.

    Launch mixes an include's arguments with its parent's, and has no way to ask for the include.
    Its tree of actions lacks those that an `OpaqueFunction` made, so only the call stack has all.
    """
    entities = [v for frame, _ in traceback.walk_stack(None) for v in frame.f_locals.values()]
    return list(dict.fromkeys(e for e in entities if isinstance(e, IncludeLaunchDescription)))


def _node(plan: Plan, node: ProcessPlan) -> Node:
    def on_exit(event: Any, context: Any) -> Any:
        if context.is_shutdown or node.optional:
            return None
        if node.name == plan.finisher and event.returncode == 0:
            return Shutdown(reason="the last shot was played")
        # An exception is the only way to make `ros2 launch` exit with a failure.
        raise AirHockeyError(f"the {node.name} node exited with {event.returncode}")

    return Node(
        package=_PACKAGE,
        executable=node.executable,
        exec_name=node.name,
        namespace=plan.namespace,
        ros_arguments=node.arguments,
        additional_env=plan.environment,
        output="screen",
        on_exit=on_exit,
    )
