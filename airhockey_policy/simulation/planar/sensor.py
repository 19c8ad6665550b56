"""The tracker's faults and a model's observation, compiled.

It restates `FaultInjector`, `Translator` and `Observer`. Tests hold them equal.
"""

from __future__ import annotations

import math

from airhockey_policy.common.arrays import Floats
from airhockey_policy.simulation.planar.random_numbers import normals, uniform
from airhockey_policy.simulation.planar.records import Record, compiled
from airhockey_policy.table import geometry
from airhockey_policy.table.geometry import PERIOD
from airhockey_policy.tracking.faults import HISTORY

_TICK_MS = 1000 * PERIOD
_ticks = compiled(geometry.ticks)


@compiled
def sense(table: Record, faults: Record, state: Record) -> None:
    """Set `seen`, NaN while hidden, and `seen_velocity`."""
    state.past[state.step % HISTORY, 0] = state.puck[0]
    state.past[state.step % HISTORY, 1] = state.puck[1]
    if state.step == 0:
        onset = faults.blackout_onset_ms + uniform(state) * faults.blackout_spread_ms
        state.onset, state.sighted_at = _ticks(onset), -1
    x, y = _delayed(state, faults.latency_ms + faults.jitter_ms * uniform(state))
    dx, dy = _error(faults, state)
    x, y = x + dx, y + dy
    if faults.false_detections and uniform(state) < faults.false_detections:
        x, y = (
            table.half_length * (2 * uniform(state) - 1),
            table.half_width * (2 * uniform(state) - 1),
        )
    elif _in_blackout(faults, state.step - state.onset) or uniform(state) < faults.flicker:
        x = y = math.nan
    state.seen[0], state.seen[1] = x, y
    state.seen_velocity[0] = state.seen_velocity[1] = 0.0
    if not math.isnan(x):
        for axis in range(2):
            if state.sighted_at >= 0:
                seconds = PERIOD * (state.step - state.sighted_at)
                state.seen_velocity[axis] = (state.seen[axis] - state.sighted[axis]) / seconds
            state.sighted[axis] = state.seen[axis]
        state.sighted_at = state.step


@compiled
def observe(contract: Record, joints: int, state: Record, observation: Floats) -> None:
    values = contract.values
    for j in range(joints):
        values[j], values[joints + j] = state.joints[j], state.speeds[j]
    for axis in range(2):
        first, stretch = 2 * joints + axis, contract.stretch[axis]
        values[first], values[first + 2] = stretch * state.mallet[axis], stretch * state.seen[axis]
        values[first + 4] = stretch * state.mallet_velocity[axis]
        values[first + 6] = stretch * state.seen_velocity[axis]
    values[2 * joints + 8] = not math.isnan(state.seen[0])
    for k in range(contract.features):
        scaled = (values[int(contract.columns[k])] - contract.centre[k]) / contract.half_range[k]
        observation[k] = contract.hidden[k] if math.isnan(scaled) else min(max(scaled, -1.0), 1.0)


@compiled
def _delayed(state: Record, milliseconds: float) -> tuple[float, float]:
    whole = int(milliseconds / _TICK_MS)
    share, newer = milliseconds / _TICK_MS - whole, state.step - whole
    if newer < 0 or (newer == 0 and share > 0.5):
        return math.nan, math.nan
    past, new, old = state.past, newer % HISTORY, max(newer - 1, 0) % HISTORY
    x = past[new, 0] + share * (past[old, 0] - past[new, 0])
    return x, past[new, 1] + share * (past[old, 1] - past[new, 1])


@compiled
def _error(faults: Record, state: Record) -> tuple[float, float]:
    x, y = faults.bias_x_mm, faults.bias_y_mm
    if faults.noise_mm:
        first, second = normals(state)
        x, y = x + faults.noise_mm * first, y + faults.noise_mm * second
    if faults.correlated_noise_mm:
        kept = math.exp(-_TICK_MS / faults.correlation_ms) if state.step else 0.0
        (first, second), fresh = normals(state), math.sqrt(1 - kept**2)
        state.wander[0] = kept * state.wander[0] + fresh * first
        state.wander[1] = kept * state.wander[1] + fresh * second
        x += faults.correlated_noise_mm * state.wander[0]
        y += faults.correlated_noise_mm * state.wander[1]
    return x / 1000, y / 1000


@compiled
def _in_blackout(faults: Record, since: int) -> bool:
    length = _ticks(faults.blackout_ms)
    if since > 0 and faults.blackout_gap_ms:
        since %= length + max(_ticks(faults.blackout_gap_ms), 1)
    return 0 <= since < length
