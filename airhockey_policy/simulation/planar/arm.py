"""The robot's path from a target to the mallet, compiled.

It restates `Kinematics`, `Adapter.track_open_loop`, `Limiter` and `SimulatedDriver`.
Tests hold them equal. It checks no collisions, which already bound the workspace.
"""

from __future__ import annotations

import math

from airhockey_policy.arm.adapter import BACKING_OFF
from airhockey_policy.arm.kinematics import DAMPING, TILT_LEVER
from airhockey_policy.common.arrays import Floats
from airhockey_policy.simulation.planar.records import SENT_TICKS, Record, compiled
from airhockey_policy.table.geometry import PERIOD

# The driver's filter is stepped this often, whatever the controller's rate.
CYCLE_MS = 10
_CYCLE = CYCLE_MS / 1000
_CYCLES = round(PERIOD / _CYCLE)


@compiled
def place(arm: Record, joints: Floats, pose: Record) -> None:
    """Fill in `pose`, but for its room. The frame's columns are a, b, c and its origin p."""
    ax, ay, az, bx, by, bz, cx, cy, cz = 1.0, 0.0, 0.0, 0.0, 1.0, 0.0, 0.0, 0.0, 1.0
    px = py = pz = 0.0
    m = arm.mounts
    for j in range(arm.frames):
        value = arm.ratio[j] * joints[int(arm.leader[j])] if arm.mimics else joints[j]
        px += ax * m[j, 0, 3] + bx * m[j, 1, 3] + cx * m[j, 2, 3]
        py += ay * m[j, 0, 3] + by * m[j, 1, 3] + cy * m[j, 2, 3]
        pz += az * m[j, 0, 3] + bz * m[j, 1, 3] + cz * m[j, 2, 3]
        cos, sin = (1.0, 0.0) if arm.sliding[j] else _cosine_and_sine(value)
        ax, bx, cx = _turned(ax, bx, cx, m, j, cos, sin)
        ay, by, cy = _turned(ay, by, cy, m, j, cos, sin)
        az, bz, cz = _turned(az, bz, cz, m, j, cos, sin)
        if arm.sliding[j]:
            px, py, pz = px + value * cx, py + value * cy, pz + value * cz
        pose.origins[j, 0], pose.origins[j, 1], pose.origins[j, 2] = px, py, pz
        pose.axes[j, 0], pose.axes[j, 1], pose.axes[j, 2] = cx, cy, cz
    end, lever = arm.end, arm.lever
    pose.task[0] = px + ax * end[0] + bx * end[1] + cx * end[2]
    pose.task[1] = py + ay * end[0] + by * end[1] + cy * end[2]
    pose.task[2] = pz + az * end[0] + bz * end[1] + cz * end[2]
    pose.task[3] = pose.lever[0] = ax * lever[0] + bx * lever[1] + cx * lever[2]
    pose.task[4] = pose.lever[1] = ay * lever[0] + by * lever[1] + cy * lever[2]
    pose.lever[2] = az * lever[0] + bz * lever[1] + cz * lever[2]


@compiled
def _cosine_and_sine(angle: float) -> tuple[float, float]:
    """Series at a quarter of the angle, doubled twice. Within 1e-9, and twice as fast as libm."""
    x = (angle - math.tau * math.floor(angle / math.tau + 0.5)) / 4
    s = x * x
    sin = x * (1 - s / 6 * (1 - s / 20 * (1 - s / 42 * (1 - s / 72 * (1 - s / 110)))))
    cos = 1 - s / 2 * (1 - s / 12 * (1 - s / 30 * (1 - s / 56 * (1 - s / 90))))
    cos, sin = cos * cos - sin * sin, 2 * cos * sin
    return cos * cos - sin * sin, 2 * cos * sin


@compiled
def _turned(
    a: float, b: float, c: float, m: Floats, j: int, cos: float, sin: float
) -> tuple[float, float, float]:
    """One row of a rotation, through mount `j` and then its joint."""
    u = a * m[j, 0, 0] + b * m[j, 1, 0] + c * m[j, 2, 0]
    v = a * m[j, 0, 1] + b * m[j, 1, 1] + c * m[j, 2, 1]
    return cos * u + sin * v, cos * v - sin * u, a * m[j, 0, 2] + b * m[j, 1, 2] + c * m[j, 2, 2]


