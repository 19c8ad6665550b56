"""The life of a node's process."""

from __future__ import annotations

import gc
import os
import signal
import sys
from collections.abc import Callable
from typing import Any

import rclpy
from rclpy.signals import SignalHandlerOptions

from airhockey_policy.bringup import LAUNCHER_PID
from airhockey_policy.common.errors import AirHockeyError
from airhockey_policy.ros.loop import Loop

# How long a thread that loads a model may keep the interpreter from a tick.
_SWITCH_INTERVAL = 0.0005
# A node that hung while leaving DDS would keep its name from the next run. SIGALRM ends it.
EXIT_SECONDS = 10


def spin(create: Callable[[Loop], object], signals: list[int], parent: int) -> int:
    """Spin until a node is done, a signal arrives or the launcher dies. Returns the exit code."""
    try:
        rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    except Exception as error:  # rclpy's argument errors come from its C extension.
        raise AirHockeyError(f"ROS cannot start: {error}") from None
    try:
        loop = Loop()
        create(loop)
        nodes: list[Any] = loop.nodes
        launched = _launcher_is_alive()

        def ended() -> bool:
            if launched is False or (launched and os.getppid() != parent):
                signals.append(0)
            return bool(signals or nodes[0].done)

        gc.freeze()  # What start-up allocated would make each full collection miss a tick.
        gc.enable()
        sys.setswitchinterval(_SWITCH_INTERVAL)
        try:
            loop.run(ended)
        finally:
            codes = [node.finish(signals[0] if signals else None) for node in nodes]
            signal.alarm(EXIT_SECONDS)
            loop.close()
        return int(max(codes))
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
