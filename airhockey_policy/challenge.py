"""`Controller` as an agent of the Robot Air Hockey Challenge, whose package must be importable."""

from __future__ import annotations

from typing import Any

import numpy as np

from airhockey_policy.common.arrays import Floats
from airhockey_policy.common.errors import AirHockeyError
from airhockey_policy.controller import Controller
from airhockey_policy.policy.activity import ATTACKER, GAME, KEEPER
from airhockey_policy.world import CHALLENGE


class Agent:
    """Takes an observation in the robot's base frame, and returns joint positions and velocities.

    A puck at NaN is hidden. The puck's velocity and the opponent's place are not used.
    """

    def __init__(self, env_info: dict[str, Any], controller: Controller) -> None:
        if (joints := env_info["robot"]["n_joints"]) != len(controller.home):
            raise AirHockeyError(f"the Challenge's robot has {joints} joints, expected its iiwa")
        self.controller, self._armed = controller, False
        self._ids = [env_info[f"{name}_ids"] for name in ("puck_pos", "joint_pos", "joint_vel")]

    def reset(self) -> None:
        self._armed = False

    def draw_action(self, observation: Floats) -> Floats:
        puck, joints, velocities = (observation[ids] for ids in self._ids)
        if not self._armed:
            self.controller.disarm()
            self.controller.reset(joints)
            self._armed = True
        command = self.controller.step(puck[:2] + CHALLENGE.robot.base[:2], joints, velocities)
        return np.array([command.position, command.velocity])


def build_agent(env_info: dict[str, Any], **kwargs: Any) -> Any:
    """Of `kwargs` it reads `model`, `play` and `attacker`. The framework passes others too."""
    from air_hockey_challenge.framework import AgentBase

    class ChallengeAgent(Agent, AgentBase):  # type: ignore[misc]
        def __init__(self, controller: Controller) -> None:
            AgentBase.__init__(self, env_info)
            Agent.__init__(self, env_info, controller)

    play, attacker = kwargs.get("play", GAME), kwargs.get("attacker", ATTACKER)
    model = kwargs.get("model", KEEPER)
    # In their simulator, commands go straight to the servo.
    return ChallengeAgent(Controller(model, CHALLENGE, play, attacker, lagging_drive=False))
