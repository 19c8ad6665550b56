"""Any sequence of targets, stances, faults, arms and stops, as long as `--property-ticks`."""

import contextlib
import math
from dataclasses import replace

import numpy as np
import pytest

from airhockey_policy.arm.settings import ArmSettings
from airhockey_policy.arm.state import State
from airhockey_policy.arm.swing import Stance
from airhockey_policy.common.errors import AirHockeyError
from airhockey_policy.world import CHALLENGE
from support.clocked import BRISK, REAL_DRIVES, Lab
from support.setups import ROBOTS

SEEDS, EPISODE_MS = 6, 30_000
GAINS = ArmSettings(), BRISK, ArmSettings(40, 60, 0, 0, 1, 1)
FAULTS = (
    *("paused", "policy_silent", "driver_silent", "joints_silent"),
    *("withholding", "losing", "manager_paused", "blocked"),
)
OFFSETS = 0.0, -5.0, 5.0, 1.7e9  # s
ARMED = State.HOMING, State.ACTIVE


class Watched(Lab):
    """Checks each message as it goes out."""

    def __init__(self, *arguments, **options):
        self.since_stop, self.forced_back, self.checked = 0, False, []
        self.raised, self.twisted, self.homing = False, False, []
        super().__init__(*arguments, **options)

    def ask_to_arm(self):
        if self.state not in ARMED:
            self.control.arm(self.clock)
            self.since_stop, self.forced_back = 0, False

    def _command_if_due(self, now):
        """The limits hold from the command that the controller is taken to be at."""
        supervisor, resumed = self.control._supervisor, []
        resume, count, was_armed = supervisor.resume, len(self.sent), self.state in ARMED
        supervisor.resume = lambda command: (resumed.append(command), resume(command))
        super()._command_if_due(now)
        del supervisor.resume
        if len(self.sent) == count:
            return
        (_, position, duration), earlier = self.sent[-1], resumed[-1]
        rate, speeds = self.control.last_command.rate, self.robot.chain.speeds
        assert duration >= 0.02
        if self.control.last_command is not earlier:
            assert position == pytest.approx(earlier.position + 0.02 * rate)
        assert (np.abs(rate) <= (self.settings.speed_limit + 1e-9) * speeds).all()
        assert (np.abs(rate - earlier.rate) <= 0.02 * self.robot.accelerations).all()
        self.forced_back |= "following error" in self.reason
        if not self.forced_back:
            self.checked.append(position)
            self.homing.append(self.state is not State.ACTIVE and (self.raised or self.twisted))
        if self.state is State.ACTIVE:
            posed = self.stance is not None
            self.twisted = posed or (
                self.twisted and not np.allclose(position, self.kinematics.home)
            )
        self.raised = self.forced_back or (self.raised and self.state is not State.ACTIVE)
        if not was_armed:
            # A held tick takes no step: it sends the path again that the controller is on.
            self.since_stop += self.control.last_command is not earlier
            assert self.state is State.STOPPED
            most = np.maximum(np.abs(earlier.rate), self.settings.homing_speed * self.forced_back)
            assert (np.abs(rate) <= most + 1e-3 * self.forced_back + 1e-9).all()
            assert self.since_stop <= (150 if self.forced_back else 6)
            assert self.kinematics.tip(position)[2] > self.robot.tip_height - 0.02


def act(lab, rng):
    kind, length = (
        rng.integers(12),
        int(rng.choice([10, 30, 60, 120, 300, 900]) * rng.uniform(1, 2)),
    )
    if kind < 5:
        wild = rng.uniform((-1.3, -0.9), (0.2, 0.9)) * rng.choice([1, 1, 1, 1e300])
        lab.target = lab.home if kind == 0 else tuple(wild.tolist())
        values = rng.uniform(-3, 3, len(lab.drift)) * rng.choice([0.3, 1, 1e300])
        lab.stance = {3: Stance(values), 4: Stance(effort=values + 1)}.get(kind)
        lab.run(length)
    elif kind < 7:
        faults = dict.fromkeys(rng.choice(FAULTS, rng.integers(1, 3)), True)
        # Only the manager can limit what follows its own pause, or a fault that no receipt shows.
        unseen = "manager_paused" in faults or len(faults) > 1 or not lab.receipts
        lab.driver.enforces_limits = unseen
        lab.run(length // 3, **faults)
        lab.run(300 * unseen)
        lab.driver.enforces_limits = False
    elif kind == 7:
        joints = len(lab.drift)
        error = rng.choice([math.nan, math.inf, 1e300, 90, 1.0, 0.045, -0.045, 0.01])
        lab.run(length // 8, drift=np.where(np.arange(joints) == rng.integers(joints), error, 0))
        lab.run(10)
    elif kind == 8:
        scale, gains = rng.choice([0.2, 0.6, 1, 1, 1]), GAINS[rng.integers(3)]
        lab.control.configure(gains, replace(lab.settings, speed_scale=scale))
    elif kind == 9:
        with contextlib.suppress(AirHockeyError):
            lab.ask_to_arm()
    elif kind == 10 and rng.random() < 0.3:
        lab.control.stop_on_request("asked", lab.clock())
    elif kind == 10 and rng.random() < 0.2:
        lab.run(length, blocked=True)
    elif kind == 11 and rng.random() < 0.1:
        lab.run(25, target=(rng.choice([math.nan, math.inf]), 0.0))


def recover(lab):
    """With every fault gone and the arm at rest, arming must work and must lead home."""
    lab.target, lab.stance = lab.home, None
    lab.control.stop_on_request("asked", lab.clock())
    lab.control.configure(motion=lab.settings)
    lab.run(200)
    while lab.control.commanding:
        lab.run(100)
    lab.run(200)
    sent = len(lab.sent)
    while np.abs(lab.driver.velocity).max() > 1e-3:
        lab.run(100)
    assert len(lab.sent) == sent
    assert not lab.driver.tripped
    lab.run(300)
    lab.ask_to_arm()
    assert lab.arm().state is State.ACTIVE, lab.reason


@pytest.mark.parametrize(
    ("seed", "setup"), list(enumerate([CHALLENGE] * SEEDS + [*ROBOTS.values()]))
)
def test_no_command_leaves_the_limits_none_follows_a_stop_and_arming_works_again(
    seed, setup, request
):
    rng, ticks = np.random.default_rng(seed), 0
    while ticks < request.config.getoption("property_ticks") / SEEDS:
        drive = REAL_DRIVES[seed % 3]
        link = {"receipts": seed % 4 != 3, "clock_offset": rng.choice(OFFSETS)}
        lab = Watched(
            drive, jitter_ms=rng.integers(8), seed=seed, setup=setup, homing_speed=0.5, **link
        )
        lab.late_receipts_ms = rng.integers(16)
        while lab.ms < EPISODE_MS:
            recover(lab)
            for _ in range(40):
                act(lab, rng)
                if lab.state is State.STOPPED and rng.random() < 0.3:
                    break
        commands = np.array(lab.checked)
        assert np.ptp(commands, axis=0).max() > 0.1
        limits, pose = lab.kinematics.constraints, lab.kinematics.pose(commands)
        room = limits.clearances(commands, pose)
        # The way back may have ended above the playing height, and homing comes down from there.
        # From a wild posture, homing may lift the mallet on its way.
        descending = np.array(lab.homing) & (pose.tip[:, 2] > lab.robot.tip_height)
        room[descending, limits.names.index("tip height")] = 0
        assert room.min() >= 0
        ticks += len(commands)
