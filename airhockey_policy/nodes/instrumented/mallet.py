"""A mallet node that can be cut off from its joint states, and name the sample of a command."""

from __future__ import annotations

from airhockey_policy.bringup.instruments import InstrumentedMalletSettings
from airhockey_policy.nodes import mallet
from airhockey_policy.ros.command_output import TrajectoryOutput
from airhockey_policy.ros.loop import Loop
from airhockey_policy.ros.rivals import require_own_commands


class MalletNode(mallet.MalletNode):
    settings: InstrumentedMalletSettings
    defaults = InstrumentedMalletSettings

    def __init__(self, loop: Loop, composed: bool = False) -> None:
        super().__init__(loop, composed)
        if self.settings.stamp_commands and isinstance(self._output, TrajectoryOutput):
            require_own_commands(self)

    def _command(self, now: float) -> None:
        if self.settings.stamp_commands and isinstance(self._output, TrajectoryOutput):
            self._output.writer.frame = b"%024d" % self._target_stamp
        super()._command(now)

    def _on_joints(self) -> None:
        if not self.settings.cut_joint_states:
            super()._on_joints()
