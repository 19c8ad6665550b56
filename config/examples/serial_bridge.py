"""A driver for a gantry whose board speaks lines of text over a serial port. See docs/gantry.md.

Every 10 ms the board is sent `GO x y` or `STOP`, and answers either with `AT x y`, in mm.
"""

import argparse
import contextlib
import math
import re
import sys

import numpy as np
import rclpy
import serial
from rclpy.duration import Duration
from rclpy.executors import ExternalShutdownException
from rclpy.node import Node
from rclpy.time import Time
from sensor_msgs.msg import JointState
from trajectory_msgs.msg import JointTrajectory, JointTrajectoryPoint

JOINTS = ["gantry_x", "gantry_y"]
CONTROLLER = "/joint_trajectory_controller"
CYCLE = 0.01  # s, which is the setup's driver.rate_hz
TIMEOUT = 0.1  # s
ANSWER = re.compile(rb"AT (-?\d+(?:\.\d+)?) (-?\d+(?:\.\d+)?)\r?")


class SerialBridge(Node):
    """Follows the latest path. It stops the board once that or the board's answers run out."""

    def __init__(self, port: serial.Serial) -> None:
        super().__init__("serial_bridge")
        self.port, self.unread = port, b""
        self.measured, self.heard = [0.0, 0.0], -math.inf
        self.times: list[float] = []  # Empty while the board is stopped.
        self.points: list[list[float]] = []
        self.started = self.now()
        self.states = self.create_publisher(JointState, "/joint_states", 1)
        self.receipts = self.create_publisher(JointTrajectory, f"{CONTROLLER}/receipts", 1)
        self.create_subscription(JointTrajectory, f"{CONTROLLER}/joint_trajectory", self.follow, 1)
        self.create_timer(CYCLE, self.cycle)

    def now(self) -> float:
        return self.get_clock().now().nanoseconds / 1e9

    def wanted(self, now: float) -> list[float]:
        if not self.times:
            return self.measured
        return [np.interp(now, self.times, axis) for axis in zip(*self.points, strict=True)]

    def follow(self, message: JointTrajectory) -> None:
        points = [list(point.positions) for point in message.points]
        finite = all(len(point) == len(JOINTS) and math.isfinite(sum(point)) for point in points)
        if message.joint_names != JOINTS or not points or not finite:
            self.get_logger().error(f"Ignoring a command: expected positions of {JOINTS}")
            return
        now, stamp = self.now(), Time.from_msg(message.header.stamp).nanoseconds / 1e9
        # A stamped path continues the one before, so a stopped gantry would jump onto it.
        if now - self.heard > TIMEOUT or (stamp and not self.times):
            return
        self.started = stamp or now
        offsets = (Duration.from_msg(point.time_from_start) for point in message.points)
        times = [self.started + offset.nanoseconds / 1e9 for offset in offsets]
        if times[0] > now:
            times, points = [now, *times], [self.wanted(now), *points]
        self.times, self.points = times, points

    def cycle(self) -> None:
        *lines, self.unread = (self.unread + self.port.read(4096)).split(b"\n")
        now = self.now()
        if answers := list(filter(None, map(ANSWER.fullmatch, lines))):
            self.measured, self.heard = [float(mm) / 1000 for mm in answers[-1].groups()], now
            self.report(now)
        if self.times and now > min(self.times[-1], self.heard) + TIMEOUT:
            cause = "commands" if self.times[-1] < self.heard else "the board's answers"
            self.get_logger().warning(f"Stopping: {cause} have ceased")
            self.times = []
        x, y = self.wanted(now)
        self.port.write(b"GO %.2f %.2f\n" % (1000 * x, 1000 * y) if self.times else b"STOP\n")

    def report(self, now: float) -> None:
        """A receipt names the running path by its age. Without any, we get only slow commands."""
        state = JointState(name=JOINTS, position=self.measured)
        state.header.stamp = Time(seconds=now).to_msg()
        self.states.publish(state)
        age = JointTrajectoryPoint(time_from_start=Duration(seconds=now - self.started).to_msg())
        self.receipts.publish(JointTrajectory(header=state.header, points=[age, age]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("port", help="such as /dev/ttyACM0")
    parser.add_argument("--baud", type=int, default=115200)
    options = parser.parse_args()
    rclpy.init(args=[])
    try:
        with serial.Serial(
            options.port, options.baud, timeout=0, write_timeout=TIMEOUT, exclusive=True
        ) as port:
            try:
                with contextlib.suppress(KeyboardInterrupt, ExternalShutdownException):
                    rclpy.spin(SerialBridge(port))
            finally:
                port.write(b"STOP\n")
    except serial.SerialException as error:
        sys.exit(f"{options.port}: {error}")


if __name__ == "__main__":
    main()
