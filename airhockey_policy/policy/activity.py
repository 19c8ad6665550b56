"""The two ways to play, and what the policy may be doing."""

from __future__ import annotations

from dataclasses import dataclass
from enum import Enum

from airhockey_policy.common.settings import setting
from airhockey_policy.policy.levels import HARD, LEVELS

DEFEND = "defend"
GAME = "game"
# The models that play unless others are named.
KEEPER = "k0_keeper"
ATTACKER = "planner"
# What plays a puck that the planner cannot. `train attacker` gives each of its models this name.
ATTACK_MODEL = "k0_attacker"


@dataclass(frozen=True)
class PlaySettings:
    play: str = setting(
        DEFEND, "With game, the arm also strikes a loose puck", choices=(DEFEND, GAME), live=True
    )
    attacker: str = setting(ATTACKER, "What does so: planner, or a model alone", live=True)
    level: str = setting(HARD, "How well the robot plays", choices=tuple(LEVELS), live=True)


class Activity(str, Enum):
    WAITING = "waiting"
    GUARDING = "guarding"
    DEFENDING = "defending"
    ATTACKING = "attacking"
    OUT_OF_REACH = "out_of_reach"

    @property
    def text(self) -> str:
        return _TEXTS.get(self, self.value)


_TEXTS = {
    Activity.WAITING: "waiting for a shot",
    Activity.GUARDING: "guarding the goal",
    Activity.OUT_OF_REACH: "the puck is out of reach",
}
