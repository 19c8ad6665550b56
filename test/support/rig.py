"""A stand-in for a lab's arm driver and motion capture, run inside the test's own process."""

import contextlib
import itertools
import math
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from airhockey_policy.common.errors import AirHockeyError
from airhockey_policy.simulation.trajectory_controller import TrajectoryController
from airhockey_policy.simulation.trajectory_rules import read_trajectory
from airhockey_policy.topics import puck_position, stamp_of
from airhockey_policy.world import CHALLENGE
from support.system import AIRHOCKEY, HANG_SECONDS, Process, parameter_file, private_domain, up

ARM = CHALLENGE.kinematics
LBR = {
    "names": [f"lbr_A{number}" for number in range(1, 8)],
    "states": "/lbr/joint_states",
    "trajectory": "/lbr/joint_trajectory_controller/joint_trajectory",
    "forward": "/lbr/forward_position_controller/commands",
}
IIWA_ROS2 = {
    "names": [f"joint_a{number}" for number in range(1, 8)],
    "states": "/joint_states",
    "trajectory": "/iiwa_arm_controller/joint_trajectory",
    "forward": "/forward_position_controller/commands",
}
UR = {
    "names": [
        f"{name}_joint"
        for name in ("shoulder_pan", "shoulder_lift", "elbow", "wrist_1", "wrist_2", "wrist_3")
    ],
    "states": "/joint_states",
    "trajectory": "/scaled_joint_trajectory_controller/joint_trajectory",
    "forward": "/forward_position_controller/commands",
}
# These tests are for the wiring, so a busy machine must not trip the watchdogs. The shipped limits
# are tested on a clock of our own, in test/unit.
PATIENT = {
    "joint_timeout_ms": 1200,
    "target_timeout_ms": 800,
    "following_window_ms": 1500,
    "max_clock_jump_ms": 2000,
}
_SHUFFLED = [4, 0, 6, 2, 1, 5, 3]
_CYCLE = 0.01  # s
_LAG = 0.04  # The time constant of the stand-in arm, in seconds.


def resting(x, y):
    return lambda: (x, y, 0.0)


