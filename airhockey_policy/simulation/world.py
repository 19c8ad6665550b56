"""Physics for a batch of tables: one call into MuJoCo per advance, however many steps."""

from __future__ import annotations

import mujoco
import numpy as np
from mujoco import rollout

from airhockey_policy.arm.pose import Pose
from airhockey_policy.common.arrays import Bools, Floats, Ints
from airhockey_policy.rules.shot import Shot
from airhockey_policy.simulation import model
from airhockey_policy.simulation.arm_model import servos
from airhockey_policy.table.physics import Physics
from airhockey_policy.world import Setup

STEPS_PER_TICK = 20
Rows = Ints | slice
ALL = slice(None)

_SMOOTHING = 0.274
_SWIVEL_LIMIT = 0.95 * np.pi / 2
_OFF_THE_TABLE = 5.0  # m
_HOME_ERROR = 0.01  # rad


class World:
    """`size` independent tables, each with a servo that ramps to its latest command.

    Attributes, each with one row per table:
        velocities: joint velocities after the encoder's low-pass filter, (size, joints).
        pose: the arm's link frames and tip, in the table frame.
    """

    def __init__(self, size: int, setup: Setup) -> None:
        self.setup, self.kinematics = setup, setup.kinematics
        self._stiffness, damping = np.array([servo[1:3] for servo in servos(setup.robot)]).T
        # A joint that mimics another has a servo of its own here.
        n, moving, driven = len(setup.robot.chain.joints), len(damping), len(setup.robot.chain)
        self._speed_weight = (damping / self._stiffness)[:n]
        # MuJoCo's state is the time, the positions of arm, universal joint and puck, their speeds.
        self._joints, self._swivel = slice(1, 1 + n), slice(1 + n, 1 + moving)
        self._puck_pose, self._puck_velocity = slice(1 + moving, 4 + moving), slice(-3, None)
        self._speeds = slice(4 + moving, 4 + moving + n)
        self._puck = np.array([1 + moving, 2 + moving, -3, -2, -1])
        self._models = np.full(size, model.scene_model(setup.physics, setup), object)
        self._physics = [setup.physics] * size
        self._hard, self._touching = np.zeros((2, size), bool)
        self._data = [mujoco.MjData(self._models[0])]
        self._arm_model = model.feed_forward_model(setup)
        self._arm_data = mujoco.MjData(self._arm_model)
        self._state = np.zeros((size, 7 + 2 * moving))
        self.velocities = np.zeros((size, driven))
        # The servo's ramp in (position, velocity), and its length and progress in physics steps.
        self._ramp_from: Floats = np.zeros((size, 2, driven))
        self._ramp_to = np.zeros((size, 2, driven))
        self._ramp_steps = np.ones(size)
        self._ramp_done = np.zeros(size)
        self.place_arm(self.kinematics.home)
        self.remove_puck()

    @property
    def joints(self) -> Floats:
        """Joint angles, (size, joints)."""
        return self.kinematics.gather(self._state[:, self._joints].copy())

    @property
    def puck(self) -> Floats:
        """The true x, y, vx, vy and spin in the table frame, (size, 5)."""
        return self._state[:, self._puck]

    def is_home(self) -> bool:
        """Whether every joint is at its home position, at whatever speed."""
        joints = self.joints
        return bool(np.abs(joints - self.kinematics.home_near(joints)).max() < _HOME_ERROR)

    def broken(self) -> list[set[str]]:
        """Return the names of the constraints that each arm breaks now."""
        return self.kinematics.constraints.broken(self.joints, self.velocities, self.pose)

    def place_arm(self, joints: Floats, rows: Rows = ALL) -> None:
        """Put the arm at rest at `joints`, with the mallet level."""
        self._state[rows, : self._puck_pose.start] = 0
        self._state[rows, self._speeds.start : self._puck_velocity.start] = 0
        self._state[rows, self._joints] = self.kinematics.spread(joints)
        self.velocities[rows] = 0
        self._ramp_from[rows] = self._ramp_to[rows] = np.stack([joints, 0 * joints], axis=-2)
        self.pose = self.kinematics.pose(self.joints)
        self._state[rows, self._swivel] = self._level_angles(rows)

    def set_physics(self, physics: Physics, row: int = 0) -> None:
        self._physics[row] = physics
        scene = model.hard_scene_model if self._hard[row] else model.scene_model
        self._models[row] = scene(physics, self.setup)

    def launch(self, shot: Shot, row: int = 0) -> None:
        self._state[row, self._puck_pose] = shot.x, shot.y, 0.0
        self._state[row, self._puck_velocity] = shot.vx, shot.vy, shot.spin
        self._touching[row] = False

    def remove_puck(self) -> None:
        self._state[:, self._puck_pose] = _OFF_THE_TABLE
        self._state[:, self._puck_velocity] = 0

    def command(self, position: Floats, velocity: Floats, steps: int = STEPS_PER_TICK) -> None:
        """Ramp every servo from its present set point to the given one, over `steps` ms."""
        self._ramp_from = self._set_points(ALL, np.zeros(1))[:, 0]
        self._ramp_to[:, 0], self._ramp_to[:, 1] = position, velocity
        self._ramp_steps[:] = steps
        self._ramp_done[:] = 0

    def advance(self, steps: int = STEPS_PER_TICK, rows: Rows = ALL) -> Bools:
        """Run `steps` ms on the tables in `rows`. Returns whether each mallet touched its puck."""
        self._choose_contacts()
        start = self._state[rows]
        count, n = len(start), len(self._speed_weight)
        set_points = self.kinematics.spread(self._set_points(rows, np.arange(steps + 1.0)))
        acceleration = (set_points[:, -1, 1] - set_points[:, 0, 1]) / (steps * model.TIMESTEP)
        # Each actuator has one input, so the velocity and torque terms are folded into it.
        torque = self._feed_forward(start, acceleration) / self._stiffness[:n]
        controls = np.empty((count, steps, len(self._stiffness)))
        controls[..., :n] = (
            set_points[:, 1:, 0] + self._speed_weight * set_points[:, 1:, 1] + torque[:, None]
        )
        controls[..., n:] = self._level_angles(rows)[:, None]
        states, touches = np.empty((count, steps, start.shape[1])), np.empty((count, steps, 1))
        rollout.rollout(
            self._models[rows].tolist(),
            self._data,
            start,
            controls,
            nstep=steps,
            state=states,
            sensordata=touches,
            skip_checks=True,
        )
        self._state[rows] = states[:, -1]
        self._touching[rows] = touches[:, -1, 0] > 0
        self._ramp_done[rows] += steps
        kept = (1 - _SMOOTHING) ** np.arange(steps, -1, -1)
        gather = self.kinematics.gather
        speeds = gather(_SMOOTHING * kept[1:] @ states[..., self._speeds])
        self.velocities[rows] = kept[0] * self.velocities[rows] + speeds
        links, tip = self.pose.links.copy(), self.pose.tip.copy()
        links[rows], tip[rows] = self.kinematics.pose(gather(states[:, -1, self._joints]))
        self.pose = Pose(links, tip)
        touched: Bools = np.any(touches[..., 0] > 0, axis=1)
        return touched

    def _choose_contacts(self) -> None:
        """Give each fast puck the hard mallet. A contact that has begun ends as it began."""
        hard_speed = model.HARD_SPEED * self.setup.table.scale
        fast = np.hypot(self._state[:, -3], self._state[:, -2]) > hard_speed
        for row in np.flatnonzero((fast != self._hard) & ~self._touching).tolist():
            self._hard[row] = fast[row]
            self.set_physics(self._physics[row], row)

    def _set_points(self, rows: Rows, ahead: Floats) -> Floats:
        """Return (rows, len(ahead), 2, joints): position and velocity, `ahead` ms from now."""
        progress = (self._ramp_done[rows, None] + ahead) / self._ramp_steps[rows, None]
        start, end = self._ramp_from[rows, None], self._ramp_to[rows, None]
        points: Floats = start + np.minimum(progress, 1.0)[..., None, None] * (end - start)
        # A command may come a little late. When none comes, the velocity set point dies away.
        points[:, :, 1] *= np.clip(2.5 - progress, 0.0, 1.0)[..., None]
        return points

    def _feed_forward(self, states: Floats, accelerations: Floats) -> Floats:
        """Return the inertia and Coriolis torques. Without them the adapter oscillates."""
        arm, data = self._arm_model, self._arm_data
        qpos, qvel, qacc = data.qpos, data.qvel, data.qacc
        torques = np.empty_like(accelerations)
        for state, acceleration, torque in zip(states, accelerations, torques, strict=True):
            qpos[:], qvel[:], qacc[:] = state[self._joints], state[self._speeds], acceleration
            mujoco.mj_kinematics(arm, data)
            mujoco.mj_comPos(arm, data)
            mujoco.mj_comVel(arm, data)
            mujoco.mj_rne(arm, data, 1, torque)
        result: Floats = torques + arm.dof_armature * accelerations
        return result

    def _level_angles(self, rows: Rows) -> Floats:
        up = self.pose.links[rows, -1, 2, :3] @ self.kinematics.tip_link[:3, :3]
        angles = np.stack([np.arctan2(-up[:, 0], -up[:, 2]), np.arcsin(up[:, 1].clip(-1, 1))], -1)
        level: Floats = angles.clip(-_SWIVEL_LIMIT, _SWIVEL_LIMIT)
        level = level[:, : self._swivel.stop - self._swivel.start]
        return level
