"""Loading a model off the control thread, while the parameter's reply waits for the verdict."""

from __future__ import annotations

from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

import rclpy.task
from rcl_interfaces.srv import SetParameters, SetParametersAtomically
from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.node import Node

from airhockey_policy.policy.catalogue import load_defender
from airhockey_policy.policy.defender import Defender


class ModelLoader:
    """Makes the node's parameter services load any `model` in a request before they set it.

    An on-set callback runs in the executor, where a load would hold up every tick. So the
    services wait as coroutines, and the callback then collects the finished load with `take`.
    """

    def __init__(self, node: Node) -> None:
        self._pool = ThreadPoolExecutor(1, "model_loader")
        self._loaded: dict[str, Future[Defender]] = {}
        self._waiting: list[tuple[Future[Defender], rclpy.task.Future[None]]] = []
        self._node = node
        # A waiting coroutine holds its callback group, so the services get one of their own.
        group = ReentrantCallbackGroup()
        self._wake = node.create_guard_condition(self._resume, group)
        for service in node.services:
            if service.srv_type in (SetParameters, SetParametersAtomically):
                service.callback, service.callback_group = self._preloading(service.callback), group
                group.add_entity(service)

    def take(self, source: str) -> Defender:
        """Return the loaded model, or raise the reason why it was refused."""
        if source in self._loaded:
            return self._loaded[source].result()
        return load_defender(source, simulated=False)

    def close(self) -> None:
        self._pool.shutdown(cancel_futures=True)

    def _preloading(self, callback: Any) -> Any:
        async def serve(request: Any, response: Any) -> Any:
            loads = {}
            for parameter in request.parameters:
                if parameter.name == "model":
                    source = parameter.value.string_value.strip()
                    loads[source] = self._pool.submit(load_defender, source, simulated=False)
                    await self._completion(loads[source])
            self._loaded = loads
            try:
                return callback(request, response)
            finally:
                self._loaded = {}

        return serve

    def _completion(self, load: Future[Defender]) -> rclpy.task.Future[None]:
        done: rclpy.task.Future[None] = rclpy.task.Future(executor=self._node.executor)
        self._waiting.append((load, done))
        load.add_done_callback(lambda _: self._wake.trigger())
        return done

    def _resume(self) -> None:
        while self._waiting and self._waiting[0][0].done():
            self._waiting.pop(0)[1].set_result(None)
            self._wake.trigger()  # Older executors look at a waiting coroutine only when woken.
