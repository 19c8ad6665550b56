"""A mode's plan as `launch_ros` actions, for the files in launch/."""

from __future__ import annotations

import sys
from pathlib import Path
from typing import Any

from launch import LaunchDescription
from launch.actions import DeclareLaunchArgument, OpaqueFunction, Shutdown
from launch_ros.actions import Node

from airhockey_policy.bringup import wiring
from airhockey_policy.bringup.arguments import MODES, parse_assignments
from airhockey_policy.bringup.plans import Plan, ProcessPlan
from airhockey_policy.errors import AirHockeyError, explain_missing_extras

_PACKAGE = "airhockey_policy"


def describe_launch(mode: str) -> LaunchDescription:
    given: dict[str, object] = {}

    def note_given(context: Any) -> None:
        # This runs before the declarations fill in defaults, which a params_file may override.
        given.update({k: v for k, v in context.launch_configurations.items() if k in MODES[mode]})
        if _is_top_level(mode):
            given.update(parse_assignments(word for word in context.argv if ":=" in word))

    def start(context: Any) -> list[Any]:
        with explain_missing_extras():
            plan = wiring.plan(mode, given)
        return [_node(plan, node) for node in plan.processes()]

    declarations = [
        DeclareLaunchArgument(
            name,
            default_value=str(s.default).lower() if isinstance(s.default, bool) else str(s.default),
            description=f"{s.help} ({s.expected})",
        )
        for name, s in MODES[mode].items()
    ]
    return LaunchDescription(
        [OpaqueFunction(function=note_given), *declarations, OpaqueFunction(function=start)]
    )


def _is_top_level(mode: str) -> bool:
    """Only then is an unknown argument a mistake: a file that includes ours has its own."""
    named = any(Path(word).name == f"{mode}.launch.py" for word in sys.argv)
    return named and any(_PACKAGE in Path(word).parts for word in sys.argv[1:] if ":=" not in word)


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
