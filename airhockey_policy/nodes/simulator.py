"""The simulator node: it stands in for the sensor and the arm's driver, serves and referees."""

from __future__ import annotations

import json
import math
import os
import signal
import time
from pathlib import Path

import numpy as np
from geometry_msgs.msg import PointStamped, PoseArray, PoseStamped
from std_msgs.msg import String
from std_srvs.srv import Trigger
from trajectory_msgs.msg import JointTrajectory

from airhockey_policy import topics
from airhockey_policy.arm.state import ArmStatus, State
from airhockey_policy.bringup import WITH_RECORDER
from airhockey_policy.bringup.node_settings import CommandSettings, SimulatorSettings, bag_options
from airhockey_policy.common.errors import AirHockeyError
from airhockey_policy.common.files import ReportKind, check_writable, write_atomically
from airhockey_policy.nodes._simulated_arm import ControlledArm, SimulatedArm
from airhockey_policy.policy.activity import GAME
from airhockey_policy.ros import cdr, wire
from airhockey_policy.ros.base import ERROR, OK, WARN, BaseNode, Status
from airhockey_policy.ros.calls import Announcer
from airhockey_policy.ros.joint_input import JointInput
from airhockey_policy.ros.loop import Loop
from airhockey_policy.ros.trajectory_cdr import read_message
from airhockey_policy.rules.calls import Call, Launch, Verdict
from airhockey_policy.simulation.drives import FollowingDrive, LaggingDrive, drive_for
from airhockey_policy.simulation.match import Match, MirroredMatch, ServedMatch
from airhockey_policy.simulation.open_table import FarMallet, OpenTable
from airhockey_policy.simulation.sensor import SensorDelay
from airhockey_policy.simulation.shots.sources import open_shots
from airhockey_policy.simulation.wall_clock import WallClock
from airhockey_policy.simulation.world import STEPS_PER_TICK, World
from airhockey_policy.table.geometry import PERIOD_NS, TABLE_FRAME
from airhockey_policy.topics import puck_position, stamp_of

# A pose that repeats exactly means "lost", so a resting puck must not.
_DITHER_M = 1e-6
# While it catches up on a busy machine it must still be heard, or the arm stops.
_LONGEST_SILENCE_S = 0.1
_RESEND_INTERVAL_S = 0.1
_PATIENCE_S = 60.0
_RECORDER_PATIENCE_S = 15.0
_TRIPPED = (
    "a command broke the simulated driver's position or speed guard. As with the real "
    "driver, the arm cannot move until it is restarted"
)


