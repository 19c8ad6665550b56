"""Joint commands in the forms that ros2_control's controllers accept on every release."""

from __future__ import annotations

import time
from collections import deque

import numpy as np
from std_msgs.msg import Float64MultiArray
from trajectory_msgs.msg import JointTrajectory

from airhockey_policy.arm.limiter import Command
from airhockey_policy.bringup.node_settings import MalletSettings
from airhockey_policy.ros import cdr, wire
from airhockey_policy.ros.base import BaseNode
from airhockey_policy.table.geometry import PERIOD


class TrajectoryOutput:
    """One point, to be reached in one period unless the arm has fallen behind."""

    def __init__(self, node: BaseNode[MalletSettings]) -> None:
        settings = node.settings
        self.publisher = node.create_publisher(
            JointTrajectory, settings.command_topic, wire.COMMAND
        )
        # From Jazzy on, a real controller refuses a velocity in the last point.
        self._with_velocity = settings.simulated_arm and not settings.lagging_drive
        self._writer = cdr.TrajectoryWriter(settings.names(), self._with_velocity)
        self.stamped = settings.lockstep

    def send(self, command: Command, stamp: int, duration: float = PERIOD) -> None:
        velocity = (command.velocity * (PERIOD / duration)).tolist() if self._with_velocity else ()
        # A zero stamp starts the motion on receipt; any other is refused when the controller's
        # clock runs ahead of ours. In lockstep the stamp names the tick that is answered.
        stamp, position = stamp * self.stamped, command.position.tolist()
        self.publisher.publish(self._writer.write(stamp, position, velocity, round(1e9 * duration)))

    def drain(self) -> None:
        """Send what is left of the last command, without the executor."""


class ForwardOutput:
    """The forward controller does not interpolate, so each command goes out in small steps.

    Its message has no time in it, so a longer `duration` cannot be asked for.
    """

    def __init__(self, node: BaseNode[MalletSettings]) -> None:
        topic, self._steps = node.settings.command_topic, node.settings.forward_steps
        self.publisher = node.create_publisher(Float64MultiArray, topic, wire.COMMAND)
        self._queue: deque[list[float]] = deque()
        self._sent: list[float] = []
        self._clock, self._alarm = node.clock, node.loop.alarm(self._send_next, node.clock)

    def send(self, command: Command, stamp: int, duration: float = PERIOD) -> None:
        start = np.array(self._sent) if self._queue else command.position - PERIOD * command.rate
        self._queue = deque(np.linspace(start, command.position, self._steps + 1)[1:].tolist())
        self._send_next()

    def drain(self) -> None:
        while self._queue:
            time.sleep(PERIOD / self._steps)
            self._send_next()

    def _send_next(self) -> None:
        if self._queue:
            self._sent = self._queue.popleft()
            self.publisher.publish(Float64MultiArray(data=self._sent))
        if self._queue:
            self._alarm.set(self._clock.now() + PERIOD / self._steps)
