"""The viewer node: the live view in a browser. It has no way to arm."""

from __future__ import annotations

from functools import partial
from typing import Any

from geometry_msgs.msg import PointStamped
from rcl_interfaces.srv import SetParameters
from rclpy.parameter import Parameter
from std_srvs.srv import Trigger

from airhockey_policy import topics
from airhockey_policy.bringup.node_settings import ViewerSettings
from airhockey_policy.ros import cdr, wire
from airhockey_policy.ros.base import OK, BaseNode, Status
from airhockey_policy.ros.loop import Loop
from airhockey_policy.tools.live_view.camera import CameraWatcher
from airhockey_policy.tools.live_view.page import FIRE, STOP, Page, Request
from airhockey_policy.tools.live_view.watcher import Watcher

_FRAME = 1 / 25


class ViewerNode(BaseNode[ViewerSettings]):
    def __init__(self, loop: Loop) -> None:
        super().__init__("viewer", ViewerSettings(), loop)
        self._watcher, self._camera = Watcher(self), CameraWatcher(self)
        self._page = Page(self.settings.viewer_host, self.settings.viewer_port, self.setup)
        self._callers = {
            STOP: self.create_client(Trigger, topics.STOP),
            FIRE: self.create_client(Trigger, topics.FIRE),
        }
        for node in ("tracker", "policy", "simulator"):
            self._callers[node] = self.create_client(SetParameters, f"{node}/set_parameters")
        self._far_target = self.create_publisher(PointStamped, topics.OPPONENT_TARGET, wire.QUEUED)
        self._unanswered = 0
        loop.every(_FRAME, self._frame)
        print(f"Live view: {self._page.address}", flush=True)

    def status(self) -> Status:
        return Status(OK, self._page.address, {"browsers": self._page.browsers})

    def finish(self, signal_number: int | None) -> int:
        self._page.close()
        return 0

    def _frame(self) -> None:
        for request in self._page.take_requests():
            self._send(request)
        if self._page.far_targets:
            self._far_target.publish(
                cdr.write_point(self.now(), (*self._page.far_targets.pop(), 0))
            )
        if self._unanswered:
            self.loop.serve()
        view = self._watcher.look()
        if self._page.browsers:
            self._page.show(view)
            if (picture := self._camera.look(view)) is not None:
                self._page.show_camera(picture)

    def _send(self, request: Request) -> None:
        caller, message = self._callers[request.receiver], Trigger.Request()
        if request.name:
            parameter = Parameter(request.name, value=request.value).to_parameter_msg()
            message = SetParameters.Request(parameters=[parameter])
        if not caller.service_is_ready():
            self._page.answer(request, f"nothing offers {caller.srv_name}")
            return
        self._unanswered += 1
        caller.call_async(message).add_done_callback(partial(self._on_reply, request))

    def _on_reply(self, request: Request, future: Any) -> None:
        reply = future.result()
        self._unanswered -= 1
        if request.name:
            self._page.answer(request, reply.results[0].reason)
        else:
            self._page.answer(request, "" if reply.success else reply.message)
