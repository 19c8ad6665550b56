"""Strokes and postures in the mallet's half, which trusts neither."""

import math
from dataclasses import replace

import numpy as np
import pytest
from scipy.optimize import linprog

from airhockey_policy.arm.joint_states import JointReading
from airhockey_policy.arm.state import State
from airhockey_policy.arm.supervisor import Supervisor
from airhockey_policy.arm.swing import Stance, fastest
from airhockey_policy.world import CHALLENGE
from support.setups import ARM, IIWA

START, END = (-0.85, 0.4), (-0.4, -0.1)
FULL, SPEEDS = Stance(effort=np.ones(7)), IIWA.chain.speeds
TWISTED = Stance(ARM.home + np.array([0, 0, 0.6, 0, 0.5, 0, 0]))


class Arm:
    def __init__(self, **motion):
        self.supervisor = Supervisor(ARM, replace(CHALLENGE.motion, **motion))
        self.supervisor.joints = JointReading(ARM.home, 0 * ARM.home)
        self.supervisor.arm()
        self.move(START, TWISTED, 400)

    def move(self, target, stance, ticks):
        self.supervisor.set_target(target, stance=stance)
        commands = [self.supervisor.tick() or self.supervisor.command for _ in range(ticks)]
        self.joints, _, self.rates = np.array(commands).swapaxes(0, 1)
        return ARM.pose(self.joints).tip


def test_the_joints_together_come_near_the_best_speed_that_a_linear_program_finds():
    jacobian, way = ARM.linearise(Arm().joints[-1])[1], np.array([0.7, -0.7, 0])
    bounds = [*((-speed, speed) for speed in SPEEDS), (0, None)]
    best = -linprog([0] * 7 + [-1], A_eq=np.c_[jacobian, -way], b_eq=[0] * 3, bounds=bounds).fun
    velocity = fastest(jacobian, way, SPEEDS)[0]
    share = (jacobian @ velocity)[0] / way[0]
    assert jacobian @ velocity == pytest.approx(share * way, abs=2e-3)
    assert np.abs(velocity / SPEEDS).max() == pytest.approx(1)
    assert 0.9 * best < share <= best + 1e-3


def test_a_posture_turns_the_arm_and_leaves_the_mallet_at_its_target():
    joints = Arm().joints[-1]
    assert ARM.tip(joints) == pytest.approx((*START, IIWA.tip_height), abs=2e-3)
    assert min(joints[2], joints[4]) > 0.4


@pytest.mark.parametrize("scale", [1, 0.3])
def test_a_stroke_keeps_to_its_line_and_to_the_speed_scale_and_ends_at_its_target(scale):
    arm = Arm(speed_scale=scale)
    tips = arm.move(END, Stance(effort=np.full(7, 0.9)), 100)
    line = complex(*END) - complex(*START)
    places = (tips[:, 0] + 1j * tips[:, 1] - complex(*START)) / line * abs(line)
    assert np.abs(places.imag).max() < 0.003
    assert np.abs(tips[:, 2] - IIWA.tip_height).max() < 0.003
    assert places.real.max() == pytest.approx(abs(line), abs=0.003)
    assert np.abs(arm.rates / SPEEDS).max() == pytest.approx(0.8 * 0.9 * scale, rel=0.05)
    assert np.diff(places.real).max() / 0.02 > 1.8 * scale


@pytest.mark.parametrize("tick", range(1, 14, 2))
def test_a_stroke_can_be_braked_at_any_tick_within_every_bound(tick):
    arm = Arm()
    arm.move(END, FULL, tick)
    arm.supervisor.stop("asked")
    arm.move(END, FULL, 6)
    assert not arm.rates[-2:].any()
    assert ARM.constraints.clearances(arm.joints, ARM.pose(arm.joints)).min() > 0


@pytest.mark.parametrize(
    "stance",
    [
        Stance(),
        Stance(np.zeros(6)),
        Stance(effort=np.full(7, math.nan)),
        Stance(np.zeros(7), np.ones(7)),
    ],
)
def test_a_stance_that_makes_no_sense_stops_the_arm(stance):
    arm = Arm()
    arm.move(END, stance, 3)
    assert (arm.supervisor.state, arm.rates.any()) == (State.STOPPED, False)
    assert arm.supervisor.reason == "a stance is not 7 finite positions or efforts"
