"""A short-lived node, for commands that act on a running system."""

from __future__ import annotations

import os
import time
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

_DISCOVERY_TIMEOUT = 6.0
_REPLY_TIMEOUT = 4.0
_ATTEMPTS = 3
_FIELDS = {1: "bool_value", 2: "integer_value", 3: "double_value", 4: "string_value"}


class Client:
    """Names are relative to the system's namespace."""

    def __init__(self, node: Node) -> None:
        self.node = node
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
        return _granted(self._call(Trigger, service, Trigger.Request()))

    def arm(self, asked_at: float) -> str:
        """Ask once, and not at all if the arm has stopped since `asked_at`, a steady-clock time.

        Finding the node can take seconds, and a stop in that time must have the last word.
        """
        with self._client(Trigger, topics.ARM) as client:
            # This reply also shows that the node has found us, so that the next is not lost.
            seconds = topics.decode(self.trigger(topics.LAST_STOP))["seconds_ago"]
            if seconds is not None and seconds < time.monotonic() - asked_at:
                raise AirHockeyError(f"not armed: {OVERTAKEN}")
            future = client.call_async(Trigger.Request())
            if not self.spin(_ATTEMPTS * _REPLY_TIMEOUT, future.done):
                raise AirHockeyError(
                    f"{topics.ARM} did not reply, and may yet arm: `airhockey stop` prevents that"
                )
            return _granted(future.result())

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
    def _client(self, kind: Any, service: str) -> Iterator[Any]:
        client = self.node.create_client(kind, service)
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