@compiled
def measure_room(arm: Record, joints: Floats, pose: Record) -> int:
    """As `Limiter.room`, into `pose.room`. Returns how many bounds there are."""
    room, n = pose.room, arm.joints
    for j in range(n):
        room[j] = joints[j]
    for axis in range(3):
        room[n + axis] = pose.task[axis]
    for link in range(arm.links):
        room[n + 3 + link] = pose.origins[int(arm.watched[link]), 2]
    count: int = n + 3 + arm.links
    if arm.rows > 3:
        room[count] = math.acos(min(-pose.lever[2] / TILT_LEVER, 1.0))
        count += 1
    for k in range(count):
        room[k] = min(room[k] - arm.low[k], arm.high[k] - room[k])
    return count


@compiled
def settle(arm: Record, state: Record) -> None:
    """Work out the commanded pose, and the least room that the next command may leave."""
    place(arm, state.position, state.commanded)
    for k in range(measure_room(arm, state.position, state.commanded)):
        state.room[k] = min(state.commanded.room[k], 0.0)


@compiled
def track(arm: Record, state: Record, x: float, y: float) -> None:
    """Step the command towards a target."""
    _linearise(arm, state)
    task, demand, was_moving = state.commanded.task, arm.demand, False
    x = min(max(x, arm.workspace_low[0]), arm.workspace_high[0])
    y = min(max(y, arm.workspace_low[1]), arm.workspace_high[1])
    furthest = 0.0
    for row in range(arm.rows):
        error, speed = (x if row == 0 else y if row == 1 else arm.home[row]) - task[row], 0.0
        for j in range(arm.joints):
            speed += arm.jacobian[row, j] * state.rate[j]
        demand[row], furthest = (
            arm.gain[row] * error - arm.damping[row] * speed,
            max(furthest, abs(error)),
        )
    for j in range(arm.joints):
        was_moving |= state.rate[j] != 0
    if _move(arm, state) or was_moving or furthest <= BACKING_OFF:
        return
    for row in range(arm.rows):
        error = arm.home[row] - task[row]
        demand[row] = arm.gain[row] * (
            min(max(error, -BACKING_OFF), BACKING_OFF) if row < 2 else error
        )
    _move(arm, state)


@compiled
def drive(arm: Record, state: Record, filter_gain: float) -> None:
    """Let the driver follow the command for one tick, and move the mallet with it."""
    sent = state.sent
    for j in range(arm.joints):
        for age in range(SENT_TICKS - 1, 0, -1):
            sent[age, j] = sent[age - 1, j]
        sent[0, j] = state.position[j]
    for cycle in range(_CYCLES):
        ticks_ago = (arm.delay + _CYCLE * (_CYCLES - 1 - cycle)) / PERIOD
        age = int(ticks_ago)
        for j in range(arm.joints):
            desired = sent[age, j] + (ticks_ago - age) * (sent[age + 1, j] - sent[age, j])
            step = filter_gain * (desired - state.joints[j])
            state.joints[j] += step
            state.speeds[j] = step / _CYCLE
    place(arm, state.joints, arm.scratch)
    for axis in range(2):
        state.mallet_velocity[axis] = (arm.scratch.task[axis] - state.mallet[axis]) / PERIOD
        state.mallet[axis] = arm.scratch.task[axis]


