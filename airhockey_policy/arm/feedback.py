"""What the driver has last told us, and the time on its clock."""

from __future__ import annotations

import math

from airhockey_policy.arm.joint_states import JointReading
from airhockey_policy.arm.trajectory import Receipt

# Humble stamps a receipt a little after the cycle that it tells of.
RECEIPT_ERROR = 0.002  # s
_CLOCK_WINDOW = 0.5  # s
# Joint states whose stamps are further from the receipts' are on another clock.
_SAME_CLOCK = 0.05  # s
# Speed scaling shows once a trajectory is so far behind, and its end once one has run so long.
_SLIP = 0.0005  # s
_LONG_ENOUGH = 0.008  # s
_SCALING_STEPS = 20


class Feedback:
    """`heard` and `now` are on our steady clock, and stamps on the controller's. Seconds.

    Attributes:
        stamp: the latest from the controller's clock.
        limits_enforced: whether the controller's manager is known to hold it to the speed limits.
        scaling: the share of real time at which the controller runs its trajectories.
    """

    def __init__(self) -> None:
        self.joints: JointReading | None = None
        self.joints_heard = self.stamp = -math.inf
        self.receipt = Receipt(-math.inf, -math.inf)
        self.scaling, self.limits_enforced = 1.0, False
        self._offset = 0.0
        self._best = self._best_before = self._since = -math.inf

    def time(self, now: float) -> float:
        """The controller's time, from the least delayed of its recent stamps."""
        return now + self._offset

    def steady(self, time: float) -> float:
        return time - self._offset

    def take_joints(self, joints: JointReading, heard: float, stamp: float | None) -> None:
        self.joints, self.joints_heard = joints, heard
        if stamp is not None and abs(stamp - self.receipt.stamp) < _SAME_CLOCK:
            self._take_stamp(stamp, heard)

    def take_receipt(self, receipt: Receipt, heard: float) -> None:
        self.receipt, elapsed = receipt, receipt.stamp - receipt.started
        self._take_stamp(receipt.stamp, heard)
        if _SLIP < receipt.behind <= elapsed + _SLIP:
            steps = math.floor(_SCALING_STEPS * (1 - receipt.behind / max(elapsed, _SLIP)))
            self.scaling = max(steps, 1) / _SCALING_STEPS
        elif elapsed > _LONG_ENOUGH:
            self.scaling = 1.0

    def _take_stamp(self, stamp: float, heard: float) -> None:
        if heard - self._since > _CLOCK_WINDOW:
            self._best_before, self._best, self._since = self._best, -math.inf, heard
        self._best = max(self._best, stamp - heard)
        self._offset = max(self._best, self._best_before)
        # The two topics overtake each other, which is no step back of the clock.
        self.stamp = self.stamp if 0 < self.stamp - stamp < _SAME_CLOCK else stamp