class SimulatorNode(BaseNode[SimulatorSettings]):
    def __init__(self, loop: Loop) -> None:
        super().__init__("simulator", SimulatorSettings(), loop)
        settings = self.settings
        self._results = Path(settings.results).expanduser() if settings.results else None
        if self._results:
            check_writable(self._results, own=ReportKind.RESULTS)
        self._sensor = SensorDelay(self.setup)
        self._rng = np.random.default_rng(settings.seed)
        drive = FollowingDrive if settings.arm == "real" else drive_for
        self._drive = drive(World(1, self.setup.check()))
        self._tracked = False
        self._match = self._connect_puck()
        self._match.automatic = settings.serve
        self._match.clearing = settings.play == GAME
        self._arm = self._connect_arm()
        self._connect_opponent()
        self.create_subscription(String, topics.MALLET_STATE, self._on_mallet_state, wire.LATCHED)
        self._announcer = Announcer(self)
        self.create_service(Trigger, topics.FIRE, self._on_fire)
        recorded = bool(os.environ.get(WITH_RECORDER))
        self._recorder_due = time.monotonic() + _RECORDER_PATIENCE_S * recorded
        self._heard_by_mallet = settings.arm == "real"
        self._mallet_state = ArmStatus("the mallet node has not been heard")
        self._steps = 0
        self._stamp = PERIOD_NS
        self._answered = False
        self._last_progress = time.monotonic()
        self._wall = WallClock[JointTrajectory](self._drive.cycle_steps, self.clock.now())
        self._alarm = loop.alarm(self._resend if settings.lockstep else self._keep_time, self.clock)
        self._alarm.set(self._wall.due)

    def apply(self, settings: SimulatorSettings, changed: set[str]) -> None:
        self._match.automatic = settings.serve
        self._last_progress = time.monotonic()

    def status(self) -> Status:
        score = self._match.score
        values = {
            "shots": len(score.outcomes),
            "on_goal": score.shots_on_goal,
            "misses": score.misses,
            "saves": score.saves,
            "refusal": self._arm.refusal if self._arm else "",
            "skips": self._arm.skips if self._arm else 0,
        }
        if self._drive.tripped[0]:
            return Status(ERROR, _TRIPPED, values)
        if isinstance(self._match, MirroredMatch) and not self._tracked:
            return Status(WARN, f"nothing arrives on {topics.CLEAN_PUCK}", values)
        if not self._arm_is_active:
            return Status(WARN, f"waiting for the arm ({self._mallet_state})", values)
        return Status(OK, "shot in play" if self._match.playing else "between shots", values)

    def finish(self, signal_number: int | None) -> int:
        score = self._match.score
        print(score.summary(), flush=True)
        self._announcer.finish()
        # A run that never played must not wipe out the results of one that did.
        if self._results and score.outcomes:
            write_atomically(self._results, f"{json.dumps(score.to_dict())}\n".encode())
        return int(signal_number == signal.SIGTERM and bool(self.settings.count) and not self.done)

    @property
    def _arm_is_active(self) -> bool:
        return self._mallet_state.state is State.ACTIVE

    @property
    def _hand(self) -> FarMallet | None:
        return self._match.hand if isinstance(self._match, OpenTable) else None

    def _connect_puck(self) -> Match:
        settings = self.settings
        if settings.puck == "sim":
            self._puck = self.create_publisher(PoseStamped, topics.RAW_PUCK, wire.QUEUED)
            source = open_shots(
                settings.shots, self.setup, bag_options(settings), settings.approaches
            )
            for note in source.notes:
                self.get_logger().warning(note)
            if source.counts:
                print(source.summary(), flush=True)
            return OpenTable(self._drive, source.shots, settings.seed)
        match = MirroredMatch(self._drive, settings)

        def track(message: PoseArray) -> None:
            was_playing, self._tracked = match.playing, True
            match.track(puck := puck_position(message), stamp_of(message) / 1e9)
            self._announcer.announce([Launch(match.step)] * (match.playing > was_playing), puck)

        self.create_subscription(PoseArray, topics.CLEAN_PUCK, track, wire.SENSOR)
        return match

    def _connect_arm(self) -> SimulatedArm | None:
        if self.settings.arm == "real":
            self._real_joints = JointInput(self)
            return None
        if isinstance(self._drive, LaggingDrive) and not self.settings.lockstep:
            return ControlledArm(self, self._drive)
        arm = SimulatedArm(self, self._drive)
        if self.settings.lockstep:
            self.loop.listen(arm.commands, lambda data: self._on_answer(read_message(data)))
        return arm

    def _connect_opponent(self) -> None:
        """A person may play a simulated arm only."""
        match = self._match

        def follow_policy(message: String) -> None:
            match.clearing = topics.decode(message.data).get("play") == GAME

        self.create_subscription(
            String, topics.settings_topic("policy"), follow_policy, wire.LATCHED
        )
        if isinstance(match, OpenTable) and self.settings.arm == "sim":
            self._opponent = self.create_publisher(PointStamped, topics.OPPONENT, wire.QUEUED)
            self.listen(
                PointStamped,
                topics.OPPONENT_TARGET,
                lambda data: match.take_far_mallet(cdr.read_point(data)[2][:2]),
                wire.SENSOR,
            )

    def _on_fire(self, _: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
        if not isinstance(self._match, ServedMatch):
            response.message = "the puck is real, so there is no shot to fire"
        elif self._hand:
            response.message = "a person has the far mallet"
        elif not self._arm_is_active:
            response.message = f"the arm is not active ({self._mallet_state})"
        else:
            self._match.requested = response.success = True
            response.message = "the next shot is served once the arm is home"
        return response

    def _on_mallet_state(self, message: String) -> None:
        self._mallet_state = ArmStatus(message.data)

    def _on_answer(self, message: JointTrajectory) -> None:
        if stamp_of(message) == self._stamp:
            self._answered = True
            self._obey(message)
            self._match.advance(STEPS_PER_TICK)
            self._referee()
            self._stamp += PERIOD_NS
            self._publish(self._stamp)
            self._alarm.set(time.monotonic() + _RESEND_INTERVAL_S)

    def _resend(self) -> None:
        """Until discovery has connected the whole chain, a tick may be lost on the way."""
        if not self._answered:
            self._stamp += PERIOD_NS
            self._publish(self._stamp)
        self._check_progress()
        self._alarm.set(time.monotonic() + _RESEND_INTERVAL_S)

    def _keep_time(self) -> None:
        """Simulate the cycles that have passed, and publish only the last, stamped as its end."""
        now = self.clock.now()
        if isinstance(self._arm, ControlledArm):
            for _ in self._arm.passed_cycles():
                self._run_cycle([])
                if self.clock.now() - now > _LONGEST_SILENCE_S:
                    break
            self._publish(round(1e9 * self._arm.reached))
            left = self._arm.reached + self._drive.cycle_steps / 1000 - self.now() / 1e9
            self._alarm.set(self.clock.now() + left)
            return
        if self._arm:
            for age, message in self._arm.take_commands():
                self._wall.add(now - age, message)
            if last := self._wall.skip(now):
                self._arm.skip_to(last)
        else:
            self._real_joints.refresh()
            if self._real_joints.latest:
                self._drive.send(*self._real_joints.latest)
        for commands in self._wall.cycles(now):
            self._run_cycle(commands)
            if self.clock.now() - now > _LONGEST_SILENCE_S:
                break
        self._publish(max(self.now() - round(1e9 * (self.clock.now() - self._wall.reached)), 0))
        self._alarm.set(self._wall.due)

    def _run_cycle(self, commands: list[tuple[int, JointTrajectory]]) -> None:
        length, done = self._drive.cycle_steps, 0
        for step, message in commands:
            self._match.advance(step - done)
            self._obey(message)
            done = step
        self._match.advance(length - done)
        self._steps += length
        if self._steps % STEPS_PER_TICK == 0:
            self._referee()

    def _obey(self, message: JointTrajectory) -> None:
        assert self._arm
        self._arm.obey(message)

    def _referee(self) -> None:
        match, was_playing = self._match, self._match.playing
        if self.done:
            return
        if time.monotonic() < self._recorder_due and self.hears("recorder", topics.REFEREE):
            self._recorder_due = 0.0
        outcome = match.referee(self._arm_is_active and time.monotonic() >= self._recorder_due)
        calls: list[Call] = [*match.calls] if isinstance(match, OpenTable) else []
        if match.playing and not was_playing:
            calls.append(Launch(match.step))
        if outcome:
            calls.append(Verdict(outcome, match.score.on_goal[-1], sorted(match.last_broken)))
        # Only served shots count towards the end of the run, so that it never cuts a game short.
        last = self.settings.count
        last += match.game_shots if last and isinstance(match, OpenTable) else 0
        puck = match.puck if isinstance(match, ServedMatch) else None
        self._announcer.announce(calls, puck, of=last)
        if outcome:
            self._last_progress, self.done = time.monotonic(), len(match.score.outcomes) == last
        else:
            self._check_progress()

    def _check_progress(self) -> None:
        """A run that cannot go on ends, and one that needs no person must not wait for ever."""
        settings = self.settings
        if self._drive.tripped[0]:
            self.publish_status()
            raise AirHockeyError(_TRIPPED)
        if self._hand:
            self._last_progress = time.monotonic()
        unattended = settings.count and settings.serve and settings.arm == settings.puck == "sim"
        if unattended and time.monotonic() - self._last_progress > _PATIENCE_S:
            raise AirHockeyError(f"no shot for {_PATIENCE_S:g} s ({self._mallet_state})")

    def _publish(self, time_ns: int) -> None:
        if self._arm:
            self._arm.publish(time_ns)
        # Until a mallet node reads our arm, a tracker in this namespace may be another system's.
        self._heard_by_mallet = self._heard_by_mallet or self.hears(
            "mallet", CommandSettings.joint_states_topic
        )
        if isinstance(self._match, ServedMatch) and self._heard_by_mallet:
            pose = PoseStamped()
            pose.header.stamp, pose.header.frame_id = wire.to_stamp(time_ns), TABLE_FRAME
            puck = self._sensor.report(time_ns / 1e9, self._match.puck)
            pose.pose.position.x, pose.pose.position.y = puck or (math.nan, math.nan)
            pose.pose.position.z = self._rng.normal(0.0, _DITHER_M)
            self._puck.publish(pose)
        if self._hand:
            self._opponent.publish(cdr.write_point(time_ns, (*self._hand.mallet, 0.0)))
        self.count_output(time_ns)
