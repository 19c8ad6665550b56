"""The simulator node: it stands in for the sensor and the arm's driver, serves and referees."""

from __future__ import annotations

import json
import math
import signal
import time
from pathlib import Path

import numpy as np
from geometry_msgs.msg import PoseArray, PoseStamped
from sensor_msgs.msg import JointState
from std_msgs.msg import String
from trajectory_msgs.msg import JointTrajectory

from airhockey_policy.arm.joint_states import parse_names
from airhockey_policy.arm.supervisor import State
from airhockey_policy.bringup.node_settings import CommandSettings, SimulatorSettings
from airhockey_policy.errors import AirHockeyError
from airhockey_policy.files import check_writable, write_atomically
from airhockey_policy.nodes import wire
from airhockey_policy.nodes.base import ERROR, OK, WARN, Alarm, BaseNode, Status
from airhockey_policy.nodes.joint_input import JointInput
from airhockey_policy.simulation.controller import read_trajectory
from airhockey_policy.simulation.drives import DRIVES, FollowingDrive
from airhockey_policy.simulation.match import Match, MirroredMatch, ServedMatch
from airhockey_policy.simulation.shots import load_shots
from airhockey_policy.simulation.world import STEPS_PER_TICK, World
from airhockey_policy.table.geometry import PERIOD_NS, TABLE_FRAME

# A pose that repeats exactly means "lost", so a resting puck must not.
_DITHER = 1e-6
_RESEND_INTERVAL = 0.1
_PATIENCE = 60.0
_MAX_LATENESS = 0.005