class Rig:
    """Set `puck` to a function for its position, and the other attributes to cause faults.

    `commands` holds the pose at which each of `messages` ends.
    """

    def __init__(
        self,
        client,
        domain,
        driver=LBR,
        sensor_hz=100,
        point=False,
        joints=ARM.home,
        sensor="puck/raw",
    ):
        from diagnostic_msgs.msg import DiagnosticArray
        from geometry_msgs.msg import PointStamped, PoseArray, PoseStamped
        from sensor_msgs.msg import JointState
        from std_msgs.msg import Float64MultiArray, String
        from trajectory_msgs.msg import JointTrajectory

        from airhockey_policy import topics
        from airhockey_policy.ros import wire
        from airhockey_policy.ros.loop import Inbox
        from airhockey_policy.ros.receipts import RECEIPTS
        from airhockey_policy.ros.trajectory_cdr import TrajectoryWriter

        self.client, self.node, self.domain, self.names = (
            client,
            client.node,
            domain,
            driver["names"],
        )
        self.joints = self.goal = joints.copy()
        self.receipts, self._writer = True, TrajectoryWriter(self.names)
        self.blocked = self.driver_silent = False
        self.driver_clock_offset, self.velocities, self.dither = 0, "true", 1e-6
        self.puck, self.after_state = resting(0.5, 0.0), None
        self.messages, self.commands, self.pucks, self.targets = [], [], [], []
        self.state, self.contract, self.diagnostics = "", "", {}
        self._count, self._sendings, self._paths = itertools.count(), [], []
        self._kinds = JointState, PointStamped if point else PoseStamped
        node = self.node
        self._states = node.create_publisher(JointState, driver["states"], 1)
        beside = f"{driver['trajectory'].rpartition('/')[0]}/{RECEIPTS}"
        self._receipts = node.create_publisher(JointTrajectory, beside, 1)
        self._sensor = node.create_publisher(self._kinds[1], sensor, wire.SENSOR if point else 10)
        self._streams = [
            (Inbox(node, kind, topic, wire.LOSSLESS), kind, keep)
            for kind, topic, keep in (
                (JointTrajectory, driver["trajectory"], self._on_command),
                (Float64MultiArray, driver["forward"], self._on_command),
                (PoseArray, "puck", lambda message, _: self.pucks.append(message)),
                (PointStamped, "mallet/target", lambda message, _: self.targets.append(message)),
            )
        ]
        self._driven = time.monotonic()
        node.create_subscription(DiagnosticArray, "/diagnostics", self._on_diagnostics, 20)
        for topic, name in ((topics.MALLET_STATE, "state"), (topics.CONTRACT, "contract")):
            node.create_subscription(String, topic, self._setter(name), wire.LATCHED)
        node.create_timer(_CYCLE, self._drive)
        node.create_timer(1 / sensor_hz, lambda: self.send_puck(self.puck()))

    @property
    def goal(self):
        """What the controller puts out."""
        return self._goal

    @goal.setter
    def goal(self, joints):
        self._goal, self._controller = joints, TrajectoryController(joints, _CYCLE)

    def wait(self, condition):
        assert self.client.spin(HANG_SECONDS, condition), f"timed out; the mallet is {self.state!r}"

    def ticks(self, count):
        """Return the tracker's next positions, None where hidden."""
        self._catch_up()
        start = len(self.pucks)
        self.wait(lambda: len(self.pucks) >= start + count)
        return [puck_position(message) for message in self.pucks[start : start + count]]

    def run(self, *words):
        """Run `airhockey` while the stand-ins keep going."""
        with Process([*AIRHOCKEY, *words], self.domain) as process:
            self.wait(lambda: process.ended)
            return process.wait(), process.output

    def meanwhile(self, work, *arguments, **options):
        """Return the result of `work`, during which the stand-ins keep going."""
        with ThreadPoolExecutor(1) as pool:
            future = pool.submit(work, *arguments, **options)
            self.wait(future.done)
        return future.result()

    def refusal(self):
        try:
            self.client.trigger("mallet/arm")
        except AirHockeyError as error:
            return str(error)
        return ""

    def arm(self):
        """Arm, and wait until the arm is home. `commands` starts afresh."""
        if self.state.startswith(("active", "homing")):
            self.stop()
        self.ticks(10)
        self.commands.clear()
        self.wait(lambda: not self.ticks(3) or not self.refusal())
        self.wait(lambda: self.state.startswith("active"))

    def stop(self):
        self.client.trigger("mallet/stop")
        self.wait_until_stopped()

    def wait_until_stopped(self):
        self.wait(lambda: self.state.startswith("stopped"))
        self.wait_for_silence()

    def wait_for_silence(self):
        count = -1
        while count != len(self.commands):
            count = len(self.commands)
            self.client.spin(0.25)

    def follow(self, path):
        """Move the puck along `path(seconds)`. Time is counted in the tracker's ticks."""
        start = len(self.pucks)
        self.puck = lambda: path(0.02 * (len(self.pucks) - start))

    def throw(self, x=0.6, y=0.3, vx=-2.0, vy=-0.1):
        """A puck that rests for a moment, crosses the table and is gone."""

        def path(seconds):
            flown = max(seconds - 0.2, 0)
            return (x + vx * flown, y + vy * flown, 0.0) if x + vx * flown > -1.1 else None

        self.follow(path)

    def hover(self):
        """A puck that reaches our half and then slides to and fro is a shot that goes on."""
        self.follow(lambda t: (max(0.6 - 2 * t, -0.6), 0.1 * math.sin(6 * max(t - 0.6, 0)), 0.0))

    def start_moving(self):
        """A puck that slides to and fro before the goal keeps the mallet going."""
        self.follow(lambda seconds: (-0.65, 0.15 * math.sin(6 * seconds), 0.0))
        self.wait(lambda: len(self.commands) > 2 and self._last_move() > 0.004)

    def differences(self, order):
        """Of single commands that were sent one after another, and of a stream's steps, per tick.

        DDS drops some commands if we are held up.
        After a tick that was late, the commands rightly start from rest: that is no braking.
        """
        commands = np.array(self.commands)
        numbers, times = np.array(self._sendings[-len(commands) :]).T
        breaks, paths = np.diff(numbers) != 1, self._paths[-len(commands) :]
        assert breaks.sum() <= 1, f"commands went missing more than once: {numbers}"
        streamed = np.array([path is not None for path in paths])
        breaks |= streamed[1:] | streamed[:-1]
        steps = [0.02 * np.diff(p.points, axis=0) / np.diff(p.times)[:, None] for p in paths if p]
        # From its last step a path goes to rest. A step may be 1.5% short, and end a crawl too.
        steps = [step[-1:] / 1.12 if order == 2 else step / 1.016 for step in steps]
        # A single point that is given more than a tick, such as the way back, moves at its pace.
        slow = np.array([self._ticks_of(message) for message in self.messages[-len(commands) :]])[
            1:
        ]
        paced = ~breaks & (slow > 1)
        steps += [np.diff(commands, axis=0)[paced] / slow[paced, None]] * (order == 1)
        breaks |= paced
        if order == 2:
            per_tick = self._commands_per_tick()
            breaks[per_tick - 1 :] |= times[per_tick:] - times[:-per_tick] > 0.03
        runs = np.split(commands, np.flatnonzero(breaks) + 1)
        return np.abs(np.concatenate([np.diff(run, order, axis=0) for run in runs] + steps))

    def assert_braked_within_limits(self, period=0.02):
        commands = np.array(self.commands)
        # A stream that has lost track of the controller ends where one of its paths did.
        ends = commands[:-1] if self._paths[-2] and not self._paths[-1] else commands[-2:-1]
        if self.blocked and not any(self._paths[-2:]):  # Its way back is then one slow point.
            ends = np.array([commands[-2], self.joints])
        assert (ends == commands[-1]).all(1).any()
        assert (self.differences(1) <= 0.851 * ARM.robot.chain.speeds * period).all()
        assert (self.differences(2) <= ARM.robot.accelerations * 0.02 * period).all()
        assert ARM.constraints.clearances(commands, ARM.pose(commands)).min() >= 0

    def send_puck(self, position, stamp=None):
        if position is not None:
            message = self._kinds[1]()
            message.header.stamp, message.header.frame_id = stamp or self.stamp(), "world"
            point = message.point if hasattr(message, "point") else message.pose.position
            dither = self.dither * math.sin(next(self._count))
            point.x, point.y, point.z = (value + dither for value in position)
            self._sensor.publish(message)

    def stamp(self, offset=0.0):
        from airhockey_policy.ros.wire import to_stamp

        return to_stamp(time.time_ns() + int(offset * 1e9))

    def _setter(self, name):
        return lambda message: setattr(self, name, message.data)

    def _commands_per_tick(self):
        return 2 if hasattr(self.messages[-1], "data") else 1

    @staticmethod
    def _ticks_of(message):
        if hasattr(message, "data"):
            return 1
        duration = message.points[-1].time_from_start
        return round(50 * (duration.sec + duration.nanosec / 1e9), 6)

    def _last_move(self):
        """The most that a joint was told to move in a whole tick, whichever the controller."""
        return np.abs(self.commands[-1] - self.commands[-1 - self._commands_per_tick()]).max()

    def _catch_up(self):
        """Callbacks get one message a round, which leaves a busy machine seconds behind."""
        for inbox, kind, keep in self._streams:
            while taken := inbox.handle.take_message(kind, False):
                keep(*taken)

    def _drive(self):
        self._catch_up()
        now = time.monotonic()
        elapsed, self._driven = now - self._driven, now
        stamp = self.stamp(self.driver_clock_offset)
        self._goal = self._controller.update(stamp.sec + stamp.nanosec / 1e9)
        step = -math.expm1(-elapsed / _LAG) * (self.goal - self.joints) * (not self.blocked)
        self.joints = self.joints + step
        if self.driver_silent:
            return
        order = [index for index in _SHUFFLED if index < len(self.names)]
        message = self._kinds[0](name=["gripper", *(self.names[i] for i in order)])
        message.header.stamp = stamp
        message.position = [math.nan, *self.joints[order].tolist()]
        speeds = {
            "true": [0.0, *(step[order] / elapsed).tolist()],
            "nan": [math.nan] * 8,
            "none": [],
        }
        message.velocity = speeds[self.velocities]
        self._states.publish(message)
        if self.receipts:
            time_, started, _ = self._controller.receipt
            times = [time_ - started] * 2
            self._receipts.publish(
                self._writer.write(stamp_of(message), times, [self._goal, self.joints])
            )
        if self.after_state:
            self.after_state()

    def _on_command(self, message, info):
        number = info.get("publication_sequence_number", len(self._sendings))  # Humble has none.
        self._sendings.append((number, info["source_timestamp"] / 1e9))
        self.messages.append(message)
        if hasattr(message, "data"):
            self.goal = np.array(message.data)
            self._paths.append(None)
            self.commands.append(self.goal)
            return
        trajectory, _ = read_trajectory(message, self.names, None, allow_velocity=False)
        self._controller.receive(trajectory, self._controller.receipt.stamp)
        self._paths.append(trajectory if trajectory.stamp else None)
        self.commands.append(trajectory.points[-1])

    def _on_diagnostics(self, message):
        self.diagnostics |= {status.name.split(":")[0]: status for status in message.status}


