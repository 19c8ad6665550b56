"""Any sequence of targets, faults, arms and stops. `--property-ticks` sets how long it is."""

import contextlib
import math
from dataclasses import replace

import numpy as np
import pytest

from airhockey_policy.arm.settings import ArmSettings
from airhockey_policy.arm.state import State
from airhockey_policy.common.errors import AirHockeyError
from airhockey_policy.world import CHALLENGE
from support.clocked import BRISK, REAL_DRIVES, Lab
from support.setups import ROBOTS

SEEDS, EPISODE_MS = 6, 30_000
GAINS = ArmSettings(), BRISK, ArmSettings(40, 60, 0, 0, 1, 1)
FAULTS = "paused", "withholding", "driver_silent", "policy_silent"
ARMED = State.HOMING, State.ACTIVE


class Watched(Lab):
    """Checks each command as it goes out."""

    def __init__(self, *arguments, **options):
        self.previous, self.since_stop = None, 0
        super().__init__(*arguments, **options)

    def ask_to_arm(self):
        if self.state not in ARMED:
            self.control.arm(self.clock)
            self.since_stop = 0
            self.previous = self.ms, self.control.last_command.position, np.zeros_like(self.drift)

    def _control(self):
        count, was_armed = len(self.sent), self.state in ARMED
        super()._control()
        if len(self.sent) == count:
            return
        (ms, position, duration), (then, earlier, earlier_rate) = self.sent[-1], self.previous
        rate = (position - earlier) / 0.02
        if ms - then > 45 or (ms - then == 45 and not rate.any()):
            earlier_rate = np.zeros_like(self.drift)
        self.previous, self.since_stop = (
            (ms, position, rate),
            (self.since_stop + 1) * (not was_armed),
        )
        assert duration >= 0.02
        assert (np.abs(rate) <= (self.settings.speed_limit + 1e-9) * self.robot.chain.speeds).all()
        assert (np.abs(rate - earlier_rate) <= 0.02 * self.robot.accelerations).all()
        if not was_armed:
            assert self.state is State.STOPPED
            assert (np.abs(rate) <= np.abs(earlier_rate) + 1e-9).all()
            assert self.since_stop <= 6


def act(lab, rng):
    kind, length = (
        rng.integers(12),
        int(rng.choice([10, 30, 60, 120, 300, 900]) * rng.uniform(1, 2)),
    )
    if kind < 5:
        wild = rng.uniform((-1.3, -0.9), (0.2, 0.9)) * rng.choice([1, 1, 1, 1e300])
        lab.target = lab.home if kind == 0 else tuple(wild.tolist())
        lab.run(length)
    elif kind < 7:
        lab.run(length // 3, **dict.fromkeys(rng.choice(FAULTS, rng.integers(1, 3)), True))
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
    elif kind == 11 and rng.random() < 0.1:
        lab.run(25, target=(rng.choice([math.nan, math.inf]), 0.0))


def recover(lab):
    """With every fault gone and the arm at rest, arming must work and must lead home."""
    lab.target = lab.home
    lab.control.stop_on_request("asked", lab.clock())
    lab.control.configure(motion=lab.settings)
    lab.run(200)
    sent = len(lab.sent)
    while np.abs(lab.driver.velocity).max() > 1e-3:
        lab.run(100)
    assert len(lab.sent) == sent
    lab.driver.place(lab.driver.position, ...)  # A driver whose guard has tripped is restarted.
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
        lab = Watched(drive, jitter_ms=rng.integers(8), seed=seed, setup=setup, homing_speed=0.5)
        while lab.ms < EPISODE_MS:
            recover(lab)
            for _ in range(40):
                act(lab, rng)
                if lab.state is State.STOPPED and rng.random() < 0.3:
                    break
        commands = np.array([position for _, position, _ in lab.sent])
        assert np.ptp(commands, axis=0).max() > 0.1
        assert (
            lab.kinematics.constraints.clearances(commands, lab.kinematics.pose(commands)).min()
            >= 0
        )
        ticks += len(commands)
