"""The benchmark's stand-in for sensor and driver. It times each sample until its command."""

from __future__ import annotations

import math
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import rclpy
from geometry_msgs.msg import PoseStamped
from rcl_interfaces.srv import SetParameters
from rclpy.node import Node
from rclpy.parameter import Parameter
from rclpy.serialization import deserialize_message
from rclpy.signals import SignalHandlerOptions
from sensor_msgs.msg import JointState
from std_msgs.msg import String
from std_srvs.srv import Trigger
from trajectory_msgs.msg import JointTrajectory

from airhockey_policy import topics
from airhockey_policy.arm.state import ArmStatus, State
from airhockey_policy.common.errors import AirHockeyError
from airhockey_policy.ros import wire
from airhockey_policy.ros.loop import Inbox, Loop
from airhockey_policy.ros.receipts import RECEIPTS
from airhockey_policy.ros.trajectory_cdr import TrajectoryWriter
from airhockey_policy.simulation.trajectory_controller import TrajectoryController
from airhockey_policy.simulation.trajectory_rules import read_trajectory
from airhockey_policy.table.geometry import CHALLENGE_TABLE, PERIOD
from airhockey_policy.tools.bench.pipelines import Pipeline
from airhockey_policy.topics import stamp_of

# The puck is in flight for 50 ticks of every 60.
_FLIGHT_TICKS = 50
_SHOT_TICKS = 60
_SWAP_TICKS = 250
_WARM_UP_TICKS = 100
_PATIENCE_S = 60.0
_DRIVE_LAG_S = 0.04
_QUEUED_REPLIES = 30
# Joint states run a little fast, so that they meet the samples at every phase.
_DRIFT = 0.993


@dataclass
class Trace:
    """Seconds for each sample, infinite if unanswered; and time and usage at each tenth."""

    latencies: list[float] = field(default_factory=list)
    usage: list[tuple[float, ...]] = field(default_factory=list)
    swaps: int = 0


@contextmanager
def probing() -> Iterator[Loop]:
    rclpy.init(args=[], signal_handler_options=SignalHandlerOptions.NO)
    loop = Loop()
    try:
        yield loop
    finally:
        loop.close()
        rclpy.try_shutdown()


class Lab:
    """One pipeline's sensor and arm."""

    sample_period = PERIOD

    def __init__(self, loop: Loop, pipeline: Pipeline, first_sample: float) -> None:
        self.pipeline, self.trace, self.answered, self.status = pipeline, Trace(), 0.0, ArmStatus()
        node = Node("probe", namespace=pipeline.namespace, start_parameter_services=False)
        loop.add(node)
        self._sensor = node.create_publisher(PoseStamped, topics.RAW_PUCK, wire.QUEUED)
        self._driver = node.create_publisher(JointState, "joint_states", wire.QUEUED)
        commands = Inbox(node, JointTrajectory, "joint_trajectory", wire.QUEUED, raw=True)
        loop.listen(commands, self._on_command)
        loop.listen(Inbox(node, String, topics.MALLET_STATE, wire.LATCHED), self._on_state)
        self.arming = node.create_client(Trigger, topics.ARM)
        self._setting = node.create_client(SetParameters, "policy/set_parameters")
        self._pose, self._joints = PoseStamped(), JointState(name=pipeline.setup.robot.chain.names)
        self._position = pipeline.setup.kinematics.home
        self._controller = TrajectoryController(self._position, 1 / pipeline.variant.joint_rate)
        self._receipts = node.create_publisher(JointTrajectory, RECEIPTS, wire.SENSOR)
        self._writer = TrajectoryWriter(self._joints.name)
        self._stretch = CHALLENGE_TABLE.stretch(pipeline.setup.table)
        self._unanswered: dict[int, tuple[list[float], int, float]] = {}
        self._tick, self._loop = 0, loop
        self._reply: Any = None
        self._repeat(self._sample, first_sample, self.sample_period)
        if not pipeline.variant.relay:
            self._repeat(self._drive, first_sample, _DRIFT / pipeline.variant.joint_rate)

    def _repeat(self, action: Callable[[], None], first: float, period: float) -> None:
        def ring() -> None:
            action()
            alarm.set(first + period * (math.floor((time.monotonic() - first) / period + 0.5) + 1))

        alarm = self._loop.alarm(ring)
        alarm.set(first)

    def _sample(self) -> None:
        shot, step = divmod(self._tick, _SHOT_TICKS)
        self._tick += 1
        if self.pipeline.variant.loaded and self._tick % _SWAP_TICKS == 0:
            self._swap()
        flown, point = min(step / _FLIGHT_TICKS, 1.02), self._pose.pose.position
        across = 0.35 * math.sin(shot) * (1 - flown) + 0.1 * math.cos(3 * shot) * flown
        point.x, point.y = self._stretch[0] * (0.7 - 1.7 * flown), self._stretch[1] * across
        point.z = 1e-6 * math.sin(self._tick)
        stamp, latencies = time.time_ns(), self.trace.latencies
        self._pose.header.stamp = wire.to_stamp(stamp)
        self._unanswered[stamp] = latencies, len(latencies), time.perf_counter()
        self._sensor.publish(self._pose)
        latencies.append(math.inf)

    def _swap(self) -> None:
        self.count_swap()
        model = Parameter("model", value="k0" if self._tick % (2 * _SWAP_TICKS) else "gru64")
        self._reply = self._setting.call_async(
            SetParameters.Request(parameters=[model.to_parameter_msg()])
        )

    def count_swap(self) -> None:
        """Count the last swap if it was accepted. The loop does not wake for replies."""
        reply, self._reply = self._reply, None
        for _ in range(_QUEUED_REPLIES if reply else 0):
            self._loop.serve()
            if reply.done():
                self.trace.swaps += reply.result().results[0].successful
                return

    def _drive(self) -> None:
        stamp = time.time_ns()
        goal, receipt = self._controller.update(stamp / 1e9), self._controller.receipt
        elapsed = receipt.stamp - receipt.started
        self._receipts.publish(self._writer.write(stamp, [elapsed] * 2, [goal, self._position]))
        velocity = (goal - self._position) / _DRIVE_LAG_S
        self._position = self._position + velocity / self.pipeline.variant.joint_rate
        self._joints.header.stamp = wire.to_stamp(stamp)
        self._joints.position, self._joints.velocity = self._position.tolist(), velocity.tolist()
        self._driver.publish(self._joints)

    def _on_command(self, data: bytes) -> None:
        now, message = time.perf_counter(), deserialize_message(data, JointTrajectory)
        self._note(message, now)
        if message.points:
            trajectory, _ = read_trajectory(message, self._joints.name, None, allow_velocity=False)
            self._controller.receive(trajectory, time.time())

    def _note(self, message: JointTrajectory, now: float) -> None:
        # A relay keeps the sample's stamp. The mallet node needs its own, and names it as a frame.
        sample = message.header.frame_id
        if asked := self._unanswered.pop(
            int(sample) if sample.isdigit() else stamp_of(message), None
        ):
            latencies, index, sent = asked
            latencies[index] = now - sent
            self.answered = self.answered or time.monotonic()

    def _on_state(self, message: String) -> None:
        self.status = ArmStatus(message.data)


