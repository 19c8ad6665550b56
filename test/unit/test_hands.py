"""A puck that a hand moves draws no stroke, and one that is free does."""

import numpy as np
import pytest

from airhockey_policy.policy.loose_puck import LoosePuck
from airhockey_policy.table.flight import glide
from airhockey_policy.world import CHALLENGE, load_setup

SECOND, PARKED = 50, (-0.86, -0.4)
DARMSTADT = load_setup("darmstadt")


def strikable(path, noise_mm, setup=CHALLENGE, seed=0):
    """On each tick, whether a stroke could begin."""
    puck, answers = LoosePuck(setup), []
    for sample in np.random.default_rng(seed).normal(path, noise_mm / 1000).tolist():
        puck.see(tuple(sample), PARKED)
        answers.append(puck.settled and puck.is_playable)
    return answers


def slid(start, end, speed, smoothly):
    """At a steady `speed`, or with the least jerk and that speed at its peak."""
    way = np.subtract(end, start)
    t = np.linspace(0, 1, round(SECOND * np.hypot(*way) / speed * (1.875 if smoothly else 1)))
    return (start + np.outer(10 * t**3 - 15 * t**4 + 6 * t**5 if smoothly else t, way)).tolist()


def glided(start, velocity, count, setup):
    states = [(*start, *velocity)]
    for _ in range(count):
        states.append(glide(states[-1], 0.02, setup.physics, setup.table))
    return [state[:2] for state in states]


@pytest.mark.parametrize("setup", [CHALLENGE, DARMSTADT], ids=["challenge", "darmstadt"])
@pytest.mark.parametrize("start", [(0.3, 0.1), (-0.1, -0.2), (-0.1, 0.48)])
@pytest.mark.parametrize("smoothly", [False, True])
@pytest.mark.parametrize("noise_mm", [0, 0.5, 2])
def test_no_stroke_begins_until_a_second_after_a_hand_has_slid_the_puck_into_reach(
    setup, start, smoothly, noise_mm
):
    for speed in (0.1, 0.2, 0.5, 0.9, 1.3, 1.8):
        end = -0.55, max(start[1], 0.2)
        path = [start] * 3 * SECOND + slid(start, end, speed, smoothly) + [end] * 2 * SECOND
        first = strikable(path, noise_mm, setup).index(True)
        speeds = SECOND * np.hypot(*np.diff(path, axis=0).T)
        # A smooth slide ends too gently to see, so it counts as over at a creep.
        assert speeds[first - SECOND + 1 :].max() <= 0.05 * smoothly, speed


@pytest.mark.parametrize("change", [0, 2, 1j, -1], ids=["stops", "speeds up", "turns", "goes back"])
def test_a_gliding_puck_that_a_hand_catches_is_held(change):
    free = glided((-0.1, 0.0), (-0.3, 0.0), 60, DARMSTADT)
    velocity = -0.25 * change
    caught = [free[-1] + 0.02 * n * np.array([velocity.real, velocity.imag]) for n in range(40)]
    answers = strikable([*free, *caught], 0.5, DARMSTADT)
    assert answers[len(free) - 1]
    assert not any(answers[len(free) + 8 :])


@pytest.mark.parametrize("table", [CHALLENGE, DARMSTADT], ids=["as the setup", "far less drag"])
@pytest.mark.parametrize("noise_mm", [0, 1])
def test_a_free_puck_may_be_struck_through_its_bounces(table, noise_mm):
    answers = strikable(glided((-0.3, 0.0), (-0.1, 0.7), 150, table), noise_mm)
    assert all(answers[SECOND + 5 :])


def test_noise_on_a_resting_puck_is_no_hand():
    assert all(strikable([(-0.6, 0.2)] * 60 * SECOND, 5)[SECOND:])


def test_a_puck_just_out_of_reach_stays_so_until_it_has_really_moved():
    edge = CHALLENGE.kinematics.playable.front + 0.001, 0.2
    path = [edge] * 40 * SECOND + slid(edge, (-0.3, 0.2), 0.2, False) + [(-0.3, 0.2)] * 2 * SECOND
    answers = strikable(path, 0.5)
    assert (any(answers[SECOND + 1 : -SECOND]), answers[-1]) == (False, True)
