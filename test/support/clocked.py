"""The arm's half against a driver's model, on a clock of our own that counts milliseconds."""

from collections import deque
from dataclasses import replace

import numpy as np

from airhockey_policy.arm.control import ArmControl
from airhockey_policy.arm.joint_states import JointReader
from airhockey_policy.arm.settings import ArmSettings
from airhockey_policy.arm.state import State
from airhockey_policy.arm.watchdog import WatchdogSettings
from airhockey_policy.simulation.drivers import SimulatedDriver
from airhockey_policy.world import CHALLENGE
from airhockey_policy.world.driver import DRIVES, Driver

NAMES = list("abcdefg")
REAL_DRIVES = [name for name, driver in DRIVES.items() if not driver.is_ideal]
# Those of k0_robust and kalman.
BRISK = ArmSettings(gain=20.0, height_gain=20.0, speed_fraction=0.8, acceleration_fraction=0.6)


def behind(rate_hz, lag_ms=0.0, humble=False):
    """The Challenge's setup, with such a driver."""
    return replace(CHALLENGE, driver=Driver("ros2_control", rate_hz, lag_ms, humble=humble))


class Lab:
    """It does what the mallet node does, with the shipped limits. Set attributes to cause faults.

    `sent` holds (ms, position, duration) of each command, `messages` (ms, trajectory) of what was
    published, and `motion` (ms, position, velocity) of each of the driver's cycles. While `losing`
    no message arrives, and after `withholding` the newest does.
    """

    def __init__(
        self,
        drive="setup",
        gains=BRISK,
        start=None,
        jitter_ms=0,
        seed=0,
        setup=CHALLENGE,
        receipts=True,
        clock_offset=0.0,
        **motion,
    ):
        setup = setup.behind(drive)
        self.robot, self.kinematics, self.home = setup.robot, setup.kinematics, setup.table.home
        self.driver = SimulatedDriver(
            setup.driver, setup.kinematics.home if start is None else start, setup.robot.chain
        )
        self.settings = replace(setup.motion, **motion)
        link = setup.driver.link
        self.control = ArmControl(self.kinematics, self.settings, WatchdogSettings(), link)
        self.control.configure(gains)
        self.control.calibrated = True
        self.paused = self.withholding = self.driver_silent = self.policy_silent = False
        self.losing = self.manager_paused = self.joints_silent = self.blocked = False
        self.receipts, self.clock_offset, self.reports_speed = receipts, clock_offset, True
        self.late_receipts_ms = self.late_node_ms = self.transit_ms = 0
        self.joints, self.messages = self.driver.position.copy(), []
        self._cycles, self._wake, self._receipts, self._flying = 0, 0, deque(), deque()
        self.target, self.drift, self.tick_ms = self.home, 0 * self.driver.position, 20
        self.stance = None
        self._reader = JointReader(setup.robot.chain.names, setup.robot.chain)
        self.ms, self.sent, self.motion = 0, [], []
        self._rng, self._jitter = np.random.default_rng(seed), jitter_ms
        self._grid = self._next_target = 3
        self._reading = self._undelivered = None
        self.run(40)

    @property
    def state(self):
        return self.control.state

    @property
    def reason(self):
        return self.control.status.reason

    def clock(self):
        return self.ms / 1000

    def arm(self):
        self.control.arm(self.clock)
        while self.state is State.HOMING:
            self.run(20)
        return self

    def sweep(self, milliseconds):
        """Arm, go to one side, and be so far into a sweep to the other."""
        self.arm().run(900, target=(-0.8, 0.45))
        self.target = -0.8, -0.45
        self.run(milliseconds)
        return self

    def play(self, shots, seed=0):
        """Far and sudden targets, with the way home between them."""
        rng = np.random.default_rng(seed)
        for _ in range(shots):
            for target in rng.uniform((-0.92, -0.47), (-0.2, 0.47), (rng.integers(1, 5), 2)):
                self.run(rng.integers(60, 700), target=tuple(target))
            self.run(rng.integers(100, 1200), target=self.home)
        return self

    def run(self, milliseconds, **faults):
        """Attributes that are given as `faults` hold for this time only."""
        before = {name: getattr(self, name) for name in faults}
        vars(self).update(faults)
        for _ in range(milliseconds):
            self.ms += 1
            self._drive()
            if not self.paused:
                self._control()
        vars(self).update(before)
        return self.state

    def heights(self):
        """Of the measured mallet above its playing height, in mm."""
        tips = self.kinematics.pose(np.array([q for _, q, _ in self.motion])).tip
        return 1000 * (tips[:, 2] - self.robot.tip_height)

    def speeds(self):
        """Of each cycle and joint, as a share of the limit."""
        return np.array([velocity for _, _, velocity in self.motion]) / self.robot.chain.speeds

    def unevenness(self, milliseconds):
        """Of the latest motion: the fastest cycle of any tick, over that tick's mean."""
        speeds = np.abs(self.speeds()[-round(milliseconds / 1000 / self.driver.cycle) :]).max(1)
        ticks = np.lib.stride_tricks.sliding_window_view(speeds, round(0.02 / self.driver.cycle))
        return (ticks.max(1) / ticks.mean(1)).max()

    def accelerations(self):
        """Of the fastest joint over each 20 ms, as a share of the limit."""
        times = self.driver.cycle * np.arange(len(self.motion))
        joints = np.array([q for _, q, _ in self.motion]).T
        positions = np.array([np.interp(np.arange(0, times[-1], 0.02), times, q) for q in joints]).T
        return (np.abs(np.diff(positions, 2, axis=0)) / 0.02**2 / self.robot.accelerations).max(1)

    def _drive(self):
        driver = self.driver
        while self._flying and self._flying[0][0] <= self.ms:
            self._undelivered = self._flying.popleft()[1]
        if self._undelivered and not self.withholding:
            # It arrives half a millisecond after it was sent.
            driver.receive(self._undelivered, self.clock() - 0.0005 + self.clock_offset)
            self._undelivered = None
        while (time := self._cycles * driver.cycle) <= self.clock() + 1e-9:
            self._cycles += 1
            if not self.manager_paused:
                self._cycle(time + self.clock_offset)

    def _cycle(self, stamp):
        driver = self.driver
        driver.run_cycle(stamp)
        self.motion.append((self.ms, driver.position.copy(), driver.velocity))
        if not self.blocked:
            self.joints = driver.position.copy()
        if self.driver_silent:
            return
        if not self.joints_silent:
            velocity = driver.velocity * (self.reports_speed and not self.blocked)
            self._reading = self.joints + self.drift, velocity, stamp, self.clock()
        if self.receipts:
            late = self._rng.integers(self.late_receipts_ms + 1) if self.late_receipts_ms else 0
            self._receipts.append((self.ms + late, driver.controller.receipt))

    def _control(self):
        control, now = self.control, self.clock()
        if self._reading:
            (position, velocity, stamp, heard), self._reading = self._reading, None
            names = self._reader.names
            if reading := self._reader.read(names, position.tolist(), velocity.tolist(), stamp):
                control.take_joints(reading, heard, stamp)
        while self._receipts and self._receipts[0][0] <= self.ms:
            control.take_receipt(self._receipts.popleft()[1], now)
        woken = control.commanding and now >= control.next_call - 1e-9
        if self.ms >= self._next_target:
            self._grid += self.tick_ms * (1 + (self.ms - self._next_target) // 20)
            self._next_target = self._grid + self._rng.integers(self._jitter + 1)
            if not self.policy_silent:
                control.take_target(self.target, now, stance=self.stance)
                woken = control.commanding
        if woken and not self._wake:
            self._wake = self.ms + (self.late_node_ms and self._rng.integers(self.late_node_ms + 1))
        if 0 < self._wake <= self.ms:
            self._wake = 0
            self._command_if_due(now)

    def _command_if_due(self, now):
        control = self.control
        self._publish(control.review(now))
        if now >= control.due - 1e-9 and (command := control.command(now, now)):
            self._publish(control.trajectory)
            self.sent.append((self.ms, command.position, control.duration))
            control.prepare()

    def _publish(self, trajectory):
        if trajectory:
            self.messages.append((self.ms, trajectory))
            if not self.losing:
                points = [point.copy() for point in trajectory.points]
                self._flying.append((self.ms + self.transit_ms, trajectory._replace(points=points)))