class SimulatedTime:
    """Publishes /clock and stamps the rig's messages. The puck is sent only with a `step`."""

    def __init__(self, rig):
        from rosgraph_msgs.msg import Clock

        from airhockey_policy.ros.wire import to_stamp

        self.now, self._rig, self._kind = 100 * 10**9, rig, Clock
        self._clock = rig.node.create_publisher(Clock, "/clock", 10)
        rig.puck, rig.stamp = (lambda: None), lambda offset=0.0: to_stamp(self.now)

    def step(self, nanoseconds, puck):
        self.now += nanoseconds
        self._clock.publish(self._kind(clock=self._rig.stamp()))
        self._rig.send_puck(puck)


@contextlib.contextmanager
def rig_only(**options):
    from airhockey_policy.ros.client import connect

    with private_domain() as domain, connect("/airhockey", domain) as client:
        yield Rig(client, domain, **options)


@contextlib.contextmanager
def lab(folder, *arguments, mode="robot", parameters=(), environment=None, **options):
    """A rig with `airhockey up` running against it, as `rig.system`."""
    settings = parameter_file(folder, **PATIENT | dict(parameters))
    arguments = ("record:=false", "model:=k0", *arguments)
    with (
        rig_only(**options) as rig,
        up(rig.domain, mode, settings, *arguments, **environment or {}) as rig.system,
    ):
        rig.wait(
            lambda: rig.system.ended or (rig.targets and rig.pucks and rig.state and rig.contract)
        )
        assert not rig.system.ended
        yield rig
