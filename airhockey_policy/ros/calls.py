"""The two ends of the topic `referee`. A run has one node that announces, and any may listen."""

from __future__ import annotations

import time
from collections.abc import Iterable
from dataclasses import replace

from rclpy.node import Node
from std_msgs.msg import String

from airhockey_policy import topics
from airhockey_policy.ros import wire
from airhockey_policy.ros.loop import Inbox
from airhockey_policy.rules.calls import Call, Launch, Verdict, call_from, fields_of
from airhockey_policy.rules.game import Rally
from airhockey_policy.rules.scoreboard import Scoreboard
from airhockey_policy.table.geometry import Point

# DDS drops what it has not delivered when the publisher goes.
_LAST_DELIVERY_S = 0.05


class Announcer:
    """Numbers each call, publishes it and prints it.

    A shot goes to the model that was in charge as the puck reached our half. The policy has
    recognised the shot by then, and swaps no model until it has done with it.
    """

    def __init__(self, node: Node) -> None:
        self.board = Scoreboard()
        self._publisher = node.create_publisher(String, topics.REFEREE, wire.CALLS)
        node.create_subscription(String, topics.MODEL, self._on_model, wire.LATCHED)
        self._model = self._defender = ""

    def announce(
        self, calls: Iterable[Call], puck: Point | None, sent: int = 0, of: int = 0
    ) -> None:
        """Call this on each tick. `of` is the number of the run's last shot, if it has one.

        `sent` is when the tick's sample left the tracker, unless it is yet to.
        """
        for call in calls:
            if isinstance(call, Launch):
                self._defender = ""
            elif isinstance(call, Verdict):
                call = replace(call, model=self._defender or self._model)
            self._publish(self.board.add(call), sent)
            if line := self._line(call, of):
                print(line, flush=True)
        if puck and puck[0] < 0:
            self._defender = self._defender or self._model

    def finish(self) -> None:
        for number, game in enumerate(self.board.games, 1):
            print(f"Game {number}. {game.summary()}", flush=True)
        time.sleep(_LAST_DELIVERY_S)

    def _publish(self, call: Call, sent: int) -> None:
        fields = fields_of(call) | {"number": self.board.calls}
        if isinstance(call, Verdict):
            fields["saves"] = self.board.tally.saves
        if sent:
            fields["late_ms"] = round((time.time_ns() - sent) / 1e6, 1)
        self._publisher.publish(String(data=topics.encode(**fields)))

    def _line(self, call: Call, of: int) -> str:
        board = self.board
        if isinstance(call, Rally):
            return f"Game {len(board.games)}: {call.end.value} ({board.games[-1].points})"
        if not isinstance(call, Verdict):
            return ""
        missed = "off goal" if call.outcome else "ended unseen"
        verdict = "saved" if call.saved else "not saved" if call.on_goal else missed
        return f"Shot {board.shot}{f'/{of}' * bool(of)}: {call.label} ({verdict})"

    def _on_model(self, message: String) -> None:
        self._model = str(topics.decode(message.data)["source"])


class CallListener:
    def __init__(self, node: Node) -> None:
        self._inbox, self._board = Inbox(node, String, topics.REFEREE, wire.CALLS), Scoreboard()

    def read(self) -> Scoreboard:
        """Return the score after all that has been called. A new referee begins a new one."""
        for received in self._inbox.take_all():
            fields = topics.decode(received.message.data)
            if fields.get("number") == 1:
                self._board = Scoreboard()
            self._board.add(call_from(fields))
        return self._board
