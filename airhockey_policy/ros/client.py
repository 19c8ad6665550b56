"""A short-lived node, for commands that act on a running system."""

from __future__ import annotations

import os
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import rclpy
from rcl_interfaces.srv import GetParameters, SetParameters
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.parameter import Parameter
from rclpy.signals import SignalHandlerOptions
from std_srvs.srv import Trigger

from airhockey_policy import topics
from airhockey_policy.arm.state import OVERTAKEN
from airhockey_policy.common.errors import AirHockeyError
from airhockey_policy.common.settings import Value
from airhockey_policy.common.suggestions import airhockey
from airhockey_policy.ros.loop import UNSERVED
from airhockey_policy.world.driver_checks import ASKING

_DISCOVERY_TIMEOUT = 6.0
_REPLY_TIMEOUT = 4.0
_ATTEMPTS = 3
# A process that joins announces itself five times in half a second, and the others answer.
_SETTLING_TIME = 1.0  # s
_REPEAT_INTERVAL = 0.5  # s
_DRIVER_TIMEOUT = 10.0  # s
_PAUSE = 0.1  # s
_FIELDS = {1: "bool_value", 2: "integer_value", 3: "double_value", 4: "string_value"}


class Client:
    """Names are relative to the system's namespace."""

    def __init__(self, node: Node) -> None:
        self.node, self._joined = node, time.monotonic()
        self._executor = SingleThreadedExecutor(context=node.context)
        self._executor.add_node(node)

    def spin(self, seconds: float, until: Callable[[], object] = lambda: False) -> bool:
        """Handle messages until `until()` holds or the time is up, and return which it was."""
        deadline = time.monotonic() + seconds
        while not until():
            if time.monotonic() >= deadline:
                return False
            self._executor.spin_once(timeout_sec=0.02)
        return True

    def trigger(self, service: str) -> str:
        """Return the reply of a Trigger service, or raise its refusal."""
        if service == topics.ARM:
            return self.arm(time.monotonic())
        if service == topics.STOP:
            return self._stop()
        return _granted(self._call(Trigger, service, Trigger.Request()))

    def arm(self, asked_at: float) -> str:
        """Arm, but not if the arm has stopped since `asked_at`, a steady-clock time.

        Finding the node can take seconds, and a stop in that time must have the last word.
        """
        with self._client(Trigger, topics.ARM) as client:
            self.spin(self._joined + _SETTLING_TIME - time.monotonic())
            deadline = time.monotonic() + _DRIVER_TIMEOUT
            while True:
                # This reply also shows that the node has found us, so that the next is not lost.
                seconds = self._only_mallet()["seconds_ago"]
                if seconds is not None and seconds < time.monotonic() - asked_at:
                    raise AirHockeyError(f"not armed: {OVERTAKEN}")
                future = client.call_async(Trigger.Request())
                if not self.spin(_ATTEMPTS * _REPLY_TIMEOUT, future.done):
                    stop = airhockey("stop", self.node.get_namespace())
                    raise AirHockeyError(f"{topics.ARM} did not reply, and may yet arm: run {stop}")
                if self.count_mallets() > 1:  # Found only just now. The next round names it.
                    self._stop()
                elif ASKING not in future.result().message or time.monotonic() > deadline:
                    return _granted(future.result())
                self.spin(_PAUSE)

    def count_mallets(self) -> int:
        names = self.node.get_node_names_and_namespaces()
        return int(names.count(("mallet", self.node.get_namespace())))

    def set_parameter(self, node: str, name: str, value: Value) -> None:
        request = SetParameters.Request(
            parameters=[Parameter(name, value=value).to_parameter_msg()]
        )
        result = self._call(SetParameters, f"{node}/set_parameters", request).results[0]
        if not result.successful:
            raise AirHockeyError(result.reason)

    def get_parameters(self, node: str, names: list[str]) -> dict[str, Value]:
        request = GetParameters.Request(names=names)
        values = self._call(GetParameters, f"{node}/get_parameters", request).values
        return {
            name: getattr(value, _FIELDS[value.type])
            for name, value in zip(names, values, strict=False)
            if value.type in _FIELDS
        }

    def _stop(self) -> str:
        replies, silent = self._ask_every_mallet(topics.STOP)
        if silent:
            raise AirHockeyError(
                f"only {len(replies)} of the {len(replies) + silent} nodes named {self._mallet} "
                "replied, so an arm may still move: use its own safety stop"
            )
        states = "; ".join(map(_granted, replies))
        return f"{len(replies)} nodes are named {self._mallet}: " * (len(replies) > 1) + states

    @property
    def _mallet(self) -> str:
        return f"{self.node.get_namespace().rstrip('/')}/mallet"

    def _only_mallet(self) -> dict[str, Any]:
        """Return what it says of itself. A request to arm would go to every node of its name."""
        replies, silent = self._ask_every_mallet(topics.LAST_STOP)
        mallets = [topics.decode(reply.message) for reply in replies]
        names = sorted(mallet.get("node", "one of an earlier release") for mallet in mallets)
        names += ["one that does not reply"] * silent
        if len(names) > 1:
            raise AirHockeyError(
                f"not armed: {len(names)} nodes are named {self._mallet}, and each would arm: "
                f"{'; '.join(names)}. End all but one, or give each its own namespace"
            )
        return mallets[0]

    def _ask_every_mallet(self, service: str) -> tuple[list[Any], int]:
        """Return a reply from each, and how many gave none. The first is asked once it is found.

        A future would keep only the first reply. Each node replies once to a request, so the
        replies to one request are from different nodes.
        """
        replies: dict[int, list[Any]] = defaultdict(list)
        with self._client(Trigger, service, callback_group=UNSERVED) as client:
            deadline = time.monotonic() + _ATTEMPTS * _REPLY_TIMEOUT
            repeat_at, asked = 0.0, 0
            while True:
                while (taken := client.handle.take_response(Trigger.Response))[0] is not None:
                    replies[taken[0].request_id.sequence_number].append(taken[1])
                most: list[Any] = max(reversed(replies.values()), key=len, default=[])
                now, found = time.monotonic(), max(self.count_mallets(), 1)
                silent = max(found - len(most), 0)
                if now > deadline or (not silent and now > self._joined + _SETTLING_TIME):
                    break
                if silent and (now > repeat_at or found > asked):
                    client.handle.send_request(Trigger.Request())
                    repeat_at, asked = now + _REPEAT_INTERVAL, found
                self._executor.spin_once(timeout_sec=0.005)
        if not most:
            raise AirHockeyError(f"{self.node.resolve_service_name(service)} did not reply")
        return most, silent

    def _call(self, kind: Any, service: str, request: Any) -> Any:
        """For requests that may be repeated: a reply is lost if the server has not found us yet."""
        with self._client(kind, service) as client:
            futures = []
            for _ in range(_ATTEMPTS):
                futures.append(client.call_async(request))
                if self.spin(_REPLY_TIMEOUT, lambda: any(future.done() for future in futures)):
                    return next(future for future in futures if future.done()).result()
        raise AirHockeyError(f"{self.node.resolve_service_name(service)} did not reply")

    @contextmanager
    def _client(self, kind: Any, service: str, callback_group: Any = None) -> Iterator[Any]:
        client = self.node.create_client(kind, service, callback_group=callback_group)
        try:
            if not self.spin(_DISCOVERY_TIMEOUT, client.service_is_ready):
                raise AirHockeyError(
                    f"no service {self.node.resolve_service_name(service)}: is the system "
                    "running, with this namespace and ROS_DOMAIN_ID?"
                )
            yield client
        finally:
            self.node.destroy_client(client)


def _granted(response: Any) -> str:
    if not response.success:
        raise AirHockeyError(response.message)
    return str(response.message)


@contextmanager
def connect(namespace: str, domain: int | None = None) -> Iterator[Client]:
    context = rclpy.Context()
    rclpy.init(
        args=[], context=context, domain_id=domain, signal_handler_options=SignalHandlerOptions.NO
    )
    node = Node(
        f"_client_{os.getpid()}",
        namespace=namespace,
        context=context,
        start_parameter_services=False,
    )
    try:
        yield Client(node)
    finally:
        node.destroy_node()
        context.try_shutdown()
