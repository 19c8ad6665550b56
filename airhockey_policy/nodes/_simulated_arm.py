"""The simulator node's stand-in for an arm's driver: commands in, joint states and receipts out."""

from __future__ import annotations

import math
import time
from collections import deque
from collections.abc import Iterator
from itertools import islice
from typing import Any

from sensor_msgs.msg import JointState
from trajectory_msgs.msg import JointTrajectory

from airhockey_policy.arm.trajectory import Trajectory
from airhockey_policy.bringup.node_settings import CommandSettings, SimulatorSettings
from airhockey_policy.common.arrays import Floats
from airhockey_policy.common.errors import AirHockeyError
from airhockey_policy.ros import wire
from airhockey_policy.ros.base import BaseNode
from airhockey_policy.ros.loop import Inbox, take_in_order
from airhockey_policy.ros.receipts import RECEIPTS
from airhockey_policy.ros.trajectory_cdr import TrajectoryWriter, read_message
from airhockey_policy.simulation.drives import IdealDrive, LaggingDrive
from airhockey_policy.simulation.trajectory_rules import read_trajectory
from airhockey_policy.simulation.wall_clock import LONGEST_BACKLOG_S

# So long after its last command the arm is at rest, and a hold-up need not be simulated further.
_AT_REST_S = 0.16
# Older joint states would look like a jump of the driver's clock.
_OLDEST_STAMP_NS = 200_000_000
_OVERLOADED = (
    "this machine does not keep up with real time, so some was skipped and shots may be lost to "
    "that. With lockstep:=true the score does not depend on the machine"
)


class SimulatedArm:
    """`refusal` is the reason for the latest command that was refused.

    `skips` counts the times that the simulator fell too far behind, and gave up catching up.
    """

    def __init__(self, node: BaseNode[SimulatorSettings], drive: IdealDrive) -> None:
        self.refusal, self.skips = "", 0
        self._node, self._drive, self._names = node, drive, node.settings.names()
        # Never `joint_states_topic`: a simulated arm stays off a real driver's topics.
        self._joints = node.create_publisher(
            JointState, CommandSettings.joint_states_topic, wire.QUEUED
        )
        self.commands = Inbox(
            node, JointTrajectory, CommandSettings.command_topic, wire.LOSSLESS, raw=True
        )

    def obey(self, message: Any) -> None:
        """Take a message's last step, whatever its stamp."""
        if read := self._read(message, None):
            (_, times, points), velocity = read
            duration = times[-1] - (times[-2] if len(times) > 1 else 0)
            self._drive.send(points[-1], velocity, round(1000 * duration))

    def skip_to(self, message: Any) -> None:
        """Put the arm where a message would take it."""
        if read := self._read(message, None):
            self._drive.place_arm(read[0].points[-1])
        self._count_a_skip()

    def take_commands(self) -> Iterator[tuple[float, Any]]:
        """Yield each waiting command with its age, in seconds on the node's clock."""
        for _, command in take_in_order({"": self.commands}):
            yield (
                self._node.clock.rate * max(time.time_ns() - command.sent, 0) / 1e9,
                read_message(command.message),
            )

    def publish(self, time_ns: int) -> None:
        joints, world = JointState(name=self._names), self._drive.world
        if not self._node.settings.lockstep:
            time_ns = max(time_ns, self._node.now() - _OLDEST_STAMP_NS)
        joints.header.stamp = wire.to_stamp(time_ns)
        joints.position, joints.velocity = world.joints[0].tolist(), world.velocities[0].tolist()
        self._joints.publish(joints)

    def _count_a_skip(self) -> None:
        self.skips += 1
        self._node.get_logger().warning(_OVERLOADED, throttle_duration_sec=10.0)

    def _read(self, message: Any, now: float | None) -> tuple[Trajectory, Floats] | None:
        try:
            return read_trajectory(message, self._names, now, self._node.setup.driver.is_ideal)
        except AirHockeyError as error:
            if str(error) != self.refusal:
                self.refusal = str(error)
                self._node.get_logger().error(f"Refused a trajectory: {error}")
            return None


class ControlledArm(SimulatedArm):
    """Behind a trajectory controller that runs on the ROS clock, as a real one does."""

    _drive: LaggingDrive

    def __init__(self, node: BaseNode[SimulatorSettings], drive: LaggingDrive) -> None:
        super().__init__(node, drive)
        self._arrivals: deque[float] = deque()
        self._commanded_at = -math.inf
        drive.epoch = node.now() / 1e9
        self._receipts = node.create_publisher(JointTrajectory, RECEIPTS, wire.SENSOR)
        self._writer = TrajectoryWriter(self._names)

    @property
    def reached(self) -> float:
        """The ROS time, in seconds, to which it has been simulated."""
        return self._drive.now

    def passed_cycles(self) -> Iterator[None]:
        """Yield for each of the drive's cycles that has passed. The caller must advance it.

        A simulator that was held up catches up, and gives each command to the controller at the
        time when it was sent. Time in which no commands came either is dropped, and so is the
        physics of a backlog that has grown too long.
        """
        drive, length, arrivals = self._drive, self._drive.cycle_steps / 1000, self._arrivals
        now = self._node.now() / 1e9
        if drive.now > now + length:  # The clock was set back.
            drive.epoch += now - drive.now
            self._commanded_at = -math.inf
        self._receive()
        too_late = bool(arrivals) and now - arrivals[0] > LONGEST_BACKLOG_S
        while True:
            while arrivals and arrivals[0] <= drive.now:
                self._commanded_at = arrivals.popleft()
            if drive.now - self._commanded_at > _AT_REST_S:
                drive.epoch += max(min([now - 2 * length, *islice(arrivals, 1)]) - drive.now, 0)
            if drive.now + length > now:
                break
            if too_late:
                drive.skip_cycle()
            else:
                yield
        if too_late:
            drive.catch_up()
            self._count_a_skip()
        drive.run_driver()

    def publish(self, time_ns: int) -> None:
        if self._receipts.get_subscription_count():
            stamp, started, behind = self._drive.driver.controller.receipt
            times = [stamp - started - behind, stamp - started]
            points = [self._drive.driver.position[0], self._drive.world.joints[0]]
            self._receipts.publish(self._writer.write(round(1e9 * stamp), times, points))
        super().publish(time_ns)

    def _receive(self) -> None:
        for age, message in self.take_commands():
            arrival = self._node.now() / 1e9 - age
            if read := self._read(message, arrival):
                trajectory = read[0]._replace(points=[point[None] for point in read[0].points])
                self._drive.driver.receive(trajectory, arrival)
                self._arrivals.append(arrival)
                # A stream would trip the guard whenever this machine delivered a message late.
                self._drive.driver.enforces_limits |= bool(trajectory.stamp)
