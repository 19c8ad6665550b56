"""The attacker that ships."""

from __future__ import annotations

from functools import cached_property

from airhockey_policy.policy.onnx_model import OnnxModel
from airhockey_policy.policy.planning.aim import Aim


class PlannedAttacker(OnnxModel):
    """A model that plays only the pucks for which the planner has no move."""

    @cached_property
    def aim(self) -> Aim:
        """It is kept from game to game, since it belongs to the table."""
        return Aim()
