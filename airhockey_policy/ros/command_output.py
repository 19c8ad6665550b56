"""Joint commands in the forms that ros2_control's controllers accept on every release."""

from __future__ import annotations

import time
from collections import deque

import numpy as np
from std_msgs.msg import Float64MultiArray
from trajectory_msgs.msg import JointTrajectory

from airhockey_policy.arm.limiter import Command
from airhockey_policy.arm.trajectory import Trajectory
from airhockey_policy.bringup.node_settings import MalletSettings
from airhockey_policy.ros import wire
from airhockey_policy.ros.base import BaseNode
from airhockey_policy.ros.trajectory_cdr import TrajectoryWriter
from airhockey_policy.table.geometry import PERIOD


class TrajectoryOutput:
    """For the trajectory controller, real or simulated."""

    def __init__(self, node: BaseNode[MalletSettings]) -> None:
        settings = node.settings
        self.publisher = node.create_publisher(
            JointTrajectory, settings.command_topic, wire.COMMAND
        )
        # From Jazzy on, a real controller refuses a velocity in the last point.
        self._is_ideal = settings.simulated_arm and not settings.lagging_drive
        self._lead = node.setup.driver.link.lead
        self.writer = TrajectoryWriter(settings.names())

    def send(self, trajectory: Trajectory, command: Command) -> None:
        if self._is_ideal:
            self.answer(0, command, trajectory.times[0])
        else:
            stamp, times, points = trajectory
            self.publisher.publish(self.writer.write(round(1e9 * stamp), times, points))

    def answer(self, stamp: int, command: Command, duration: float) -> None:
        """Send one step to a simulated arm. In lockstep, `stamp` names the tick that it answers."""
        if self._is_ideal:
            velocity = command.velocity * (PERIOD / duration)
            message = self.writer.write(stamp, [duration], [command.position], velocity)
        else:
            points = [command.position - PERIOD * command.rate, command.position]
            message = self.writer.write(stamp, [self._lead, self._lead + duration], points)
        self.publisher.publish(message)

    def drain(self) -> None:
        """Send what is left of the last command, without the executor."""


class ForwardOutput:
    """The forward controller does not interpolate, so each command goes out in small steps.

    Its message has no time in it, so a longer step cannot be asked for.
    """

    def __init__(self, node: BaseNode[MalletSettings]) -> None:
        topic, self._steps = node.settings.command_topic, node.settings.forward_steps
        self.publisher = node.create_publisher(Float64MultiArray, topic, wire.COMMAND)
        self._queue: deque[list[float]] = deque()
        self._sent: list[float] = []
        self._clock, self._alarm = node.clock, node.loop.alarm(self._send_next, node.clock)

    def send(self, trajectory: Trajectory, command: Command) -> None:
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
