"""The life of a node's process."""

from __future__ import annotations

import gc
import os
from collections.abc import Callable
from typing import Any

import rclpy
from rclpy.executors import SingleThreadedExecutor
from rclpy.signals import SignalHandlerOptions

from airhockey_policy.bringup import LAUNCHER_PID
from airhockey_policy.errors import AirHockeyError
from airhockey_policy.nodes.base import BaseNode

_WAKE_INTERVAL = 0.05


def spin(create: Callable[[], BaseNode[Any]], signals: list[int], parent: int) -> int:
    """Spin until the node is done, a signal arrives or the launcher dies. Returns the exit code."""
    try:
        rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    except Exception as error:  # rclpy's argument errors come from its C extension.
        raise AirHockeyError(f"ROS cannot start: {error}") from None
    try:
        node, executor = create(), SingleThreadedExecutor()
        launched = _launcher_is_alive()

        def watch() -> None:
            # Python handles a signal only once the executor's wait returns, which this ensures.
            if launched is False or (launched and os.getppid() != parent):
                signals.append(0)

        node.every(_WAKE_INTERVAL, watch)
        executor.add_node(node)
        gc.freeze()  # What start-up allocated would make each full collection miss a tick.
        try:
            while not signals and not node.done:
                executor.spin_once()
        finally:
            code = node.finish(signals[0] if signals else None)
            executor.shutdown()
            node.destroy_node()
        return code
    finally:
        rclpy.try_shutdown()


def _launcher_is_alive() -> bool | None:
    """None for a node that was started by hand, which may outlive its shell."""
    if LAUNCHER_PID not in os.environ:
        return None
    try:
        os.kill(int(os.environ[LAUNCHER_PID]), 0)
    except ProcessLookupError:
        return False
    return True
