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
from airhockey_policy.tools.live_view.controls import FIRE, LEAD, PARAMETERS, STOP
from airhockey_policy.tools.live_view.page import Page
from airhockey_policy.tools.live_view.server import Request
from airhockey_policy.tools.live_view.watcher import Watcher

_FRAME = 1 / 25


class ViewerNode(BaseNode[ViewerSettings]):
    def __init__(self, loop: Loop) -> None:
        super().__init__("viewer", ViewerSettings(), loop)
        self._watcher, self._camera = Watcher(self), CameraWatcher(self)
        host, port = self.settings.viewer_host, self.settings.viewer_port
        self._page = Page(host, port, self.setup, self.get_namespace())
        self._callers = {
            STOP: self.create_client(Trigger, topics.STOP),
            FIRE: self.create_client(Trigger, topics.FIRE),
        }
        for node in set(PARAMETERS.values()):
            self._callers[node] = self.create_client(SetParameters, f"{node}/set_parameters")
        self._far_target = self.create_publisher(PointStamped, topics.OPPONENT_TARGET, wire.QUEUED)
        self._unanswered = 0
        loop.every(_FRAME, self._frame)
        print(f"Live view: {self._page.invitation}", flush=True)

    def status(self) -> Status:
        return Status(OK, self._page.address, {"browsers": self._page.browsers})

    def finish(self, signal_number: int | None) -> int:
        self._page.close()
        return 0

    def _frame(self) -> None:
        for request in self._page.take_requests():
            if request.name == LEAD:
                self._far_target.publish(cdr.write_point(self.now(), (*request.value, 0)))
                request.answer.set_result("")
            else:
                self._call(request)
        if self._unanswered:
            self.loop.serve()
        view = self._watcher.look()
        if self._page.browsers and (picture := self._camera.look(view)) is not None:
            self._page.show_camera(picture)
        self._page.show(view)

    def _call(self, request: Request) -> None:
        name = request.name
        caller, message = self._callers[PARAMETERS.get(name, name)], Trigger.Request()
        if name in PARAMETERS:
            parameter = Parameter(name, value=request.value).to_parameter_msg()
            message = SetParameters.Request(parameters=[parameter])
        if not caller.service_is_ready():
            request.answer.set_result(f"nothing offers {caller.srv_name}")
            return
        self._unanswered += 1
        caller.call_async(message).add_done_callback(partial(self._on_reply, request))

    def _on_reply(self, request: Request, future: Any) -> None:
        reply = future.result()
        self._unanswered -= 1
        if request.name in PARAMETERS:
            request.answer.set_result(reply.results[0].reason)
        else:
            request.answer.set_result("" if reply.success else reply.message)
