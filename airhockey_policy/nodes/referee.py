"""The referee node: it calls shots and games from the tracked puck, where no simulator does."""

from __future__ import annotations

from geometry_msgs.msg import PoseArray
from rclpy.serialization import deserialize_message
from sensor_msgs.msg import JointState
from std_msgs.msg import String

from airhockey_policy import topics
from airhockey_policy.bringup.node_settings import DisplaySettings
from airhockey_policy.recording.refereeing import TickReferee
from airhockey_policy.recording.timeline import JOINTS, SETTINGS_TOPICS, Timeline
from airhockey_policy.ros import wire
from airhockey_policy.ros.base import OK, BaseNode, Status
from airhockey_policy.ros.calls import Announcer
from airhockey_policy.ros.loop import Inbox, Loop, Received, take_in_order

_TAKE_INTERVAL = 0.05


class RefereeNode(BaseNode[DisplaySettings]):
    """Its queues are long, so that it loses no tick while it is held up, and holds nobody up."""

    def __init__(self, loop: Loop) -> None:
        super().__init__("referee", DisplaySettings(), loop)
        self._timeline = Timeline(self.get_namespace(), self.settings.names(), self.setup)
        self._referee, self._announcer = TickReferee(self.setup), Announcer(self)
        self._inboxes = {name: Inbox(self, String, name, wire.LATCHED) for name in SETTINGS_TOPICS}
        joints = self.settings.joint_states_topic
        self._inboxes[JOINTS] = Inbox(self, JointState, joints, wire.BUFFERED, raw=True)
        for name in (topics.CLEAN_PUCK, topics.PUCK):
            self._inboxes[name] = Inbox(self, PoseArray, name, wire.BUFFERED)
        self._joints: Received | None = None
        loop.every(_TAKE_INTERVAL, self._call)

    def status(self) -> Status:
        board = self._announcer.board
        return Status(OK, "shot in play" if board.in_shot else "between shots", vars(board.tally))

    def finish(self, signal_number: int | None) -> int:
        if (tally := self._announcer.board.tally).shots:
            print(tally.summary(), flush=True)
        self._announcer.finish()
        return 0

    def _call(self) -> None:
        for role, received in take_in_order(self._inboxes):
            if role == JOINTS:  # They may come at 1 kHz, and a tick needs only the newest.
                self._joints = received
                continue
            if role == topics.PUCK and self._joints:
                (data, *times), self._joints = self._joints, None
                self._timeline.add(JOINTS, deserialize_message(data, JointState), *times)
            if tick := self._timeline.add(role, *received):
                calls = self._referee.call(tick, tick.game)
                self._announcer.announce(calls, tick.clean, tick.sent)
                self.count_output(None)
