"""One tick of every table, compiled."""

from __future__ import annotations

import math

from airhockey_policy.common.arrays import Floats
from airhockey_policy.rules.game import CLEARING_TICKS
from airhockey_policy.rules.outcomes import (
    CONTACT_REWARD,
    REST_SPEED,
    RETURN_SPEED,
    TIMEOUT_STEPS,
    Outcome,
)
from airhockey_policy.simulation.planar import arm as robot
from airhockey_policy.simulation.planar import disc, sensor
from airhockey_policy.simulation.planar.records import Record, compiled
from airhockey_policy.table.geometry import PERIOD

# A table's `outcome` is an index into these. The first is a shot that goes on.
OUTCOMES = (None, *Outcome)
_CONCEDED, _RETURNED, _ARRESTED, _DEFLECTED, _MISSED, _STOPPED, _LATE_AFTER_CONTACT, _LATE = range(
    1, len(OUTCOMES)
)
_REWARDS = (0.0, *(outcome.reward for outcome in Outcome))


@compiled
def step(
    worlds: Record,
    episodes: Record,
    states: Record,
    actions: Floats,
    observations: Floats,
    rewards: Floats,
) -> None:
    """A table whose shot has ended starts its next episode, and ignores its action."""
    arm, table, contract = worlds[0].arm, worlds[0].table, worlds[0].contract
    for row in range(len(states)):
        state, reward = states[row], 0.0
        if state.outcome:
            state.episode = (state.episode + len(states)) % len(episodes)
            _start(arm, episodes[state.episode], state)
        else:
            episode, x, y = episodes[state.episode], arm.home[0], arm.home[1]
            if state.step >= episode.late_steps:
                x, y = _target(contract, actions[row, 0], 0), _target(contract, actions[row, 1], 1)
            robot.track(arm, state, x, y)
            robot.drive(arm, state, episode.filter_gain)
            _strike(episode, state)
            if disc.advance(table, episode, state) and not state.touched:
                state.touched, reward = 1, CONTACT_REWARD
            state.step += 1
            if worlds[0].attacking:
                state.outcome = _judge_attack(table, worlds[0].front, state)
            else:
                state.outcome = judge(table, state)
        sensor.sense(table, episodes[state.episode].faults, state)
        sensor.observe(contract, arm.joints, state, observations[row])
        rewards[row] = reward + _REWARDS[state.outcome]


@compiled
def judge(table: Record, state: Record) -> int:
    """As `table.outcomes.judge`."""
    x, y, vx, touched = state.puck[0], state.puck[1], state.puck[2], state.touched
    slow = math.sqrt(vx**2 + state.puck[3] ** 2) < REST_SPEED
    if x < -table.half_length and abs(y) <= table.goal_half_width:
        return _CONCEDED
    if touched and x >= table.return_line and vx >= RETURN_SPEED:
        return _RETURNED
    if touched and slow:
        return _ARRESTED
    if x < -table.half_length or abs(y) > table.half_width:
        return _DEFLECTED if touched else _MISSED
    if slow or (x > 0 and vx > 0):
        return _STOPPED
    if state.step >= TIMEOUT_STEPS:
        return _LATE_AFTER_CONTACT if touched else _LATE
    return 0


@compiled
def _judge_attack(table: Record, front: float, state: Record) -> int:
    """The puck is returned at the centre line, and has stopped if it lingers out of reach."""
    x, vx = state.puck[0], state.puck[2]
    if x < -table.half_length:
        return _CONCEDED
    if x > 0 and vx > 0:
        return _RETURNED
    if x > front and abs(vx) < REST_SPEED / 2:
        return _STOPPED
    return _LATE if state.step >= CLEARING_TICKS else 0


@compiled
def _strike(episode: Record, state: Record) -> None:
    """As `DefenceTask._strike`."""
    left = episode.drift_s - PERIOD * state.step
    if episode.drift_s and 0 <= left < PERIOD:
        for k in range(5):
            state.puck[k] = episode.shot[k] - (left * episode.shot[k + 2] if k < 2 else 0.0)


@compiled
def _target(contract: Record, action: float, axis: int) -> float:
    offset = contract.action_half_range[axis] * min(max(action, -1.0), 1.0)
    target: float = (contract.action_centre[axis] + offset) / contract.stretch[axis]
    return target


@compiled
def _start(arm: Record, episode: Record, state: Record) -> None:
    state.step = state.touched = state.touching = state.outcome = 0
    for k in range(5):
        state.puck[k] = episode.puck[k]
    for j in range(arm.joints):
        state.position[j] = state.joints[j] = episode.joints[j]
        state.velocity[j] = state.rate[j] = state.speeds[j] = 0.0
        for age in range(len(state.sent)):
            state.sent[age, j] = episode.joints[j]
    robot.settle(arm, state)
    for axis in range(2):
        state.mallet[axis], state.mallet_velocity[axis] = state.commanded.task[axis], 0.0
