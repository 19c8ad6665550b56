"""The policy over an endless stream of samples: shots, memory and changes of model."""

from __future__ import annotations

import math
from collections import deque

import numpy as np

from airhockey_policy.arm.joint_states import JointReading
from airhockey_policy.arm.kinematics import Kinematics
from airhockey_policy.policy.defender import Defender
from airhockey_policy.policy.observation import Observer
from airhockey_policy.policy.steering import Steering
from airhockey_policy.table.geometry import HOME_XY, Point
from airhockey_policy.tracking.shot_detector import LOOK_BACK, ShotDetector, ShotSettings


class Session:
    """Set `pending` to change model. The change waits for the end of the shot."""

    def __init__(self, defender: Defender, kinematics: Kinematics, settings: ShotSettings) -> None:
        self.pending: Defender | None = None
        self.shots = 0
        self.in_shot = False
        self._kinematics = kinematics
        self._detector = ShotDetector(settings)
        self._recent: deque[tuple[Point | None, JointReading]] = deque(maxlen=LOOK_BACK + 1)
        self._use(defender)

    def reset(self) -> None:
        """End the shot. The next one starts with clean memory."""
        self._detector.reset()
        self.in_shot = False

    def step(self, puck: Point | None, joints: JointReading) -> Point:
        """Return the mallet's target in the table frame: exactly home between shots."""
        self._recent.append((puck, joints))
        step = self._detector.update(puck)
        if step is None:
            self.in_shot = False
            self.switch_if_idle()
            return HOME_XY
        if not self.in_shot:
            self.in_shot, self.shots = True, self.shots + 1
            self._memory = self.defender.initial_memory(1)
            # The samples from before the detection may be most of what the blackout leaves.
            for earlier in range(step):
                self._act(*self._recent[earlier - step - 1], earlier)
        return self._act(puck, joints, step)

    def switch_if_idle(self) -> None:
        if self.pending is not None and not self.in_shot:
            self._use(self.pending)
            self.pending = None

    def _use(self, defender: Defender) -> None:
        self.defender = defender
        self._observer, self._steering = Observer(defender.contract), Steering(defender.contract)
        self._memory = defender.initial_memory(1)

    def _act(self, puck: Point | None, joints: JointReading, step: int) -> Point:
        mallet = self._kinematics.pose(joints.position).tip[:2]
        seen = np.array(puck or (math.nan, math.nan))
        observation = self._observer.observe(*joints, mallet, seen)
        action, self._memory = self.defender.act(observation[None], self._memory)
        if not np.isfinite(action).all():
            return math.nan, math.nan  # Clipping would hide an infinity from the mallet node.
        x, y = self._steering.target(action, mallet[None], np.array([step]))[0].tolist()
        return x, y
