"""The event loop of a node's process.

rclpy's executor rebuilds its wait set and wraps each callback in a task, which costs more per
tick than the policy does. This loop serves the control path and the timers itself, and calls the
executor for everything else. rclpy has no public wait set, so this uses the same calls as
`rclpy.wait_for_message`. test/nodes/test_loop.py runs each of them.
"""

from __future__ import annotations

import math
import time
from collections import deque
from collections.abc import Callable, Mapping
from itertools import islice
from typing import Any, NamedTuple

from rclpy.callback_groups import CallbackGroup
from rclpy.executors import SingleThreadedExecutor
from rclpy.impl.implementation_singleton import rclpy_implementation
from rclpy.node import Node
from rclpy.qos import QoSProfile

from airhockey_policy.common.clocks import Clock

# Python handles a signal only once a wait returns.
_LONGEST_WAIT_S = 0.05


class _NotForTheExecutor(CallbackGroup):
    def can_execute(self, entity: Any) -> bool:
        return False

    def beginning_execution(self, entity: Any) -> bool:
        return False

    def ending_execution(self, entity: Any) -> None:
        pass


UNSERVED = _NotForTheExecutor()


class Received(NamedTuple):
    """A message with its times of arrival and of sending, as system time in ns.

    `sent` is on the sender's clock, and 0 if unknown. `arrived` is always on ours.
    """

    message: Any
    arrived: int
    sent: int


def arrival(received: int, sent: int, asked: int, emptied: int) -> int:
    """Cyclone DDS gives the time of the take as that of arrival, and on Humble 0.

    The sender's time is then nearer, but its clock may be off. Whatever that says, the message
    came after the queue was last `emptied`, and before we `asked`.
    """
    return received if 0 < received < asked else min(max(sent, emptied) if sent else asked, asked)


class Inbox:
    """A subscription that wakes nobody. Its messages wait, up to the depth of `qos`, for `take`.

    `number` is the sender's for the last one taken. Humble and Cyclone DDS give none.
    """

    def __init__(
        self, node: Node, kind: Any, topic: str, qos: QoSProfile, raw: bool = False
    ) -> None:
        subscription = node.create_subscription(
            kind, topic, lambda _: None, qos, callback_group=UNSERVED, raw=raw
        )
        self.handle, self.topic = subscription.handle, subscription.topic_name
        self._kind, self._raw, self.depth = kind, raw, qos.depth
        self._node, self._emptied = node, time.time_ns()
        self.number: int | None = None

    def take(self) -> Received | None:
        asked, taken = time.time_ns(), self.handle.take_message(self._kind, self._raw)
        emptied = self._emptied
        if taken is None or self.depth == 1:
            self._emptied = asked
        if taken is None:
            return None
        message, info = taken
        sent, self.number = info["source_timestamp"], info.get("publication_sequence_number")
        return Received(message, arrival(info["received_timestamp"], sent, asked, emptied), sent)

    def publishers(self) -> int:
        return int(self._node.count_publishers(self.topic))

    def take_all(self) -> list[Received]:
        return list(iter(self.take, None))


def take_in_order(inboxes: Mapping[str, Inbox]) -> list[tuple[str, Received]]:
    """Empty the inboxes. Return each message with its key, in order of arrival, times filled in."""
    taken = []
    for key, inbox in inboxes.items():
        for message, arrived, sent in inbox.take_all():
            taken.append((key, Received(message, arrived, sent or arrived)))
    return sorted(taken, key=lambda item: item[1].arrived)


class Alarm:
    """Calls back once, at a steady-clock time that may be moved until then."""

    def __init__(self, callback: Callable[[], None]) -> None:
        self.callback, self.when = callback, math.inf

    def set(self, when: float) -> None:
        self.when = when


class _AlarmOnClock(Alarm):
    """It is set by another clock, and read as a steady-clock time."""

    def __init__(self, callback: Callable[[], None], clock: Clock) -> None:
        self._clock = clock
        super().__init__(callback)

    @property
    def when(self) -> float:
        return self._clock.steady_time_of(self._when)

    @when.setter
    def when(self, when: float) -> None:
        self._when = when