class SimulatorNode(BaseNode[SimulatorSettings]):
    def __init__(self) -> None:
        super().__init__("simulator", SimulatorSettings())
        settings = self.settings
        self._results = Path(settings.results).expanduser() if settings.results else None
        if self._results:
            check_writable(self._results)
        self._names = parse_names(settings.joint_names)
        self._rng = np.random.default_rng(settings.seed)
        self._drive = (FollowingDrive if settings.arm == "real" else DRIVES[settings.drive])(
            World()
        )
        self._match = self._connect_puck()
        self._connect_arm()
        self.create_subscription(String, wire.MALLET_STATE, self._on_mallet_state, wire.LATCHED)
        self._mallet_state = "the mallet node has not been heard"
        self._refusal = ""
        self._steps = 0
        self._stamp = PERIOD_NS
        self._answered = False
        self._cycle_start = self._last_progress = time.monotonic()
        self._arrivals: list[tuple[float, JointTrajectory]] = []
        self._alarm = Alarm(self, self._resend if settings.lockstep else self._run_cycle)
        self._alarm.set(self._cycle_start)

    def status(self) -> Status:
        score = self._match.score
        values = {"shots": len(score.outcomes), "saves": score.saves, "refusal": self._refusal}
        if self._drive.tripped[0]:
            return Status(ERROR, "the driver's guard has tripped", values)
        if not self._arm_is_active:
            return Status(WARN, f"waiting for the arm ({self._mallet_state})", values)
        return Status(OK, "shot in play" if self._match.playing else "between shots", values)

    def finish(self, signal_number: int | None) -> int:
        score = self._match.score
        print(score.summary(), flush=True)
        # A run that never played must not wipe out the results of one that did.
        if self._results and score.outcomes:
            write_atomically(self._results, f"{json.dumps(score.to_dict())}\n".encode())
        return int(signal_number == signal.SIGTERM and bool(self.settings.count) and not self.done)

    @property
    def _arm_is_active(self) -> bool:
        return self._mallet_state.startswith(State.ACTIVE.value)

    def _connect_puck(self) -> Match:
        if self.settings.puck == "sim":
            self._puck = self.create_publisher(PoseStamped, "puck/raw", wire.QUEUED)
            return ServedMatch(self._drive, load_shots(self.settings.shots))
        match = MirroredMatch(self._drive)

        def track(message: PoseArray) -> None:
            match.track(wire.puck_position(message), wire.nanoseconds(message.header.stamp) / 1e9)

        self.create_subscription(PoseArray, wire.CLEAN_PUCK, track, wire.SENSOR)
        return match

    def _connect_arm(self) -> None:
        if self.settings.arm == "real":
            self._real_joints = JointInput(self)
            return
        # Never `joint_states_topic`: a simulated arm stays off a real driver's topics.
        self._joints = self.create_publisher(
            JointState, CommandSettings.joint_states_topic, wire.QUEUED
        )
        self.create_subscription(
            JointTrajectory, CommandSettings.command_topic, self._on_command, wire.QUEUED
        )

    def _on_mallet_state(self, message: String) -> None:
        self._mallet_state = message.data

    def _on_command(self, message: JointTrajectory) -> None:
        if not self.settings.lockstep:
            self._arrivals.append((time.monotonic(), message))
        elif wire.nanoseconds(message.header.stamp) == self._stamp:
            self._answered = True
            self._obey(message)
            self._match.advance(STEPS_PER_TICK)
            self._referee()
            self._stamp += PERIOD_NS
            self._publish(self._stamp)
            self._alarm.set(time.monotonic() + _RESEND_INTERVAL)

    def _resend(self) -> None:
        """Until discovery has connected the whole chain, a tick may be lost on the way."""
        if not self._answered:
            self._stamp += PERIOD_NS
            self._publish(self._stamp)
        self._check_progress()
        self._alarm.set(time.monotonic() + _RESEND_INTERVAL)

    def _run_cycle(self) -> None:
        """Simulate the cycle that has just passed, with each command from when it arrived."""
        length, done = self._drive.cycle_steps, 0
        if self.settings.arm == "real" and self._real_joints.latest:
            self._drive.send(*self._real_joints.latest)
        for arrival, message in self._arrivals:
            step = min(max(round(1000 * (arrival - self._cycle_start)), done), length)
            self._match.advance(step - done)
            self._obey(message)
            done = step
        self._arrivals.clear()
        self._match.advance(length - done)
        self._steps += length
        if self._steps % STEPS_PER_TICK == 0:
            self._referee()
        self._publish(self.now())
        # After a stall simulated time slips. Catching up would publish a burst.
        self._cycle_start = max(self._cycle_start + length / 1000, time.monotonic() - _MAX_LATENESS)
        self._alarm.set(self._cycle_start + length / 1000)

    def _obey(self, message: JointTrajectory) -> None:
        now = None if self.settings.lockstep else self.now() / 1e9
        try:
            point = read_trajectory(message, self._names, now, self.settings.drive == "ideal")
        except AirHockeyError as error:
            if str(error) != self._refusal:
                self._refusal = str(error)
                self.get_logger().error(f"Refused a trajectory: {error}")
        else:
            self._drive.send(*point)

    def _referee(self) -> None:
        outcome = self._match.referee(self._arm_is_active)
        if outcome is None or self.done:
            self._check_progress()
            return
        played, count = len(self._match.score.outcomes), self.settings.count
        verdict = "saved" if outcome.saved else "not saved"
        print(
            f"Shot {played}{f'/{count}' if count else ''}: {outcome.value} ({verdict})", flush=True
        )
        self._last_progress, self.done = time.monotonic(), played == count

    def _check_progress(self) -> None:
        """A run that needs no person must not wait for ever."""
        settings = self.settings
        unattended = settings.count and settings.arm == settings.puck == "sim"
        if unattended and time.monotonic() - self._last_progress > _PATIENCE:
            raise AirHockeyError(f"no shot for {_PATIENCE:g} s ({self._mallet_state})")

    def _publish(self, time_ns: int) -> None:
        stamp, world = wire.to_stamp(time_ns), self._drive.world
        if self.settings.arm == "sim":
            joints = JointState(name=self._names)
            joints.header.stamp = stamp
            joints.position, joints.velocity = (
                world.joints[0].tolist(),
                world.velocities[0].tolist(),
            )
            self._joints.publish(joints)
        # Without a listener for our arm, a tracker in this namespace belongs to another system.
        alone = self.settings.arm == "sim" and not self._joints.get_subscription_count()
        if isinstance(self._match, ServedMatch) and not alone:
            pose = PoseStamped()
            pose.header.stamp, pose.header.frame_id = stamp, TABLE_FRAME
            pose.pose.position.x, pose.pose.position.y = self._match.puck or (math.nan, math.nan)
            pose.pose.position.z = self._rng.normal(0.0, _DITHER)
            self._puck.publish(pose)
        self.count_output(time_ns)
