"""The policy's half and the arm's half of the robot, joined, without ROS."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

import numpy as np
from numpy.typing import ArrayLike

from airhockey_policy.arm.control import ArmControl
from airhockey_policy.arm.joint_states import (
    JointReader,
    JointReading,
)
from airhockey_policy.arm.limiter import Command
from airhockey_policy.arm.state import State
from airhockey_policy.arm.supervisor import AT_REST
from airhockey_policy.arm.watchdog import WatchdogSettings
from airhockey_policy.common.arrays import Floats
from airhockey_policy.common.errors import AirHockeyError
from airhockey_policy.common.settings import updated
from airhockey_policy.policy.activity import ATTACKER, DEFEND, GAME, KEEPER, Activity, PlaySettings
from airhockey_policy.policy.catalogue import load_attacker, load_defender
from airhockey_policy.policy.defender import Defender
from airhockey_policy.policy.guard import GuardSettings
from airhockey_policy.policy.levels import HARD, LEVELS
from airhockey_policy.policy.session import Session
from airhockey_policy.table.geometry import PERIOD, Point
from airhockey_policy.tracking.shot_detector import ShotSettings
from airhockey_policy.world import Setup, load_setup
from airhockey_policy.world.parameters import with_overrides

S = TypeVar("S")
# In rad/s or m/s. Slower commands can end within one tick, far inside any acceleration limit.
_CREEP = 0.02
# With no driver's filter before it, a simulated servo swings this far past the end of a stroke.
_UNFILTERED_STROKE_MM = 35.0


class Controller:
    """What the policy node and the mallet node do, as one object that is stepped every 20 ms.

    `policy` is a shipped model, a baseline or an ONNX file. `setup` is a `Setup`, a shipped one's
    name or a file, and one that cannot work is refused. With `play="game"`, `attacker` also
    strikes a loose puck. `level` is easy, medium or hard.

    The arm is moved as the setup's driver needs it if each command is sent as a single point,
    unless `lagging_drive` or `speed_limit` say otherwise. `shot_settings` and `guard_settings` are
    parameters of the policy node, by name. Time is counted in steps, so the watchdogs catch bad
    joint states and an arm that does not follow, but not a late caller.

    Attributes:
        home: the joint positions, in radians or metres, at which the arm waits.
        target: where the latest step sent the mallet, (x, y) in metres in the table frame.
    """

    def __init__(
        self,
        policy: str | Path | Defender = KEEPER,
        setup: str | Path | Setup | None = None,
        play: str = DEFEND,
        attacker: str | Path | Defender = ATTACKER,
        lagging_drive: bool | None = None,
        *,
        level: str = HARD,
        speed_limit: float | None = None,
        shot_settings: Mapping[str, float] | ShotSettings | None = None,
        guard_settings: Mapping[str, float] | GuardSettings | None = None,
    ) -> None:
        driver = {"lagging_drive": lagging_drive, "speed_limit": speed_limit}
        given = {name: value for name, value in driver.items() if value is not None}
        self.setup = with_overrides(load_setup(setup).check(), given)
        if isinstance(policy, str | Path):
            policy = load_defender(policy, self.setup, simulated=False)
        self._defender = policy
        self._attacker: Defender | None = None
        settings = updated(PlaySettings(), {"play": play, "level": level})
        self._level = LEVELS[settings.level]
        if settings.play == GAME:
            self._attacker = (
                load_attacker(attacker) if isinstance(attacker, str | Path) else attacker
            )
        self._kinematics, self._names = self.setup.kinematics, self.setup.robot.chain.names
        self._motion = self.setup.motion.in_game() if self._attacker else self.setup.motion
        if speed_limit is None:  # The caller may hand each command to the controller as it is.
            most = min(self._motion.speed_limit, self.setup.driver.point_limit)
            self._motion = replace(self._motion, speed_limit=most)
        self._watchdog = WatchdogSettings()
        if self._attacker and not self.setup.driver.lag_ms:
            self._watchdog = WatchdogSettings(max_mallet_error_mm=_UNFILTERED_STROKE_MM)
        self._shot_settings = _settings("shot_settings", ShotSettings(), shot_settings)
        self._guard_settings = _settings("guard_settings", GuardSettings(), guard_settings)
        self.home: Floats = self._kinematics.home.copy()
        self.disarm()

    def disarm(self) -> None:
        """Forget the arm without braking it, as when a simulator has put it elsewhere."""
        self.target: Point = self.setup.table.home
        self._ticks = 0
        self._reader = JointReader(self._names, self.setup.robot.chain)
        self._joints: JointReading | None = None
        self._session = Session(
            self._defender,
            self.setup,
            self._shot_settings,
            self._guard_settings,
            self._attacker,
        )
        self._session.level = self._level
        self._arm = ArmControl(self._kinematics, self._motion, self._watchdog)
        self._arm.configure(self._defender.contract.arm)
        self._arm.calibrated = True

    @property
    def state(self) -> State:
        """Equal to "disarmed", "homing", "active" or "stopped"."""
        return self._arm.state

    @property
    def reason(self) -> str:
        """Why the arm is in that state."""
        return self._arm.status.reason

    @property
    def activity(self) -> Activity:
        """Equal to "waiting", "guarding", "defending", "attacking" or "out_of_reach"."""
        return self._session.activity

    @property
    def is_striking(self) -> bool:
        """Whether the latest step was one of a planned stroke, past its wind-up."""
        stance, going_home = self._session.stance, self.target == self.setup.table.home
        return bool(stance and stance.effort is not None and not going_home)

    @property
    def duration(self) -> float:
        """The seconds in which to reach the latest command: 0.02, unless the arm is behind."""
        return self._arm.duration

    def reset(self, joints: ArrayLike) -> None:
        """Forget everything and arm at this pose, from which the next steps home the arm.

        Raises `AirHockeyError`, and stays disarmed, if there is no safe way home. While
        the arm is moving it raises too, and nothing changes.
        """
        position = _numbers("joints", joints, len(self._names))
        if self._is_moving():
            raise AirHockeyError(
                "the arm is moving, and reset would stop it dead: call stop(), and step until it "
                "stands still. If a simulator has put it elsewhere, call disarm() first"
            )
        held = self._arm.last_command
        self.disarm()
        if held:
            self._arm.hold_at(held)
        self._take_joints(position, [0.0] * len(self._names))
        if self._joints is None:
            raise AirHockeyError(f"the joints are unusable: {self._reader.problem}")
        self._arm.take_target(self.target, self._now)
        self._arm.arm(lambda: self._now)

    def step(
        self,
        puck: ArrayLike | None,
        joints: ArrayLike,
        velocities: ArrayLike,
        *,
        before: Point | None = None,
    ) -> Command:
        """Return the `position` and `velocity` of each joint, to reach 20 ms later.

        `puck` is (x, y) in the table frame, or None while hidden; NaN is hidden too. After a stop
        the commands brake, and then hold the pose until `reset`. `before` is `Tracked.before`,
        with which a fast shot is answered on its first tick.
        """
        position = _numbers("joints", joints, len(self._names))
        speeds = _numbers("velocities", velocities, len(self._names))
        x, y = (math.nan, math.nan) if puck is None else _numbers("puck", puck, 2)
        held = self._arm.last_command
        if held is None:
            raise AirHockeyError("the controller is not armed: call reset(joints) first")
        self._ticks += 1
        self._take_joints(position, speeds)
        assert self._joints is not None  # Arming needed them.
        seen = (x, y) if math.isfinite(x + y) else None
        self.target = self._session.step(seen, self._joints, before)
        self._arm.take_target(self.target, self._now, stance=self._session.stance)
        command = self._arm.command(self._now) or held
        return Command(*(values.copy() for values in command))

    def stop(self) -> None:
        """Brake within the limits. Keep stepping until the commands stand still."""
        self._arm.stop_on_request("stop was called")

    @property
    def _now(self) -> float:
        return self._ticks * PERIOD

    def _is_moving(self) -> bool:
        command, joints = self._arm.last_command, self._joints
        if command is None or joints is None:
            return False
        return bool(np.abs(command.rate).max() > _CREEP or np.abs(joints.velocity).max() > AT_REST)

    def _take_joints(self, position: list[float], speeds: list[float]) -> None:
        if reading := self._reader.read(self._names, position, speeds, self._now):
            self._joints = reading
            self._arm.take_joints(reading, self._now)
        self._arm.joint_problem = self._reader.problem


def _settings(name: str, defaults: S, given: object) -> S:
    if isinstance(given, type(defaults)):
        return given
    if not isinstance(given, Mapping | None):
        raise AirHockeyError(f"{name} is {given!r:.80}, expected a dict of parameters")
    return updated(defaults, given or {}, f"key of {name}")


def _numbers(name: str, values: ArrayLike, count: int) -> list[float]:
    try:
        array = np.asarray(values, float)
    except (TypeError, ValueError):
        raise AirHockeyError(f"{name} is {values!r:.80}, expected {count} numbers") from None
    if array.shape != (count,):
        raise AirHockeyError(f"{name} has shape {array.shape}, expected ({count},)")
    numbers: list[float] = array.tolist()
    return numbers
