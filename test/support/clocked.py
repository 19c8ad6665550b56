"""The arm's half against a driver's model, on a clock of our own that counts milliseconds."""

from dataclasses import replace

import numpy as np

from airhockey_policy.arm.control import ArmControl
from airhockey_policy.arm.joint_states import JointReader
from airhockey_policy.arm.settings import ArmSettings
from airhockey_policy.arm.state import State
from airhockey_policy.arm.trajectory import Trajectory
from airhockey_policy.arm.watchdog import WatchdogSettings
from airhockey_policy.simulation.drivers import SimulatedDriver
from airhockey_policy.world import CHALLENGE
from airhockey_policy.world.driver import DRIVES

NAMES = list("abcdefg")
REAL_DRIVES = [name for name, driver in DRIVES.items() if not driver.is_ideal]
# Those of k0_robust and kalman.
BRISK = ArmSettings(gain=20.0, height_gain=20.0, speed_fraction=0.8, acceleration_fraction=0.6)


class Lab:
    """It does what the mallet node does, with the shipped limits. Set attributes to cause faults.

    `sent` holds (ms, position, duration) of each command, and `motion` (ms, position, velocity)
    of each of the driver's cycles.
    """

    def __init__(
        self,
        drive="setup",
        gains=BRISK,
        start=None,
        jitter_ms=0,
        seed=0,
        setup=CHALLENGE,
        **motion,
    ):
        setup = setup.behind(drive)
        self.robot, self.kinematics, self.home = setup.robot, setup.kinematics, setup.table.home
        self.driver = SimulatedDriver(
            setup.driver, setup.kinematics.home if start is None else start, setup.robot.chain
        )
        self.settings = replace(setup.motion, **motion)
        self.control = ArmControl(self.kinematics, self.settings, WatchdogSettings())
        self.control.configure(gains)
        self.control.calibrated = True
        self.paused = self.withholding = self.driver_silent = self.policy_silent = False
        self.target, self.drift, self.tick_ms = self.home, 0 * self.driver.position, 20
        self._reader = JointReader(setup.robot.chain.names)
        self.ms, self.sent, self.motion, self.delivered = 0, [], [], []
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

    def accelerations(self):
        """Of the fastest joint over each 20 ms, as a share of the limit."""
        positions = np.array([q for ms, q, _ in self.motion if ms % 20 == 10])
        return (np.abs(np.diff(positions, 2, axis=0)) / 0.02**2 / self.robot.accelerations).max(1)

    def _drive(self):
        driver = self.driver
        if self._undelivered and not self.withholding:
            (_, position, duration), self._undelivered = self._undelivered, None
            self.delivered.append((self.ms, position, duration))
            driver.receive(Trajectory(0.0, [duration], [position]), self.clock())
        if self.ms >= (len(self.motion) + 1) * 1000 * driver.cycle - 1e-9:
            driver.run_cycle(self.clock())
            self.motion.append((self.ms, driver.position.copy(), driver.velocity))
            if not self.driver_silent:
                self._reading = driver.position + self.drift, driver.velocity, self.clock()

    def _control(self):
        control, now = self.control, self.clock()
        if self._reading:
            (position, velocity, stamp), self._reading = self._reading, None
            if reading := self._reader.read(
                self._reader.names, position.tolist(), velocity.tolist(), stamp
            ):
                control.take_joints(reading, stamp, stamp)
        if self.ms >= self._next_target:
            self._grid += self.tick_ms * (1 + (self.ms - self._next_target) // 20)
            self._next_target = self._grid + self._rng.integers(self._jitter + 1)
            if not self.policy_silent:
                control.take_target(self.target, now)
        if control.commanding and now >= control.due and (command := control.command(now, now)):
            self._undelivered = self.ms, command.position, control.duration
            self.sent.append(self._undelivered)
            control.prepare()
