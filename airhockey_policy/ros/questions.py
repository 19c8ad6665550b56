"""Services that are asked again and again, without ever waiting for a reply."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any, Generic, TypeVar

from rcl_interfaces.srv import GetParameters
from rclpy.node import Node

from airhockey_policy.ros.loop import UNSERVED
from airhockey_policy.world.answers import Answer, Unknown

T = TypeVar("T")
# A reply is lost if the server has not found us yet.
_RESEND_S = 0.5
_FIELDS = {
    1: "bool_value",
    2: "integer_value",
    3: "double_value",
    4: "string_value",
    9: "string_array_value",
}


class Question(Generic[T]):
    """`read` makes the answer of a reply, or None if the reply is of no use."""

    def __init__(
        self, node: Node, kind: Any, service: str, request: Any, read: Callable[[Any], T | None]
    ) -> None:
        self._client = node.create_client(kind, service, callback_group=UNSERVED)
        self._kind, self._request, self._read = kind, request, read
        self._answer = Answer[T](service)
        self._sent, self._unanswered, self._exists = -math.inf, False, False

    def ask(self, now: float, interval: float) -> None:
        """Ask if there is no answer yet, or the last was asked for `interval` seconds ago."""
        self._exists = self._client.service_is_ready()
        if self._unanswered or isinstance(self._answer.read(now, self._exists), Unknown):
            interval = _RESEND_S
        if self._exists and now - self._sent >= interval:
            self._client.handle.send_request(self._request)
            self._sent, self._unanswered = now, True

    def answer(self, now: float) -> T | Unknown:
        if self._unanswered and (reply := self._take()) is not None:
            if (value := self._read(reply)) is not None:
                self._answer.take(value)
            self._unanswered = False
        return self._answer.read(now, self._exists)

    def forget(self) -> None:
        self._answer.forget()
        self._sent = -math.inf

    def _take(self) -> Any:
        """Return the newest reply: a server that was held up answers every request that it got."""
        newest = None
        while (reply := self._client.handle.take_response(self._kind.Response)[1]) is not None:
            newest = reply
        return newest


def parameters_of(node: Node, other: str, names: Sequence[str]) -> Question[dict[str, Any]]:
    """ros2_control's nodes allow undeclared parameters, so one that is not set spoils no reply."""

    def read(reply: Any) -> dict[str, Any] | None:
        if len(reply.values) != len(names):
            return None
        pairs = zip(names, reply.values, strict=True)
        return {name: getattr(v, _FIELDS[v.type]) for name, v in pairs if v.type in _FIELDS}

    request = GetParameters.Request(names=list(names))
    return Question(node, GetParameters, f"{other}/get_parameters", request, read)