@compiled
def _linearise(arm: Record, state: Record) -> None:
    """Fill in the Jacobian, and `square` with the Cholesky factor of its damped square."""
    pose, jacobian, square = state.commanded, arm.jacobian, arm.square
    for j in range(arm.frames):
        x, y, z = pose.axes[j, 0], pose.axes[j, 1], pose.axes[j, 2]
        if arm.sliding[j]:
            jacobian[0, j], jacobian[1, j], jacobian[2, j] = x, y, z
            jacobian[3, j] = jacobian[4, j] = 0.0
            continue
        u, v = pose.task[0] - pose.origins[j, 0], pose.task[1] - pose.origins[j, 1]
        w = pose.task[2] - pose.origins[j, 2]
        jacobian[0, j], jacobian[1, j], jacobian[2, j] = y * w - z * v, z * u - x * w, x * v - y * u
        jacobian[3, j] = y * pose.lever[2] - z * pose.lever[1]
        jacobian[4, j] = z * pose.lever[0] - x * pose.lever[2]
    if arm.mimics:
        _gather(arm)
    for row in range(arm.rows):
        for column in range(row + 1):
            total = DAMPING * (row == column)
            for j in range(arm.joints):
                total += jacobian[row, j] * jacobian[column, j]
            for k in range(column):
                total -= square[row, k] * square[column, k]
            square[row, column] = (
                math.sqrt(total) if row == column else total / square[column, column]
            )


@compiled
def _gather(arm: Record) -> None:
    """Add each frame's column of the Jacobian to its leader's, which is never further right."""
    for row in range(arm.rows):
        for j in range(arm.frames):
            part, arm.jacobian[row, j] = arm.ratio[j] * arm.jacobian[row, j], 0.0
            arm.jacobian[row, int(arm.leader[j])] += part


@compiled
def _move(arm: Record, state: Record) -> bool:
    """Take the allowed step for `demand`, or brake. Returns whether the step was allowed."""
    demand, square, wanted, rate = arm.demand, arm.square, arm.wanted, arm.next_rate
    n = arm.joints
    for row in range(arm.rows):
        for k in range(row):
            demand[row] -= square[row, k] * demand[k]
        demand[row] /= square[row, row]
    for row in range(arm.rows - 1, -1, -1):
        for k in range(row + 1, arm.rows):
            demand[row] -= square[k, row] * demand[k]
        demand[row] /= square[row, row]
    for j in range(n):
        wanted[j] = 0.0
        for row in range(arm.rows):
            wanted[j] += arm.jacobian[row, j] * demand[row]
    _approach(wanted, wanted, arm.speed, state.velocity, arm.step, n)
    _approach(rate, wanted, arm.limit, state.rate, arm.limit_step, n)
    periods = _excess(rate, arm.limit_step, n)
    whole = math.floor(periods)
    run_out = PERIOD * whole * (1 - (whole + 1) / (2 * periods))
    allowed = run_out == 0 or (
        _has_room(arm, state, PERIOD + run_out, arm.scratch)
        and _has_room(arm, state, PERIOD + run_out / 2, arm.scratch)
    )
    allowed = allowed and _has_room(arm, state, PERIOD, state.commanded)
    kept = (
        1 / _excess(wanted, arm.limit, n)
        if allowed
        else 1 - 1 / _excess(state.rate, arm.limit_step, n)
    )
    for j in range(n):
        state.rate[j] = rate[j] if allowed else kept * state.rate[j]
        state.velocity[j] = kept * wanted[j] if allowed else state.rate[j]
        state.position[j] += PERIOD * state.rate[j]
    if allowed:
        for k in range(len(state.room)):
            state.room[k] = min(state.commanded.room[k], 0.0)
    else:
        settle(arm, state)
    return allowed


@compiled
def _has_room(arm: Record, state: Record, seconds: float, pose: Record) -> bool:
    for j in range(arm.joints):
        arm.trial[j] = state.position[j] + seconds * arm.next_rate[j]
    place(arm, arm.trial, pose)
    enough = True
    for k in range(measure_room(arm, arm.trial, pose)):
        enough &= pose.room[k] >= state.room[k]
    return enough


@compiled
def _excess(vector: Floats, limits: Floats, count: int) -> float:
    excess = 1.0
    for j in range(count):
        excess = max(excess, abs(vector[j]) / limits[j])
    return excess


@compiled
def _approach(
    result: Floats, wanted: Floats, limits: Floats, previous: Floats, steps: Floats, count: int
) -> None:
    """Shrink `wanted` to `limits`, and its change from `previous` to `steps`."""
    share = 1 / _excess(wanted, limits, count)
    for j in range(count):
        result[j] = share * wanted[j] - previous[j]
    share = 1 / _excess(result, steps, count)
    for j in range(count):
        result[j] = previous[j] + share * result[j]