class Loop:
    """Serves one node or several, on one thread. `afterwards` holds work that can wait."""

    def __init__(self) -> None:
        self.nodes: list[Node] = []
        self.afterwards: deque[Callable[[], object]] = deque()
        self._executor = SingleThreadedExecutor()
        self._alarms: list[Alarm] = []
        self._urgent: list[tuple[Inbox, Callable[[Any], object], int]] = []
        self._answered: list[tuple[Any, Callable[[Received], Any]]] = []
        # When no request at all was waiting, and when none was for one service: steady times.
        self._idle, self._emptied = time.monotonic(), dict[Any, float]()

    def add(self, node: Node) -> None:
        self.nodes.append(node)
        self._executor.add_node(node)

    def listen(self, inbox: Inbox, callback: Callable[[Any], object], drain: bool = False) -> None:
        """Call back with each message as soon as it arrives: to `drain`, ahead of any alarm."""
        self._urgent.append((inbox, callback, inbox.depth if drain else 1))

    def answer(self, node: Node, kind: Any, name: str, callback: Callable[[Received], Any]) -> None:
        """Serve a service whose callback needs its request's times. It returns the response.

        No middleware says when a request arrived: Fast DDS gives the sender's time for that. So
        `arrived` is the earliest that it can have, when its queue was last seen empty.
        """
        service = node.create_service(kind, name, lambda *_: None, callback_group=UNSERVED)
        self._answered.append((service, callback))

    def alarm(self, callback: Callable[[], None], clock: Clock | None = None) -> Alarm:
        steady = clock is None or type(clock) is Clock
        self._alarms.append(
            _AlarmOnClock(callback, clock) if clock and not steady else Alarm(callback)
        )
        return self._alarms[-1]

    def every(self, period: float, callback: Callable[[], None]) -> None:
        """Neither /clock nor a step of the system time can hold this timer up."""

        def ring() -> None:
            alarm.set(time.monotonic() + period)
            callback()

        alarm = self.alarm(ring)
        alarm.set(time.monotonic() + period)

    def serve(self) -> None:
        """Let the executor run one callback, if it has any."""
        self._executor.spin_once(timeout_sec=0)

    def run(self, until: Callable[[], object]) -> None:
        while not until():
            self._run_until_rewired(until)

    def _run_until_rewired(self, until: Callable[[], object]) -> None:
        subscriptions, listening = [inbox.handle for inbox, *_ in self._urgent], len(self._urgent)
        for node in self.nodes:
            served = [s for s in node.subscriptions if s.callback_group is not UNSERVED]
            subscriptions += [subscription.handle for subscription in served]
        services = [service.handle for node in self.nodes for service in node.services]
        context = self.nodes[0].context.handle
        waits = rclpy_implementation.WaitSet(len(subscriptions), 0, 0, 0, len(services), 0, context)
        while len(self._urgent) == listening and not until():
            waits.clear_entities()
            for handle in subscriptions:
                waits.add_subscription(handle)
            for handle in services:
                waits.add_service(handle)
            now = time.monotonic()
            pause = min(alarm.when for alarm in self._alarms) - now
            waits.wait(int(1e9 * min(max(pause, 0), _LONGEST_WAIT_S)))
            urgent = self._dispatch(waits)
            requests = len(waits.get_ready_entities("service"))
            if requests:
                requests -= self._answer_requests()
            else:
                self._idle = now
            if len(waits.get_ready_entities("subscription")) > urgent or requests > 0:
                self.serve()

    def close(self) -> None:
        self._executor.shutdown()
        for node in self.nodes:
            node.destroy_node()

    def _answer_requests(self) -> int:
        """Returns how many services had one."""
        count = 0
        for service, callback in self._answered:
            now = time.monotonic()
            request, info = service.handle.service_take_request(service.srv_type.Request)
            if request is None:
                self._emptied[service] = now
                continue
            count += 1
            waited = now - max(self._emptied.get(service, self._idle), self._idle)
            arrived = time.time_ns() - round(1e9 * waited)
            service.send_response(callback(Received(request, arrived, info.source_timestamp)), info)
        return count

    def _dispatch(self, waits: Any) -> int:
        """Run the urgent subscriptions and due alarms. Returns how many of the former woke."""
        woken = 0
        for index, (inbox, callback, most) in enumerate(self._urgent[:]):
            if waits.is_ready("subscription", index):
                woken += 1
                for received in islice(iter(inbox.take, None), most):
                    callback(received.message)
        now = time.monotonic()
        for alarm in self._alarms:
            if alarm.when <= now:
                alarm.when = math.inf
                alarm.callback()
        while self.afterwards:
            self.afterwards.popleft()()
        return woken
