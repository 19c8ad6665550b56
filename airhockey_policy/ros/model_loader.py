"""Loading a model off the control thread, while the parameter's reply waits for the verdict."""

from __future__ import annotations

import time
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

import rclpy.task
from rcl_interfaces.srv import SetParameters, SetParametersAtomically
from rclpy.callback_groups import ReentrantCallbackGroup

from airhockey_policy.common.errors import AirHockeyError
from airhockey_policy.common.scheduling import leave_realtime
from airhockey_policy.policy.catalogue import load_attacker, load_defender
from airhockey_policy.policy.defender import Defender
from airhockey_policy.policy.fitness import check_contract, check_speed
from airhockey_policy.policy.onnx_model import OnnxModel
from airhockey_policy.policy.planning.book import stroke_book
from airhockey_policy.ros.base import BaseNode

_POLL_S = 0.01


class ModelLoader:
    """Makes the node's parameter services load a `model` or `attacker` before they set it.

    An on-set callback runs on the control thread, where a load would hold up every tick. So the
    services wait as coroutines, and the callback then collects the finished load with `take`. The
    planner's strokes are worked out in the same way, before a game can begin.
    """

    def __init__(self, node: BaseNode[Any]) -> None:
        self._pool = ThreadPoolExecutor(1, "model_loader", leave_realtime)
        self._loaded: dict[tuple[str, str], Future[Defender]] = {}
        self._waiting: list[tuple[Future[Any], rclpy.task.Future[None]]] = []
        self._unanswered = 0
        self._node = node
        self._alarm = node.loop.alarm(self._resume)
        # A waiting coroutine holds its callback group, so the services get one of their own.
        group = ReentrantCallbackGroup()
        for service in node.services:
            if service.srv_type in (SetParameters, SetParametersAtomically):
                service.callback, service.callback_group = self._preloading(service.callback), group
                group.add_entity(service)

    def take(self, source: str, role: str = "model") -> Defender:
        """Return the loaded model, or raise the reason why it was refused."""
        if (source, role) in self._loaded:
            return self._loaded[source, role].result()
        return self._load(source, role)

    def close(self) -> None:
        self._pool.shutdown(cancel_futures=True)

    def _load(self, source: str, role: str) -> Defender:
        if role == "attacker":
            defender = load_attacker(source)
        else:
            defender = load_defender(source, self._node.setup, simulated=False)
        if isinstance(defender, OnnxModel):
            try:
                check_contract(defender.contract, self._node.setup.kinematics)
                if not self._node.settings.lockstep:
                    check_speed(defender, time.thread_time)
            except AirHockeyError as error:
                raise AirHockeyError(f"{source}: {error}") from None
        return defender

    def _preloading(self, callback: Any) -> Any:
        async def serve(request: Any, response: Any) -> Any:
            loads = {}
            for parameter in request.parameters:
                if parameter.name in ("model", "attacker"):
                    key = parameter.value.string_value.strip(), parameter.name
                    loads[key] = self._pool.submit(self._load, *key)
                    await self._completion(loads[key])
                if parameter.name in ("play", "attacker"):
                    await self._completion(self._pool.submit(stroke_book, self._node.setup))
            self._loaded = loads
            try:
                return callback(request, response)
            finally:
                self._loaded = {}

        return serve

    async def _completion(self, load: Future[Any]) -> None:
        done: rclpy.task.Future[None] = rclpy.task.Future(executor=self._node.executor)
        self._waiting.append((load, done))
        self._unanswered += 1
        self._alarm.set(time.monotonic() + _POLL_S)
        await done
        self._unanswered -= 1

    def _resume(self) -> None:
        if self._waiting and self._waiting[0][0].done():
            self._waiting.pop(0)[1].set_result(None)
        if self._unanswered > len(self._waiting):
            self._node.loop.serve()
        if self._unanswered:
            self._alarm.set(time.monotonic() + _POLL_S)
