"""The trajectory controller's reports of which message it runs."""

from __future__ import annotations

import contextlib
import posixpath
import time
from collections.abc import Callable

from trajectory_msgs.msg import JointTrajectory

from airhockey_policy.arm.trajectory import Receipt, Trajectory
from airhockey_policy.bringup.node_settings import MalletSettings
from airhockey_policy.ros import wire
from airhockey_policy.ros.base import BaseNode
from airhockey_policy.ros.loop import Inbox
from airhockey_policy.ros.trajectory_cdr import ReceiptParser

# Beside the command topic. A simulated controller needs no control_msgs for the second: it sends a
# JointTrajectory whose two points stand for `reference` and `feedback`.
CONTROLLER_STATE = "controller_state"
RECEIPTS = "receipts"


class Receipts:
    """Reads the newest when asked, so that a 1 kHz controller wakes nobody."""

    def __init__(
        self, node: BaseNode[MalletSettings], take: Callable[[Receipt, float], None]
    ) -> None:
        controller = posixpath.dirname(node.resolve_topic_name(node.settings.command_topic))
        self.topic = posixpath.join(controller, CONTROLLER_STATE)
        kinds = {posixpath.join(controller, RECEIPTS): JointTrajectory}
        with contextlib.suppress(ImportError):
            from control_msgs.msg import JointTrajectoryControllerState

            kinds[self.topic] = JointTrajectoryControllerState
        self._sources = [
            (Inbox(node, kind, topic, wire.SENSOR, raw=True), ReceiptParser(topic != self.topic))
            for topic, kind in kinds.items()
        ]
        self._clock, self._take, self._asked = node.clock, take, node.clock.now()

    def sent(self, trajectory: Trajectory) -> None:
        """Called with each message that goes out."""

    def refresh(self) -> None:
        for inbox, parser in self._sources:
            if received := inbox.take():
                # An age that is too small is safe, and one that is too great puts the clock ahead.
                age = self._clock.rate * max(time.time_ns() - received.arrived, 0) / 1e9
                heard = max(self._clock.now() - age, self._asked)
                self._take(parser.parse(received.message), heard)
        self._asked = self._clock.now()


class AssumedReceipts(Receipts):
    """For our own simulator, which shares our clock and obeys each message as of its sending.

    Its own receipts are late whenever this machine is busy, which says nothing about the arm.
    """

    def __init__(
        self, node: BaseNode[MalletSettings], take: Callable[[Receipt, float], None]
    ) -> None:
        self.topic, self._node, self._take, self._started = RECEIPTS, node, take, 0.0

    def sent(self, trajectory: Trajectory) -> None:
        self._started = trajectory.stamp or self._node.now() / 1e9

    def refresh(self) -> None:
        self._take(Receipt(self._node.now() / 1e9, self._started), self._node.clock.now())