class Probe:
    def __init__(self, loop: Loop, pipelines: Sequence[Pipeline], kind: type[Lab]) -> None:
        start, turn = time.monotonic(), PERIOD / len(pipelines)
        self.labs = {p.name: kind(loop, p, start + n * turn) for n, p in enumerate(pipelines)}
        self._loop = loop

    def run_until(self, condition: Callable[[], object], patience: float = _PATIENCE_S) -> None:
        deadline = time.monotonic() + patience
        self._loop.run(lambda: condition() or time.monotonic() > deadline)
        for lab in self.labs.values():
            lab.pipeline.check()
            if lab.status.state is State.STOPPED:
                raise AirHockeyError(f"the benchmark's mallet node has {lab.status}")
        if not condition():
            raise AirHockeyError(f"the benchmark's nodes did not answer in {patience:.0f} s")

    def wait_until_ready(self, pipeline: Pipeline) -> float:
        """Arm as soon as that is accepted. Returns the seconds from start to the first command."""
        lab = self.labs[pipeline.name]
        while not lab.answered:
            if time.monotonic() - pipeline.started > _PATIENCE_S:
                raise AirHockeyError(f"the benchmark's {pipeline.name} gave no command")
            if lab.arming.service_is_ready():
                lab.arming.call_async(Trigger.Request())
            self.wait(5)
            self._loop.serve()
        return lab.answered - pipeline.started

    def measure(self, ticks: int) -> dict[str, Trace]:
        self.wait(_WARM_UP_TICKS)
        for lab in self.labs.values():
            lab.trace = Trace()
        for tenth in range(11):
            self.run_until(partial(self._sent, ticks * tenth // 10), _PATIENCE_S + ticks * PERIOD)
            for lab in self.labs.values():
                self._note_usage(lab)
        self.wait(10)
        for lab in self.labs.values():
            del lab.trace.latencies[ticks:]
            lab.count_swap()
        return {name: lab.trace for name, lab in self.labs.items()}

    def _note_usage(self, lab: Lab) -> None:
        """Read /proc on another thread, since that takes milliseconds."""
        thread = threading.Thread(
            target=lambda: lab.trace.usage.append((time.monotonic(), *lab.pipeline.usage()))
        )
        thread.start()
        self.run_until(lambda: not thread.is_alive())

    def _sent(self, count: int) -> bool:
        return all(len(lab.trace.latencies) >= count for lab in self.labs.values())

    def wait(self, ticks: int) -> None:
        end = time.monotonic() + ticks * PERIOD
        self.run_until(lambda: time.monotonic() > end)
