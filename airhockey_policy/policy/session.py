"""The policy over an endless stream of samples: shots, memory and changes of model."""

from __future__ import annotations

from collections import deque

import numpy as np

from airhockey_policy.arm.joint_states import JointReading
from airhockey_policy.arm.kinematics import Kinematics
from airhockey_policy.policy.actor import Actor, Step
from airhockey_policy.policy.defender import Defender
from airhockey_policy.table.geometry import HOME_XY, Point
from airhockey_policy.tracking.shot_detector import LOOK_BACK, ShotDetector, ShotSettings


class Session:
    """Set `pending` to change model. The change waits for the end of the shot.

    `acted` holds what the model was told and answered during the latest call of `step`.
    """

    def __init__(self, defender: Defender, kinematics: Kinematics, settings: ShotSettings) -> None:
        self.actor = Actor(defender)
        self.pending: Defender | None = None
        self.shots = 0
        self.in_shot = False
        self.acted: list[tuple[Step, Point]] = []
        self._kinematics = kinematics
        self._detector = ShotDetector(settings)
        self._recent: deque[tuple[Point | None, JointReading]] = deque(maxlen=LOOK_BACK + 1)

    @property
    def defender(self) -> Defender:
        return self.actor.defender

    def reset(self) -> None:
        """End the shot. The next one starts with clean memory."""
        self._detector.reset()
        self.in_shot = False

    def step(self, puck: Point | None, joints: JointReading) -> Point:
        """Return the mallet's target in the table frame: exactly home between shots."""
        self._recent.append((puck, joints))
        self.acted = []
        number = self._detector.update(puck)
        if number is None:
            self.in_shot = False
            self.switch_if_idle()
            return HOME_XY
        if not self.in_shot:
            self.in_shot, self.shots = True, self.shots + 1
            # The samples from before the detection may be most of what the blackout leaves.
            for earlier in range(number):
                self._act(earlier, *self._recent[earlier - number - 1])
        return self._act(number, puck, joints)

    def switch_if_idle(self) -> None:
        if self.pending is not None and not self.in_shot:
            self.actor, self.pending = Actor(self.pending), None

    def _act(self, number: int, puck: Point | None, joints: JointReading) -> Point:
        step = Step(number, puck, joints, np.array(self._kinematics.tip(joints.position)[:2]))
        target = self.actor.act(step)
        self.acted.append((step, target))
        return target
