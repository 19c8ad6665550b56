"""Both simulators bounce a puck as the physics say, up to the greatest speed."""

import math
from dataclasses import replace

import numpy as np
import pytest

from airhockey_policy.common.settings import describe
from airhockey_policy.policy.interception import FREE_CONTRACT
from airhockey_policy.rules.shot import MAX_SPEED, Shot
from airhockey_policy.simulation.episodes import episodes_for
from airhockey_policy.simulation.planar.batch import PlanarTask
from airhockey_policy.simulation.task import DefenceTask, Episode
from airhockey_policy.table.physics import Physics
from airhockey_policy.tracking.faults import FaultSettings
from airhockey_policy.world import CHALLENGE
from airhockey_policy.world.sensor import Sensor

TABLE, RANGES, COUNT = CHALLENGE.table, describe(Physics), 24
# A bounce depends on where in a millisecond it begins. These are evenly spread seconds before it.
LEADS = 0.001 * (2 + (np.arange(COUNT) + 0.5) / COUNT)


def in_mujoco(episodes):
    task = DefenceTask(len(episodes), FREE_CONTRACT, episodes[0].setup)
    task.reset(episodes)
    for _ in range(2):
        task.world.advance()
    return task.world.puck


def in_the_plane(episodes):
    task = PlanarTask(len(episodes), FREE_CONTRACT, episodes)
    task.episodes["late_steps"] = 9
    for _ in range(2):
        task.states["outcome"] = 0
        task.step(np.zeros((len(episodes), 2)))
    return task.states["puck"]


@pytest.fixture(params=[in_mujoco, in_the_plane])
def bounce(request):
    def pucks_after(place, velocity, **physics):
        setup = replace(CHALLENGE, physics=Physics(drag=0, **physics))
        shots = [Shot(*(place - lead * np.array(velocity)), *velocity) for lead in LEADS]
        return request.param(episodes_for(shots, setup, FaultSettings()))

    return pucks_after


def ends(name):
    return RANGES[name].low, RANGES[name].high


@pytest.mark.parametrize("speed", [2, MAX_SPEED])
@pytest.mark.parametrize("glide", [*ends("rim_glide"), 0.8])
@pytest.mark.parametrize("restitution", [*ends("rim_restitution"), 0.6, 0.756])
def test_a_rim_keeps_the_stated_speeds(bounce, restitution, glide, speed):
    vx, vy = speed * math.cos(0.8), speed * math.sin(0.8)
    pucks = bounce((0, TABLE.rim_y), (vx, vy), rim_restitution=restitution, rim_glide=glide)
    assert pucks[:, 2:4].mean(0) / (vx, -vy) == pytest.approx((glide, restitution), abs=0.04)


@pytest.mark.parametrize("speed", [3, 8, MAX_SPEED])
@pytest.mark.parametrize("restitution", [*ends("mallet_restitution"), 0.434])
def test_the_mallet_returns_the_stated_speed(bounce, restitution, speed):
    pucks = bounce((TABLE.home[0] + TABLE.reach, 0), (-speed, 0), mallet_restitution=restitution)
    assert pucks[:, 2].mean() / speed == pytest.approx(restitution, abs=0.04)


@pytest.mark.parametrize("speed", [6, 10, MAX_SPEED])
def test_a_fast_puck_does_not_slip_past_the_side_of_the_mallet(bounce, speed):
    place = np.add(TABLE.home, TABLE.reach * np.array([math.cos(0.4), math.sin(0.4)]))
    assert (bounce(place, (-speed, 0))[:, 2] > 0).all()


@pytest.mark.parametrize("restitution", ends("rim_restitution"))
@pytest.mark.parametrize("beside_the_post", [0.0, 0.01, 0.2])
def test_a_post_and_the_end_rim_stop_the_fastest_puck(bounce, beside_the_post, restitution):
    place = TABLE.rim_x, TABLE.goal_half_width + beside_the_post
    pucks = bounce(place, (MAX_SPEED, 0), rim_restitution=restitution)
    assert (pucks[:, 0] < TABLE.rim_x).all()
    assert np.hypot(*pucks[:, 2:4].T).mean() < MAX_SPEED


@pytest.mark.parametrize("delay_ms", [0, 40])
def test_both_tasks_strike_a_drifting_puck_and_show_it_after_the_sensors_delay(delay_ms):
    setup = replace(CHALLENGE, physics=Physics(drag=0), sensor=Sensor(delay_ms))
    episode = Episode(Shot(0.5, 0.1, -5, 0), setup, drift_s=0.05, drift=(-1, 2))
    plane, mujoco = PlanarTask(1, FREE_CONTRACT, [episode]), DefenceTask(1, FREE_CONTRACT, setup)
    mujoco.reset([episode])
    path = [(0.55, 0), (0.53, 0.04), (0.51, 0.08), (0.45, 0.1), (0.35, 0.1)]
    for place in [(math.nan, math.nan)] * (delay_ms // 20) + path:
        for seen in (plane.states["seen"][0], mujoco.seen[0]):
            assert seen == pytest.approx(place, abs=1e-6, nan_ok=True)
        plane.step(np.zeros((1, 2)))
        mujoco.step(np.zeros((1, 2)))
